"""What SQL defines, as the peers read it, and what SHOW CREATE TABLE makes of their tables."""

from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import BucketTransform, DayTransform
from pyiceberg.types import (
    FixedType,
    IntegerType,
    ListType,
    LongType,
    MapType,
    NestedField,
    StringType,
    StructType,
    TimestamptzType,
    UUIDType,
)

from support.peer import by_id


def test_peers_read_and_write_a_table_that_sql_has_made_and_changed(sql, peer):
    sql("""
        CREATE TABLE db.t (id INT, s STRING, p ROW<x INT>, PRIMARY KEY (id) NOT ENFORCED) PARTITIONED BY (s);
        INSERT INTO db.t VALUES (1, 'a', ROW(5));
        ALTER TABLE db.t ALTER id TYPE BIGINT;
        ALTER TABLE db.t ADD p.y STRING;
        ALTER TABLE db.t RENAME COLUMN s TO label;
        ALTER TABLE db.t DROP PARTITION FIELD label;
        ALTER TABLE db.t WRITE ORDERED BY id DESC;
        ALTER TABLE db.t CREATE BRANCH b RETAIN 1 DAYS
    """)
    rows = [{"id": 1, "label": "a", "p": {"x": 5, "y": None}}, {"id": 2, "label": "b", "p": {"x": 6, "y": "z"}}]
    peer.append("db.t", rows[1:])
    assert by_id(peer.scan("db.t").rows) == sql("SELECT * FROM db.t ORDER BY id") == rows


def test_peers_read_a_replaced_table_and_its_past(sql, peer):
    sql("CREATE TABLE db.t (id INT, v INT) PARTITIONED BY (v) WRITE ORDERED BY v; INSERT INTO db.t VALUES (1, 2)")
    first = sql.value("SELECT snapshot_id FROM db.t.snapshots")
    sql("CREATE OR REPLACE TABLE db.t (id BIGINT, v STRING) PARTITIONED BY (v)")
    assert peer.scan("db.t").rows == []
    sql("INSERT INTO db.t VALUES (3, 'x')")
    assert peer.scan("db.t", ("v", "eq", "x")).rows == [{"id": 3, "v": "x"}]
    assert sql(f"SELECT * FROM db.t VERSION AS OF {first}") == [{"id": 1, "v": 2}]


def test_show_create_table_makes_a_peers_table_again(calve, sql, peer):
    inner = StructType(
        NestedField(8, "it's `x`", FixedType(3), required=True, doc="in"), NestedField(9, "é", UUIDType())
    )
    schema = Schema(
        NestedField(1, "like", LongType(), required=True, doc="two\nlines; 'quoted'"),
        NestedField(2, "at time", TimestamptzType()),
        NestedField(3, "token", ListType(5, IntegerType(), element_required=True)),
        NestedField(4, "primary", MapType(6, StringType(), 7, inner, value_required=False)),
        identifier_field_ids=[1],
    )
    spec = PartitionSpec(
        PartitionField(2, 1000, DayTransform(), "at time_day"),
        PartitionField(1, 1001, BucketTransform(8), "like_bucket"),
    )
    properties = {"comment": "c", "write.metadata.metrics.column.token": "none", "odd 'key'": "a\\b"}
    peer.create_table("db.t", schema, spec, properties)
    sql(sql.value("SHOW CREATE TABLE db.t").replace("`db`.`t`", "db.copy"))
    theirs, ours = calve.pyiceberg("db.t"), calve.pyiceberg("db.copy")
    assert (ours.schema(), ours.spec()) == (theirs.schema(), theirs.spec())
    assert ours.properties.items() >= properties.items()
    assert ours.location() != theirs.location()


def test_show_create_table_keeps_defaults_and_the_sort_order(calve, sql):
    sql("""
        CREATE TABLE db.t (a DECIMAL(5, 2) DEFAULT -1.5, b BYTES DEFAULT X'00ff', c BOOLEAN DEFAULT TRUE,
          d DOUBLE DEFAULT 'NaN', e TIMESTAMP_LTZ DEFAULT TIMESTAMP '2026-01-31 10:00:00+01:00',
          f STRING DEFAULT 'it''s', g TIMESTAMP(9), h VARIANT)
        WRITE ORDERED BY (truncate(2, f) DESC NULLS FIRST, a) WITH ('format-version' = '3')
    """)
    shown = sql.value("SHOW CREATE TABLE db.t")
    assert "DEFAULT -1.50, `b` BYTES DEFAULT X'00ff'" in shown
    assert "DEFAULT '2026-01-31T09:00:00.000000+00:00'" in shown
    assert "(truncate(2, f) DESC NULLS FIRST, a ASC NULLS FIRST)" in shown
    sql(f"DROP TABLE db.t PURGE; {shown}")
    assert sql.value("SHOW CREATE TABLE db.t") == shown
