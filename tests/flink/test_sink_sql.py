"""INSERT statements of Flink SQL, with Iceberg Java as the reader."""

import re

import pytest

from support.flink import FlinkError, eventually
from support.java import Java, Jvm
from support.peer import by_id

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def jvm():
    peer = Jvm("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
    yield peer
    peer.close()


@pytest.fixture
def java(jvm, calve, sql):
    sql("CREATE DATABASE db")
    return Java(jvm, calve.warehouse)


def pairs(java):
    return sorted(tuple(row.values()) for row in java.scan("db.t").rows)


# The table's type, a value in Flink SQL, and that value as it is read.
VALUES = [
    ("BOOLEAN", "TRUE", True),
    ("INT", "-2147483648", -2147483648),
    ("BIGINT", "9223372036854775807", 9223372036854775807),
    ("FLOAT", "CAST(1.5 AS FLOAT)", 1.5),
    ("DOUBLE", "-2.25e0", -2.25),
    ("DECIMAL(9, 2)", "-1234567.89", "-1234567.89"),
    (
        "DECIMAL(38, 10)",
        "CAST('-1234567890123456789012345678.0123456789' AS DECIMAL(38, 10))",
        "-1234567890123456789012345678.0123456789",
    ),
    ("DATE", "DATE '1969-12-31'", "1969-12-31"),
    ("TIME", "TIME '23:59:58'", "23:59:58.000000"),
    ("TIMESTAMP(6)", "TIMESTAMP '1969-12-31 23:59:59.999999'", "1969-12-31T23:59:59.999999"),
    ("TIMESTAMP_NS", "TIMESTAMP '2026-01-02 03:04:05.123456789'", "2026-01-02T03:04:05.123456789"),
    ("TIMESTAMPTZ", "TIMESTAMP '2026-01-02 03:04:05.123456'", "2026-01-02T03:04:05.123456+00:00"),
    ("STRING", "'żółw 🐢'", "żółw 🐢"),
    ("BINARY", "x'00FF'", "00ff"),
    ("UUID", "x'000102030405060708090A0B0C0D0E0F'", "00010203-0405-0607-0809-0a0b0c0d0e0f"),
    ("ARRAY<ARRAY<INT>>", "ARRAY[ARRAY[1, CAST(NULL AS INT)], CAST(NULL AS ARRAY<INT>)]", [[1, None], None]),
    ("MAP<STRING, BIGINT>", "MAP['a', CAST(NULL AS BIGINT)]", {"a": None}),
    ("ROW<a INT, b ARRAY<STRING>>", "ROW(1, ARRAY['x', ''])", {"a": 1, "b": ["x", ""]}),
    ("VARIANT", """PARSE_JSON('{"a": [1, "x"]}')""", {"a": [1, "x"]}),
]


def test_every_type_and_its_null_arrives(flink, java, sql):
    columns = ", ".join(f"c{n} {kind}" for n, (kind, _, _) in enumerate(VALUES))
    sql(f"CREATE TABLE db.t (id INT, {columns}) TBLPROPERTIES ('format-version'='3')")
    flink.run(
        "CREATE TEMPORARY TABLE numbers (id INT) WITH ('connector'='datagen', 'fields.id.kind'='sequence', "
        "'fields.id.start'='0', 'fields.id.end'='9999', 'rows-per-second'='1000000', 'number-of-rows'='10000')"
    )
    # The nulls come from a join, as Flink's planner cannot type a CASE of every one of these.
    values = ", ".join(f"{value} AS c{n}" for n, (_, value, _) in enumerate(VALUES))
    names = ", ".join(f"c{n}" for n in range(len(VALUES)))
    joined = f"numbers LEFT JOIN (SELECT {values}) ON MOD(id, 3) > 0"
    flink.run(f"INSERT INTO db.t SELECT id, {names} FROM {joined}")
    assert by_id(java.scan("db.t").rows) == [
        {"id": row} | {f"c{n}": read if row % 3 else None for n, (_, _, read) in enumerate(VALUES)}
        for row in range(10_000)
    ]


def test_insert_overwrite_replaces_the_partitions_that_get_rows(flink, java, sql):
    sql("CREATE TABLE db.t (id INT, p STRING) PARTITIONED BY (p)")
    flink.run("INSERT INTO db.t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    flink.run("INSERT OVERWRITE db.t PARTITION (p = 'b') SELECT 4")
    assert pairs(java) == [(1, "a"), (3, "c"), (4, "b")]
    flink.run("INSERT OVERWRITE db.t VALUES (5, 'c'), (6, 'd')")
    assert pairs(java) == [(1, "a"), (4, "b"), (5, "c"), (6, "d")]


def test_a_batch_insert_into_a_keyed_table_keeps_each_keys_last_row(flink, java, sql):
    sql("CREATE TABLE db.t (id INT NOT NULL, p STRING, PRIMARY KEY (id) NOT ENFORCED) PARTITIONED BY (p)")
    flink.run("INSERT INTO db.t VALUES (1, 'a'), (2, 'a')")
    flink.run("INSERT INTO db.t /*+ OPTIONS('sink.parallelism'='2') */ VALUES (1, 'b'), (3, 'b'), (1, 'c')")
    assert pairs(java) == [(1, "c"), (2, "a"), (3, "b")]
    with pytest.raises(FlinkError, match="cannot keep the key"):
        flink.run("INSERT OVERWRITE db.t VALUES (1, 'a')")


@pytest.mark.parametrize("checkpoints", [{}, {"execution.checkpointing.interval": "300 ms"}])
def test_a_bounded_stream_of_changes_is_all_committed_when_its_job_ends(flink, java, sql, calve, checkpoints):
    sql("CREATE TABLE db.t (k INT NOT NULL, n BIGINT, PRIMARY KEY (k) NOT ENFORCED)")
    flink.reset(calve.warehouse, "streaming", checkpoints)
    flink.run(
        "CREATE TEMPORARY TABLE numbers (id INT) WITH ('connector'='datagen', 'fields.id.kind'='sequence', "
        "'fields.id.start'='0', 'fields.id.end'='1004', 'rows-per-second'='500')"
    )
    # Half of the groups outgrow the bound, and are deleted again.
    flink.run("INSERT INTO db.t SELECT MOD(id, 10), COUNT(*) FROM numbers GROUP BY MOD(id, 10) HAVING COUNT(*) <= 100")
    assert pairs(java) == [(k, 100) for k in range(5, 10)]
    assert calve.pyiceberg("db.t").current_snapshot().summary["total-equality-deletes"] == "0"
    with pytest.raises(FlinkError, match="batch mode"):
        flink.run("INSERT OVERWRITE db.t VALUES (1, 1)")


def test_a_batch_job_commits_though_checkpoints_are_configured(flink, java, sql):
    sql("CREATE TABLE db.t (id INT)")
    flink.set({"execution.checkpointing.interval": "300 ms"})
    flink.run("INSERT INTO db.t VALUES (1)")
    assert pairs(java) == [(1,)]


def test_a_stream_without_a_last_checkpoint_is_refused(flink, java, sql, calve):
    sql("CREATE TABLE db.t (id INT)")
    settings = {"interval": "300 ms", "checkpoints-after-tasks-finish": "false"}
    flink.reset(calve.warehouse, "streaming", {f"execution.checkpointing.{key}": settings[key] for key in settings})
    with pytest.raises(FlinkError, match="must stay true"):
        flink.run("INSERT INTO db.t VALUES (1)")


@pytest.mark.parametrize("checkpoints", [{}, {"execution.checkpointing.interval": "300 ms"}])
def test_a_drained_job_commits_all_and_ends(flink, java, sql, calve, checkpoints):
    sql("CREATE TABLE db.s AS SELECT 1 AS id; CREATE TABLE db.t (id INT)")
    flink.reset(calve.warehouse, "streaming", checkpoints | {"parallelism.default": 1})
    job = flink.start("INSERT INTO db.t SELECT * FROM db.s /*+ OPTIONS('streaming'='true') */").job
    metrics = f"jobs/{job}/vertices/{flink.cluster.rest(f'jobs/{job}')['vertices'][0]['id']}/subtasks/metrics"
    name = eventually(lambda: re.search(r"[^']*writer[^']*\.numRecordsIn(?=')", str(flink.cluster.rest(metrics))))[0]
    eventually(lambda: flink.cluster.rest(f"{metrics}?get={name}")[0]["sum"] == 1)
    flink.cluster.savepoint(job, stop=True, drain=True)
    eventually(lambda: flink.cluster.state(job) == "FINISHED")
    assert pairs(java) == [(1,)]


def test_a_native_error_fails_the_job_and_leaves_the_cluster_up(flink, java, sql, calve):
    sql("CREATE TABLE db.t (id INT, s STRING)")
    flink.run("INSERT INTO db.t VALUES (1, 'a')")
    sql(f"ALTER TABLE db.t SET ('write.data.path' = '{calve.write('a-file', '')}/data')")
    job = flink.start("INSERT INTO db.t VALUES (2, 'b')").job
    eventually(lambda: flink.cluster.state(job) == "FAILED")
    assert "calve.flink.CalveException: " in flink.cluster.failures(job)[0]
    assert all(process.poll() is None for process in flink.cluster.task_managers)
    assert pairs(java) == [(1, "a")]
