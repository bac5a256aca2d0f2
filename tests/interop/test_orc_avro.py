"""ORC and Avro data files, exchanged both ways."""

import random
import re
from dataclasses import replace

import fastavro
import pyarrow as pa
import pytest
from pyarrow import orc
from pyiceberg import types
from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
from pyiceberg.typedef import Record

from support.peer import by_id
from support.samples import (
    COLUMNS,
    INT,
    PRIMITIVES,
    Column,
    ingest_sample,
    map_of,
    sample_rows,
    sample_schema,
    struct_of,
)

LAST_SECOND_OF_1969 = "1969-12-31T23:59:59.999999"
each_format = pytest.mark.parametrize("form", ["orc", "avro"])


def storable(column):
    """ORC cannot hold the last second of 1969, so this moves it one back."""
    if not column.name.startswith("timestamp"):
        return column
    values = [value.replace(LAST_SECOND_OF_1969, "1969-12-31T23:59:58.999999") for value in column.values]
    return replace(column, values=values)


ODD = [Column(name, "INT", INT, [7]) for name in ["with space", "9lives", "a-b", "çanta", 'quo"te', "a.b"]]
KEYED = Column(
    "keyed",
    "MAP<ROW<k INT>, DATE>",
    map_of(struct_of(k=INT), types.DateType()),
    [[{"key": {"k": 1}, "value": "2024-02-29"}]],
)
# Java's ORC reader puts a map's entries in the order of their hashes.
PAIRS = replace(COLUMNS["pairs"], values=[[{"key": -1, "value": None}, {"key": 2, "value": ["x"]}], []])
EVERY_COLUMN = [*map(storable, (COLUMNS | {"pairs": PAIRS}).values()), *ODD, KEYED]
NANOS = ["1677-09-22T00:00:00.000000001", "1969-12-31T23:59:58.999999999", "2262-04-11T23:47:16.854775807"]
VERSION_3 = [
    Column("ns", "TIMESTAMP_NS", types.TimestampNanoType(), NANOS),
    Column("tz_ns", "TIMESTAMPTZ_NS", types.TimestamptzNanoType(), [moment + "+00:00" for moment in NANOS]),
    Column("nothing", "UNKNOWN", types.UnknownType(), []),
]


def flags(form, **settings):
    properties = {"format.default": form} | {f"{form}.{key.replace('_', '-')}": to for key, to in settings.items()}
    return [word for key, value in properties.items() for word in ("--property", f"write.{key}={value}")]


def data_files(calve):
    return sorted(path for path in calve.warehouse.glob("**/data/**/[!.]*") if path.is_file())


@each_format
def test_every_type_both_ways_with_equal_metrics(calve, java, form):
    rows = ingest_sample(calve, "db.ours", EVERY_COLUMN, *flags(form))
    assert [path.suffix for path in data_files(calve)] == [f".{form}"]
    assert by_id(java.scan("db.ours").rows) == rows
    assert calve.rows("db.ours") == rows

    java.create_table("db.theirs", sample_schema(EVERY_COLUMN), properties={"write.format.default": form})
    java.append("db.theirs", rows)
    assert calve.rows("db.theirs") == rows

    ingest_sample(calve, "db.parquet", EVERY_COLUMN)
    (ours,), (parquet,) = java.files("db.ours"), java.files("db.parquet")
    for metric in ("values", "nulls", "nans", "lower", "upper"):
        assert ours[metric] == parquet[metric]


@each_format
def test_version_3_types_both_ways(calve, driver, java, form):
    columns = ", ".join(f"{column.name} {column.sql}" for column in VERSION_3)
    properties = {"format-version": "3", "write.format.default": form}
    driver.create_table("db.t", schema=f"id BIGINT, {columns}, doc VARIANT", properties=properties)
    documents = [{"a": [1, "two", None]}, "text", 7, None]
    rows = [row | {"doc": doc} for row, doc in zip(sample_rows(VERSION_3), documents, strict=True)]
    driver.append("db.t", rows=rows)
    assert by_id(java.scan("db.t").rows) == calve.rows("db.t") == rows
    if form == "orc":  # Java reads variants from ORC but cannot write them.
        java.alter_column("db.t", "drop", "doc")
        rows = sample_rows(VERSION_3)
    java.append("db.t", rows)
    assert by_id(calve.rows("db.t")) == by_id(rows + rows)


