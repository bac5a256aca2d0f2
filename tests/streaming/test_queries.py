"""Projections, filters and joins over streams, and the queries that are refused."""

import pytest

from support.streaming import (
    BATCH,
    QUICK,
    START,
    STREAM,
    Script,
    connector,
    event,
    failure,
    file_table,
    records_taken,
    sql,
    table,
)

ROWS = file_table("rows.jsonl", "id INT, v STRING, tags ARRAY<STRING>, p AS PROCTIME()")
KEYED = "id INT, v STRING, PRIMARY KEY (id) NOT ENFORCED"
CHANGES = file_table("changes.jsonl", KEYED, {"format": "debezium-json"})


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT id * 2, upper(v) FROM f WHERE id > 1", [(4, "B")]),
        ("SELECT id, unnest(tags) FROM f", [(1, "x"), (1, "y")]),
        ("SELECT id, tag FROM f CROSS JOIN UNNEST(tags) AS u (tag)", [(1, "x"), (1, "y")]),
        ("SELECT f.id, d.v FROM f JOIN d FOR SYSTEM_TIME AS OF f.p ON d.id = f.id", [(1, "one")]),
        ("SELECT f.id, e.v FROM f LEFT JOIN d FOR SYSTEM_TIME AS OF f.p AS e USING (id)", [(1, "one"), (2, None)]),
        ("SELECT id, v FROM f WHERE id NOT IN (SELECT id FROM d)", [(2, "b")]),
        ("WITH w AS (SELECT * FROM f WHERE v = 'a') SELECT id, v FROM w", [(1, "a")]),
        ("SELECT * FROM recent", [(2, "b")]),
        ("BY NAME SELECT v, id FROM f", [(1, "a"), (2, "b")]),
        ("(id) SELECT id FROM f", [(1, None), (2, None)]),
    ],
)
def test_queries_of_single_rows(calve, query, expected):
    calve.write("rows.jsonl", [{"id": 1, "v": "a", "tags": ["x", "y"]}, {"id": 2, "v": "b", "more": {"of": [1]}}])
    insert = f"INSERT INTO t {query};"
    setup = f"""{ROWS}{BATCH} CREATE TABLE t (id BIGINT, v STRING); CREATE TABLE d AS SELECT 1 AS id, 'one' AS v;
        CREATE TEMPORARY VIEW recent AS SELECT id, v FROM f WHERE id > 1;"""
    assert sql(calve, f"{setup}{insert}{insert} FROM t ORDER BY ALL") == expected


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ("SELECT DISTINCT id, v FROM f", "DISTINCT"),
        ("SELECT id, v FROM f ORDER BY id", "ORDER BY"),
        ("SELECT id, v FROM f LIMIT 5", "LIMIT"),
        ("SELECT row_number() OVER (), v FROM f", "window function"),
        ("SELECT a.id, b.v FROM f a JOIN f b USING (id)", "more than one stream"),
        (f"SELECT f.id, d.v FROM f JOIN d {STREAM} USING (id)", "more than one stream"),
        ("SELECT id, v FROM f UNION ALL SELECT id, v FROM d", "UNION"),
        ("SELECT d.id, f.v FROM f RIGHT JOIN d USING (id)", "yet to bring"),
        ("SELECT d.id, f.v FROM f FULL JOIN d ON d.id = f.id", "yet to bring"),
        ("SELECT id, v FROM d WHERE id IN (SELECT id FROM f)", "yet to bring"),
        ("SELECT f.id, d.v FROM f JOIN d FOR SYSTEM_TIME AS OF f.id ON true", "each record's own time"),
        ("SELECT id, max(v) FROM f GROUP BY id HAVING count(*) > 1", "HAVING"),
        ("SELECT id, count(DISTINCT v) FROM f GROUP BY id", "DISTINCT"),
        ("SELECT id, string_agg(v) FROM f GROUP BY id", "STRING_AGG"),
        ("SELECT id, geomean(id) FROM f GROUP BY id", "macro"),
        ("SELECT id, count(*) FROM f GROUP BY ROLLUP (id)", "ROLLUP"),
        ("SELECT id, count(*) FROM f GROUP BY id, v", "not a column of the key"),
        ("SELECT id // 2, count(*) FROM f GROUP BY id", "not a column of the key"),
        ("SELECT count(*), v FROM f GROUP BY v", "does not follow from the GROUP BY"),
        ("SELECT n, count(*) FROM (SELECT count(*) AS n FROM f GROUP BY v) GROUP BY n", "twice"),
        ("SELECT id, n FROM (SELECT id, count(*) AS n FROM f GROUP BY id)", "not its last step"),
        ("SELECT id, max(v) FROM c GROUP BY id", "MIN or MAX"),
        ("SELECT id, count(*) FROM c WHERE random() < 0.5 GROUP BY id", "random()"),
        ("SELECT id, count(*) FROM c JOIN d USING (id) GROUP BY id", "may have changed"),
        ("SELECT id // 2, v FROM c", "not simply a column"),
        ("SELECT v, id FROM c", "lacks the source's key column"),
        ("FROM TABLE(HOP(TABLE f, DESCRIPTOR(p), INTERVAL '1' HOUR, INTERVAL '2' HOUR))", "a HOP window"),
        ("SELECT id, count(*) FROM f GROUP BY id, SESSION(p, INTERVAL '1' HOUR)", "a SESSION window"),
        ("SELECT * FROM f MATCH_RECOGNIZE (ORDER BY p PATTERN (a) DEFINE a AS id > 0)", "MATCH_RECOGNIZE"),
        ("SELECT id::BOOLEAN, v FROM c", "two of its keys one value"),
        ("SELECT id, id.sum() FROM f GROUP BY id", "SUM(value)"),
        ("SELECT id, v FROM f WHERE id NOT IN (SELECT id FROM db.T)", "the table that it writes"),
        ("SELECT id, e.v FROM f JOIN e USING (id)", "only this session has"),
        ("SELECT id, count(*) FROM c WHERE now() > '2020-01-01' GROUP BY id", "now()"),
        ("SELECT id, sum((SELECT max(id) FROM d)) FROM c GROUP BY id", "may have changed"),
    ],
)
def test_other_queries_are_refused(calve, query, reason):
    changes = CHANGES.replace("TABLE f", "TABLE c")
    setup = f"{ROWS}{changes} CREATE TABLE t ({KEYED}); CREATE TABLE d (id INT, v STRING);"
    if "JOIN e" in query:
        setup += "CREATE TABLE e AS FROM d; CREATE TEMPORARY TABLE e AS FROM d;"
    message = failure(calve, f"{setup} INSERT INTO t {query}")
    assert "cannot run as a stream" in message
    assert reason in message
    assert "Flink" in message


