"""Files as other programs write them give exact values, or an error that names the column."""

import json
from datetime import UTC, date, datetime, time
from decimal import Decimal

import fastavro
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from support.driver import DriverError

MOMENT = datetime(1969, 7, 20, 20, 17, 40)
MOMENT_TEXT = "1969-07-20T20:17:40.000000"


def inspect(driver, path):
    """Each column's type and first value."""
    found = driver.inspect_file("", location=str(path))
    row = json.loads(found["lines"].splitlines()[0])
    return {name: (kind, row[name]) for name, kind in found["columns"].items()}


def write_arrow(path, cases, write, **options):
    write(pa.table({name: pa.array([value, None], kind) for name, (kind, value, *_) in cases.items()}), path, **options)
    return path


def expected(cases):
    return {name: tuple(case[2:]) for name, case in cases.items()}


# The stored type and value, then Iceberg's.
COMMON = {
    "tiny": (pa.int8(), -128, "int", -128),
    "odd name": (pa.large_string(), "é", "string", "é"),
    "bytes": (pa.large_binary(), b"\xff", "binary", "ff"),
    "price": (pa.decimal128(20, 2), Decimal("-1.25"), "decimal(20, 2)", "-1.25"),
    "seconds": (pa.timestamp("s"), MOMENT, "timestamp", MOMENT_TEXT),
    "whole": (pa.timestamp("ns", "UTC"), MOMENT, "timestamptz", MOMENT_TEXT + "+00:00"),
    "fine": (pa.timestamp("ns"), -1_000_000_001, "timestamp_ns", "1969-12-31T23:59:58.999999999"),
    "list": (pa.large_list(pa.int16()), [1, None], "list<int>", [1, None]),
    "map": (pa.map_(pa.string(), pa.timestamp("ns")), {"k": MOMENT}, "map<string, timestamp>", {"k": MOMENT_TEXT}),
    "struct": (pa.struct({"day": pa.date32()}), {"day": date(1, 1, 1)}, "struct<day: date>", {"day": "0001-01-01"}),
}


def test_parquet(driver, tmp_path):
    cases = COMMON | {
        "u8": (pa.uint8(), 255, "int", 255),
        "u32": (pa.uint32(), 2**32 - 1, "long", 2**32 - 1),
        "u64": (pa.uint64(), 2**64 - 1, "decimal(20, 0)", str(2**64 - 1)),
        "half": (pa.float16(), 1.5, "float", 1.5),
        "category": (pa.dictionary(pa.int8(), pa.string()), "a", "string", "a"),
        "millis": (pa.time32("ms"), time(1, 2, 3, 4000), "time", "01:02:03.004000"),
        "nanos": (pa.time64("ns"), 1000, "time", "00:00:00.000001"),
        "zoned": (pa.timestamp("ms", "Asia/Tokyo"), 0, "timestamptz", "1970-01-01T00:00:00.000000+00:00"),
        "uuid": (pa.uuid(), b"\x11" * 16, "uuid", "11111111-1111-1111-1111-111111111111"),
        "pair": (pa.list_(pa.int32(), 2), [1, 2], "list<int>", [1, 2]),
        "nothing": (pa.null(), None, "unknown", None),
    }
    assert inspect(driver, write_arrow(tmp_path / "f", cases, parquet.write_table)) == expected(cases)


def test_orc(driver, tmp_path):
    cases = COMMON | {"far": (pa.timestamp("us"), datetime(9999, 1, 1), "timestamp", "9999-01-01T00:00:00.000000")}
    assert inspect(driver, write_arrow(tmp_path / "f", cases, orc.write_table)) == expected(cases)


def test_int96_gets_the_unit_that_its_values_need(driver, tmp_path):
    far = {"far": (pa.timestamp("us"), datetime(9999, 1, 1), "timestamptz", "9999-01-01T00:00:00.000000+00:00")}
    fine = {"fine": (pa.timestamp("ns"), 1, "timestamptz_ns", "1970-01-01T00:00:00.000000001+00:00")}

    def read(cases):
        path = write_arrow(tmp_path / "f", cases, parquet.write_table, use_deprecated_int96_timestamps=True)
        return inspect(driver, path)

    assert (read(far), read(fine)) == (expected(far), expected(fine))
    with pytest.raises(DriverError, match=r"column .far. has times outside"):
        read(far | fine)


