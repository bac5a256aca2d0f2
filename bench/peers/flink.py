"""Flink with Iceberg's own sink: a session cluster that stays up, and runs an INSERT in SQL for each measurement."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from pyiceberg.table import Table

from bench.checks import check_table
from bench.harness import CORES, BenchmarkError, Meter, Trial, bytes_in
from bench.peers.warehouse import new_table, open_folder
from bench.results import Measurement
from bench.workload import Workload
from support.flink import Cluster, Session, connector
from support.installs import install

JAVA = ("java", "-Xmx1g", "-XX:+UseParallelGC")
SETTINGS = {
    "parallelism.default": CORES,
    "taskmanager.numberOfTaskSlots": CORES,
    "taskmanager.cpu.cores": CORES,
    "pipeline.object-reuse": True,
    "restart-strategy.type": "none",
    "table.exec.iceberg.use-v2-sink": True,
    "table.exec.sink.upsert-materialize": "NONE",  # Each key's changes arrive in order.
    # Flink's defaults, which the tests shorten.
    "heartbeat.interval": "10 s",
    "metrics.fetcher.update-interval": "10 s",
}
PATIENCE_SECONDS = 1800


def iceberg_jars() -> list[Path]:
    return sorted(install(Path(__file__).with_name("iceberg_flink") / "pom.xml").iterdir())


def file_source(folder: Path, form: str = "json") -> dict[str, str]:
    """Flink gives each local file to one reader, so `folder` needs a file for each core."""
    return {"connector": "filesystem", "path": str(folder), **json_format(form)}


def json_format(form: str = "json") -> dict[str, str]:
    return {"format": form, f"{form}.timestamp-format.standard": "ISO-8601"}


class Flink:
    def __init__(self, folder: Path, checkpoint_seconds: int) -> None:
        self._warehouse = folder / "warehouse"
        settings = {
            **SETTINGS,
            "execution.checkpointing.interval": f"{checkpoint_seconds} s",
            "execution.checkpointing.dir": f"file://{folder}/checkpoints",
        }
        # Of the connector's class path, only the tests' SQL session is used.
        self._cluster = Cluster(folder / "cluster", settings=settings, java=JAVA, jars=[*connector(), *iceberg_jars()])
        self._session = Session(self._cluster)

    def side(
        self,
        workload: Workload,
        source: Mapping[str, str],
        key: str | None = None,
        check: Callable[[Table], None] | None = None,
    ) -> Trial:
        """`source` has the options of a bounded table of the workload's rows. With a `key`, the sink upserts."""

        def run() -> Measurement:
            with new_table(self._warehouse, workload.columns, key) as folder:
                self._define(workload.columns, source, key)
                used = self._run_job(f"INSERT INTO lake.bench.{folder.name} SELECT * FROM input")
                if check:
                    check(open_folder(folder))
                else:
                    check_table(open_folder(folder), workload.digest)
                return replace(used, output_bytes=bytes_in(folder))

        return Trial("Flink", run)

    def _define(self, columns: Mapping[str, str], source: Mapping[str, str], key: str | None) -> None:
        fields = [f"`{name}` {kind}" for name, kind in columns.items()]
        fields += [f"PRIMARY KEY ({key}) NOT ENFORCED"] if key else []
        catalog = {"type": "iceberg", "catalog-type": "hadoop", "warehouse": str(self._warehouse)}
        self._session.reset(mode="streaming")
        self._session.run(f"CREATE CATALOG lake {with_clause(catalog)}")
        self._session.run(f"CREATE TEMPORARY TABLE input ({', '.join(fields)}) {with_clause(source)}")

    def _run_job(self, statement: str) -> Measurement:
        """The time runs from when the source is running to the job's end. The rest is the TaskManager's alone."""
        meter = Meter(self._cluster.task_managers[0].pid)
        job = self._session.start(statement).job
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (state := self._cluster.state(job)) != "FINISHED":
            if state in ("FAILED", "CANCELED") or time.monotonic() > deadline:
                raise BenchmarkError(f"the job is {state}:\n{''.join(self._cluster.failures(job))[-5000:]}")
            time.sleep(0.5)
        used = meter.read()
        details = self._cluster.rest(f"jobs/{job}")
        started = min(
            task["timestamps"]["RUNNING"]
            for vertex in details["vertices"]
            for task in self._cluster.rest(f"jobs/{job}/vertices/{vertex['id']}/subtasktimes")["subtasks"]
            if vertex["name"].startswith("Source")
        )
        return replace(used, wall_seconds=(details["end-time"] - started) / 1000)

    def close(self) -> None:
        self._cluster.close()


def with_clause(options: Mapping[str, str]) -> str:
    quoted = {key: value.replace("'", "''") for key, value in options.items()}
    return "WITH (" + ", ".join(f"'{key}' = '{value}'" for key, value in quoted.items()) + ")"
