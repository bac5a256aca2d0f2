"""A real HDFS on loopback: Hadoop's minicluster."""

import select
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from support.calve import HANG_SECONDS, ROOT
from support.installs import install

PROJECT = ROOT / "tests/interop/hdfs"


class Hdfs:
    """A running cluster. `ports` are the active name node's own and HTTP ports, and the standby's HTTP port."""

    def __init__(self, ports: list[str]) -> None:
        self.ports = ports
        self.url = f"hdfs://127.0.0.1:{ports[0]}"
        self.http, self.standby_http = (f"http://127.0.0.1:{port}" for port in ports[1:])
        self.properties = {"hdfs.http-address": self.http}

    def folder(self) -> str:
        """A location that nothing is under yet."""
        return f"{self.url}/{uuid.uuid4().hex[:12]}"


@contextmanager
def minicluster(folder: Path) -> Iterator[Hdfs]:
    options = ["-Djdk.net.hosts.file=/etc/hosts", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m"]
    options += ["--add-opens=java.base/java.lang=ALL-UNNAMED", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
    options += [f"-Djava.io.tmpdir={folder}", "-cp", f"{install(PROJECT / 'pom.xml')}/*"]
    command = ["java", *options, PROJECT / "Cluster.java", folder / "data"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (folder / "log").open("wb") as log, subprocess.Popen(command, stderr=log, cwd=folder, **pipes) as process:
        try:
            ports = []
            while len(ports) != 3 or not all(map(str.isdigit, ports)):
                line = select.select([process.stdout], [], [], 3 * HANG_SECONDS)[0] and process.stdout.readline()
                assert line, f"HDFS did not start: {(folder / 'log').read_text()}"
                ports = line.decode().split()
            cluster = Hdfs(ports)
            # The first request starts WebHDFS, which can take longer than a client waits.
            request = f"{cluster.http}/webhdfs/v1/?op=GETFILESTATUS"
            build_opener(ProxyHandler({})).open(request, timeout=HANG_SECONDS).close()
            yield cluster
        finally:
            process.kill()
