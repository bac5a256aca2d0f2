"""Aggregates that a stream keeps current."""

import os
import random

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
    ordered,
    records_taken,
    sql,
    table,
)

CHANGES = file_table(
    "changes.jsonl",
    "id INT, g STRING, x INT, d DECIMAL(9, 2), PRIMARY KEY (id) NOT ENFORCED",
    {"format": "debezium-json"},
)
PLAIN = file_table("rows.jsonl", "g STRING, x INT")
SEEDS = range(int(os.environ.get("CALVE_SEEDS", "2")))


def random_changes(dice, rows, count):
    """Inserts, updates, deletes and changes of key, with nulls and with groups that come and go."""
    for _ in range(count):
        key = dice.randrange(25)
        old = rows.pop(key, None)
        if old is not None and dice.random() < 0.3:
            yield event(old, None)
            continue
        key = moved if dice.random() < 0.1 and (moved := dice.randrange(25)) not in rows else key
        rows[key] = {
            "id": key,
            "g": dice.choice([None, "", "a", "a", "b", "c", "d", "e"]),
            "x": dice.choice([None, dice.randrange(-50, 50), dice.randrange(5)]),
            "d": dice.choice([None, f"{dice.randrange(-99, 99)}.25"]),
        }
        yield event(old, rows[key])


@pytest.mark.parametrize("seed", SEEDS)
def test_streams_over_random_changes_equal_the_batch_query(calve, seed):
    dice, rows = random.Random(seed), {}
    sums = """SELECT g, count(*), count(x), sum(x), avg(x), sum(d) FILTER (WHERE x > 0), sum(d) * length(g)
        FROM {} WHERE id <> 7 GROUP BY g"""
    extremes = "SELECT id % 3 AS m, g, min(x), max(d), max(x) - min(x) FROM {} GROUP BY ALL"
    script = f"""{START}{CHANGES}{BATCH}{checkpoint_rows(dice.choice([7, 19]))}
        CREATE TABLE IF NOT EXISTS copy (id INT, g STRING, x INT, d DECIMAL(9, 2), PRIMARY KEY (id) NOT ENFORCED)
          WITH ('format-version' = '{2 + seed % 2}');
        CREATE TABLE IF NOT EXISTS sums (g STRING, n INT, xs INT, x BIGINT, mean DOUBLE, d DECIMAL(20, 2),
          e DECIMAL(20, 2)) WITH ('format-version' = '{3 - seed % 2}');
        CREATE TABLE IF NOT EXISTS extremes (m INT, g STRING, low INT, high DECIMAL(9, 2), spread INT)
          PARTITIONED BY (m);
        EXECUTE STATEMENT SET BEGIN
          INSERT INTO extremes {extremes.format(f"copy {STREAM}")};
          INSERT INTO copy SELECT * FROM f;
          INSERT INTO sums {sums.format("f")};
        END;"""
    for killed in ["db.sums", "db.extremes", "db.copy"]:
        calve.write("changes.jsonl", list(random_changes(dice, rows, 90)), append=True)
        before = records_taken(calve, killed)
        job = Script(calve, script)
        job.wait_for_records(killed, before + 1)
        job.kill()
        calve.run("sql", "-c", script)
        assert table(calve, "copy") == ordered(tuple(row.values()) for row in rows.values())
        for name, query in {"sums": sums, "extremes": extremes}.items():
            sql(calve, f"CREATE OR REPLACE TABLE batch AS FROM {name} LIMIT 0; {insert_batch(calve, name, query)}")
            assert table(calve, name) == table(calve, "batch"), name
    assert ordered(sql(calve, CHANGES + "SELECT * FROM f")) == table(calve, "copy")


def insert_batch(calve, name, query):
    columns = [field.name for field in calve.pyiceberg(f"db.{name}").schema().fields if "_calve_" not in field.name]
    return f"INSERT INTO batch ({', '.join(columns)}) {query.format('copy')}"