def test_changes_need_a_keyed_table(calve):
    assert "no PRIMARY KEY" in failure(calve, f"{CHANGES} CREATE TABLE t (id INT, v STRING); INSERT INTO t FROM f")


def test_files_that_are_not_watched_take_any_query(calve):
    calve.write("rows.csv", "2,b\n1,a\n1,a\n")
    files = connector("f", "id INT, v STRING", {"connector": "filesystem", "path": "rows.csv", "format": "csv"})
    inserts = (
        "INSERT INTO t SELECT DISTINCT * FROM f; INSERT INTO t FROM f WHERE id = 2; INSERT INTO t FROM f WHERE id > 1;"
    )
    result = calve.run("sql", "-c", f"{START}{files} CREATE TABLE t (id INT, v STRING); {inserts}")
    assert result.stderr.count("runs as a batch") == 1
    assert table(calve, "t") == [(1, "a"), (2, "b"), (2, "b"), (2, "b")]


def test_the_last_row_of_a_key_wins_through_a_join(calve):
    calve.write("rows.jsonl", [{"id": at % 3, "v": str(at)} for at in range(5000)])
    setup = (
        f"{ROWS}{BATCH} CREATE TABLE t ({KEYED}); CREATE TABLE d AS SELECT range::STRING AS v FROM range(1, 50000, 2);"
    )
    sql(calve, f"{setup} INSERT INTO t SELECT * EXCLUDE (tags, p) FROM (FROM f) LEFT JOIN d USING (v)")
    assert table(calve, "t") == [(0, "4998"), (1, "4999"), (2, "4997")]


