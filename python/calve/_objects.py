"""From Python objects to Arrow columns, without the changes that pyarrow would make to them in silence."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime, time
from itertools import accumulate
from math import isnan
from typing import Any

import pyarrow

from calve.errors import InvalidError, UsageError

# The types of a table's columns, or of a struct's fields, by name.
Types = Mapping[str, pyarrow.DataType]


def types_of(fields: Iterable[pyarrow.Field]) -> Types:
    return {field.name: field.type for field in fields}


def table_of(data: Mapping[str, Any] | Sequence[Any], wanted: Types) -> pyarrow.Table:
    """Of a dict of columns or a list of rows. `wanted` tells maps from structs and lists."""
    if not isinstance(data, Mapping):
        for row in data:
            if not isinstance(row, Mapping):
                raise TypeError(f"expected each row to be a dict, not {type(row).__name__}")
        rows, data = data, _columns_of(data)
        if rows and not data:
            raise UsageError("the rows have no columns")
    for name, values in data.items():
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise TypeError(f"expected a list of values for {name!r}, not {type(values).__name__}. Put rows in a list")
    return pyarrow.table(
        {
            name: _array_of(values, wanted.get(name), name) if isinstance(values, list | tuple) else values
            for name, values in data.items()
        }
    )


def _is_missing(value: object) -> bool:
    """Among times, pandas also marks a gap with NaT, NA or NaN."""
    return value is None or type(value).__name__ in ("NaTType", "NAType") or (isinstance(value, float) and isnan(value))


def _kind_of(value: object) -> str:
    if isinstance(value, datetime):
        return f"timestamps {'with' if value.tzinfo else 'without'} a zone"
    return "dates" if isinstance(value, date) else f"values of type {type(value).__name__}"


def type_of_times(values: Collection[Any], path: str) -> pyarrow.DataType | None:
    """pyarrow converts all values to the kind of the first, and drops nanoseconds. None if it will do as it is."""
    times = [value for value in values if isinstance(value, date | time) and not _is_missing(value)]
    if not times:
        return None
    if any(isinstance(value, time) and value.tzinfo for value in times):
        raise InvalidError(f"column {path!r} has a time of day with a zone, which no Iceberg type holds")
    kinds = {_kind_of(value) for value in values if not _is_missing(value)}
    if len(kinds) > 1:
        raise InvalidError(f"column {path!r} mixes {' and '.join(sorted(kinds))}")
    precise = next((value for value in times if getattr(value, "nanosecond", 0)), None)
    return None if precise is None else pyarrow.timestamp("ns", "UTC" if getattr(precise, "tzinfo", None) else None)


def _columns_of(rows: Sequence[Any]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}


def _array_of(values: Sequence[Any], wanted: pyarrow.DataType | None, path: str) -> pyarrow.Array:
    kinds = set(map(type, values)) - {type(None)}

    def all_are(*bases: type) -> bool:
        return bool(kinds) and all(issubclass(kind, bases) for kind in kinds)

    if isinstance(wanted, pyarrow.MapType) and all_are(Mapping, list, tuple):
        return _maps_of(values, wanted, path)
    if all_are(Mapping):
        return _structs_of(values, types_of(wanted) if isinstance(wanted, pyarrow.StructType) else {}, path)
    if all_are(list, tuple):
        items = [item for value in values for item in value or ()]
        return _lists_of(values, _array_of(items, getattr(wanted, "value_type", None), f"{path}.element"))
    has_times = any(issubclass(kind, date | time) for kind in kinds)
    try:
        return pyarrow.array(values, type_of_times(values, path) if has_times else None, from_pandas=has_times)
    except (pyarrow.ArrowException, OverflowError) as error:
        raise InvalidError(f"column {path!r}: {error}") from None


def _nulls_of(values: Sequence[Any]) -> pyarrow.Array:
    return pyarrow.array([value is None for value in values], pyarrow.bool_())


def _structs_of(values: Sequence[Any], wanted: Types, path: str) -> pyarrow.Array:
    columns = _columns_of([value or {} for value in values])
    if not columns:
        return pyarrow.array([None if value is None else {} for value in values], pyarrow.struct([]))
    fields = [_array_of(column, wanted.get(name), f"{path}.{name}") for name, column in columns.items()]
    return pyarrow.StructArray.from_arrays(fields, list(columns), mask=_nulls_of(values))


def _lists_of(values: Sequence[Any], items: pyarrow.Array) -> pyarrow.Array:
    offsets = pyarrow.array(accumulate((len(value or ()) for value in values), initial=0), pyarrow.int64())
    if isinstance(items, pyarrow.ChunkedArray):
        raise InvalidError("the lists of one column take over 2 GiB. Give fewer rows at a time")
    return pyarrow.LargeListArray.from_arrays(offsets, items, mask=_nulls_of(values))


def _maps_of(values: Sequence[Any], wanted: pyarrow.MapType, path: str) -> pyarrow.Array:
    """Each is a dict, or a list of pairs as to_pylist() gives, or of {"key": ..., "value": ...} as Polars does."""
    entries = [entry for value in values for entry in (value.items() if isinstance(value, Mapping) else value or ())]
    for at, entry in enumerate(entries):
        if isinstance(entry, Mapping) and entry.keys() == {"key", "value"}:
            entries[at] = entry["key"], entry["value"]
        elif not isinstance(entry, list | tuple) or len(entry) != 2:
            raise InvalidError(f"column {path!r} is a map, and {entry!r} is not a key with its value")
    keys = _array_of([key for key, _ in entries], wanted.key_type, f"{path}.key")
    items = _array_of([item for _, item in entries], wanted.item_type, f"{path}.value")
    return _lists_of(values, pyarrow.StructArray.from_arrays([keys, items], ["key", "value"]))