@pytest.mark.parametrize(
    ("form", "codec"),
    [("orc", codec) for codec in ("none", "zlib", "snappy", "lz4", "zstd")]
    + [("avro", codec) for codec in ("uncompressed", "gzip", "snappy", "zstd")],
)
def test_every_codec_both_ways(calve, java, form, codec):
    rows = [{"id": i, "string": f"row {i % 10}"} for i in range(500)]
    ingest_sample(calve, "db.t", [COLUMNS["string"]], *flags(form, compression_codec=codec), rows=rows)
    assert (data_files(calve)[0].read_bytes().count(b"row 1") == 50) or codec not in ("none", "uncompressed")
    java.append("db.t", rows)
    assert by_id(java.scan("db.t").rows) == by_id(calve.rows("db.t")) == by_id(rows + rows)


def test_pyiceberg_reads_our_orc(calve, pyiceberg):
    # PyIceberg reads ORC through Arrow, which knows none of Iceberg's attributes and has only nanoseconds.
    names = ["boolean", "int", "long", "float", "double", "decimal9", "decimal38", "date", "string", "binary"]
    moments = replace(COLUMNS["timestamp"], values=["1900-01-01T00:00:00.000001", "2024-02-29T12:34:56.789012"])
    columns = [moments, *(COLUMNS[name] for name in [*names, "struct", "list", "map"])]
    rows = ingest_sample(calve, "db.t", columns, *flags("orc"))
    assert by_id(pyiceberg.scan("db.t").rows) == rows


def test_fastavro_reads_our_avro(calve):
    columns = [COLUMNS[name] for name in ("long", "string", "list", "decimal38", "date")]
    rows = ingest_sample(calve, "db.t", columns, *flags("avro"))
    with data_files(calve)[0].open("rb") as file:
        records = list(fastavro.reader(file))
    for record in records[:-1]:
        record |= {"decimal38": format(record["decimal38"], "f"), "date": record["date"].isoformat()}
    assert records == rows


@each_format
def test_java_prunes_by_our_metrics(calve, java, form):
    columns = [storable(column) for column in PRIMITIVES if column.name not in ("boolean", "uuid", "float", "double")]
    rows = ingest_sample(calve, "db.t", columns, *flags(form), "--checkpoint-rows", "1")
    for column in columns:
        for row in rows[: len(column.values)]:
            scan = java.scan("db.t", (column.name, "eq", row[column.name]))
            assert scan.files == 1, column.name
            # Java's filter inside an ORC file, its own too, takes dates before 1582 for Julian ones.
            assert scan.rows == [row] or (form == "orc" and str(row[column.name]).startswith("0001-"))


def test_formats_mix_in_one_table_as_its_columns_change(calve, java):
    java.create_table("db.t", sample_schema([COLUMNS["int"], COLUMNS["float"]]))
    rows = []
    for form in ("orc", "avro", "parquet"):
        java.put_properties("db.t", {"write.format.default": form})
        ours, theirs = ({"id": len(rows) + i, "int": -i, "float": 0.5} for i in (1, 2))
        calve.run("ingest", calve.write(f"{form}.jsonl", [ours]), "db.t")
        java.append("db.t", [theirs])
        rows += [ours, theirs]
    assert sorted(path.suffix for path in data_files(calve)) == sorted([".orc", ".avro", ".parquet"] * 2)
    java.alter_column("db.t", "widen", "int", "long")
    java.alter_column("db.t", "widen", "float", "double")
    java.alter_column("db.t", "rename", "int", "wide")
    java.alter_column("db.t", "add", "int", "string")
    rows = [row | {"wide": row["int"], "int": None} for row in rows]
    assert by_id(calve.rows("db.t")) == by_id(java.scan("db.t").rows) == rows


