"""Calve partitions as Iceberg Java does, for every transform and type, and the peers prune by the result."""

from dataclasses import replace

import pytest

from support.peer import by_id
from support.python_peer import PyIceberg
from support.samples import COLUMNS, PRIMITIVES, ingest_sample, sample_schema, sample_spec

NAMES = [column.name for column in PRIMITIVES]
TIMESTAMPS = ["timestamp", "timestamptz"]
CASES = [
    *((name, "identity") for name in NAMES if name != "fixed"),
    *((name, "bucket[16]") for name in NAMES if name not in ("boolean", "float", "double")),
    *((name, "truncate[3]") for name in ["int", "long", "decimal9", "decimal18", "decimal38", "string", "binary"]),
    *((name, unit) for name in ["date", *TIMESTAMPS] for unit in ["year", "month", "day"]),
    *((name, "hour") for name in TIMESTAMPS),
]
# Leaves the partition values as the only way to prune.
NO_METRICS = ("--property", "write.metadata.metrics.default=none")


def ingest_partitioned(calve, name, transform):
    column = COLUMNS[name]
    if transform.startswith("truncate") and name in ("int", "long"):
        column = replace(column, values=column.values[1:])  # The least would overflow.
    function, _, width = transform.rstrip("]").partition("[")
    term = f"`{name}`" if function == "identity" else f"{function}({width + ', ' if width else ''}`{name}`)"
    return ingest_sample(calve, "db.t", [column], "--partition-by", term, *NO_METRICS)


def partitions(java, table):
    return sorted((str(file["partition"]), file["records"]) for file in java.files(table))


@pytest.mark.parametrize(("name", "transform"), CASES)
def test_partition_values_and_summaries_are_javas(calve, java, name, transform):
    rows = ingest_partitioned(calve, name, transform)
    schema = sample_schema([COLUMNS[name]])
    java.create_table("db.twin", schema, sample_spec(schema, (name, transform)))
    java.append("db.twin", rows)

    assert [str(field.transform) for field in calve.pyiceberg("db.t").spec().fields] == [transform]
    assert partitions(java, "db.t") == partitions(java, "db.twin")
    # The engines disagree on the order of UUIDs, so Calve gives no summary of them.
    expected = [[]] if (name, transform) == ("uuid", "identity") else java.partition_summaries("db.twin")
    assert java.partition_summaries("db.t") == expected


@pytest.mark.parametrize(("name", "transform"), CASES)
def test_peer_prunes_by_partition(calve, peer, name, transform):
    rows = ingest_partitioned(calve, name, transform)
    everything = peer.scan("db.t")
    assert by_id(everything.rows) == rows
    assert everything.files > 2

    present = next(row for row in rows if row[name] == 1.5) if name in ("float", "double") else rows[-2]
    lookups = [(rows[-1], ("is_null",)), (present, ("eq", present[name]))]
    if isinstance(peer, PyIceberg) and (name, transform) == ("uuid", "identity"):
        lookups.pop()  # It finds no partition equal to a UUID, in Java's tables too.
    for row, condition in lookups:
        scan = peer.scan("db.t", (name, *condition))
        assert (scan.rows, scan.files) == ([row], 1)


def test_pyiceberg_prunes_by_a_fixed_partition(calve, pyiceberg):
    """Java 1.12 cannot take part: in manifests it puts a length before a fixed value, which Avro does not have."""
    rows = ingest_partitioned(calve, "fixed", "identity")
    scan = pyiceberg.scan("db.t", ("fixed", "eq", rows[1]["fixed"]))
    assert (scan.rows, scan.files) == ([rows[1]], 1)
    created = calve.run("ingest", "-", "db.other", "--schema", "f FIXED(4)", "--partition-by", "f")
    assert "which Iceberg Java 1.12 misreads" in created.stderr


def test_peer_prunes_by_several_fields(calve, peer):
    rows = [
        {"id": i, "ts": f"2026-01-0{1 + i % 3}T20:00:00.000000+00:00", "at": {"country": ["TR", "DE"][i % 2]}}
        for i in range(60)
    ]
    flags = ("--partition-by", "day(ts), at.country", *NO_METRICS)
    # The day is UTC's, wherever the writer is.
    calve.run("ingest", calve.write("in.jsonl", rows), "db.t", *flags, env={"TZ": "IST-5:30"})

    assert peer.scan("db.t").files == 6
    scan = peer.scan("db.t", ("ts", "lt", "2026-01-02T00:00:00.000000+00:00"))
    assert (by_id(scan.rows), scan.files) == (rows[::3], 2)
    scan = peer.scan("db.t", ("ts", "gt", "2026-01-03T00:00:00.000000+00:00"), ("at.country", "starts_with", "T"))
    assert (by_id(scan.rows), scan.files) == (rows[2::6], 1)
