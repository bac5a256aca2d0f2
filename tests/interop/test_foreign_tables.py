"""Calve reads and appends to tables that the peers made, and they read the result."""

import pytest

from support.java import Java
from support.peer import by_id
from support.samples import COLUMNS, INT, Column, sample_rows, sample_schema, sample_spec

EVERY_COLUMN = list(COLUMNS.values())
PARTITIONINGS = {
    "unpartitioned": [],
    "partitioned": [("timestamptz", "day"), ("id", "bucket[4]"), ("string", "truncate[2]"), ("boolean", "identity")],
}


@pytest.mark.parametrize("version", ["1", "2"])
@pytest.mark.parametrize("partitioning", PARTITIONINGS)
def test_calve_and_peer_take_turns(calve, peer, version, partitioning):
    schema = sample_schema(EVERY_COLUMN)
    peer.create_table("db.t", schema, sample_spec(schema, *PARTITIONINGS[partitioning]), {"format-version": version})
    assert calve.rows("db.t") == []
    first, second, third = (sample_rows(EVERY_COLUMN, first_id) for first_id in (0, 100, 200))

    peer.append("db.t", first)
    assert by_id(calve.rows("db.t")) == first

    calve.run("ingest", calve.write("in.jsonl", second), "db.t")
    assert by_id(peer.scan("db.t").rows) == first + second
    scan = peer.scan("db.t", ("id", "eq", 103))
    assert (scan.rows, scan.files) == ([second[3]], 1)

    peer.append("db.t", third)
    assert by_id(calve.rows("db.t")) == first + second + third
    table = calve.pyiceberg("db.t")
    assert (table.format_version, table.schema()) == (int(version), schema)
    assert table.current_snapshot().summary["total-records"] == str(3 * len(first))


def test_calve_reads_odd_column_names(calve, peer):
    columns = [Column(name, "INT", INT, [1, 2]) for name in ["a b", "9lives", "a.b", "数据"]]
    schema = sample_schema(columns)
    peer.create_table("db.t", schema, sample_spec(schema, ("a b", "identity")))
    peer.append("db.t", sample_rows(columns))
    assert by_id(calve.rows("db.t")) == sample_rows(columns)


def test_calve_adds_a_column_to_a_peers_table(calve, peer):
    peer.create_table("db.t", sample_schema([]))
    peer.append("db.t", [{"id": 1}])
    calve.run("ingest", calve.write("in.jsonl", [{"id": 2, "tags": ["new"]}]), "db.t")
    peer.append("db.t", [{"id": 3, "tags": []}])
    expected = [{"id": 1, "tags": None}, {"id": 2, "tags": ["new"]}, {"id": 3, "tags": []}]
    assert by_id(peer.scan("db.t").rows) == by_id(calve.rows("db.t")) == expected


def test_calve_reads_a_hadoop_table_by_its_path(calve, jvm):
    hadoop = Java(jvm, calve.folder / "lake", "hadoop")
    hadoop.create_table("db.t", sample_schema(EVERY_COLUMN))
    rows = sample_rows(EVERY_COLUMN)
    hadoop.append("db.t", rows[:2])
    earlier = hadoop.metadata("db.t")["file"]
    hadoop.append("db.t", rows[2:])
    assert by_id(calve.rows("lake/db/t")) == rows
    assert by_id(calve.rows(earlier)) == rows[:2]


def test_peer_sees_a_dropped_table_go(calve, peer):
    for table in ("db.a", "db.b"):
        peer.create_table(table, sample_schema([]))
    calve.run("drop", "db.a")
    assert peer.list_tables("db") == ["db.b"]