def test_ids_from_another_table_are_ignored(driver, tmp_path):
    fields = [pa.field(name, pa.int32(), metadata={"PARQUET:field_id": id_}) for name, id_ in ("a2", "b1")]
    parquet.write_table(pa.table([[10], [20]], schema=pa.schema(fields)), tmp_path / "f")
    assert inspect(driver, tmp_path / "f") == {"a": ("int", 10), "b": ("int", 20)}


@pytest.mark.parametrize(
    "table",
    [
        pa.table({"bad": pa.array([1], pa.time64("ns"))}),
        pa.table({"bad": pa.array([Decimal(1)], pa.decimal256(50, 0))}),
        pa.table({"bad": pa.array([2**62], pa.timestamp("ms"))}),
        pa.table([[1], [2]], names=["bad", "bad"]),
    ],
)
def test_parquet_that_no_table_holds(driver, tmp_path, table):
    parquet.write_table(table, tmp_path / "f")
    with pytest.raises(DriverError, match=f"invalid: cannot read {tmp_path}/f: .*bad"):
        inspect(driver, tmp_path / "f")


def write_avro(path, cases):
    fields = [{"name": name, "type": case[0]} for name, case in cases.items()]
    with path.open("wb") as file:
        record = {name: case[1] for name, case in cases.items()}
        fastavro.writer(file, {"type": "record", "name": "row", "fields": fields}, [record], codec="deflate")
    return path


def logical(kind, name, **more):
    return {"type": kind, "logicalType": name, **more}


def test_avro(driver, tmp_path):
    zoned = MOMENT.replace(tzinfo=UTC)
    cases = {
        "colour": ({"type": "enum", "name": "e", "symbols": ["RED", "BLUE"]}, "BLUE", "string", "BLUE"),
        "null_last": (["string", "null"], None, "string", None),
        "lone": (["long"], 5, "long", 5),
        "price": (logical("bytes", "decimal", precision=64, scale=2), Decimal("-1.25"), "decimal(38, 2)", "-1.25"),
        "millis": (logical("int", "time-millis"), time(1, 2, 3, 4000), "time", "01:02:03.004000"),
        "instant": (logical("long", "timestamp-millis"), zoned, "timestamptz", MOMENT_TEXT + "+00:00"),
        "local": (logical("long", "local-timestamp-micros"), 1, "timestamp", "1970-01-01T00:00:00.000001"),
        "strange": (logical("long", "no-such-type"), 3, "long", 3),
        "fixed": ({"type": "fixed", "name": "two", "size": 2}, b"ab", "fixed[2]", "6162"),
        "again": ({"type": "array", "items": "two"}, [b"cd"], "list<fixed[2]>", ["6364"]),
        "map": ({"type": "map", "values": ["null", "e"]}, {"k": "RED"}, "map<string, string>", {"k": "RED"}),
    }
    assert inspect(driver, write_avro(tmp_path / "f", cases)) == expected(cases)


@pytest.mark.parametrize(
    "case",
    [
        (["null", "int", "string"], 1),
        (["null", "row"], None),
        (logical("bytes", "decimal", precision=64, scale=0), Decimal(10**38)),
    ],
)
def test_avro_that_no_table_holds(driver, tmp_path, case):
    with pytest.raises(DriverError, match=f"invalid: cannot read {tmp_path}/f: column .bad."):
        inspect(driver, write_avro(tmp_path / "f", {"bad": case}))


@pytest.mark.parametrize("content", [b"", b"{}\n", b"PAR1", b"ORC", b"Obj\1"])
def test_what_is_no_data_file_is_named(driver, tmp_path, content):
    (tmp_path / "f").write_bytes(content)
    with pytest.raises(DriverError, match=f"invalid: cannot read {tmp_path}/f: "):
        inspect(driver, tmp_path / "f")
