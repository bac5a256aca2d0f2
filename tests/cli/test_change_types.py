"""The types of values in change events: from their schemas, or else from the table."""

import json

import pytest

from support.events import b64, canal, debezium, logical, maxwell, struct, unscaled, with_schema

UUID = "f79c3e09-677c-4bbd-a479-3f349cb785e7"
VARIABLE = struct({"scale": "int32", "value": "bytes"}) | {"name": "io.debezium.data.VariableScaleDecimal"}
GEOMETRY = struct({"wkb": "bytes", "srid": "int32"}) | {"name": "io.debezium.data.geometry.Geometry"}


def decimal(scale, precision=None):
    more = {"connect.decimal.precision": str(precision)} if precision else {}
    return logical("bytes", "Decimal", scale=str(scale), **more)


# The schema, the value in a message, the column's type, and the value in the table.
CONNECT = [
    ("int8", -128, "int", -128),
    ("int64", 2**63 - 1, "long", 2**63 - 1),
    ("float", 1.17549435e-38, "float", 1.1754944e-38),
    ("double", "NaN", "double", "NaN"),
    ("boolean", True, "boolean", True),
    ("string", "2024-01-01", "string", "2024-01-01"),
    ("bytes", "1234", "binary", "d76df8"),
    (decimal(2, 9), "BNI=", "decimal(9, 2)", "12.34"),
    (decimal(2, 9), 12.34, "decimal(9, 2)", "12.34"),
    (decimal(4), unscaled(-256), "decimal(38, 4)", "-0.0256"),
    (decimal(0), unscaled(1 - 10**38), "decimal(38, 0)", str(1 - 10**38)),
    (decimal(-2, 5), unscaled(7), "decimal(7, 0)", "700"),
    (decimal(1, 65), unscaled(10**60 + 5), "string", f"{10**59}.5"),
    (VARIABLE, {"scale": 3, "value": unscaled(-1500)}, "string", "-1.500"),
    (logical("int32", "Date"), -1, "date", "1969-12-31"),
    (logical("int32", "Time"), 1, "time", "00:00:00.001000"),
    (logical("int64", "Timestamp"), -1, "timestamp", "1969-12-31T23:59:59.999000"),
    (logical("int32", "time.Date"), 19723, "date", "2024-01-01"),
    (logical("int32", "time.Time"), 86399999, "time", "23:59:59.999000"),
    (logical("int64", "time.MicroTime"), 1, "time", "00:00:00.000001"),
    (logical("int64", "time.NanoTime"), 1000, "time", "00:00:00.000001"),
    (logical("int64", "time.Timestamp"), 253402300799999, "timestamp", "9999-12-31T23:59:59.999000"),
    (logical("int64", "time.MicroTimestamp"), 1704067200123456, "timestamp", "2024-01-01T00:00:00.123456"),
    (logical("int64", "time.Timestamp"), 9223372036825200000, "timestamp", "+294247-01-10T04:00:25.200000"),
    (logical("int64", "time.NanoTimestamp"), 1704067200123456789, "timestamp_ns", "2024-01-01T00:00:00.123456789"),
    (
        logical("string", "time.ZonedTimestamp"),
        "2024-01-01T02:00+02:00",
        "timestamptz",
        "2024-01-01T00:00:00.000000+00:00",
    ),
    (logical("string", "time.ZonedTimestamp"), "infinity", "timestamptz", "+294247-01-10T04:00:25.200000+00:00"),
    (logical("string", "time.ZonedTime"), "13:37:03Z", "string", "13:37:03Z"),
    (logical("string", "time.IsoDate"), "2019-07-09Z", "date", "2019-07-09"),
    (logical("string", "time.IsoTime"), "04:05:11.789Z", "time", "04:05:11.789000"),
    (logical("string", "time.IsoTimestamp"), "2019-07-09T02:28:57Z", "timestamp", "2019-07-09T02:28:57.000000"),
    (logical("int32", "time.Year"), 2024, "int", 2024),
    (logical("int64", "time.MicroDuration"), 5, "long", 5),
    (logical("string", "time.Interval"), "P1Y2M", "string", "P1Y2M"),
    (logical("string", "data.Uuid"), UUID, "uuid", UUID),
    (logical("string", "data.Json"), '{"a": 1}', "string", '{"a": 1}'),
    (logical("bytes", "data.Bits", length="9"), b64(b"\xff\x01"), "binary", "ff01"),
    (logical("bytes", "data.Bits", **{"iceberg.type": "fixed[2]"}), b64(b"ab"), "fixed[2]", "6162"),
    (GEOMETRY, {"wkb": b64(b"\x01"), "srid": 4326}, "struct", {"wkb": "01", "srid": 4326}),
    ({"type": "array", "items": logical("int32", "time.Date")}, [0, None], "list", ["1970-01-01", None]),
    ({"type": "map", "keys": {"type": "string"}, "values": decimal(1)}, {"a": "AQ=="}, "map", {"a": "0.1"}),
    (
        {"type": "map", "keys": {"type": "int16"}, "values": decimal(1)},
        [[1, "AQ=="]],
        "map",
        [{"key": 1, "value": "0.1"}],
    ),
]