def test_a_look_up_sees_the_table_as_it_is_now(calve):
    sql(calve, "CREATE TABLE t (id INT, v STRING); CREATE TABLE d AS SELECT 1 AS id, 'old' AS v")
    calve.write("rows.jsonl", [{"id": 1}])
    job = Script(calve, f"{START}{ROWS}{QUICK} INSERT INTO t SELECT id, d.v FROM f JOIN d USING (id)")
    job.wait_for_records("db.t", 1)
    sql(calve, "UPDATE d SET v = 'new'")
    calve.write("rows.jsonl", [{"id": 1}], append=True)
    job.wait_for_records("db.t", 2)
    job.stop()
    assert table(calve, "t") == [(1, "new"), (1, "old")]


def row(key, value):
    return {"id": key, "v": value}


def canal(kind, data, old=None):
    return {"type": kind, "database": "d", "table": "t", "isDdl": False, "data": [data], "old": old and [old]}


def maxwell(kind, data, old=None):
    return {"type": kind.lower(), "database": "d", "table": "t", "ts": 1, "data": data, "old": old}


def debezium(kind, data, old=None):
    return event(data, None) if kind == "DELETE" else event(old and data | old, data)


@pytest.mark.parametrize("form", [debezium, canal, maxwell])
@pytest.mark.parametrize("key", ["id", "id, v"])
def test_changes_through_a_filter(calve, form, key):
    source = file_table("changes.jsonl", KEYED, {"format": f"{form.__name__}-json"})
    job = f"{source}{BATCH} INSERT INTO t SELECT * FROM f WHERE v <> 'hidden'"
    calve.write("changes.jsonl", [form("INSERT", row(at, "hidden" if at == 5 else "a")) for at in range(1, 7)])
    sql(calve, f"CREATE TABLE t (id BIGINT, v STRING, PRIMARY KEY ({key}) NOT ENFORCED); {job}")
    changes = [
        form("UPDATE", row(1, "b"), {"v": "a"}),
        form("UPDATE", row(2, "hidden"), {"v": "a"}),
        form("UPDATE", row(30, "a"), {"id": 3}),
        form("DELETE", row(4, "a")),
        form("UPDATE", row(5, "shown"), {"v": "hidden"}),
        form("UPDATE", row(6, None), {"v": "a"}),
    ]
    calve.write("changes.jsonl", changes, append=True)
    sql(calve, job)
    assert table(calve, "t") == [(1, "b"), (5, "shown"), (30, "a")]


def test_changes_need_only_their_keys(calve):
    changes = [event(None, row(at, "a")) for at in (1, 2, 3)]
    changes += [{"op": "u", "before": None, "after": row(1, "hidden")}, event(row(2, None), None)]
    calve.write("changes.jsonl", changes)
    sql(calve, f"{CHANGES}{BATCH} CREATE TABLE t ({KEYED}); INSERT INTO t FROM f WHERE v = 'a'")
    assert table(calve, "t") == [(3, "a")]


def test_a_value_that_the_query_cannot_take_loses_nothing(calve):
    calve.write("rows.jsonl", [{"v": "1"}, {"v": "x"}])
    setup = f"{ROWS}{BATCH} SET 'pipeline.checkpoint-rows' = '1'; CREATE TABLE IF NOT EXISTS t (n INT);"
    assert "rows.jsonl" in failure(calve, f"{setup} INSERT INTO t SELECT CAST(v AS INT) FROM f")
    assert table(calve, "t") == [(1,)]
    sql(calve, f"{setup} SET 'pipeline.accept-changed-query' = 'true'; INSERT INTO t SELECT TRY_CAST(v AS INT) FROM f")
    assert table(calve, "t") == [(None,), (1,)]


def test_one_set_may_read_a_source_twice_for_one_table(calve):
    calve.write("rows.jsonl", [row(1, "a"), row(2, "b")])
    inserts = "INSERT INTO t SELECT id, v FROM f WHERE id = 1; INSERT INTO t SELECT id, 'two' FROM f WHERE id = 2;"
    both = f"EXECUTE STATEMENT SET BEGIN {inserts} END;"
    sql(calve, f"{ROWS}{BATCH} CREATE TABLE t (id INT, v STRING); {both}{both}")
    assert table(calve, "t") == [(1, "a"), (2, "two")]


