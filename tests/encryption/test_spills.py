"""What does not fit in memory goes to the local disk encrypted."""

import json
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from support.encryption import ENCRYPT, SECRET, secret_rows
from support.keyed import wait_for_records
from support.sql import Connection
from support.waiting import wait_until


@pytest.fixture
def folder(calve):
    (calve.home / "spill").mkdir()
    return calve.home / "spill"


def spilled(process, folder) -> bytes:
    """The bytes of the folder's files, and of those that the process holds open with no name."""
    content = b""
    for path in (*folder.rglob("*"), *Path(f"/proc/{process.pid}/fd").iterdir()):
        with suppress(FileNotFoundError, IsADirectoryError):
            if path.resolve().is_relative_to(folder):
                content += path.read_bytes()
    return content


def assert_spills_unreadably(process, folder, least_bytes):
    wait_until(lambda: len(spilled(process, folder)) >= least_bytes)
    assert spilled(process, folder).count(SECRET.encode()) == 0


def test_a_pipe(calve, folder):
    process = calve.start("ingest", "-", "db.t", "--spill-dir", folder, *ENCRYPT, stdin=subprocess.PIPE)
    text = "".join(json.dumps(row) + "\n" for row in secret_rows(range(50)))
    process.stdin.write(text)
    process.stdin.flush()
    assert_spills_unreadably(process, folder, len(text))
    process.communicate()
    assert calve.rows("db.t") == secret_rows(range(50))


def test_the_key_index(calve, folder):
    rows = [{"name": f"{SECRET}-{n}-" * 40} for n in range(8000)]
    command = ["ingest", calve.write("in.jsonl", rows), "db.t", "--key", "name", *ENCRYPT]
    calve.run(*command)
    calve.write("in.jsonl", rows[::100], append=True)
    process = calve.start(
        *command, "--follow", "--checkpoint-rows", 80, "--memory-limit", "1MiB", "--spill-dir", folder
    )
    wait_for_records(calve, "db.t", 8080, process)
    assert_spills_unreadably(process, folder, 500_000)
    assert calve.count("db.t") == 8000


def test_the_sort_of_changes(calve, folder):
    calve.run("ingest", calve.write("in.jsonl", secret_rows(range(20_000))), "db.t", *ENCRYPT)
    start = calve.rows("db.t.snapshots")[0]["snapshot_id"]
    calve.run("sql", "-c", "UPDATE db.t SET id = -id")
    # Nothing reads its output, so it stops with the file open.
    process = calve.start("changes", "db.t", "--from", start, "--memory-limit", "64KiB", "--spill-dir", folder)
    assert_spills_unreadably(process, folder, 500_000)


def test_the_query_engine(calve, folder):
    sql = Connection(calve, "--memory-limit", "32MiB", "--threads", 1, "--spill-dir", folder)
    sql(f"CREATE TEMP TABLE big AS SELECT '{SECRET}' || md5(range::STRING) AS name FROM range(1200000)")
    assert_spills_unreadably(sql.process, folder, 1_000_000)
    assert sql.value(f"SELECT count(*) FROM big WHERE name LIKE '{SECRET}%'") == 1_200_000
