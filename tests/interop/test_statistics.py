"""Table statistics: Iceberg Java opens the Puffin file, and DataSketches reads and reproduces the sketches."""

import json
from pathlib import Path

import pytest
from datasketches import compact_theta_sketch, update_theta_sketch

from support.driver import DriverError
from support.samples import NESTED, PRIMITIVES, ingest_sample


def sketch_of(values):
    sketch = update_theta_sketch()
    for value in values:
        sketch.update(value)
    sketch.trim()
    return sketch.compact()


def stored_sketches(java):
    return {blob["column"]: bytes.fromhex(blob["bytes"]) for blob in java.statistics("db.t")}


@pytest.mark.parametrize("count", [0, 1, 2, 4096, 4097, 50_000])
def test_sketches_are_those_of_datasketches(calve, driver, java, count):
    # Strings of every length up to three blocks of the hash, and a null.
    rows = [{"n": i * 7919 - 5, "text": str(i) + "é" * (i % 25), "x": i + 0.5} for i in range(count)]
    source = calve.write("in.jsonl", [*rows, {}, *rows[:100]])
    calve.run("ingest", source, "db.t", "--schema", "n BIGINT, text STRING, x DOUBLE")
    driver.compute_statistics("db.t")

    expected = {name: sketch_of(row[name] for row in rows) for name in ("n", "text", "x")}
    assert stored_sketches(java) == {name: sketch.serialize() for name, sketch in expected.items()}
    counts = driver.distinct_counts("db.t")
    assert counts == {name: int(sketch.get_estimate()) for name, sketch in expected.items()}
    assert counts["n"] == (count if count <= 4096 else pytest.approx(count, rel=0.05))


def test_values_are_hashed_in_their_single_value_form(calve, driver, java):
    row = {"i": 0x0141, "day": "1970-01-03", "price": "3.21", "yes": True, "f": 2.0, "raw": "0102"}
    schema = "i INT, day DATE, price DECIMAL(20, 2), yes BOOLEAN, f FLOAT, raw BINARY"
    calve.run("ingest", calve.write("in.jsonl", [row]), "db.t", "--schema", schema)
    driver.compute_statistics("db.t")
    forms = {"i": "A\1\0\0", "day": "\2\0\0\0", "price": "\1A", "yes": "\1", "f": "\0\0\0@", "raw": "\1\2"}
    assert {name: list(compact_theta_sketch.deserialize(blob)) for name, blob in stored_sketches(java).items()} == {
        name: list(sketch_of([form])) for name, form in forms.items()
    }


def test_every_primitive_outside_lists_and_maps_is_counted(calve, driver):
    ingest_sample(calve, "db.t", PRIMITIVES + NESTED)
    driver.compute_statistics("db.t")
    expected = {column.name: len([value for value in column.values if value != ""]) for column in PRIMITIVES}
    nested = {"struct.x": 1, "struct.deeper.day": 1, "struct.deeper.price": 1}
    assert driver.distinct_counts("db.t") == {"id": 8, **expected, **nested}
    for name in ("list", "list.element", "absent"):
        with pytest.raises(DriverError, match=f"usage: .*{name}"):
            driver.compute_statistics("db.t", columns=[name])


def test_each_snapshot_has_one_file_which_counts_live_rows(calve, driver, java):
    driver.create_table("db.t", schema="id BIGINT, kind STRING")
    driver.compute_statistics("db.t")
    assert java.statistics("db.t") == []

    first = java.append("db.t", [{"id": i, "kind": "ab"[i % 2]} for i in range(10)])
    second = java.change_rows("db.t", ("id", "gt", 3))
    driver.compute_statistics("db.t")
    driver.compute_statistics("db.t", columns=["id"])
    driver.compute_statistics("db.t", snapshot=first)
    assert driver.distinct_counts("db.t") == {"id": 4}
    assert driver.distinct_counts("db.t", snapshot=first) == {"id": 10, "kind": 2}

    def blob(snapshot, sequence_number, ndv):
        return ["apache-datasketches-theta-v1", snapshot, sequence_number, {"ndv": ndv}]

    expected = [blob(second, 2, "4"), blob(first, 1, "10"), blob(first, 1, "2")]
    in_files = java.statistics("db.t")
    assert [[b["type"], b["snapshot"], b["sequence_number"], b["properties"]] for b in in_files] == expected
    listed = [b for file in java.metadata("db.t")["content"]["statistics"] for b in file["blob-metadata"]]
    assert [[b["type"], b["snapshot-id"], b["sequence-number"], b["properties"]] for b in listed] == expected


@pytest.mark.parametrize("count", [0, 1, 30, 20_000])
def test_anothers_sketch_is_read_where_no_count_is_stated(calve, driver, count):
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t")
    table = calve.pyiceberg("db.t")
    theirs = update_theta_sketch()
    for i in range(count):
        theirs.update(i)
    blob = theirs.compact(ordered=False).serialize()
    snapshot = table.current_snapshot().snapshot_id
    about = {"type": "apache-datasketches-theta-v1", "fields": [1], "snapshot-id": snapshot, "sequence-number": 1}
    footer = json.dumps({"blobs": [{**about, "offset": 4, "length": len(blob)}]}).encode()
    puffin = calve.write("s.stats", b"PFA1" + blob + b"PFA1" + footer + len(footer).to_bytes(8, "little") + b"PFA1")
    sizes = {"file-size-in-bytes": puffin.stat().st_size, "file-footer-size-in-bytes": len(footer) + 16}
    entry = {"snapshot-id": snapshot, "statistics-path": str(puffin), **sizes, "blob-metadata": [about]}
    metadata = Path(table.metadata_location.removeprefix("file://"))
    metadata.write_text(json.dumps(json.loads(metadata.read_text()) | {"statistics": [entry]}))
    assert driver.distinct_counts("db.t") == {"id": int(theirs.get_estimate())}

    puffin.write_bytes(puffin.read_bytes().replace(blob[:3], blob[:1] + b"\7\3", 1))
    with pytest.raises(DriverError, match=r"invalid: .*s\.stats: it has serial version 7"):
        driver.distinct_counts("db.t")
