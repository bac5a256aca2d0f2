"""DDL through Flink's SQL, as PyIceberg and Calve then see it."""

import pytest

from support.flink import FlinkError

pytestmark = pytest.mark.slow


def refused(flink, sql, message):
    with pytest.raises(FlinkError, match=message):
        flink.run(sql)


def columns(calve, table="default.t"):
    return [(field.name, str(field.field_type), field.required) for field in calve.pyiceberg(table).schema().fields]


def transforms(calve, table="default.t"):
    loaded = calve.pyiceberg(table)
    return [f"{field.transform} {loaded.schema().find_column_name(field.source_id)}" for field in loaded.spec().fields]


def test_databases(flink, calve):
    assert flink.run("SHOW DATABASES") == [("default",)]
    flink.run("CREATE DATABASE db COMMENT 'şu' WITH ('owner'='a')")
    flink.run("ALTER DATABASE db SET ('team'='b')")
    assert calve.catalog.load_namespace_properties("db").items() >= {"comment": "şu", "owner": "a", "team": "b"}.items()
    refused(flink, "CREATE DATABASE db", "already exists")
    refused(flink, "CREATE TABLE nowhere.t (id INT)", "nowhere does not exist")

    flink.run("CREATE TABLE db.t (id INT)")
    flink.run("ALTER TABLE db.t RENAME TO db.u")
    assert flink.run("SHOW TABLES IN db") == [("u",)]
    refused(flink, "CREATE TABLE db.u (id INT)", "already exists")
    flink.run("CREATE TABLE IF NOT EXISTS db.u (other INT)")
    refused(flink, "DROP DATABASE db", "not empty")
    flink.run("DROP DATABASE db CASCADE")
    assert calve.catalog.list_namespaces() == []


def test_types(flink, calve):
    types = {
        "TINYINT": "int",
        "BIGINT": "long",
        "FLOAT": "float",
        "DECIMAL(38, 10)": "decimal(38, 10)",
        "CHAR(3)": "string",
        "BINARY(4)": "fixed[4]",
        "BYTES": "binary",
        "TIME": "time",
        "TIMESTAMP(3)": "timestamp",
        "TIMESTAMP_LTZ(6)": "timestamptz",
        "ARRAY<DATE>": "list<date>",
        "MAP<STRING, DOUBLE>": "map<string, double>",
        "MULTISET<BOOLEAN>": "map<boolean, int>",
    }
    flink.run(f"CREATE TABLE t ({', '.join(f'c{n} {kind}' for n, kind in enumerate(types))})")
    assert [kind for _, kind, _ in columns(calve)] == list(types.values())

    flink.run("CREATE TABLE v3 (n TIMESTAMP(9), z TIMESTAMP_LTZ(7), v VARIANT)")
    assert [row[1] for row in flink.run("DESCRIBE v3")] == ["TIMESTAMP(9)", "TIMESTAMP_LTZ(9)", "VARIANT"]
    refused(flink, "CREATE TABLE bad AS SELECT ARRAY[INTERVAL '1' DAY] AS a", "column a.* is INTERVAL")


def test_definition_survives_show_create(flink, calve):
    flink.run("""
        CREATE TABLE t (id BIGINT COMMENT 'the key', ts TIMESTAMP(6), `a b` STRING, PRIMARY KEY (id) NOT ENFORCED)
        COMMENT 'notes' DISTRIBUTED BY HASH(id) INTO 8 BUCKETS PARTITIONED BY (`a b`)
        WITH ('partitioning'='day(ts)', 'write.parquet.compression-codec'='gzip')""")
    flink.run(flink.run("SHOW CREATE TABLE t")[0][0].replace("`t`", "`u`", 1))

    for name in ("default.t", "default.u"):
        table = calve.pyiceberg(name)
        assert transforms(calve, name) == ["identity a b", "day ts", "bucket[8] id"]
        assert table.schema().identifier_field_names() == {"id"}
        assert table.schema().find_field("id").doc == "the key"
        assert table.properties.items() >= {"comment": "notes", "write.parquet.compression-codec": "gzip"}.items()
        assert "partitioning" not in table.properties


