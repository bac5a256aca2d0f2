"""Connector tables: their options, formats and metadata."""

import signal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.calve import HANG_SECONDS
from support.registry import Registry
from support.streaming import BATCH, Script, connector, event, failure, file_table, sql, table, topic_table

BOUNDED = {"scan.bounded.mode": "latest-offset"}


@pytest.mark.parametrize(
    ("stop", "rest", "status"), [(signal.SIGINT, "", 0), (signal.SIGTERM, "DROP TABLE sample;", 128 + signal.SIGTERM)]
)
def test_flinks_statements_run_as_they_stand(calve, kafka, stop, rest, status):
    topic = kafka.topic(2)
    kafka.produce(topic, [{"id": at, "data": "ab"[at % 2]} for at in range(10)])
    lake = calve.folder / "lake"
    job = Script(
        calve,
        f"""CREATE CATALOG lake WITH ('type'='iceberg', 'catalog-type'='hadoop', 'property-version'='1', 'warehouse'='file://{lake}');
        USE CATALOG lake;  CREATE DATABASE iceberg_db;  USE iceberg_db;
        CREATE TABLE sample (id BIGINT COMMENT 'unique id', data STRING) PARTITIONED BY (data);
        CREATE TEMPORARY TABLE kafka_table (id BIGINT, data STRING) WITH ('connector'='kafka', 'topic'='{topic}',
          'properties.bootstrap.servers'='{kafka.address}', 'scan.startup.mode'='earliest-offset', 'format'='json');
        SET 'execution.checkpointing.interval' = '100ms';
        INSERT INTO sample SELECT id, data FROM kafka_table;
        {rest}""",
    )
    sample = lake / "iceberg_db/sample"
    job.wait_for(lambda: calve.run("scan", sample, "--count", status=None).stdout == "10\n")
    job.process.send_signal(stop)
    assert job.process.wait(HANG_SECONDS) == status, job.log
    assert sorted(row["id"] for row in calve.rows(sample)) == list(range(10))


def test_starts_and_ends(calve, kafka):
    topic = kafka.topic()
    for at in range(6):
        kafka.produce(topic, [{"n": at}], timestamp=1000 * (at + 1))

    def read(options):
        return [n for (n,) in sql(calve, topic_table(kafka, topic, "n INT", options) + "FROM k")]

    assert read({}) == [0, 1, 2, 3, 4, 5]
    assert read({"scan.startup.mode": "latest-offset"}) == []
    assert read({"scan.startup.mode": "timestamp", "scan.startup.timestamp-millis": 4500}) == [4, 5]
    offset = "partition:0,offset:2"
    assert read({"scan.startup.mode": "specific-offsets", "scan.startup.specific-offsets": offset}) == [2, 3, 4, 5]
    assert read({"scan.bounded.mode": "specific-offsets", "scan.bounded.specific-offsets": offset}) == [0, 1]
    assert read({"topic": None, "topic-pattern": topic[:-1] + "."}) == [0, 1, 2, 3, 4, 5]

    group = {"properties.group.id": f"g-{topic}"}
    early = topic_table(
        kafka,
        topic,
        "n INT",
        group
        | {
            "scan.startup.mode": "earliest-offset",
            "scan.bounded.mode": "timestamp",
            "scan.bounded.timestamp-millis": 4000,
        },
    )
    assert sql(calve, f"{early} CREATE TABLE t (n INT); INSERT INTO t FROM k; SELECT max(n) FROM t") == [(2,)]
    assert read(group) == [3, 4, 5]
    hint = "/*+ OPTIONS('scan.bounded.mode' = 'latest-offset') */"
    assert sql(
        calve,
        topic_table(kafka, topic, "n INT")
        + f"CREATE TABLE u (n INT); INSERT INTO u FROM k {hint}; SELECT count(*) FROM u",
    ) == [(6,)]


def test_metadata_and_computed_columns(calve, kafka):
    topic = kafka.topic()
    value = {"N": 4, "at": {"x": 1, "y": 2}, "other": [1, {}]}
    kafka.produce(topic, [value, None], keys=["key", "key"], timestamp=1500, headers=[("h", b"1")])
    columns = """n INT, twice AS n * 2, more AS twice + 1, `at` ROW<x INT>, place BIGINT METADATA FROM 'offset' VIRTUAL,
        topic STRING METADATA, ts TIMESTAMP_LTZ(3) METADATA FROM 'timestamp', headers MAP<STRING, BYTES> METADATA"""
    expected = [(4, 8, 9, {"x": 1}, 0, topic, "1970-01-01T00:00:01.500000+00:00", {"h": "31"})]
    source = topic_table(kafka, topic, columns, BOUNDED)
    assert sql(calve, source + "FROM k") == expected
    assert sql(calve, source + "CREATE TABLE t AS FROM k LIMIT 0; INSERT INTO t FROM k; FROM t") == expected


