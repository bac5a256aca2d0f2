"""Changes that tie, come again, or come with values that stand for others."""

import json

import pytest

from support.events import UNAVAILABLE, debezium, logical, struct, unscaled, with_schema

BY_VERSION = ("--key", "id", "--order-by", "v")


@pytest.fixture
def load(calve):
    def run(records, *flags, stream="default", status=0):
        text = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
        path = calve.write(f"{stream}.jsonl", text, append=True)
        return calve.run("ingest", path, "db.t", "--stream", stream, *flags, status=status).stderr

    return run


def rows(calve):
    return sorted(calve.rows("db.t"), key=lambda row: row["id"])


def delete(row, **source):
    return debezium("d", before=row, **source)


def test_a_backfill_does_not_bring_back_the_row_that_was_deleted(calve, load):
    """A delete has the version of its row, and so has the export that was made before it."""
    exported = [{"id": key, "v": 5} for key in (1, 2, 3)]
    load([delete(exported[0]), delete(exported[1])], *BY_VERSION)
    load([exported[0], exported[1] | {"v": 6}, exported[2]], *BY_VERSION, stream="backfill")
    assert rows(calve) == [{"id": 2, "v": 6}, {"id": 3, "v": 5}]


def test_a_stream_keeps_its_own_order_in_a_tie(calve, load):
    row = {"id": 1, "v": 5}
    for stream in "aba":
        load([delete(row)], *BY_VERSION, stream=stream)
        assert rows(calve) == []
        load([debezium("c", row)], *BY_VERSION, stream=stream)
        assert rows(calve) == [row]


def test_a_retry_does_not_bring_back_the_row_that_was_deleted(calve, load):
    row = {"id": 1, "v": 5, "at": 7}
    load(
        [debezium("c", row), delete(row | {"at": 0})],
        *BY_VERSION,
        "--schema",
        "at TIMESTAMP",
        "--on-error",
        "dead-letter",
    )
    assert calve.count("db.t_dead_letters") == 1
    calve.run("retry", "db.t", "--time-unit", "us")
    assert (rows(calve), calve.count("db.t_dead_letters")) == ([], 0)


@pytest.mark.parametrize("checkpoint", [1, 100])
@pytest.mark.parametrize("versions", [("999", "1000"), ("0099", "100"), ("0f", "10"), ("10", "9a")])
def test_versions_in_strings(calve, load, checkpoint, versions):
    old, new = ({"scn": version} for version in versions)
    events = [
        *(debezium("c", {"id": 1, "is": "old"}, **old), debezium("u", {"id": 1, "is": "new"}, **new)),
        *(debezium("c", {"id": 2, "is": "new"}, **new), debezium("u", {"id": 2, "is": "old"}, **old)),
        *(delete({"id": 3}, **old), delete({"id": 3}, **new), debezium("c", {"id": 3, "is": "old"}, **old)),
    ]
    load(events, "--key", "id", "--order-by", "source.scn", "--checkpoint-rows", checkpoint)
    assert [(row["id"], row["is"]) for row in rows(calve)] == [(1, "new"), (2, "new")]


def test_a_delete_with_a_made_up_version_gives_a_warning(load):
    assert "REPLICA" not in load([debezium("c", {"id": 1, "v": 5}), debezium("u", {"id": 1, "v": 4})], *BY_VERSION)
    assert "REPLICA IDENTITY FULL" in load([delete({"id": 1, "v": 0})], *BY_VERSION)


def test_a_version_is_retyped_only_on_request(calve, load):
    load([debezium("c", {"id": 1, "v": 1, "n": 1}), delete({"id": 2, "v": 9})], *BY_VERSION)
    assert "calve retype db.t v DOUBLE" in load([debezium("c", {"id": 2, "v": 1.5})], *BY_VERSION, status=1)
    assert "deleted so far" not in calve.run("retype", "db.t", "n", "DOUBLE").stderr
    assert "deleted so far" in calve.run("retype", "db.t", "v", "DOUBLE").stderr


