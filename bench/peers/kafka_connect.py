"""Kafka Connect with Iceberg's sink: a standalone worker that stays up, and runs a connector for each measurement."""

import json
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.checks import check_table
from bench.harness import CORES, BenchmarkError, Meter, Trial, bytes_in
from bench.peers.warehouse import new_table, newest_metadata, open_folder
from bench.results import Measurement
from bench.workload import Workload
from support.debezium import JSON_CONVERTER, write_properties
from support.installs import install
from support.kafka import Kafka
from support.processes import free_ports

# With a hosts file, Java never asks DNS.
JAVA = ("java", "-Xmx1g", "-XX:+UseParallelGC", "-Djdk.net.hosts.file=/etc/hosts")
PATIENCE_SECONDS = 900


def jars() -> Path:
    folder: Path = install(Path(__file__).with_name("connect") / "pom.xml")
    return folder


def committed_rows(table: Path) -> int:
    snapshots = json.loads(newest_metadata(table).read_bytes()).get("snapshots", [])
    return max((int(snapshot["summary"]["total-records"]) for snapshot in snapshots), default=0)


class KafkaConnect:
    def __init__(self, folder: Path, kafka: Kafka, commit_seconds: int) -> None:
        self._kafka, self._commit_seconds = kafka, commit_seconds
        self._warehouse = folder / "warehouse"
        self._url = f"http://127.0.0.1:{free_ports(1)[0]}"
        self._log = folder / "connect.log"
        worker = {
            "bootstrap.servers": kafka.address,
            "listeners": self._url,
            "rest.advertised.host.name": "127.0.0.1",
            "key.converter": "org.apache.kafka.connect.converters.ByteArrayConverter",
            "value.converter": JSON_CONVERTER,
            "value.converter.schemas.enable": "false",
            "consumer.max.poll.records": 5000,
            # A task with no more input hears of a commit only this often.
            "offset.flush.interval.ms": 500,
            "offset.storage.file.filename": folder / "offsets",
            "plugin.discovery": "service_load",
        }
        folder.mkdir()
        command: list[str | Path] = [*JAVA, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{jars()}/*"]
        command += ["org.apache.kafka.connect.cli.ConnectStandalone", write_properties(folder / "worker.txt", worker)]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(command, stdout=log, stderr=log)

    def side(self, workload: Workload, topic: str) -> Trial:
        def run() -> Measurement:
            with new_table(self._warehouse, workload.columns) as table:
                used = self._run_connector(topic, table, workload.expected["rows"])
                check_table(open_folder(table), workload.digest)
                return replace(used, output_bytes=bytes_in(table))

        return Trial("Kafka Connect", run)

    def _run_connector(self, topic: str, table: Path, rows: int) -> Measurement:
        """From when its tasks are running until the table has the rows."""
        config = {
            "connector.class": "org.apache.iceberg.connect.IcebergSinkConnector",
            "tasks.max": CORES,
            "topics": topic,
            "iceberg.tables": f"bench.{table.name}",
            "iceberg.catalog.type": "hadoop",
            "iceberg.catalog.warehouse": str(self._warehouse),
            "iceberg.control.topic": self._kafka.topic(),
            "iceberg.control.commit.interval-ms": self._commit_seconds * 1000,
            "iceberg.kafka.bootstrap.servers": self._kafka.address,
        }
        connector = f"connectors/{table.name}"
        self._wait(self._is_up, 0.2)
        self._rest("PUT", f"{connector}/config", config)
        self._wait(lambda: self._running_tasks(connector) == CORES, 0.05)
        meter = Meter(self._process.pid)
        # The log tells of a failure at no cost to the worker, which a request would have.
        self._wait(lambda: committed_rows(table) >= rows, 0.1)
        used = meter.read()
        self._rest("DELETE", connector)
        return used

    def _is_up(self) -> bool:
        try:
            self._rest("GET", "health")
        except (urllib.error.URLError, BenchmarkError):
            return False
        return True

    def _running_tasks(self, connector: str) -> int:
        return sum(task["state"] == "RUNNING" for task in self._rest("GET", f"{connector}/status")["tasks"])

    def _wait(self, condition: Callable[[], bool], pause_seconds: float) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            log = self._log.read_text(errors="replace")
            if self._process.poll() is not None or "unrecoverable exception" in log or time.monotonic() > deadline:
                raise BenchmarkError(f"the worker failed or hung:\n{log[-5000:]}")
            time.sleep(pause_seconds)

    def _rest(self, method: str, path: str, body: object = None) -> Any:
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(
            f"{self._url}/{path}", data, {"Content-Type": "application/json"}, method=method
        )
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
                return json.loads(reply.read() or "null")
        except urllib.error.HTTPError as error:
            raise BenchmarkError(f"{method} {path} was refused: {error.read().decode()}") from None

    def close(self) -> None:
        with self._process:
            self._process.kill()
