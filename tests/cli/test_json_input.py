"""How JSON becomes columns: a value is stored exactly, or its record is reported."""

import json
import random

import pytest


def load(calve, lines, *flags, status=0, append=False):
    calve.write("in.jsonl", "".join(f"{line}\n" for line in lines), append=append)
    return calve.run("ingest", "in.jsonl", "db.t", *flags, status=status).stderr


def column(*texts):
    return [f'{{"id": {i}, "v": {text}}}' for i, text in enumerate(texts)]


def types(calve, table="db.t"):
    return {row["name"]: row["type"] for row in calve.json("describe", table)[0]["columns"]}


def stored(calve):
    return [row.get("v") for row in sorted(calve.rows("db.t"), key=lambda row: row["id"])]


@pytest.mark.parametrize("chunk", ["1MiB", "1"])
@pytest.mark.parametrize(
    ("texts", "kind", "expected"),
    [
        (["1", "-9223372036854775808"], "long", [1, -(2**63)]),
        (["1", "9223372036854775808"], "decimal(38, 0)", ["1", "9223372036854775808"]),
        (["1", "9" * 39], "string", ["1", "9" * 39]),
        (["1", "2.5", "1e2"], "double", [1.0, 2.5, 100.0]),
        (["9007199254740993", "0.5"], "string", ["9007199254740993", "0.5"]),
        (["0.50", "9007199254740993"], "string", ["0.50", "9007199254740993"]),
        (["1e400"], "string", ["1e400"]),
        (['"42"'], "string", ["42"]),
        (["1", '"a"', "true"], "string", ["1", "a", "true"]),
        (["true", "false", "null"], "boolean", [True, False, None]),
        (['"2024-02-29"'], "date", ["2024-02-29"]),
        (['"2023-02-29"'], "string", ["2023-02-29"]),
        (['"2026-01-02 03:04:05"'], "timestamp", ["2026-01-02T03:04:05.000000"]),
        (['"2026-01-02T03:04:05.5+05:30"'], "timestamptz", ["2026-01-01T21:34:05.500000+00:00"]),
        (['"2026-01-02T03:04:05Z"', '"soon"'], "string", ["2026-01-02T03:04:05Z", "soon"]),
        (['"2026-01-02T03:04:05.123456789Z"'], "string", ["2026-01-02T03:04:05.123456789Z"]),
        (['"a\\n\\u00e9\\ud83e\\uddca\\\\"', '"plain"'], "string", ["a\né\U0001f9ca\\", "plain"]),
        (["null", "[]", "{}", "[null]"], None, [None] * 4),
        (["null", "[]", "[null]", "[1]", "[2.5]"], "list<double>", [None, [], [None], [1.0], [2.5]]),
        (["[]", '{"a": 1}', "{}", "[]"], "struct<a: long>", [None, {"a": 1}, {"a": None}, None]),
        (
            ['[{"a": 1}]', '[{"b": [[]]}, null]', '[{"b": [["x"]]}]'],
            "list<struct<a: long, b: list<list<string>>>>",
            [[{"a": 1, "b": None}], [{"a": None, "b": [[]]}, None], [{"a": None, "b": [["x"]]}]],
        ),
    ],
)
def test_inferred_types(calve, texts, kind, expected, chunk):
    load(calve, column(*texts), "--chunk-size", chunk)
    assert (types(calve).get("v"), stored(calve)) == (kind, expected)


@pytest.mark.parametrize("flags", [[], ["--checkpoint-rows", 1], ["--schema", "v FLOAT"]])
@pytest.mark.parametrize("text", ["12345678901234567.89", "9007199254740995.0", "0.1234567890123456789012"])
def test_a_fraction_is_not_rounded_in_silence(calve, text, flags):
    assert f"rounds the value '{text}'" in load(calve, column("0.5", text), *flags)
    assert stored(calve) == [0.5, float(text)]


def test_the_ways_a_double_is_printed_are_no_rounding(calve):
    texts = ["0.30000000000000004", "1e23", "1.7976931348623157e308", f"{0.1:.30f}", "1.5" + "0" * 30, "0." + "0" * 30]
    assert "rounds" not in load(calve, column(*texts))
    assert stored(calve) == [float(text) for text in texts]


def test_a_retype_does_not_round(calve):
    load(calve, column("12345678901234567.89"), "--schema", "v DECIMAL(20, 2)")
    assert "cannot hold" in calve.run("retype", "db.t", "v", "double", status=1).stderr
    assert stored(calve) == ["12345678901234567.89"]


def test_a_record_whose_first_line_opens_an_array_of_objects(calve):
    load(calve, ['{"id": 0, "v": [', '{"a": 1},', '{"a": 2}', "]}"])
    assert stored(calve) == [[{"a": 1}, {"a": 2}]]


