"""Streaming SQL as a user runs it: to the present end, or in the background until it is stopped or killed."""

import sqlite3
import uuid
from collections.abc import Callable
from contextlib import closing
from json import loads
from pathlib import Path

from support.calve import HANG_SECONDS, Calve, Row
from support.kafka import Kafka
from support.waiting import wait_until

START = "CREATE DATABASE IF NOT EXISTS db; USE db;\n"
BATCH = "SET 'execution.runtime-mode' = 'batch';\n"
QUICK = "SET 'execution.checkpointing.interval' = '50 ms';\n"
STREAM = "/*+ OPTIONS('streaming' = 'true') */"


def checkpoint_rows(count: int) -> str:
    return f"SET 'pipeline.checkpoint-rows' = '{count}';\n"


def connector(name: str, columns: str, options: dict[str, object]) -> str:
    listed = ", ".join(f"'{key}' = '{value}'" for key, value in options.items())
    return f"CREATE TEMPORARY TABLE {name} ({columns}) WITH ({listed});\n"


def topic_table(kafka: Kafka, topic: str, columns: str, options: dict[str, object] | None = None) -> str:
    """Its name is `k`. An option that is None is left out."""
    usual = {"connector": "kafka", "topic": topic, "properties.bootstrap.servers": kafka.address, "format": "json"}
    return connector(
        "k", columns, {key: value for key, value in (usual | (options or {})).items() if value is not None}
    )


def file_table(path: str, columns: str, options: dict[str, object] | None = None) -> str:
    """Its name is `f`. It is watched, and so a stream."""
    usual = {"connector": "filesystem", "path": path, "format": "json", "source.monitor-interval": "1s"}
    return connector("f", columns, usual | (options or {}))


def event(before: Row | None, after: Row | None) -> Row:
    return {"before": before, "after": after, "op": "d" if after is None else "c" if before is None else "u"}


def sql(calve: Calve, script: str) -> list[tuple]:
    """The rows that the script gives."""
    return [tuple(row.values()) for row in calve.json("sql", "-c", START + script)]


def failure(calve: Calve, script: str, status: int = 1) -> str:
    return calve.run("sql", "-c", START + script, status=status).stderr


def table(calve: Calve, name: str) -> list[tuple]:
    """Sorted, without the columns of an aggregate's state."""
    rows = calve.rows(name if "." in name else f"db.{name}")
    return ordered(tuple(value for key, value in row.items() if not key.startswith("_calve_")) for row in rows)


def ordered(rows) -> list[tuple]:
    return sorted(rows, key=lambda row: [(value is not None, value) for value in row])


def records_taken(calve: Calve, name: str) -> int:
    """By all of the table's streams; 0 while there is no table. It is quick enough to catch a job midway."""
    try:
        with closing(sqlite3.connect(f"file:{calve.warehouse}/catalog.db?mode=ro", uri=True)) as catalog:
            query = "SELECT metadata_location FROM iceberg_tables WHERE table_namespace || '.' || table_name = ?"
            (location,) = catalog.execute(query, [name]).fetchone()
        progress = loads(Path(location.removeprefix("file://")).read_text())["properties"]["calve.progress.main"]
    except (sqlite3.OperationalError, TypeError, KeyError, FileNotFoundError):
        return 0
    return sum(stream["records"] for stream in loads(loads(progress)["progress"])["streams"].values())


class Script:
    """A script that runs in the background."""

    def __init__(self, calve: Calve, text: str) -> None:
        self._calve = calve
        self._path = calve.write(f"{uuid.uuid4()}.sql", text)
        self._log = self._path.with_suffix(".log")
        self.start()

    def start(self) -> None:
        with self._log.open("w") as log:
            self.process = self._calve.start("sql", self._path, stdout=log, stderr=log)

    @property
    def log(self) -> str:
        return self._log.read_text()

    def wait_for(self, condition: Callable[[], object]) -> None:
        def holds() -> object:
            has_ended = self.process.poll() is not None
            found = condition()
            assert found or not has_ended, self.log
            return found

        wait_until(holds)

    def wait_for_records(self, name: str, count: int) -> None:
        self.wait_for(lambda: records_taken(self._calve, name) >= count)

    def wait_for_table(self, name: str, rows: list[tuple]) -> None:
        self.wait_for(lambda: records_taken(self._calve, name) and table(self._calve, name) == rows)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait(HANG_SECONDS)

    def kill_and_restart_after(self, name: str, records: int) -> int:
        """Gives how many records the table had taken when the job died."""
        self.wait_for_records(name, records)
        self.kill()
        taken = records_taken(self._calve, name)
        self.start()
        return taken

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait(HANG_SECONDS) == 0, self.log