MYSQL = [
    ("tinyint(1)", "1", "int", 1),
    ("int(5) unsigned zerofill", "00042", "long", 42),
    ("BIGINT UNSIGNED", str(2**64 - 1), "decimal(20, 0)", str(2**64 - 1)),
    ("decimal(10,2)", "-1.50", "decimal(10, 2)", "-1.50"),
    ("decimal(65,30)", "1.5", "string", "1.5"),
    ("float", "1.17549435E-38", "float", 1.1754944e-38),
    ("double", "1.0E10", "double", 1e10),
    ("date", "0000-00-00", "date", None),
    ("time(3)", "01:02:03.004", "time", "01:02:03.004000"),
    ("datetime(6)", "2024-01-01 00:00:00.5", "timestamp", "2024-01-01T00:00:00.500000"),
    ("blob", "\x00aÿ", "binary", "0061ff"),
    ("enum('int','unsigned')", "1", "string", "1"),
    ("json", "{}", "string", "{}"),
]

# The declared type, the value in a message, and the value in the table.
DECLARED = [
    ("DATE", 19723, "2024-01-01"),
    ("DATE", 5.0, "1970-01-06"),
    ("TIME", 3_600_000_001, "01:00:00.000001"),
    ("TIMESTAMP", 1704067200123, "2024-01-01T00:00:00.123000"),
    ("TIMESTAMP", 1704067200123456, "2024-01-01T00:00:00.123456"),
    ("TIMESTAMPTZ", 1704067200123456000, "2024-01-01T00:00:00.123456+00:00"),
    ("DECIMAL(9, 2)", "BNI=", "12.34"),
    ("DECIMAL(9, 2)", "12.34", "12.34"),
    ("DECIMAL(9, 2)", 12.5, "12.50"),
    ("DECIMAL(9, 2)", {"scale": 1, "value": unscaled(15)}, "1.50"),
    ("BINARY", "abcd", "69b71d"),
    ("JSON", '{"a":1}', '{"a":1}'),
    ("ARRAY<DATE>", [1], ["1970-01-02"]),
]


def check_columns(calve, cases):
    fields = calve.pyiceberg("db.t").schema().fields[1:]
    assert [str(field.field_type).split("<")[0] for field in fields] == [case[2] for case in cases]
    assert calve.rows("db.t") == [{"id": 1} | {f"c{n}": case[3] for n, case in enumerate(cases)}]


def test_every_type_of_connect_and_debezium(calve):
    fields = {"id": "int32"} | {f"c{n}": case[0] for n, case in enumerate(CONNECT)}
    row = {"id": 1} | {f"c{n}": case[1] for n, case in enumerate(CONNECT)}
    # The types come from the schema, though the first row is all nulls.
    events = [
        with_schema(fields, debezium("c", dict.fromkeys(row) | {"id": 1})),
        with_schema(fields, debezium("u", row)),
    ]
    flags = ("--key", "id", "--property", "format-version=3", "--checkpoint-rows", 1)
    calve.run("ingest", calve.write("in.jsonl", events), "db.t", *flags)
    check_columns(calve, CONNECT)