@pytest.mark.parametrize("is_identifier", [False, True])
def test_a_stray_key_does_not_retype_the_table(calve, load, is_identifier):
    load([{"id": 1, "n": 1}], *(["--key", "id"] if is_identifier else []))
    load([{"id": 1.5, "n": 2}, {"id": 1, "n": 3}], "--key", "id", "--on-error", "dead-letter")
    assert rows(calve) == [{"id": 1, "n": 3}]
    [letter] = calve.rows("db.t_dead_letters")
    assert letter["reason"].endswith("'1.5'" if is_identifier else "id STRING` changes the column's type")


def test_a_change_of_key_that_comes_again_keeps_its_values(calve, load):
    """After a crash, Debezium repeats all since its last stored offset."""
    repeated = [
        debezium("u", {"id": 1, "n": 2, "big": UNAVAILABLE}),
        delete({"id": 1}),
        debezium("c", {"id": 2, "n": 2, "big": UNAVAILABLE}),
    ]
    load([debezium("c", {"id": 1, "n": 1, "big": "kept"}), *repeated, *repeated], "--key", "id")
    assert rows(calve) == [{"id": 2, "n": 2, "big": "kept"}]
    load(repeated)
    assert rows(calve) == [{"id": 2, "n": 2, "big": "kept"}]


@pytest.mark.parametrize(("grace", "big"), [("6h", "kept"), ("0s", None)])
def test_a_change_of_key_that_expiry_cuts_in_two(calve, load, grace, big):
    load([debezium("c", {"id": 1, "big": "kept"}), delete({"id": 1})], "--key", "id", "--checkpoint-rows", 1)
    calve.run("maintain", "db.t", "--older-than", "0s", "--retain-last", 1, "--file-grace", grace)
    assert ("no earlier row" in load([debezium("c", {"id": 2, "big": UNAVAILABLE})])) == (big is None)
    assert rows(calve) == [{"id": 2, "big": big}]


VARIABLE = struct({"scale": "int32", "value": "bytes"}) | {"name": "io.debezium.data.VariableScaleDecimal"}


@pytest.mark.parametrize(
    ("element", "spell"),
    [
        ({"type": "double"}, float),
        (None, float),
        (logical("bytes", "Decimal", scale="2"), lambda number: unscaled(number * 100)),
        (VARIABLE, lambda number: {"scale": 0, "value": unscaled(number)}),
    ],
)
def test_placeholders_in_arrays_of_any_number(calve, load, element, spell):
    def event(op, key, numbers):
        bare = debezium(op, {"id": key, "a": [spell(number) for number in numbers]})
        return with_schema({"id": "int32", "a": {"type": "array", "items": element}}, bare) if element else bare

    near = [*UNAVAILABLE.encode()[:-1], 7]
    load([event("c", 1, [1]), event("c", 2, [1])], "--key", "id")
    load([event("u", 2, near), event("u", 1, UNAVAILABLE.encode())])
    assert [[float(number) for number in row["a"]] for row in rows(calve)] == [[1], near]


@pytest.mark.parametrize("checkpoint", [1, 100])
def test_values_of_any_type_stay_when_the_key_widens(calve, load, checkpoint):
    old = {"id": "int32", "doc": "string", "tags": {"type": "array", "items": {"type": "string"}}, "part": "string"}
    new = old | {"id": "int64"}
    left_alone = {"doc": UNAVAILABLE, "tags": [UNAVAILABLE], "part": UNAVAILABLE}
    events = [
        *(with_schema(old, debezium("c", {"id": key, "doc": '{"a":1}', "tags": [], "part": "p"})) for key in (-1, 2)),
        with_schema(new, debezium("u", {"id": -1} | left_alone)),
        with_schema(new, debezium("u", {"id": 2**40} | left_alone, before={"id": 2})),
    ]
    flags = ("--schema", "doc VARIANT", "--property", "format-version=3", "--partition-by", "part, bucket(4, id)")
    load(events, "--key", "id", *flags, "--checkpoint-rows", checkpoint)
    assert rows(calve) == [{"id": key, "doc": {"a": 1}, "tags": [], "part": "p"} for key in (-1, 2**40)]
