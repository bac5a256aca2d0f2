"""Each limit gives a refusal that names it, under a cap on memory and processor time; and the memory limit holds."""

import gzip
import json
import os

import fastavro
import pytest

from support.capped import capped

MIB = 1 << 20


def bomb(start, filler):
    """A few hundred kilobytes of gzip that hold 2 GiB."""
    return gzip.compress(start) + gzip.compress(filler * (16 * MIB // len(filler))) * 128


@pytest.mark.parametrize(
    ("name", "start", "filler", "flags"),
    [
        ("in.jsonl.gz", b'{"a": 1}\n{"a": "', b"x", []),
        ("in.jsonl.gz", b'{"a": 1}\n', b" ", ["--on-error", "dead-letter"]),
        ("in.json.gz", b'[{"a": 1},\n{"a": [', b"1,\n", []),
        ("in.csv.gz", b'a\n1\n"', b"x\n", []),
        ("in.log.gz", b"one\n", b"x", ["--format", "text"]),
    ],
)
def test_the_size_of_a_record(calve, name, start, filler, flags):
    status, error = capped(calve, "ingest", calve.write(name, bomb(start, filler)), "db.t", *flags, most_mib=500)
    assert status == 1
    assert "limit of 64 MiB, which --max-record-size raises" in error
    assert calve.count("db.t") == 1


@pytest.mark.parametrize("flags", [["--format", "json"], ["--format", "binary"]])
def test_the_size_of_a_record_can_be_raised(calve, flags):
    calve.write("in", [{"a": "x" * (65 * MIB)}])
    assert "--max-record-size" in calve.run("ingest", "in", "db.t", *flags, status=1).stderr
    calve.run("ingest", "in", "db.t", *flags, "--max-record-size", "66MiB")
    assert calve.count("db.t") == 1


@pytest.mark.parametrize(
    "flags", [[], ["--schema", "a JSON"], ["--schema", "a VARIANT", "--property", "format-version=3"]]
)
@pytest.mark.parametrize("levels", [150, 1_000_000])
def test_the_nesting_of_a_record(calve, flags, levels):
    calve.write("in.jsonl", '{"a": ' + "[" * levels + "1" + "]" * levels + "}\n")
    status, error = capped(calve, "ingest", "in.jsonl", "db.t", *flags, most_mib=200)
    assert status == 1
    assert "limit of 100 levels, which --max-nesting raises" in error
    if levels == 150:
        calve.run("ingest", "in.jsonl", "db.t", *flags, "--max-nesting", 200)
        assert len(calve.rows("db.t", "--max-nesting", 200)) == 1


def test_a_record_at_the_nesting_limit_reads_back(calve):
    record = json.loads('{"a": ' * 100 + "1" + "}" * 100)
    calve.run("ingest", calve.write("in.jsonl", [record]), "db.t")
    assert calve.rows("db.t") == [record]


def test_the_nesting_of_a_schema_and_a_predicate(calve):
    calve.run("ingest", calve.write("in.jsonl", [{"a": 1}]), "db.t")
    for args in (
        ("ingest", "in.jsonl", "db.t", "--schema", "b " + "ARRAY<" * 10000 + "INT" + ">" * 10000),
        ("scan", "db.t", "--where", "(" * 50000 + "a = 1" + ")" * 50000),
    ):
        status, error = capped(calve, *args, most_mib=200)
        assert status == 2
        assert "--max-nesting" in error


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.jsonl", lambda: [{f"k{i}": 1 for i in range(200_000)}]),
        ("in.jsonl", lambda: ({f"k{i}": 1} for i in range(200_000))),
        ("in.csv", lambda: ",".join(f"k{i}" for i in range(50_000)) + "\n" + "1," * 49_999 + "1\n"),
    ],
    ids=["one record", "a key for each record", "csv"],
)
def test_the_number_of_columns(calve, name, content):
    status, error = capped(calve, "ingest", calve.write(name, content()), "db.t", most_mib=1024)
    assert status == 1
    assert "limit of 10,000 columns" in error
    assert "--max-columns" in error


def test_the_number_of_columns_can_be_raised(calve):
    calve.write("in.jsonl", [{f"k{i}": i for i in range(10_001)}])
    calve.run("ingest", "in.jsonl", "db.t", "--max-columns", 10_001)
    assert calve.rows("db.t", "--columns", "k10000") == [{"k10000": 10_000}]


def test_the_size_of_an_avro_block_and_a_metadata_file(calve):
    with calve.write("in.avro", b"").open("wb") as out:
        schema = {"type": "record", "name": "r", "fields": [{"name": "a", "type": "string"}]}
        fastavro.writer(out, schema, [{"a": "x" * (30 * MIB)}], codec="deflate")
    calve.write("v1.gz.metadata.json", gzip.compress(b"{" + b" " * (100 * MIB)))
    for args in (("ingest", "in.avro", "db.t"), ("scan", "v1.gz.metadata.json")):
        status, error = capped(calve, *args, "--max-block-size", "8MiB", most_mib=100)
        assert status == 1
        assert "--max-block-size" in error
    calve.run("ingest", "in.avro", "db.t")


def test_ten_thousand_partitions_stay_within_the_memory_limit(calve):
    calve.write("in.jsonl", "".join(f'{{"p": {i * 7919 % 10_000}, "text": "{i:0200}"}}\n' for i in range(600_000)))
    args = (
        "ingest",
        "in.jsonl",
        "db.t",
        "--partition-by",
        "p",
        "--memory-limit",
        "256MiB",
        "--checkpoint-interval",
        "1h",
    )
    assert capped(calve, *args, most_mib=256)[0] == 0
    assert (calve.count("db.t"), calve.count("db.t", "--where", "p = 9999")) == (600_000, 60)


def test_two_thousand_columns_stay_within_the_memory_limit(calve):
    rows = [json.dumps({f"c{k}": i * k if k % 2 else f"s{i}" for k in range(2000)}) + "\n" for i in range(500)]
    calve.write("in.jsonl", "".join(rows) * 20)
    assert capped(calve, "ingest", "in.jsonl", "db.t", "--memory-limit", "256MiB", most_mib=256)[0] == 0
    assert calve.count("db.t", "--where", "c1999 = 1999") == 20


@pytest.mark.slow
def test_a_folder_of_a_hundred_thousand_files(calve):
    for n in range(100_000):
        calve.write(f"in/{n}.jsonl", f'{{"n": {n}}}\n')
    assert capped(calve, "ingest", "in", "db.t", "--checkpoint-rows", 9000, most_mib=1024)[0] == 0
    os.utime(calve.write("in/late.jsonl", '{"n": 100000}\n'), (0, 0))
    assert capped(calve, "ingest", "in", "db.t", most_mib=1024)[0] == 0
    assert sorted(row["n"] for row in calve.rows("db.t")) == list(range(100_001))
    assert max(path.stat().st_size for path in calve.warehouse.rglob("*.metadata.json")) < 50_000