def test_plain_results_need_no_columns_of_their_own(calve):
    job = f"{PLAIN}{BATCH}INSERT INTO t SELECT g, count(*), sum(x), min(x), max(x) FROM f GROUP BY 1"
    sql(calve, "CREATE TABLE t (g STRING, n BIGINT, s BIGINT, lo INT, hi INT, PRIMARY KEY (g) NOT ENFORCED)")
    for rows in [[("a", 1), ("b", None)], [("a", 5), ("a", -2), ("c", None)], [("b", 4)]]:
        calve.write("rows.jsonl", [{"g": g, "x": x} for g, x in rows], append=True)
        sql(calve, job)
    assert sql(calve, "FROM t ORDER BY g") == [("a", 3, 4, -2, 5), ("b", 2, 4, 4, 4), ("c", 1, None, None, None)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT date_trunc('hour', ts), date_trunc('hour', ts) + INTERVAL 1 HOUR, count(*) FROM f GROUP BY 1",
        "SELECT time_bucket(INTERVAL 1 HOUR, ts) AS b, b + INTERVAL 1 HOUR, count(*) FROM f GROUP BY b",
        "SELECT TUMBLE_START(ts, INTERVAL '1' HOUR), TUMBLE_END(ts, INTERVAL '1' HOUR), COUNT(1) FROM f "
        "GROUP BY TUMBLE(ts, INTERVAL '1' HOUR)",
        "SELECT window_start, window_end, COUNT(*) FROM TABLE(TUMBLE(TABLE f, DESCRIPTOR(ts), INTERVAL '1' HOUR)) "
        "GROUP BY window_start, window_end",
    ],
)
def test_time_buckets(calve, query):
    calve.write("rows.jsonl", [{"ts": f"2026-03-01 {time}"} for time in ["10:00:00", "11:00:00", "10:59:59.999"]])
    source = file_table("rows.jsonl", "ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND")
    create = "CREATE TABLE t (a TIMESTAMP(3), b TIMESTAMP(3), n BIGINT, PRIMARY KEY (b) NOT ENFORCED);"
    read = "SELECT hour(a), hour(b), n FROM t ORDER BY a"
    assert sql(calve, f"{source}{BATCH}{checkpoint_rows(1)}{create} INSERT INTO t {query}; {read}") == [
        (10, 11, 2),
        (11, 12, 1),
    ]
    assert records_taken(calve, "db.t") == 3


def test_a_total_of_everything_stays_when_all_rows_go(calve):
    row = {"id": 1, "x": 5}
    calve.write("changes.jsonl", [event(None, row), event(row, None)])
    create = "CREATE TABLE t (k INT, n BIGINT, s BIGINT, PRIMARY KEY (k) NOT ENFORCED);"
    sql(calve, f"{CHANGES}{BATCH}{checkpoint_rows(1)}{create} INSERT INTO t SELECT 1, count(*), sum(x) FROM f")
    assert table(calve, "t") == [(1, 0, None)]


def test_a_running_job_follows_what_others_commit(calve):
    a, b, c = ({"id": at, "g": g, "x": 10} for at, g in enumerate("abc"))
    sql(calve, "CREATE TABLE t (g STRING, n BIGINT, s BIGINT, mean DOUBLE, note STRING, PRIMARY KEY (g) NOT ENFORCED)")
    calve.write("changes.jsonl", [event(None, a), event(None, b)])
    insert = "INSERT INTO t (g, n, s, mean) SELECT g, count(*), sum(x), avg(x) FROM f GROUP BY g"
    job = Script(calve, START + CHANGES + QUICK + insert)
    job.wait_for_records("db.t", 2)

    sql(
        calve,
        """UPDATE t SET n = 3, s = 90, note = 'mended' WHERE g = 'a'; DELETE FROM t WHERE g = 'b';
        INSERT INTO t (g, n, s) VALUES ('c', 1, 2); CALL system.rewrite_data_files('db.t');
        ALTER TABLE t ADD COLUMN extra INT""",
    )
    calve.write("changes.jsonl", [event(a, None), event(None, b | {"id": 9}), event(None, c)], append=True)
    job.wait_for_records("db.t", 5)
    job.stop()
    assert table(calve, "t") == [
        ("a", 2, 80, 40, "mended", None),
        ("b", 1, 10, 10, None, None),
        ("c", 2, 12, 6, None, None),
    ]


