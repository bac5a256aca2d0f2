"""A column of every type, with its extreme and awkward values, in the form of `calve scan --output json`."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from pyiceberg import types
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema, assign_fresh_schema_ids
from pyiceberg.transforms import parse_transform

from support.calve import Calve, Row


@dataclass(frozen=True)
class Column:
    name: str
    sql: str  # Its type for --schema.
    type: types.IcebergType
    values: list  # Those of a primitive ascend.
    blank: object = None  # What fills the rows after its last value.


_ids = itertools.count(1000)


def struct_of(**fields):
    return types.StructType(*(types.NestedField(next(_ids), name, kind) for name, kind in fields.items()))


def list_of(element):
    return types.ListType(next(_ids), element, element_required=False)


def map_of(key, value):
    return types.MapType(next(_ids), key, next(_ids), value, value_required=False)


INT, LONG, STRING = types.IntegerType(), types.LongType(), types.StringType()
MOMENTS = [
    "0001-01-01T00:00:00.000000",
    "1969-12-31T23:59:59.999999",
    "1970-01-01T00:00:00.000000",
    "2024-02-29T12:34:56.789012",
    "9999-12-31T23:59:59.999999",
]
TEXTS = ["", 'a "b"\\,\t\r\n', "iceberg calving at the glacier's edge", "çanta/数据湖=%2F", "\U0001f9ca" * 20]
UUIDS = [
    "00000000-0000-0000-0000-000000000000",
    "123e4567-e89b-12d3-a456-426614174000",
    "f79c3e09-677c-4bbd-a479-3f349cb785e7",
    "ffffffff-ffff-ffff-ffff-ffffffffffff",
]


def decimals(precision, scale):
    most = "9" * (precision - scale) + "." + "9" * scale
    least = "0." + "1".zfill(scale)
    values = [f"-{most}", f"-{least}", "0." + "0" * scale, "1." + "28".ljust(scale, "0"), most]
    return Column(f"decimal{precision}", f"DECIMAL({precision}, {scale})", types.DecimalType(precision, scale), values)


PRIMITIVES = [
    Column("boolean", "BOOLEAN", types.BooleanType(), [False, True]),
    Column("int", "INT", INT, [-(2**31), -1, 0, 34, 2**31 - 1]),
    Column("long", "BIGINT", LONG, [-(2**63), -1, 0, 2**53 + 1, 2**63 - 1]),
    Column("float", "FLOAT", types.FloatType(), ["-Infinity", -3.4028235e38, 0.1, 1.5, "Infinity", "NaN"]),
    Column(
        "double",
        "DOUBLE",
        types.DoubleType(),
        ["-Infinity", 5e-324, 0.1, 1.5, 1.7976931348623157e308, "Infinity", "NaN"],
    ),
    decimals(9, 2),
    decimals(18, 6),
    decimals(38, 10),
    Column("date", "DATE", types.DateType(), [moment[:10] for moment in MOMENTS]),
    Column("time", "TIME", types.TimeType(), ["00:00:00.000000", "22:31:08.000001", "23:59:59.999999"]),
    Column("timestamp", "TIMESTAMP", types.TimestampType(), MOMENTS),
    Column("timestamptz", "TIMESTAMPTZ", types.TimestamptzType(), [moment + "+00:00" for moment in MOMENTS]),
    Column("string", "STRING", STRING, TEXTS),
    Column("uuid", "UUID", types.UUIDType(), UUIDS),
    Column("fixed", "FIXED(4)", types.FixedType(4), ["00000000", "00010203", "80000000", "ffffffff"]),
    Column("binary", "BINARY", types.BinaryType(), ["", "00", "7f" + "ff" * 20, "81"]),
]

NESTED = [
    Column(
        "struct",
        "ROW<x INT, deeper ROW<day DATE, price DECIMAL(9, 2)>>",
        struct_of(x=INT, deeper=struct_of(day=types.DateType(), price=types.DecimalType(9, 2))),
        [{"x": 1, "deeper": {"day": "2024-02-29", "price": "-0.50"}}, {"x": None, "deeper": None}],
    ),
    Column("list", "ARRAY<STRING>", list_of(STRING), [["a", None, ""], [], [None]]),
    Column("lists", "ARRAY<ARRAY<DOUBLE>>", list_of(list_of(types.DoubleType())), [[[1.5, "NaN"], [], None], [[None]]]),
    Column(
        "structs",
        "ARRAY<ROW<n BIGINT, raw BINARY>>",
        list_of(struct_of(n=LONG, raw=types.BinaryType())),
        [[{"n": 1, "raw": "ff"}, {"n": None, "raw": None}]],
        blank=[],  # PyIceberg reads a null list of structs as an empty one, whoever wrote it.
    ),
    Column("map", "MAP<STRING, BIGINT>", map_of(STRING, LONG), [{"b": 1, "": None, "数": -1}, {}]),
    Column(
        "pairs",
        "MAP<INT, ARRAY<STRING>>",
        map_of(INT, list_of(STRING)),
        [[{"key": 2, "value": ["x"]}, {"key": -1, "value": None}], []],
    ),
]

COLUMNS = {column.name: column for column in PRIMITIVES + NESTED}


def sample_rows(columns: Sequence[Column], first_id: int = 0) -> list[Row]:
    """Each value once, in a row with an `id`. The last row is all blanks."""
    count = max(len(column.values) for column in columns) + 1
    padded = {column.name: column.values + [column.blank] * count for column in columns}
    return [{"id": first_id + i, **{name: values[i] for name, values in padded.items()}} for i in range(count)]


def sample_schema(columns: Sequence[Column]) -> Schema:
    fields = struct_of(id=LONG, **{column.name: column.type for column in columns}).fields
    return assign_fresh_schema_ids(Schema(*fields))


def sample_spec(schema: Schema, *fields: tuple[str, str]) -> PartitionSpec:
    """Each field is a column and a transform as the specification writes it, such as `bucket[16]`."""
    return PartitionSpec(
        *(
            PartitionField(
                schema.find_field(column).field_id,
                1000 + i,
                parse_transform(transform),
                column if transform == "identity" else f"part{i}",
            )
            for i, (column, transform) in enumerate(fields)
        )
    )


def ingest_sample(calve: Calve, table: str, columns: Sequence[Column], *flags: str, rows=None) -> list[Row]:
    """Has Calve create and load a table, and returns its rows."""
    rows = rows or sample_rows(columns)
    schema = ", ".join(["id BIGINT", *(f"`{column.name}` {column.sql}" for column in columns)])
    calve.run("ingest", calve.write(f"{table}.jsonl", rows), table, "--schema", schema, *flags)
    return rows