def test_alter_table(flink, calve):
    flink.run("CREATE TABLE t (id INT NOT NULL, a STRING, gone INT, r ROW<x INT>, n INT NOT NULL) PARTITIONED BY (a)")
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1, "a": "x", "gone": 2, "r": {"x": 3}, "n": 4}]), "default.t")
    for change in [
        "ADD (ts TIMESTAMP(6) COMMENT 'when' AFTER id, top INT FIRST)",
        "DROP gone",
        "RENAME n TO m",
        "MODIFY (m BIGINT COMMENT 'wider', r ROW<w STRING, x BIGINT>)",
        "ADD PRIMARY KEY (id) NOT ENFORCED",
        "SET ('partitioning'='month(ts), truncate(2, a)', 'k'='v', 'l'='w')",
        "RESET ('l')",
    ]:
        flink.run(f"ALTER TABLE t {change}")

    table = calve.pyiceberg("default.t")
    assert transforms(calve) == ["month ts", "truncate[2] a"]
    assert (table.properties["k"], "l" in table.properties) == ("v", False)
    assert table.schema().identifier_field_names() == {"id"}
    assert (table.schema().find_field("m").doc, columns(calve)[-1]) == ("wider", ("m", "long", False))
    assert flink.run("SELECT * FROM t") == [(None, 1, None, "x", [None, 3], 4)]

    refused(flink, "ALTER TABLE t MODIFY r ROW<x BIGINT>", "lacks .w.")
    refused(flink, "ALTER TABLE t MODIFY a STRING NOT NULL", "may hold nulls")
    refused(flink, "ALTER TABLE t MODIFY m INT", "cannot be read as int")
    refused(flink, "ALTER TABLE t ADD (fine INT, needed INT NOT NULL)", "needs a default")
    assert calve.pyiceberg("default.t").metadata_location == table.metadata_location


def test_what_iceberg_cannot_keep_is_refused(flink):
    refused(flink, "CREATE TABLE t (id INT) WITH ('connector'='datagen')", "CREATE TEMPORARY TABLE")
    refused(flink, "CREATE TABLE t (id INT, twice AS id * 2)", "no computed or METADATA columns")
    refused(flink, "CREATE TABLE t (ts TIMESTAMP(3), WATERMARK FOR ts AS ts)", "no WATERMARK")
    refused(flink, "CREATE TABLE t (id INT) WITH ('partitioning'='day(id)')", "day")
    refused(flink, "CREATE TABLE t (id INT) WITH ('s3.secret-access-key'='x')", "every reader")
    refused(flink, "CREATE TABLE `t$files` (id INT)", "metadata table")
    refused(flink, "CREATE VIEW v AS SELECT 1", "CREATE TEMPORARY VIEW")
    assert flink.run("SHOW TABLES") == []


def test_metadata_tables_and_procedures(flink, calve):
    for n in range(3):
        calve.run("ingest", calve.write(f"{n}.jsonl", [{"id": n}]), "db.t", "--property", "calve.upkeep.enabled=false")
    ids = [snapshot.snapshot_id for snapshot in calve.pyiceberg("db.t").snapshots()]

    assert flink.run("SELECT snapshot_id, summary['added-records'] FROM db.`t$snapshots`") == [(n, "1") for n in ids]
    assert flink.run("SELECT snapshot_id FROM db.`t$history` WHERE parent_id IS NULL") == [(ids[0],)]
    assert len(flink.run("SELECT * FROM db.`t$manifests`")) == 3
    bounds = flink.run("SELECT f.readable_metrics.id.upper_bound FROM db.`t$files` AS f")
    assert sorted(bounds) == [(0,), (1,), (2,)]
    refused(flink, "DROP TABLE db.`t$files`", "metadata table")

    assert flink.run(f"CALL sys.rollback_to_snapshot('db.t', {ids[1]})") == [(ids[2], ids[1])]
    assert flink.run("CALL lake.`system`.rewrite_data_files(`table` => 'db.t')")[0][:2] == (2, 1)
    expire = (
        "CALL sys.expire_snapshots(`table` => 'db.t', older_than => TIMESTAMP '{}-01-01 00:00:00', retain_last => 1)"
    )
    assert flink.run(expire.format(2001))[0][0] == 0
    assert flink.run(expire.format(2999))[0][0] == 3
    assert len(calve.pyiceberg("db.t").snapshots()) == 1
    assert sorted(row["id"] for row in calve.rows("db.t")) == [0, 1]