def test_types_of_mysql(calve):
    types = {"id": "int"} | {f"c{n}": case[0] for n, case in enumerate(MYSQL)}
    row = {"id": "1"} | {f"c{n}": case[1] for n, case in enumerate(MYSQL)}
    calve.run("ingest", calve.write("in.jsonl", [canal("INSERT", [row], types)]), "db.t")
    check_columns(calve, MYSQL)


def test_the_table_says_what_values_stand_for(calve):
    schema = ", ".join(f"c{n} {case[0]}" for n, case in enumerate(DECLARED))
    row = {f"c{n}": case[1] for n, case in enumerate(DECLARED)}
    for key, flags in ((1, ("--schema", schema, "--key", "id")), (2, ())):
        calve.run("ingest", calve.write(f"{key}.jsonl", [debezium("c", row | {"id": key})]), "db.t", *flags)
    expected = {f"c{n}": case[2] for n, case in enumerate(DECLARED)}
    assert sorted(calve.rows("db.t"), key=lambda row: row["id"]) == [expected | {"id": key} for key in (1, 2)]


@pytest.mark.parametrize(
    ("declared", "value", "flag", "setting", "stored"),
    [
        ("TIMESTAMP", 253402300799999, "--time-unit", "ms", "9999-12-31T23:59:59.999000"),
        ("TIMESTAMP", -86_400_000_000, "--time-unit", "V=us", "1969-12-31T00:00:00.000000"),
        ("TIME", 1000, "--time-unit", "v=ms", "00:00:01.000000"),
        ("DECIMAL(9, 0)", "1234", "--decimal-encoding", "text", "1234"),
        ("DECIMAL(9, 0)", "1234", "--decimal-encoding", "base64", "-2658824"),
    ],
)
def test_an_ambiguous_value_names_its_flag(calve, declared, value, flag, setting, stored):
    path = calve.write("in.jsonl", [debezium("c", {"id": 1, "v": value})])
    command = ("ingest", path, "db.t", "--key", "id", "--schema", f"id INT, v {declared}")
    assert flag in calve.run(*command, status=1).stderr
    calve.run(*command, flag, setting)
    assert calve.rows("db.t") == [{"id": 1, "v": stored}]


def test_maxwell_bytes_are_base64(calve):
    path = calve.write("in.jsonl", [maxwell("insert", {"id": 1, "v": "abcd"})])
    calve.run("ingest", path, "db.t", "--key", "id", "--schema", "v BINARY")
    assert calve.rows("db.t") == [{"id": 1, "v": "69b71d"}]


@pytest.mark.parametrize("checkpoint", [1, 100])
def test_the_table_follows_the_source_schema(calve, checkpoint):
    old = {"id": "int32", "f": "float", "d": decimal(1, 5), "gone": "string"}
    new = {"id": "int64", "f": "double", "d": decimal(1, 12), "added": logical("int32", "time.Date")}
    events = [
        *(with_schema(old, debezium("c", {"id": key, "f": 0.5, "d": "AQ==", "gone": "x"})) for key in (1, 2)),
        with_schema(new, debezium("u", {"id": 2, "f": 0.1, "d": "Ag==", "added": None})),
    ]
    text = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)
    calve.run("ingest", calve.write("in.jsonl", text), "db.t", "--key", "id", "--checkpoint-rows", checkpoint)
    types = [str(field.field_type) for field in calve.pyiceberg("db.t").schema().fields]
    assert types == ["long", "double", "decimal(12, 1)", "string", "date"]
    assert sorted(calve.rows("db.t"), key=lambda row: row["id"]) == [
        {"id": 1, "f": 0.5, "d": "0.1", "gone": "x", "added": None},
        {"id": 2, "f": 0.1, "d": "0.2", "gone": None, "added": None},
    ]
