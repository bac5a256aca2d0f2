"""Real Debezium in a standalone Kafka Connect worker."""

import subprocess
from collections.abc import Mapping
from pathlib import Path

from support.calve import ROOT
from support.installs import install
from support.kafka import Kafka
from support.postgres import Postgres
from support.processes import free_ports

POM = ROOT / "tests/interop/debezium/pom.xml"
JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter"


def write_properties(path: Path, properties: Mapping[str, object]) -> Path:
    path.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
    return path


class Debezium:
    """Runs a connector for each topic prefix in `connectors`, with those settings. The topics must exist."""

    def __init__(self, folder: Path, kafka: Kafka, postgres: Postgres, connectors: Mapping[str, Mapping]) -> None:
        worker = {
            "bootstrap.servers": kafka.address,
            "listeners": f"http://127.0.0.1:{free_ports(1)[0]}",
            "rest.advertised.host.name": "127.0.0.1",
            "key.converter": JSON_CONVERTER,
            "value.converter": JSON_CONVERTER,
            "offset.storage.file.filename": folder / "offsets",
            "plugin.discovery": "service_load",
        }
        common = {
            "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
            "database.hostname": "127.0.0.1",
            "database.port": postgres.port,
            "database.user": "postgres",
            "database.dbname": "postgres",
            "plugin.name": "pgoutput",
            "skipped.operations": "none",
            "poll.interval.ms": 50,
        }
        files = [write_properties(folder / "worker.properties", worker)]
        for prefix, settings in connectors.items():
            names = dict.fromkeys(("name", "topic.prefix", "slot.name", "publication.name"), prefix)
            files.append(write_properties(folder / f"{prefix}.properties", common | names | dict(settings)))
        # With a hosts file, Java never asks DNS.
        java = ["java", "-Djdk.net.hosts.file=/etc/hosts", "-Duser.timezone=GMT", "-Xmx512m", "-XX:+UseSerialGC"]
        java += ["-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{install(POM)}/*"]
        self._log = folder / "connect.log"
        with self._log.open("wb") as log:
            command = [*java, "org.apache.kafka.connect.cli.ConnectStandalone", *files]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def check(self) -> None:
        log = self._log.read_text()
        assert self.process.poll() is None, log
        assert "unrecoverable exception" not in log, log

    def close(self) -> None:
        with self.process:
            self.process.kill()
