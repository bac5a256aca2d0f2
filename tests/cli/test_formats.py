"""JSON in its other forms, compression, text, binary and typed files, and folders that mix them."""

import gzip
import io
import json
import os
from datetime import UTC, date, datetime
from decimal import Decimal

import fastavro
import pyarrow as pa
import pyarrow.orc
import pyarrow.parquet
import pytest

from support.waiting import wait_for_rows

RECORDS = [{"id": 1, "text": 'a "}{" \\', "tags": [{"k": "]"}]}, {"id": 2, "text": "é", "tags": []}]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
JSON_FORMS = {
    "byte-order mark": "\ufeff" + LINES,
    "utf-16": LINES.encode("utf-16"),
    "crlf": LINES.replace("\n", "\r\n"),
    "cr": LINES.replace("\n", "\r"),
    "array": json.dumps(RECORDS),
    "pretty array": json.dumps(RECORDS, indent=2) + "\n",
    "pretty objects": "\n".join(json.dumps(record, indent=0) for record in RECORDS),
    "one line": LINES.replace("\n", ""),
    "commas": LINES.replace("\n", ",\n"),
    "gzip": gzip.compress(LINES.encode()),
    "zstd": pa.compress(LINES.encode(), "zstd", asbytes=True),
}


def load(calve, *args, status=0):
    return calve.run("ingest", *args, "db.t", status=status).stderr


def by_id(calve):
    return sorted(calve.rows("db.t"), key=lambda row: row["id"])


@pytest.mark.parametrize("form", JSON_FORMS)
def test_json_forms(calve, form):
    for _ in range(2):
        load(calve, calve.write("in", JSON_FORMS[form]), "--chunk-size", 3)
    assert by_id(calve) == RECORDS
    calve.run("ingest", "-", "db.piped", stdin=JSON_FORMS[form])
    assert calve.rows("db.piped") == RECORDS


def test_a_malformed_object_in_an_array_names_its_line_and_spoils_no_other(calve):
    calve.write("in.json", '[\n {\n  "id": 1\n },\n {\n  "id": "open\n },\n 7,\n {"id": 3\n {"id": 4}\n]')
    assert "in.json, line 5: malformed JSON" in load(calve, "in.json", status=1)
    load(calve, "in.json", "--on-error", "dead-letter")
    assert by_id(calve) == [{"id": 1}, {"id": 4}]
    assert [row["line"] for row in calve.rows("db.t_dead_letters")] == [5, 8, 9]


