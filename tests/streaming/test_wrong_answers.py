"""Ways in which a job might lose a row, double one, or give another answer than the batch query."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.streaming import (
    BATCH,
    QUICK,
    START,
    STREAM,
    Script,
    checkpoint_rows,
    event,
    failure,
    file_table,
    sql,
    table,
    topic_table,
)

PLAIN = file_table("rows.jsonl", "g STRING, x BIGINT") + BATCH
SUMS = "INSERT INTO t SELECT g, sum(x) FROM f GROUP BY g;"


def add(calve, *rows, name="rows.jsonl"):
    calve.write(name, [{"g": g, "x": x} for g, x in rows], append=True)


@pytest.mark.parametrize(
    ("columns", "query"),
    [
        ("g STRING, mean DOUBLE", "SELECT g, avg(x * 1000000000000000000) FROM {} GROUP BY g"),
        ("g STRING, s DECIMAL(38, 0)", "SELECT g, sum(x * 1000000000000000000) FROM {} GROUP BY g"),
        ("g STRING, s DOUBLE", "SELECT g, sum(x * 1e18 * 1e18 * 1e3) FROM {} WHERE x = 8 GROUP BY g"),
        ("g STRING", "SELECT g FROM {} GROUP BY g"),
        ("k STRING, n INT", "SELECT 'all', count(x) FILTER (WHERE g = 'a') + 1 FROM {}"),
        ("g STRING, low STRING, n INT", "SELECT upper(g) AS u, min(x), count(*) FROM {} GROUP BY u"),
        ("g STRING, x DOUBLE, t STRING", "SELECT g, x / 2 + getvariable('v'), typeof(x * 1e0) FROM {}"),
    ],
)
def test_a_job_equals_its_batch_query(calve, columns, query):
    add(calve, ("a", 9), (None, 8), ("a", 7), ("A", None), (None, 9), ("a", -1))
    sql(
        calve,
        f"""{PLAIN}{checkpoint_rows(3)} SET integer_division = true; SET VARIABLE v = 10;
        CREATE TABLE t ({columns}); CREATE TABLE u ({columns}); CREATE TABLE s AS FROM f;
        INSERT INTO t {query.format(f"s {STREAM}")}; INSERT INTO u {query.format("s")}""",
    )
    assert table(calve, "t") == table(calve, "u") != []


def test_columns_that_are_passed_over_move_no_other(calve):
    pq.write_table(pa.table({"skipped": [1], "n": [2], "m": [3]}), calve.folder / "flat.parquet")
    pq.write_table(pa.table({"n": [{"skipped": 1, "x": 2}], "m": [3]}), calve.folder / "nested.parquet")
    pq.write_table(pa.table({"n": pa.nulls(1), "m": [3]}), calve.folder / "null.parquet")
    for name, kind, value in [("flat", "BIGINT", 2), ("nested", "ROW<x BIGINT>", {"x": 2}), ("null", "BIGINT", None)]:
        source = file_table(f"{name}.parquet", f"n {kind}, m BIGINT", {"format": "parquet"})
        assert sql(calve, source + "FROM f") == [(value, 3)]


def test_a_source_column_that_is_widened_under_a_job(calve):
    sql(calve, "CREATE TABLE s AS SELECT 1 AS n; CREATE TABLE t (n BIGINT)")
    insert = f"INSERT INTO t SELECT n FROM s {STREAM}"
    job = Script(calve, START + QUICK + insert)
    job.wait_for_records("db.t", 1)
    sql(calve, "ALTER TABLE s ALTER COLUMN n TYPE BIGINT; INSERT INTO s VALUES (2), (3), (5000000000)")
    job.wait_for(lambda: job.process.poll() is not None)
    assert "cannot hold the value '5000000000'" in job.log
    sql(calve, BATCH + insert)
    assert table(calve, "t") == [(1,), (2,), (3,), (5000000000,)]


def test_a_changed_variable_is_a_changed_query(calve):
    add(calve, ("a", 1))
    job = PLAIN + "SET VARIABLE v = {}; INSERT INTO t SELECT g, sum(x * getvariable('v')) FROM f GROUP BY g"
    sql(calve, "CREATE TABLE t (g STRING, s BIGINT);" + job.format(2))
    assert "another query" in failure(calve, job.format(3), 2)


def test_a_source_under_another_name_is_not_read_again(calve, kafka):
    first, second = kafka.topic(), kafka.topic()
    kafka.produce(first, [{"g": "a", "x": 1}])
    kafka.produce(second, [{"g": "b", "x": 2}])
    add(calve, ("c", 3), name="in/a.jsonl")
    one, both = (topic_table(kafka, topics, "g STRING, x INT") + BATCH for topics in [first, f"{first};{second}"])
    file, folder = (file_table(path, "g STRING, x INT") + BATCH for path in ["in/a.jsonl", "./in"])
    sql(
        calve,
        f"""{one}{file} CREATE TABLE t (g STRING, x INT); CREATE TABLE s AS SELECT 'd' AS g, 4 AS x;
        INSERT INTO t FROM k; INSERT INTO t FROM f; INSERT INTO t FROM s {STREAM}; ALTER TABLE s RENAME TO r""",
    )
    assert f"has read topic {first}" in failure(calve, both + "INSERT INTO t FROM k", 2)
    assert "a.jsonl, and this job would read it again" in failure(calve, folder + "INSERT INTO t FROM f", 2)
    assert "SET 'pipeline.name' = 'sql-db.s'" in failure(calve, f"{BATCH} INSERT INTO t FROM r {STREAM}", 2)
    go_on = f"SET 'pipeline.name' = 'sql-{first}'; SET 'pipeline.accept-changed-query' = 'true';"
    sql(calve, f"{both}{go_on} INSERT INTO t FROM k")
    assert table(calve, "t") == [("a", 1), ("b", 2), ("c", 3), ("d", 4)]


def test_two_aggregates_share_a_table_only_if_told_to(calve):
    add(calve, ("a", 5), ("a", 6))
    jobs = f"""{PLAIN} CREATE TABLE IF NOT EXISTS t (what STRING, g STRING, n BIGINT); EXECUTE STATEMENT SET BEGIN
        INSERT INTO t SELECT 'rows', g, count(*) FROM f GROUP BY g;
        INSERT INTO t SELECT 'sum', g, sum(x) FROM f GROUP BY g; END;"""
    assert "another INSERT of the set" in failure(calve, jobs, 2)
    sql(calve, "SET 'pipeline.add-to-existing-rows' = 'true';" + jobs)
    assert table(calve, "t") == [("rows", "a", 2), ("sum", "a", 11)]


def test_a_bounded_job_waits_for_the_table_that_it_looks_up(calve):
    add(calve, ("a", 5))
    sql(
        calve,
        f"""{PLAIN} CREATE TABLE t (g STRING, x INT); CREATE TABLE d (g STRING, x INT); EXECUTE STATEMENT SET BEGIN
        INSERT INTO t SELECT g, d.x FROM f JOIN D USING (g); INSERT INTO d FROM f; END""",
    )
    assert table(calve, "t") == [("a", 5)]


def test_a_rollback_a_truncate_and_a_new_table(calve):
    add(calve, ("a", 1))
    create = "CREATE TABLE t (g STRING, s BIGINT);"
    sql(calve, PLAIN + create + SUMS)
    first = calve.pyiceberg("db.t").current_snapshot().snapshot_id
    add(calve, ("a", 2))
    again = f"{PLAIN}{SUMS} CALL system.rollback_to_snapshot('db.t', {first}); {SUMS} FROM t"
    assert sql(calve, again)[-1] == ("a", 3)
    add(calve, ("a", 4))
    assert sql(calve, f"{PLAIN} TRUNCATE TABLE t; {SUMS} FROM t") == [("a", 4)]
    assert sql(calve, f"{PLAIN} DROP TABLE t; {create}{SUMS} FROM t") == [("a", 7)]
    assert sql(calve, f"{PLAIN}{create.replace('CREATE', 'CREATE OR REPLACE')}{SUMS} FROM t") == [("a", 7)]


def test_a_source_that_is_rolled_back_and_truncated(calve):
    job = f"INSERT INTO t SELECT g, sum(x), max(x) FROM s {STREAM} GROUP BY g; SELECT g, s, high FROM t ORDER BY g;"
    sql(calve, "CREATE TABLE s AS SELECT 'a' AS g, 1 AS x; CREATE TABLE t (g STRING, s BIGINT, high INT)")
    first = calve.pyiceberg("db.s").current_snapshot().snapshot_id
    assert sql(calve, f"{BATCH} INSERT INTO s VALUES ('a', 5), ('b', 2); {job}") == [("a", 6, 5), ("b", 2, 2)]
    assert sql(calve, f"{BATCH} CALL system.rollback_to_snapshot('db.s', {first}); {job}")[1:] == [("a", 1, 1)]
    assert sql(calve, f"{BATCH} TRUNCATE TABLE s; {job}") == []


def test_a_greatest_value_is_found_again_among_all_that_share_its_row(calve):
    job = f"INSERT INTO t SELECT ts, max(x) FROM s {STREAM} GROUP BY ts;"
    rows = "SELECT TIMESTAMP '2026-03-01' + to_hours(range) AS ts, (range * 7) % 20 AS x FROM range(20)"
    script = (
        f"{BATCH} CREATE TABLE s AS {rows}; CREATE TABLE t (d DATE, x INT); {job} DELETE FROM s WHERE x = 19; {job}"
    )
    assert sql(calve, script + "SELECT d, x FROM t") == [("2026-03-01", 18)]


def test_a_sum_that_would_be_all_rounding_error_stops_the_job(calve):
    source = file_table("changes.jsonl", "g STRING, x DOUBLE", {"format": "debezium-json"}) + BATCH
    small, other, huge = ({"g": "a", "x": x} for x in (1.5, 2.25, 1e20))
    calve.write("changes.jsonl", [event(None, small), event(None, other), event(other, huge)])
    sql(calve, f"{source} CREATE TABLE t (g STRING, s DOUBLE); {SUMS}")
    calve.write("changes.jsonl", [event(huge, None)], append=True)
    assert "rounded away" in failure(calve, source + SUMS)


def test_old_rows_that_a_retype_has_hidden_stop_an_aggregate(calve):
    calve.write("a.jsonl", [{"id": 1, "g": "a", "x": 1}, {"id": 2, "g": "a", "x": 2}])
    calve.run("ingest", "a.jsonl", "db.s", "--key", "id")
    job = f"{BATCH} INSERT INTO t SELECT g, sum(x) FROM s {STREAM} GROUP BY g"
    sql(calve, f"CREATE TABLE t (g STRING, s DOUBLE); {job}")
    calve.run("retype", "db.s", "x", "DOUBLE")
    expire = "CALL system.expire_snapshots(table => 'db.s', older_than => TIMESTAMP '2100-01-01', retain_last => 1)"
    sql(calve, f"INSERT INTO s (id, g, x) VALUES (3, 'a', 3); {expire}")
    assert "cannot be compared" in failure(calve, job)
    assert table(calve, "t") == [("a", 3)]


@pytest.mark.parametrize("query", ["SELECT g, sum(x) FROM f GROUP BY g", "FROM f"])
def test_a_null_for_a_key_stops_the_job_and_loses_nothing(calve, query):
    add(calve, ("a", 1), (None, 2), ("b", 3))
    create = "CREATE TABLE IF NOT EXISTS t (g STRING, s BIGINT, PRIMARY KEY (g) NOT ENFORCED);"
    for _ in range(2):
        assert "null" in failure(calve, f"{PLAIN}{checkpoint_rows(1)}{create} INSERT INTO t {query}")
        assert table(calve, "t") == [("a", 1)]


def test_a_sum_too_large_for_its_column_stops_the_job(calve):
    add(calve, ("a", 2**31 - 1), ("a", 1))
    assert "out of range" in failure(calve, f"{PLAIN}{checkpoint_rows(1)} CREATE TABLE t (g STRING, s INT); {SUMS}")
    assert table(calve, "t") == [("a", 2**31 - 1)]


def test_a_history_with_no_rows_left_still_has_its_offsets(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, [{"n": 1}])
    calve.run("ingest", kafka.url(topic), "db.s")
    kafka.produce(topic, [{"n": 2}])
    source = topic_table(kafka, topic, "n INT", {"scan.startup.mode": "history", "scan.history.table": "s"}) + BATCH
    assert sql(calve, source + "FROM k") == [(1,), (2,)]
    assert sql(calve, source + "DELETE FROM s; CREATE TABLE t (n INT); INSERT INTO t FROM k; FROM t") == [(2,)]
    assert list(calve.pyiceberg("db.s").refs()) == ["main"]