def test_a_job_that_fails_stops_the_others(calve):
    calve.write("rows.jsonl", [row(1, "a")])
    inserts = "INSERT INTO t SELECT id FROM f; INSERT INTO u SELECT v FROM f;"
    setup = f"{ROWS} CREATE TABLE t (n INT); CREATE TABLE u (n INT);"
    assert "INSERT INTO db.u" in failure(calve, f"{setup} EXECUTE STATEMENT SET BEGIN {inserts} END")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("'monitor-interval' = '1s'", [1, 2, 3, 4]),
        ("'start-snapshot-id' = '{1}'", [3, 4]),
        ("'starting-strategy' = 'INCREMENTAL_FROM_SNAPSHOT_ID', 'start-snapshot-id' = '{1}'", [2, 3, 4]),
        ("'starting-strategy' = 'INCREMENTAL_FROM_EARLIEST_SNAPSHOT'", [1, 2, 3, 4]),
        ("'starting-strategy' = 'INCREMENTAL_FROM_LATEST_SNAPSHOT'", [3, 4]),
        ("'starting-strategy' = 'INCREMENTAL_FROM_LATEST_SNAPSHOT_EXCLUSIVE'", [4]),
        ("'starting-strategy' = 'INCREMENTAL_FROM_SNAPSHOT_TIMESTAMP', 'start-snapshot-timestamp' = '5'", [1, 2, 3, 4]),
    ],
)
def test_where_a_table_starts(calve, options, expected):
    sql(
        calve,
        "CREATE TABLE t (n INT); CREATE TABLE s AS SELECT 1 AS n; INSERT INTO s VALUES (2); INSERT INTO s VALUES (3)",
    )
    ids = [snapshot.snapshot_id for snapshot in calve.pyiceberg("db.s").snapshots()]
    job = f"INSERT INTO t SELECT * FROM db.s /*+ OPTIONS('streaming' = 'true', {options.format(*ids)}) */;"
    assert sql(calve, f"{BATCH}{job} INSERT INTO s VALUES (4); {job} FROM t ORDER BY n") == [(n,) for n in expected]


@pytest.mark.parametrize("strategy", ["SNAPSHOT_TIMESTAMP', 'start-snapshot-timestamp' = '{}", "LATEST_SNAPSHOT"])
@pytest.mark.parametrize("expirer", ["calve", "pyiceberg"])
@pytest.mark.parametrize(
    "change", ["INSERT INTO s VALUES (2)", "CALL system.rewrite_data_files('s', options => map('rewrite-all', 'true'))"]
)
def test_a_start_whose_past_has_expired_gives_no_older_rows(calve, strategy, expirer, change):
    sql(calve, f"CREATE TABLE t (n INT); CREATE TABLE s AS SELECT 1 AS n; {change}")
    table = calve.pyiceberg("db.s")
    first, last = table.snapshots()
    if expirer == "calve":
        sql(calve, "CALL system.expire_snapshots('s', TIMESTAMP '2100-01-01', 1)")
    else:
        table.maintenance.expire_snapshots().by_id(first.snapshot_id).commit()
    options = f"'streaming' = 'true', 'starting-strategy' = 'INCREMENTAL_FROM_{strategy.format(last.timestamp_ms)}'"
    assert "snapshot" in failure(calve, f"{BATCH}INSERT INTO t SELECT * FROM db.s /*+ OPTIONS({options}) */")
    assert sql(calve, "FROM t") == []


def test_a_delete_in_a_table_without_a_key(calve):
    copy, count = f"INSERT INTO t FROM s {STREAM};", f"INSERT INTO u SELECT n % 2, count(*) FROM s {STREAM} GROUP BY 1;"
    tables = "CREATE TABLE s AS SELECT range AS n FROM range(5); CREATE TABLE t (n INT); CREATE TABLE u (k INT, n INT);"
    sql(calve, f"{BATCH}{tables}{copy}{count} DELETE FROM s WHERE n % 2 = 1 OR n = 4; {count}")
    assert table(calve, "u") == [(0, 2)]
    assert "rows were updated or deleted" in failure(calve, BATCH + copy)
    assert records_taken(calve, "db.t") == 5


def test_a_source_column_that_goes_stops_the_job(calve):
    sql(calve, "CREATE TABLE s AS SELECT 1 AS n; CREATE TABLE t (n INT)")
    job = Script(calve, f"{START}{QUICK} INSERT INTO t SELECT n FROM s {STREAM}")
    job.wait_for_records("db.t", 1)
    sql(calve, "ALTER TABLE s RENAME COLUMN n TO m; INSERT INTO s VALUES (2)")
    job.wait_for(lambda: "has no column" in job.log)
    assert table(calve, "t") == [(1,)]