@pytest.mark.parametrize("writer", ["calve", "java"])
def test_skipping_stripes_never_changes_a_result(calve, java, writer):
    # Without metrics, only the stripes' own statistics can skip anything.
    properties = {"write.format.default": "orc", "write.metadata.metrics.default": "none"}
    awkward = {
        "string": ["a\0b", "a\0c", "a\0a", "z" * 2000, "z" * 1999 + "a"],
        "timestamp": ["1969-12-31T23:59:57.000999", "1970-01-01T00:00:00.000999", "2024-02-29T12:34:56.789999"],
    }
    columns = [storable(column) for column in PRIMITIVES if column.name not in ("uuid", "fixed", "binary")]
    columns = [replace(column, values=column.values + awkward.get(column.name, [])) for column in columns]
    java.create_table("db.t", sample_schema([*columns, COLUMNS["struct"]]), properties=properties)
    chance = random.Random(3)
    rows = [
        {"id": i, "struct": chance.choice([None, {"x": i, "deeper": None}])}
        | {column.name: chance.choice([*column.values, None]) for column in columns}
        for i in range(45)
    ]
    if writer == "calve":
        calve.run("ingest", calve.write("in.jsonl", rows), "db.t", "--checkpoint-rows", "3")
    else:
        for first in range(0, len(rows), 3):
            java.append("db.t", rows[first : first + 3])

    def check(where, expected):
        assert sorted(row["id"] for row in calve.rows("db.t", "--where", where)) == [row["id"] for row in expected]
        levels = calve.json("scan", "db.t", "--where", where, "--explain")
        return next(level["skipped"] for level in levels if level["skipped_by"] == "statistics")

    check("struct.x IS NULL", [row for row in rows if row["struct"] is None])
    for column in columns:
        skipped = 0
        for value in column.values:
            literal = "'{}'".format(value.replace("'", "''")) if isinstance(value, str) else value
            if "\0" not in str(value):  # It cannot be an argument.
                skipped += check(f"`{column.name}` = {literal}", [row for row in rows if row[column.name] == value])
        assert skipped > 0, column.name


@pytest.mark.parametrize("env", [{"TZ": "Asia/Kathmandu"}, {"TZDIR": "/nonexistent"}, {"CONDA_PREFIX": "/nonexistent"}])
def test_orc_needs_no_time_zone_from_the_machine(calve, java, env):
    calve.env |= env
    columns = [storable(COLUMNS[name]) for name in ("timestamp", "timestamptz")]
    rows = ingest_sample(calve, "db.t", columns, *flags("orc"))
    java.append("db.t", rows)
    assert by_id(calve.rows("db.t")) == by_id(java.scan("db.t").rows) == by_id(rows + rows)


def test_orc_refuses_the_second_that_it_would_store_wrongly(calve):
    source = calve.write("in.jsonl", [{"at": LAST_SECOND_OF_1969}])
    result = calve.run("ingest", source, "db.t", *flags("orc"), status=1)
    assert re.search(f"column .at. has the value {LAST_SECOND_OF_1969}, but ORC cannot", result.stderr)
    assert data_files(calve) == []


@each_format
def test_files_without_ids_are_read_by_the_name_mapping(calve, driver, form):
    mapping = '[{"field-id": 1, "names": ["old"]}, {"field-id": 2, "names": ["text"]}]'
    driver.create_table("db.t", schema="id BIGINT, text STRING", properties={"schema.name-mapping.default": mapping})
    path, records = calve.folder / f"file.{form}", [{"text": "a", "extra": 1.5, "old": 7}]
    if form == "orc":
        orc.write_table(pa.Table.from_pylist(records), path)
    else:
        kinds = {"text": "string", "extra": "double", "old": "int"}
        fields = [{"name": name, "type": kind} for name, kind in kinds.items()]
        with path.open("wb") as out:
            fastavro.writer(out, {"type": "record", "name": "r", "fields": fields}, records)
    file = DataFile.from_args(
        content=DataFileContent.DATA,
        file_path=str(path),
        file_format=FileFormat(form.upper()),
        partition=Record(),
        record_count=1,
        file_size_in_bytes=path.stat().st_size,
    )
    with calve.pyiceberg("db.t").transaction() as change, change.update_snapshot().fast_append() as append:
        append.append_data_file(file)
    assert calve.rows("db.t") == [{"id": 7, "text": "a"}]
