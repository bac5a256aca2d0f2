"""Values of the types that came with format version 3, and schemas in the specification's JSON."""

import struct

V3 = {"format-version": "3"}
NANOS = ["1677-09-21T00:12:44.000000001", "1969-12-31T23:59:59.999999999", "2262-04-11T23:47:16.854775807"]
POINTS = [struct.pack("<BIdd", 1, 1, x, y).hex() for x, y in [(-179.5, 1), (30, -10), (179.5, 80)]]
DOCUMENTS = [
    {"name": "çanta", "n": 1, "tags": ["a", None, {"deep": [1.5, True]}], "": {}},
    {"name": None, "n": "one", "tags": [], "other": 2**40},
    {"n": -300, "tags": "x" * 100},
    {f"key{n}": n for n in range(300)},
    [1, [2, []]],
    "text",
    False,
    {},
]
V3_VALUES = {
    "timestamp_ns": NANOS,
    "timestamptz_ns": [moment + "+00:00" for moment in NANOS],
    "unknown": [None],
    "variant": DOCUMENTS,
    "geometry": POINTS,
    "geometry(srid:3857)": POINTS,
    "geography": POINTS,
    "geography(srid:4269, karney)": POINTS,
}


def schema_with(kind, **details):
    """The columns `id` and `v`."""
    fields = [
        {"id": 1, "name": "id", "type": "long", "required": False},
        {"id": 2, "name": "v", "type": kind, "required": False, **details},
    ]
    return {"type": "struct", "schema-id": 0, "fields": fields}


def rows_with(values):
    """The last row has a null."""
    return [{"id": n, "v": value} for n, value in enumerate([*values, None])]
