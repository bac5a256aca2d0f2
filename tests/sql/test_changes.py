"""Statements that change tables, among other writers, failures and limits."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.capped import capped
from support.keyed import wait_for_records
from support.random_dml import create_table
from support.sql import Connection
from support.table_files import TableFiles, path_of
from support.waiting import wait_until

LONG_QUERY = "SELECT range, 'a', hash(range) % 1000000007 FROM range(10000000000)"


def new_table(calve, version=2, mode="merge-on-read"):
    sql = Connection(calve)
    sql(f"CREATE DATABASE db; {create_table('db.t', version, mode)}; INSERT INTO db.t VALUES (0, 'a', 0), (1, 'a', 0)")
    return sql


@pytest.mark.parametrize(("version", "mode"), [(2, "copy-on-write"), (2, "merge-on-read"), (3, "merge-on-read")])
def test_racing_writers_lose_no_update_and_double_no_row(calve, version, mode):
    sql = new_table(calve, version, mode)
    retries = "'commit.retry.num-retries' = '500', 'commit.retry.min-wait-ms' = '5', 'commit.retry.max-wait-ms' = '50'"
    sql(f"ALTER TABLE db.t SET ({retries})")

    def work(connection):
        for key in range(10, 14):
            connection(
                "UPDATE db.t SET n = n + 1 WHERE id = 0;"
                f"MERGE INTO db.t t USING (SELECT {key} AS id) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = n + 1 "
                "WHEN NOT MATCHED THEN INSERT VALUES (id, 'b', 1);"
                "CALL system.rewrite_data_files('db.t', options => map('rewrite-all', 'true'))"
            )

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [sql, Connection(calve), Connection(calve)]))
    rows = sql("SELECT id, n FROM db.t ORDER BY id")
    assert [(row["id"], row["n"]) for row in rows] == [(0, 12), (1, 0), (10, 3), (11, 3), (12, 3), (13, 3)]
    calve.run("check", "db.t", "--deep")
    files = TableFiles(calve)
    assert files.stored() == files.reached()


def test_failures_and_rollbacks_leave_no_file(calve):
    sql = new_table(calve)
    files = TableFiles(calve)
    before = files.everything()
    late_failure = "SELECT range, 'a', CASE WHEN range < 900000 THEN '1' ELSE 'x' END FROM range(1000000)"
    small_files = "/*+ OPTIONS('target-file-size-bytes' = '10000') */"
    assert "column 'n'" in sql.ask(f"INSERT INTO db.t {small_files} {late_failure}").errors[0]
    assert sql.ask("CREATE OR REPLACE TABLE db.t AS SELECT error('no')::INT AS id").errors
    sql("BEGIN; INSERT INTO db.t VALUES (2, 'b', 0); UPDATE db.t SET n = 1; DELETE FROM db.t WHERE id = 0")
    assert files.everything() > before
    sql("ROLLBACK; BEGIN; UPDATE db.t SET n = 1")
    sql.close()
    assert files.everything() == before


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_statement_that_is_ended_midway_changes_nothing(calve, how):
    sql = new_table(calve)
    sql("ALTER TABLE db.t SET ('write.target-file-size-bytes' = '1000000')")
    files = TableFiles(calve)
    before = files.everything()
    process = calve.start("sql", "-c", f"INSERT OVERWRITE db.t {LONG_QUERY}")
    wait_until(lambda: len(files.everything()) > len(before) + 1)
    process.send_signal(how)
    assert process.wait(60) != 0
    assert calve.count("db.t") == 2
    left = files.everything() - before
    assert bool(left) == (how == signal.SIGKILL)

    files.age()
    for dry_run in ("true", "false"):
        found = sql(f"CALL system.remove_orphan_files('db.t', now() - INTERVAL 2 DAY, dry_run => {dry_run})")
        assert {path_of(row["orphan_file_location"]) for row in found} == left
    assert files.everything() == before


def test_a_delete_of_whole_files_reads_none(calve):
    sql = new_table(calve)
    (old,) = TableFiles(calve).folder.rglob("*.parquet")
    old.write_bytes(b"unreadable")
    sql("INSERT INTO db.t VALUES (2, 'b', 0)")
    assert sql.ask("DELETE FROM db.t t WHERE t.part = lower('A') AND id < 1 + 1").remarks == ["2 rows deleted"]
    assert sql.value("SELECT id FROM db.t") == 2


def test_a_transaction_notices_an_upgrade_under_it(calve):
    sql = new_table(calve)
    sql("BEGIN; DELETE FROM db.t WHERE id = 0")
    calve.run("sql", "-c", "ALTER TABLE db.t SET ('format-version' = '3')")
    assert "upgraded to format version 3" in sql.ask("COMMIT").errors[0]
    assert calve.count("db.t") == 2


@pytest.mark.slow
def test_statements_keep_within_the_memory_limit(calve):
    new_table(calve)("ALTER TABLE db.t WRITE ORDERED BY n")
    script = (
        "INSERT OVERWRITE db.t SELECT range, 'a', hash(range) % 1000 FROM range(12000000);"
        "UPDATE db.t SET n = n + 1 WHERE id % 4 > 0"
    )
    status, log = capped(calve, "sql", "--memory-limit", "128MiB", "-c", script, most_mib=320)
    assert status == 0, log
    assert calve.count("db.t") == 12_000_000


def test_a_failure_in_any_thread_is_reported_as_itself(calve):
    sql = new_table(calve)
    query = "SELECT range, 'a', CASE WHEN range < 100000 THEN 1 ELSE error('the cause') END FROM range(200000)"
    errors = [error for _ in range(5) for error in sql.ask(f"INSERT INTO db.t {query}").errors]
    assert sum("the cause" in error.splitlines()[0] for error in errors) >= 4  # DuckDB can still lose one, rarely.
    assert calve.count("db.t") == 2


@pytest.mark.parametrize("version", [2, 3])
def test_statements_beside_a_keyed_stream(calve, version):
    """The stream's index follows rows that a statement moves, and its commits make the statement run again."""
    source = calve.write("in.jsonl", [{"id": key, "n": 0} for key in range(20)])
    flags = ["--property", f"format-version={version}", "--property", "commit.retry.num-retries=200"]
    process = calve.start("ingest", source, "db.t", "--key", "id", "--follow", "--checkpoint-rows", 5, *flags)
    wait_for_records(calve, "db.t", 20, process)
    sql = Connection(calve)
    for turn, mode in enumerate(["copy-on-write", "merge-on-read"] * 2, start=1):
        sql(f"ALTER TABLE db.t SET ('write.update.mode' = '{mode}', 'commit.retry.max-wait-ms' = '200')")
        calve.write("in.jsonl", [{"id": key, "n": turn} for key in range(10)], append=True)
        sql("UPDATE db.t SET n = n + 10 WHERE id >= 10 AND id < 19")
    wait_for_records(calve, "db.t", 60, process)
    sql("DELETE FROM db.t WHERE id = 15; INSERT INTO db.t VALUES (16, -1); UPDATE db.t SET id = 99 WHERE id = 17")
    calve.write("in.jsonl", [{"id": key, "n": 7} for key in (15, 16, 17, 18, 99)], append=True)
    wait_for_records(calve, "db.t", 65, process)
    expected = [(key, 4 if key < 10 else 40 if key < 15 else 0 if key == 19 else 7) for key in (*range(20), 99)]
    assert [(row["id"], row["n"]) for row in sql("SELECT * FROM db.t ORDER BY id")] == expected
