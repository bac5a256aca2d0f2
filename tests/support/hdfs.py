"""A real HDFS on loopback: Hadoop's minicluster."""

import select
import subprocess
import uuid
from pathlib import Path

from support.calve import HANG_SECONDS, ROOT
from support.kafka import install

PROJECT = ROOT / "tests/interop/hdfs"


class Hdfs:
    """`url` and `http` are those of the active name node."""

    def __init__(self, folder: Path) -> None:
        options = ["-Djdk.net.hosts.file=/etc/hosts", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m"]
        options += ["--add-opens=java.base/java.lang=ALL-UNNAMED", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        options += [f"-Djava.io.tmpdir={folder}", "-cp", f"{install(PROJECT / 'pom.xml')}/*"]
        with (folder / "log").open("wb") as log:
            self.process = subprocess.Popen(
                ["java", *options, PROJECT / "Cluster.java", folder / "data"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                cwd=folder,
                text=True,
            )
        ports = []
        while len(ports) != 3 or not all(map(str.isdigit, ports)):
            line = select.select([self.process.stdout], [], [], HANG_SECONDS)[0] and self.process.stdout.readline()
            if not line:
                self.close()
                raise RuntimeError(f"HDFS did not start: {(folder / 'log').read_text()}")
            ports = line.split()
        self.url = f"hdfs://127.0.0.1:{ports[0]}"
        self.http, self.standby_http = (f"http://127.0.0.1:{port}" for port in ports[1:])
        self.properties = {"hdfs.http-address": self.http}

    def folder(self) -> str:
        """A location that nothing is under yet."""
        return f"{self.url}/{uuid.uuid4().hex[:12]}"

    def close(self) -> None:
        with self.process:
            self.process.kill()