@pytest.mark.parametrize("codec", ["gzip", "zstd"])
def test_a_compressed_file_that_is_cut_short_loads_its_rest_later(calve, codec):
    text = "".join(json.dumps({"id": i, "noise": os.urandom(20).hex()}) + "\n" for i in range(20000))
    whole = pa.compress(text.encode(), codec, asbytes=True)
    assert "in.z is cut short" in load(calve, calve.write("in.z", whole[: len(whole) // 2]), status=1)
    assert 0 < calve.count("db.t") < 20000
    load(calve, calve.write("in.z", whole))
    assert [row["id"] for row in by_id(calve)] == list(range(20000))


def test_rows_from_a_damaged_gzip_are_not_committed(calve):
    whole = bytearray(gzip.compress(b'{"id": 1111}\n' * 100000, compresslevel=0))
    whole[whole.index(b"1111")] = ord("2")
    assert "in.gz is damaged" in load(calve, calve.write("in.gz", bytes(whole)), status=1)
    calve.run("scan", "db.t", status=1)


def test_text_is_a_row_for_each_line(calve):
    load(calve, calve.write("app.log", '2026-01-01\r\n\n{"a": 1}, "x\n'), "--format", "text")
    load(calve, calve.write("app.log", "42", append=True), "--format", "text")
    assert [row["line"] for row in calve.rows("db.t")] == ["2026-01-01", "", '{"a": 1}, "x', "42"]


def test_binary_is_a_row_for_each_file(calve):
    contents = {"empty": b"", "a.gz": gzip.compress(b"kept as it is"), "b": bytes(range(256))}
    for name, content in contents.items():
        os.utime(calve.write(f"in/{name}", content), (0, 86400.5))
    for _ in range(2):
        load(calve, "in", "--format", "binary")
    assert sorted(calve.rows("db.t"), key=lambda row: row["size"]) == [
        {
            "path": str(calve.folder / "in" / name),
            "size": len(content),
            "time": "1970-01-02T00:00:00.500000+00:00",
            "bytes": content.hex(),
        }
        for name, content in contents.items()
    ]
    calve.write("in/b", b"more", append=True)
    assert "rewritten" in load(calve, "in", "--format", "binary", status=1)


def test_an_unknown_format_is_named(calve):
    assert "--format binary" in load(calve, calve.write("photo.png", b"\x89PNG\r\n\x1a\n\0\0\0\r"), status=1)
    assert "--format" in load(calve, calve.write("notes.txt", "Dear reader\nthis is prose\n"), status=1)


TYPED = [
    {"id": i, "price": Decimal("1.50"), "day": date(2026, 1, 2), "raw": b"\0\xff", "s": {"tags": ["a"]}, "no": None}
    for i in range(5)
]
TYPED_ROWS = [
    {"id": i, "price": "1.50", "day": "2026-01-02", "raw": "00ff", "s": {"tags": ["a"]}, "no": None} for i in range(5)
]


def typed_file(kind, rows):
    out = io.BytesIO()
    if kind == "avro":
        fields = {
            "id": "int",
            "price": {"type": "bytes", "logicalType": "decimal", "precision": 3, "scale": 2},
            "day": {"type": "int", "logicalType": "date"},
            "raw": "bytes",
            "s": {
                "type": "record",
                "name": "s",
                "fields": [{"name": "tags", "type": {"type": "array", "items": "string"}}],
            },
            "no": ["null", "string"],
        }
        schema = {
            "type": "record",
            "name": "r",
            "fields": [{"name": name, "type": kind} for name, kind in fields.items()],
        }
        fastavro.writer(out, schema, rows)
    else:
        table = pa.Table.from_pylist(rows)
        table = table.set_column(5, "no", table["no"].cast(pa.string())).set_column(
            0, "id", table["id"].cast(pa.int32())
        )
        {"parquet": pyarrow.parquet, "orc": pyarrow.orc}[kind].write_table(table, out)
    return out.getvalue()


@pytest.mark.parametrize("kind", ["parquet", "orc", "avro"])
def test_typed_files_keep_their_types(calve, kind):
    content = typed_file(kind, TYPED)
    for _ in range(2):
        load(calve, calve.write("in/data", content), "--checkpoint-rows", 2)
    assert by_id(calve) == TYPED_ROWS
    assert [column["type"] for column in calve.json("describe", "db.t")[0]["columns"]] == [
        "int", "decimal(3, 2)", "date", "binary", "struct<tags: list<string>>", "string",
    ]  # fmt: skip
    assert len(calve.json("history", "db.t")) == 3
    assert "in/cut" in load(calve, calve.write(f"in/cut.{kind}", typed_file(kind, TYPED)[:-20]), status=1)


def parquet(calve, name, **columns):
    pyarrow.parquet.write_table(pa.table(columns), calve.write(name, b""))


def test_typed_values_go_into_other_types_only_where_they_stay_exact(calve):
    parquet(calve, "in/a.parquet", id=pa.array([1], pa.int32()), n=[1], at=pa.array([1000], pa.timestamp("ns", "UTC")))
    parquet(calve, "in/b.parquet", ID=[2**40], n=[0.5], extra=[True])
    parquet(calve, "in/c.parquet", id=[3, 4, 5], at=pa.array([0, 1, 0], pa.timestamp("ns", "UTC")))
    assert "c.parquet, row 2: column 'at'" in load(calve, "in", status=1)
    load(calve, "in", "--on-error", "dead-letter")
    assert [(row["id"], row["n"], row["extra"]) for row in by_id(calve)] == [
        (1, 1.0, None),
        (3, None, None),
        (5, None, None),
        (2**40, 0.5, True),
    ]
    parquet(calve, "bytes.parquet", n=[b"12"])
    assert "the file's is binary" in load(calve, "bytes.parquet", status=1)


def test_a_folder_of_mixed_files_with_hive_partitions(calve):
    calve.write("in/day=2026-01-01/city=S%C3%A3o%2FP/a.jsonl", [{"id": 1}, {"id": 2, "city": "own"}])
    calve.write("in/day=2026-01-02/city=__HIVE_DEFAULT_PARTITION__/b.tsv.gz", gzip.compress(b"id\tn\n3\t5\n"))
    parquet(calve, "in/day=2026-01-03/city=Oslo/c.parquet", id=[4], at=[datetime(2026, 1, 1, tzinfo=UTC)])
    parquet(calve, "in/day=2026-01-04/city=Rome/d.parquet", id=[5])
    calve.write("in/_SUCCESS", "")
    load(calve, "in", "--partition-by", "day")
    assert [row["day"] for row in by_id(calve)] == [f"2026-01-0{day}" for day in (1, 1, 2, 3, 4)]
    assert [row["city"] for row in by_id(calve)] == ["São/P", "own", None, "Oslo", "Rome"]
    calve.run("ingest", "in", "db.plain", "--no-folder-columns")
    assert "day" not in calve.rows("db.plain")[0]


def test_follow_waits_for_half_written_files(calve):
    whole = {"a.parquet": typed_file("parquet", TYPED), "b.jsonl.gz": gzip.compress(b'{"id": 5}\n{"id": 6}')}
    for name, content in whole.items():
        calve.write(f"in/{name}", content[: len(content) // 2])
    calve.write("in/c.csv", "id,no\n7,x\n8,ha")
    process = calve.start("ingest", "in", "db.t", "--follow", "--checkpoint-interval", "50ms")
    wait_for_rows(calve, "db.t", 1)
    for name, content in whole.items():
        calve.write(f"in/{name}", content[len(content) // 2 :], append=True)
    calve.write("in/c.csv", "lf\n", append=True)
    wait_for_rows(calve, "db.t", 9)
    process.terminate()
    assert process.wait() == 0
    assert by_id(calve)[8]["no"] == "half"


def test_variants_take_any_json(calve):
    values = [{"a": [1, "x", None]}, 5, "text", None]
    source = calve.write("in.jsonl", [{"id": i, "v": value} for i, value in enumerate(values)])
    assert "format" in load(calve, source, "--schema", "v VARIANT", status=2)
    load(calve, source, "--schema", "v VARIANT", "--property", "format-version=3")
    assert [row["v"] for row in by_id(calve)] == values


def test_a_dry_run_shows_the_final_schema_and_writes_nothing(calve):
    calve.write("in.csv", "id,v\n" + "".join(f"{i},{i}\n" for i in range(50)) + "50,0.5\n")
    shown = calve.run("ingest", "in.csv", "db.t", "--dry-run").stdout
    assert shown.startswith("id long\nv double\n")
    assert calve.json("ingest", "in.csv", "db.t", "--dry-run") == [{"id": i, "v": float(i)} for i in range(10)]
    calve.write("in.csv", "1,2,3\n", append=True)
    assert "line 53" in load(calve, "in.csv", "--dry-run", status=1)
    assert not calve.warehouse.exists()


def test_overwrite_replaces_rows_and_progress_in_one_commit(calve):
    load(calve, calve.write("in.csv", "id\n1\n2\n"))
    load(calve, calve.write("other.csv", "id\n9\n"), "--stream", "other")
    assert "The table is as it was" in load(calve, calve.write("in.csv", "id\n3\nx\n"), "--mode", "overwrite", status=1)
    assert calve.count("db.t") == 3
    load(calve, calve.write("in.csv", "id,v\n3,a\n4,b\n"), "--mode", "overwrite", "--checkpoint-rows", 1)
    assert [row["operation"] for row in calve.json("history", "db.t")] == ["append", "append", "overwrite"]
    assert [row["stream"] for row in calve.json("stream", "list", "db.t")] == ["default"]
    load(calve, calve.write("in.csv", "5,c\n", append=True))
    assert sorted(calve.pyiceberg("db.t").scan().to_arrow()["id"].to_pylist()) == [3, 4, 5]
    load(calve, calve.write("in.csv", "id,v\n"), "--mode", "overwrite")
    assert calve.count("db.t") == 0
    load(calve, "in.csv", "--mode", "overwrite", "--follow", status=2)