def test_a_correction_that_leaves_the_state_behind_stops_the_job(calve):
    job = f"{PLAIN}{BATCH}INSERT INTO t SELECT g, avg(x) FROM f GROUP BY g"
    calve.write("rows.jsonl", [{"g": "a", "x": 1}])
    sql(calve, f"CREATE TABLE t (g STRING, mean DOUBLE); {job}; UPDATE t SET mean = 7")
    calve.write("rows.jsonl", [{"g": "a", "x": 1}], append=True)
    message = failure(calve, job)
    assert "the group (a) was changed by another writer" in message
    assert "_calve_sum_mean = sum(x)" in message
    assert table(calve, "t") == [("a", 7)]
    sql(calve, f"UPDATE t SET _calve_sum_mean = 14, _calve_rows = 2; {job}")
    assert table(calve, "t") == [("a", 5)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"op": "u", "before": None, "after": {"id": 1, "g": "b", "x": 1}}, "REPLICA IDENTITY FULL"),
        ({"op": "u", "before": {"id": 1}, "after": {"id": 1, "g": "b", "x": 1}}, "lacks"),
        (event({"id": 1}, None), "lacks"),
        (event({"id": 1, "g": None, "x": None, "d": None}, None), "loses rows that it never counted"),
        (event({"id": 1, "g": "a", "x": None, "d": None}, None), "loses rows that it never counted"),
        ({"op": "t"}, "truncate"),
    ],
)
def test_changes_without_their_old_rows_stop_an_aggregate(calve, change, message):
    job = f"{CHANGES}{BATCH}INSERT INTO t SELECT g, sum(x) FROM f GROUP BY g"
    calve.write("changes.jsonl", [event(None, {"id": 1, "g": "a", "x": 5, "d": None})])
    sql(calve, f"CREATE TABLE t (g STRING, s BIGINT); {job}")
    calve.write("changes.jsonl", [change], append=True)
    assert message in failure(calve, job)
    assert table(calve, "t") == [("a", 5)]


def test_a_changed_query_and_a_second_count_are_refused(calve):
    calve.write("rows.jsonl", [{"g": "a", "x": 1}])
    job = f"{PLAIN}{BATCH}INSERT INTO t SELECT g, sum(x) FROM f GROUP BY g"
    sql(calve, f"CREATE TABLE t (g STRING, s BIGINT); {job}")
    calve.write("rows.jsonl", [{"g": "a", "x": 2}], append=True)
    sql(calve, job.replace("sum(x) FROM", "SUM( x ) -- the same\nfrom"))

    changed = job.replace("sum(x)", "sum(10 * x)")
    calve.write("rows.jsonl", [{"g": "a", "x": 3}], append=True)
    assert "has been run with another query" in failure(calve, changed, 2)
    assert "would add all of f" in failure(calve, "SET 'pipeline.name' = 'new';" + changed, 2)
    assert table(calve, "t") == [("a", 3)]
    sql(calve, "SET 'pipeline.accept-changed-query' = 'true';" + changed)
    assert table(calve, "t") == [("a", 33)]
    sql(calve, "TRUNCATE TABLE t; SET 'pipeline.name' = 'new';" + changed)
    assert table(calve, "t") == [("a", 60)]
    sql(calve, "SET 'pipeline.name' = 'more'; SET 'pipeline.add-to-existing-rows' = 'true';" + changed)
    assert table(calve, "t") == [("a", 120)]


def test_two_processes_with_one_job_count_each_row_once(calve):
    calve.write("rows.jsonl", [{"g": f"g{at % 7}", "x": 1} for at in range(700)])
    sql(calve, "CREATE TABLE t (g STRING, s BIGINT)")
    job = f"{PLAIN}{BATCH}{checkpoint_rows(20)}INSERT INTO t SELECT g, sum(x) FROM f GROUP BY g"
    for process in [calve.start("sql", "-c", START + job) for _ in range(2)]:
        _, message = process.communicate()
        assert process.returncode == 0 or "another process" in message, message
    sql(calve, job)
    assert table(calve, "t") == [(f"g{at}", 100) for at in range(7)]