def test_csv_messages(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, ['1;"a;b"', "2;\n", "3;N", "4;x\n5;y", "six;z"])
    options = {"format": None, "value.format": "csv", "value.csv.field-delimiter": ";", "value.csv.null-literal": "N"}
    source = topic_table(kafka, topic, "n INT, v STRING", BOUNDED | options | {"value.csv.ignore-parse-errors": "true"})
    sql(calve, f"{source} CREATE TABLE t (n INT, v STRING); INSERT INTO t FROM k")
    assert table(calve, "t") == [(1, "a;b"), (2, None), (3, None)]
    assert sorted(letter["position"] for letter in calve.rows("db.t_dead_letters")) == [3, 4]


def test_avro_messages(calve, kafka):
    topic = kafka.topic()
    fields = [{"name": "n", "type": "int"}, {"name": "v", "type": ["null", "string"]}, {"name": "x", "type": "long"}]
    with Registry() as registry:
        schema = registry.register({"type": "record", "name": "r", "fields": fields})
        kafka.produce(topic, [registry.encode(schema, {"n": 1, "v": "a", "x": 2})])
        options = {"format": "avro-confluent", "avro-confluent.url": registry.url}
        source = topic_table(kafka, topic, "n BIGINT, v STRING", BOUNDED | options)
        assert sql(calve, f"{source} CREATE TABLE t (n INT, v STRING); INSERT INTO t FROM k; FROM t") == [(1, "a")]


def test_files_of_each_format(calve):
    calve.write("plain/day=mon/a.csv", "x,1\ny,2\n")
    calve.write("titled.csv", "n,skipped,v\n1,2,x\n")
    pq.write_table(pa.table({"skipped": [1.5], "n": [1], "v": ["x"]}), calve.folder / "a.parquet")
    plain = file_table("plain", "v STRING, n INT, `day` STRING", {"format": "csv"})
    assert sql(calve, plain.replace(") WITH", ") PARTITIONED BY (`day`) WITH") + "FROM f") == [
        ("x", 1, "mon"),
        ("y", 2, "mon"),
    ]
    for path, options in {
        "titled.csv": {"format": "csv", "csv.header": "true"},
        "a.parquet": {"format": "parquet"},
    }.items():
        assert sql(calve, file_table(path, "v STRING, n BIGINT, lacking INT", options) + "FROM f") == [("x", 1, None)]


def test_a_select_of_changes_without_a_key(calve):
    a, b = {"v": "a"}, {"v": "b"}
    calve.write("changes.jsonl", [event(None, a), event(None, a), event(None, a), event(a, b), event(b, None)])
    assert sql(calve, file_table("changes.jsonl", "v STRING", {"format": "debezium-json"}) + "FROM f") == [
        ("a",),
        ("a",),
    ]


def test_bad_records(calve):
    calve.write("rows.jsonl", '{"n": 1}\n{"n": 3000000000}\nnonsense\n{"n": 4}\n')
    job = file_table("rows.jsonl", "n INT") + BATCH + "CREATE TABLE IF NOT EXISTS t (n BIGINT); INSERT INTO t FROM f"
    message = failure(calve, job)
    assert "rows.jsonl, line 2" in message
    assert "'table.exec.on-error'" in message
    assert table(calve, "t") == [(1,)]
    sql(calve, "SET 'table.exec.on-error' = 'dead-letter';" + job)
    assert table(calve, "t") == [(1,), (4,)]
    assert calve.count("db.t_dead_letters") == 2
    assert "written by a query" in calve.run("retry", "db.t", status=2).stderr


def test_a_history_needs_offsets(calve, kafka):
    options = BOUNDED | {"scan.startup.mode": "history", "scan.history.table": "s"}
    source = topic_table(kafka, kafka.topic(), "n INT", options)
    script = f"{source} CREATE TABLE s AS SELECT 1 AS n; CREATE TABLE t (n INT); INSERT INTO t FROM k"
    assert "records no offsets" in failure(calve, script, 2)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ("n INT", {"connector": "jdbc"}, "Calve has: kafka"),
        ("n INT", {"topic": None}, "'topic' is needed"),
        ("n INT", {"tpoic": "t"}, "unknown to the kafka connector"),
        ("n INT", {"format": "parquet"}, "Calve has: json"),
        ("n INT", {"csv.field-delimiter": ";"}, "unknown"),
        ("n INT", {"scan.startup.mode": "timestamp"}, "timestamp-millis' is needed"),
        ("n INT", {"scan.startup.mode": "specific-offsets", "scan.startup.specific-offsets": "0:1"}, "partition:0"),
        ("n INT", {"properties.sasl.jaas.config": 'x required password="hunter2";'}, "username"),
        ("n INT, e INT METADATA FROM 'epoch'", {}, "This table has: topic"),
        ("n INT, m AS x + 1", {}, '"x"'),
        ("n INT", {"connector": "upsert-kafka"}, "PRIMARY KEY"),
    ],
)
def test_faults_of_definitions(calve, columns, options, message):
    usual = {"connector": "kafka", "topic": "t", "properties.bootstrap.servers": "127.0.0.1:1", "format": "json"}
    text = failure(calve, connector("k", columns, {k: v for k, v in (usual | options).items() if v is not None}), 2)
    assert message in text
    assert "^" in text
    assert "hunter2" not in text
