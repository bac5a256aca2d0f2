"""The types of format version 3 in Parquet files, both ways with Iceberg Java."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.peer import by_id
from support.v3_samples import DOCUMENTS, NANOS, POINTS, V3, V3_VALUES, rows_with, schema_with

SHREDDED = {**V3, "write.parquet.shred-variants": "true"}


def stored_columns(java, table="db.t"):
    schema = pq.ParquetFile(java.files(table)[0]["path"].removeprefix("file:")).schema
    # The default CRS may be named or left out.
    return {column.path: (column.physical_type, str(column.logical_type).replace("OGC:CRS84", "")) for column in schema}


@pytest.mark.parametrize("kind", V3_VALUES)
def test_each_reads_what_both_wrote(calve, driver, java, kind):
    rows = rows_with(V3_VALUES[kind])
    driver.create_table("db.t", schema=schema_with(kind), properties=V3)
    driver.append("db.t", rows=rows)
    java.create_table("db.theirs", schema_with(kind), properties=V3)
    java.append("db.theirs", rows)

    assert java.scan("db.t").rows == rows
    assert calve.rows("db.t") == calve.rows("db.theirs") == rows
    assert stored_columns(java) == stored_columns(java, "db.theirs")


@pytest.mark.parametrize("kind", ["geometry", "geography"])
def test_shapes_have_counts_and_no_bounds(driver, java, kind):
    driver.create_table("db.t", schema=schema_with(kind), properties=V3)
    driver.append("db.t", rows=rows_with(POINTS))
    [file] = java.files("db.t")
    assert (file["values"]["v"], file["nulls"]["v"]) == (4, 1)
    assert "v" not in file["lower"] | file["upper"]


def test_nanoseconds_prune_exactly(calve, driver, java):
    driver.create_table("db.t", schema=schema_with("timestamp_ns"), properties=V3)
    rows = rows_with(NANOS)
    for row in rows:
        driver.append("db.t", rows=[row])
    scan = java.scan("db.t", ("v", "not_null"))
    assert (by_id(scan.rows), scan.files) == (rows[:3], 3)
    assert calve.rows("db.t", "--where", f"v = '{NANOS[1]}'") == [rows[1]]
    assert calve.count("db.t", "--where", f"v > '{NANOS[1]}'") == 1


def test_defaults_fill_a_column_that_the_file_lacks(calve, driver, java):
    schema = schema_with("timestamp_ns", **{"initial-default": NANOS[1], "write-default": NANOS[2]})
    driver.create_table("db.t", schema={**schema, "fields": schema["fields"][:1]}, properties=V3)
    driver.append("db.t", rows=[{"id": 0}])
    metadata = java.metadata("db.t")["content"]
    metadata |= {"schemas": [*metadata["schemas"], {**schema, "schema-id": 1}], "current-schema-id": 1}
    file = str(calve.write("added.metadata.json", json.dumps(metadata | {"last-column-id": 2})))
    assert calve.rows(file) == java.scan(file).rows == [{"id": 0, "v": NANOS[1]}]
    assert calve.count(file, "--where", f"v = '{NANOS[1]}'") == 1
    assert calve.count(file, "--where", "v IS NULL") == 0


def test_reads_partly_shredded_variants(calve, java):
    java.create_table("db.t", schema_with("variant"), properties=SHREDDED)
    # Java chooses what to shred from the first hundred rows.
    rows = rows_with([{"name": "a", "n": 0, "tags": ["x"]}] * 100 + DOCUMENTS)
    java.append("db.t", rows)
    assert "v.typed_value.tags.typed_value.list.element.value" in stored_columns(java)
    assert calve.rows("db.t") == rows


@pytest.mark.parametrize("properties", [V3, SHREDDED], ids=["whole", "shredded"])
def test_reads_every_type_in_a_variant(calve, java, properties):
    numbers = [("int8", "-128"), ("int16", "300"), ("int32", "70000"), ("float", "0.1")]
    numbers += [("decimal", text) for text in ("-1.50", "1234567890.12", "1234567890123456789012.345")]
    texts = [
        ("date", "1969-12-31"),
        ("time", "22:31:08.000001"),
        ("timestamp", "2024-02-29T12:34:56.789012"),
        ("timestamptz", "1969-12-31T23:59:59.999999+00:00"),
        ("timestamp_ns", NANOS[1]),
        ("timestamptz_ns", NANOS[1] + "+00:00"),
        ("binary", "00ff"),
        ("uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7"),
    ]
    plain = {"long": 2**62, "double": 1e300, "string": "s" * 70, "true": True, "false": False}
    document = plain | {text: {f"${kind}": text} for kind, text in numbers + texts}
    java.create_table("db.t", schema_with("variant"), properties=properties)
    java.append("db.t", [{"id": 0, "v": document}])

    typed = [path for path in stored_columns(java) if path.endswith(".typed_value")]
    assert len(typed) == (len(document) if properties is SHREDDED else 0)
    line = calve.run("scan", "db.t", "--output", "json").stdout
    assert json.loads(line)["v"] == plain | {t: json.loads(t) for _, t in numbers} | {t: t for _, t in texts}
    assert all(f'"{text}":{text},' in line for _, text in numbers)


def test_variants_inside_lists(calve, driver, java):
    schema = schema_with({"type": "list", "element-id": 3, "element": "variant", "element-required": False})
    rows = rows_with([DOCUMENTS, [], [None, 1]])
    driver.create_table("db.t", schema=schema, properties=V3)
    driver.append("db.t", rows=rows)
    assert calve.rows("db.t") == java.scan("db.t").rows == rows


def test_every_output_shows_a_variant_as_json(calve, driver):
    driver.create_table("db.t", schema=schema_with("variant"), properties=V3)
    driver.append("db.t", rows=rows_with([{"b": [1.5], "a": None}, "text"]))
    texts = ['{"a":null,"b":[1.5]}', '"text"']

    def output(form):
        return calve.run("scan", "db.t", "--output", form, text=False).stdout

    assert all(text in output("table").decode() for text in texts)
    assert [row["v"] for row in csv.DictReader(io.StringIO(output("csv").decode()))] == [*texts, ""]
    assert pa.ipc.open_stream(output("arrow")).read_all()["v"].to_pylist() == [*texts, None]
    assert pq.read_table(io.BytesIO(output("parquet")))["v"].to_pylist() == [*texts, None]


def test_a_required_variant_in_a_null_struct_is_exported(calve, driver):
    fields = [{"id": 3, "name": "doc", "type": "variant", "required": True}]
    driver.create_table("db.t", schema=schema_with({"type": "struct", "fields": fields}), properties=V3)
    driver.append("db.t", rows=rows_with([{"doc": [1]}]))
    output = calve.run("scan", "db.t", "--output", "arrow", text=False).stdout
    assert pa.ipc.open_stream(output).read_all()["v"].to_pylist() == [{"doc": "[1]"}, None]