@pytest.mark.parametrize(
    ("good", "bad"), [('"x"', '"a":1}'), ('["x"]', '["a":1]]'), ('"2026-01-01"', '"2026-01-02":1}')]
)
def test_a_colon_after_a_string_hides_nothing(calve, good, bad):
    assert "line 2: malformed JSON" in load(calve, column(good, bad), status=1)
    assert stored(calve) == [json.loads(good)]


def test_a_type_that_changes_late_is_read_again_from_a_pipe(calve):
    lines = column(*['"2026-01-01T00:00:00Z"'] * 60000, '"later"')
    calve.run("ingest", "-", "db.t", stdin="\n".join(lines))
    assert stored(calve) == ["2026-01-01T00:00:00Z"] * 60000 + ["later"]


def test_keys_in_any_order_case_or_number(calve):
    load(calve, ['{"a": null, "b": 1}', '{ "b" : 2 , "a" : "x" }\r', "", "{}", '{" B ": 3, "\\u0061": "y", "": 4}'])
    assert calve.rows("db.t") == [
        {"a": None, "b": 1, "_blank": None},
        {"a": "x", "b": 2, "_blank": None},
        {"a": None, "b": None, "_blank": None},
        {"a": "y", "b": 3, "_blank": 4},
    ]


def test_keys_that_differ_by_case_in_one_record_are_two_columns(calve):
    load(calve, ['{"id": 1}', '{"ID": 2, "id": 3}'])
    assert calve.rows("db.t") == [{"id": 1, "ID": None}, {"id": 3, "ID": 2}]


def test_a_late_key_is_added_with_its_rows(calve):
    load(calve, ['{"id": 0, "s": {"a": 1}}', '{"id": 1, "v": 2, "s": {"b": 2}}'], "--checkpoint-rows", 1)
    table = calve.pyiceberg("db.t")
    schemas = table.schemas()
    assert [len(schemas[snapshot.schema_id].fields) for snapshot in table.snapshots()] == [2, 3]
    assert calve.rows("db.t")[1] == {"id": 1, "s": {"a": None, "b": 2}, "v": 2}


@pytest.mark.parametrize(
    ("declared", "texts", "kind", "expected"),
    [
        ("INT", ["1", "3000000000"], "long", [1, 3000000000]),
        ("FLOAT", ["0.5", "0.123456789012"], "double", [0.5, 0.123456789012]),
        ("DECIMAL(4, 2)", ["1.5", "123.45"], "decimal(5, 2)", ["1.50", "123.45"]),
    ],
)
@pytest.mark.parametrize("rows", [1, 2])
def test_a_column_widens_where_iceberg_allows(calve, declared, texts, kind, expected, rows):
    assert "widened" in load(calve, column(*texts), "--schema", f"v {declared}", "--checkpoint-rows", rows)
    calve.run("ingest", "in.jsonl", "db.t", "--schema", f"v {declared}")
    assert (types(calve)["v"], stored(calve)) == (kind, expected)


def test_declared_maps_and_json_text(calve):
    lines = ['{"m": {"1": "a", "2": null}, "j": {"x": [1, 2]}, "s": [1], "n": "42"}', '{"j": "text", "s": 1.50}']
    load(calve, lines, "--schema", "m MAP<INT, STRING>, j JSON, s STRING, n BIGINT")
    load(calve, ['{"j": [true]}'], append=True)
    rows = calve.rows("db.t")
    assert rows[0] == {
        "m": [{"key": 1, "value": "a"}, {"key": 2, "value": None}],
        "j": '{"x": [1, 2]}',
        "s": "[1]",
        "n": 42,
    }
    assert [(row["j"], row["s"]) for row in rows[1:]] == [('"text"', "1.50"), ("[true]", None)]


