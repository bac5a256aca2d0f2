"""The peers read every type that Calve writes, and can prune by its metrics."""

from dataclasses import replace

import pytest
from pyiceberg.schema import assign_fresh_schema_ids

from support.peer import by_id
from support.samples import (
    COLUMNS,
    INT,
    PRIMITIVES,
    Column,
    ingest_sample,
    sample_schema,
    struct_of,
)

EVERY_COLUMN = list(COLUMNS.values())
ODD_NAMES = ["with space", "9lives", "a-b", "çanta", "数据", "select", 'quo"te', "a/b=c", "MixedCase"]


@pytest.mark.parametrize("version", [1, 2])
def test_peer_reads_every_type(calve, peer, version):
    rows = ingest_sample(calve, "db.t", EVERY_COLUMN, "--property", f"format-version={version}")
    table = calve.pyiceberg("db.t")
    assert table.format_version == version
    assert assign_fresh_schema_ids(table.schema()) == sample_schema(EVERY_COLUMN)
    assert peer.list_tables("db") == ["db.t"]
    assert by_id(peer.scan("db.t").rows) == rows
    assert by_id(peer.scan(table.metadata_location).rows) == rows


def test_java_reads_nulls_in_and_of_a_list_of_structs(calve, java):
    rows = ingest_sample(calve, "db.t", [replace(COLUMNS["structs"], values=[[None], []], blank=None)])
    assert by_id(java.scan("db.t").rows) == rows


def test_peer_reads_odd_column_names(calve, peer):
    columns = [Column(name, "INT", INT, [i]) for i, name in enumerate([*ODD_NAMES, "a.b"])]
    columns.append(Column("out er", "ROW<`in-ner` INT>", struct_of(**{"in-ner": INT}), [{"in-ner": 7}]))
    rows = ingest_sample(calve, "db.t", columns)
    assert by_id(peer.scan("db.t").rows) == rows


@pytest.mark.parametrize("name", ODD_NAMES)
def test_peer_prunes_by_an_oddly_named_partition(calve, peer, name):
    rows = ingest_sample(calve, "db.t", [Column(name, "INT", INT, [1, 2])], "--partition-by", f"`{name}`")
    scan = peer.scan("db.t", (name, "eq", 2))
    assert (scan.rows, scan.files) == ([rows[1]], 1)


# Calve writes no bounds for UUIDs, because the engines disagree on their order.
@pytest.mark.parametrize("name", [column.name for column in PRIMITIVES if column.name != "uuid"])
def test_peer_prunes_by_column_metrics(calve, peer, name):
    rows = ingest_sample(calve, "db.t", [COLUMNS[name]], "--checkpoint-rows", "1")
    assert peer.scan("db.t").files == len(rows)
    for row in rows:
        value = row[name]
        # Other numbers do not survive the peers' conversions of a filter's literal.
        if name in ("float", "double") and value not in (1.5, "NaN", None):
            continue
        condition = ("is_null",) if value is None else ("is_nan",) if value == "NaN" else ("eq", value)
        scan = peer.scan("db.t", (name, *condition))
        assert scan.rows == [row]
        assert scan.files == 1, condition


def test_peer_prunes_by_a_nested_column(calve, peer):
    column = Column("at", "ROW<x INT>", struct_of(x=INT), [{"x": 1}, {"x": 2}, {"x": 3}])
    rows = ingest_sample(calve, "db.t", [column], "--checkpoint-rows", "1")
    scan = peer.scan("db.t", ("at.x", "gt", 1))
    assert (by_id(scan.rows), scan.files) == (rows[1:3], 2)


def test_peer_finds_every_uuid(calve, peer):
    for row in ingest_sample(calve, "db.t", [COLUMNS["uuid"]], "--checkpoint-rows", "1")[:-1]:
        assert peer.scan("db.t", ("uuid", "eq", row["uuid"])).rows == [row]
