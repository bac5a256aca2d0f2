"""Converts between pyarrow's Python values and the form that `calve scan --output json` prints."""

import math
import struct
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

from pyiceberg import types


def shortest_float(value: float) -> float:
    """The shortest decimal that reads back as the same 32-bit float."""
    for digits in range(1, 10):
        candidate = float(f"{value:.{digits}g}")
        if abs(candidate) < 2.0**128 - 2.0**103 and struct.pack("f", candidate) == struct.pack("f", value):
            break
    return candidate


def to_json(kind: types.IcebergType, value):
    match kind:
        case _ if value is None:
            return None
        case types.FloatType() | types.DoubleType() if not math.isfinite(value):
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        case types.FloatType():
            return shortest_float(value)
        case types.DecimalType():
            return f"{value:f}"
        case types.DateType():
            return value.isoformat()
        case types.TimeType() | types.TimestampType():
            return value.isoformat(timespec="microseconds")
        case types.TimestamptzType():
            return value.astimezone(UTC).isoformat(timespec="microseconds")
        case types.UUIDType():
            return str(value if isinstance(value, UUID | str) else UUID(bytes=value))
        case types.FixedType() | types.BinaryType():
            return value.hex()
        case types.StructType():
            return {field.name: to_json(field.field_type, value[field.name]) for field in kind.fields}
        case types.ListType():
            return [to_json(kind.element_type, item) for item in value]
        case types.MapType(key_type=types.StringType()):
            return {key: to_json(kind.value_type, item) for key, item in value}
        case types.MapType():
            return [{"key": to_json(kind.key_type, k), "value": to_json(kind.value_type, v)} for k, v in value]
    return value


def from_json(kind: types.IcebergType, value):
    match kind:
        case _ if value is None:
            return None
        case types.FloatType() | types.DoubleType():
            return float(value)
        case types.DecimalType():
            return Decimal(value)
        case types.DateType():
            return date.fromisoformat(value)
        case types.TimeType():
            return time.fromisoformat(value)
        case types.TimestampType() | types.TimestamptzType():
            return datetime.fromisoformat(value)
        case types.UUIDType():
            return UUID(value).bytes
        case types.FixedType() | types.BinaryType():
            return bytes.fromhex(value)
        case types.StructType():
            return {field.name: from_json(field.field_type, value.get(field.name)) for field in kind.fields}
        case types.ListType():
            return [from_json(kind.element_type, item) for item in value]
        case types.MapType(key_type=types.StringType()):
            return [(key, from_json(kind.value_type, item)) for key, item in value.items()]
        case types.MapType():
            return [(from_json(kind.key_type, e["key"]), from_json(kind.value_type, e["value"])) for e in value]
    return value