def test_a_required_field_of_a_null_struct_is_not_missed(calve):
    load(calve, ['{"s": null}', "{}", '{"s": {"a": 1}}'], "--schema", "s ROW<a INT NOT NULL>")
    assert calve.rows("db.t") == [{"s": None}, {"s": None}, {"s": {"a": 1}}]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"id": 1, "new": 1', "closing bracket"),
        ('{"id": 1, "new": "a}', "string is not closed"),
        ('{"id": 1 "new": 2}', "out of place"),
        ('{"id": 1,}', "out of place"),
        ('{"id": 01}', "number is malformed"),
        ('{"id": 1, "new": 1.}', "number is malformed"),
        ('{"id": 1, "new": nul}', "out of place"),
        ('{"id": 1, "text": truex}', "out of place"),
        ('{"id": 1, "text": "\\q"}', "invalid escape"),
        ('{"id": 1, "text": "\\ud800"}', "invalid escape"),
        ('{"id": 1, "text": "\udcff"}', "not valid UTF-8"),
        ('{"id": 1, "j": {"a": tru}}', "out of place"),
        ('{"id": 1} }', "more follows"),
        ("17", "not an object"),
        ('{"id": 1, "id": 2}', "'id' appears twice"),
        ('{"id": 1, "m": {"k": 1, "k": 2}}', "'k' appears twice"),
        ('{"new": 1, "id": "x"}', "column 'id' has the type long, which cannot hold the string 'x'"),
        ('{"id": 1.5}', "cannot hold the value '1.5'"),
        ('{"id": null}', "'id' is required"),
        ('{"text": "a"}', "'id' is required"),
        ('{"id": 1, "text": {"a": 1}}', "cannot hold an object"),
        ('{"id": 1, "price": 1.234}', "cannot hold the value '1.234'"),
        ('{"id": 1, "a.b": 1, "a": {"b": 2}}', "has the path 'a.b'"),
    ],
)
def test_a_bad_record_commits_what_came_before(calve, bad, cause):
    good = [f'{{"id": {i}, "text": "t"}}' for i in range(300)]
    schema = ("--schema", "id BIGINT NOT NULL, price DECIMAL(9, 2), j JSON, m MAP<STRING, INT>")
    text = "\n".join([*good[:200], "", bad, '{"id": 5, "after": 1}', *good[200:]])
    calve.write("in.jsonl", text.encode(errors="surrogateescape"))
    error = calve.run("ingest", "in.jsonl", "db.t", *schema, "--chunk-size", 512, "--threads", 4, status=1).stderr
    assert "in.jsonl, line 202: " in error
    assert cause in error
    assert "1 bad record" in error
    assert (calve.count("db.t"), list(types(calve))) == (200, ["id", "price", "j", "m", "text"])
    load(calve, [*good[:200], "", *good[200:]], *schema)
    assert sorted(row["id"] for row in calve.rows("db.t")) == list(range(300))


def test_a_stray_value_in_a_time_partition_column_is_a_bad_record(calve):
    error = load(calve, column("null", '"2026-01-01T00:00:00Z"', '"never"'), "--partition-by", "day(v)", status=1)
    assert "line 3" in error
    assert stored(calve) == [None, "2026-01-01T00:00:00.000000+00:00"]


def test_input_without_values(calve):
    assert "was not created" in load(calve, [])
    assert "--schema" in load(calve, ["{}"], status=1)
    load(calve, ["{}"], "--schema", "v INT")
    assert calve.rows("db.t") == [{"v": None}]


def random_value(chance, name, depth):
    """A key's first letter fixes its shape, so that no record is bad."""
    if chance.random() < 0.3:
        return None
    if name[0] == "s" and depth < 3:
        return random_record(chance, depth + 1)
    if name[0] == "l":
        return [random_value(chance, name[1:], depth) for _ in range(chance.randrange(3))]
    usual, rare = {"i": (7, 0.5), "t": ("2026-01-01T00:00:00Z", "text"), "b": (2**60 + 1, 2**70)}.get(name[0], (1, 2))
    return rare if chance.random() < 0.01 else usual


def random_record(chance, depth=0):
    names = chance.sample(["i1", "i2", "t1", "t2", "b", "s1", "s2", "li", "ls", "llt"], chance.randrange(4))
    return {name: random_value(chance, name, depth) for name in names}


@pytest.mark.parametrize("seed", range(4))
def test_the_table_does_not_depend_on_threads_chunks_or_settled_checkpoints(calve, seed):
    chance = random.Random(seed)
    calve.write("in.jsonl", [{"id": i, **random_record(chance)} for i in range(400)])

    def result(table, *flags):
        calve.run("ingest", "in.jsonl", table, *flags)
        return calve.pyiceberg(table).schema().fields, sorted(calve.rows(table), key=lambda row: row["id"])

    schema, rows = result("db.t", "--threads", 1)
    assert len(rows) == 400
    for threads, chunk in [(1, 300), (2, 5000), (7, 100)]:
        assert result(f"db.t{chunk}", "--threads", threads, "--chunk-size", chunk) == (schema, rows)
    assert result("db.t", "--stream", "again", "--checkpoint-rows", 37) == (
        schema,
        sorted(rows * 2, key=lambda r: r["id"]),
    )


def test_doubles_keep_every_bit(calve):
    load(calve, column("1.5", "-0.0", "1e-320", "1.7976931348623157e308"))
    assert json.dumps(stored(calve)) == "[1.5, -0.0, 1e-320, 1.7976931348623157e+308]"
