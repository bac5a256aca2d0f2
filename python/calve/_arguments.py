"""From what Python programs pass to what the library takes."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol, TypeAlias

from calve.errors import InvalidError, UsageError


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowSchema(Protocol):
    def __arrow_c_schema__(self) -> object: ...


# A pyarrow table, batch or reader, a pandas or Polars frame, a DuckDB relation, Rows; or, if pyarrow is installed,
# a list of rows or a dict of columns.
Data: TypeAlias = ArrowStream | Sequence[Mapping[str, Any]] | Mapping[str, Sequence[Any]]
Names: TypeAlias = str | Sequence[str]
Time: TypeAlias = datetime | str | int
StrPath: TypeAlias = str | os.PathLike[str]


def _columns_of_pandas(frame: Any) -> Any:
    """An index without a name is row numbers, and one that repeats a column is no more data."""
    import pandas

    from calve._objects import type_of_times

    def is_data(level: int, name: object) -> bool:
        if name is not None and name in frame.columns:
            if frame.index.get_level_values(level).to_series().array.equals(frame[name].array):
                return False
            raise UsageError(f"{name!r} names both an index and a column, and they differ")
        return name is not None

    dropped = [level for level, name in enumerate(frame.index.names) if not is_data(level, name)]
    kept = frame.reset_index(dropped, drop=True)
    frame = kept if len(dropped) == frame.index.nlevels else kept.reset_index()
    for name, column in frame.items():
        if column.dtype.name.startswith("period["):
            raise InvalidError(f"column {name!r} has periods, which no Iceberg type holds. Use .dt.to_timestamp()")
        may_hold_times = column.dtype.name == "object" and pandas.api.types.infer_dtype(column) != "string"
        if may_hold_times and (kind := type_of_times(column.to_numpy(), str(name))):
            frame[name] = column.astype(pandas.ArrowDtype(kind))
    return frame


def stream_of(data: Any, schema: Callable[[], Iterable[Any]] = tuple) -> object:
    """A capsule of Arrow's stream protocol. `schema` gives the fields of the table that the data is for."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        data = _columns_of_pandas(data)
    if isinstance(data, Mapping | list | tuple):
        from calve._objects import table_of, types_of

        data = table_of(data, types_of(schema()))
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"expected data with __arrow_c_stream__, a list of rows or a dict, not {type(data).__name__}")
    return data.__arrow_c_stream__()


def names_of(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def millis_of(time: Time) -> int:
    """A time with no zone is in UTC, as everywhere in Calve."""
    if isinstance(time, str):
        try:
            time = datetime.fromisoformat(time)
        except ValueError:
            raise UsageError(f"expected a time such as 2026-01-31T12:00:00Z, not {time!r}") from None
    if isinstance(time, int):
        return time
    if not isinstance(time, datetime):
        raise TypeError(f"expected a datetime, ISO 8601 text or whole milliseconds, not {type(time).__name__}")
    zoned = time if time.tzinfo else time.replace(tzinfo=UTC)
    return (zoned - datetime.fromtimestamp(0, UTC)) // timedelta(milliseconds=1)


def text_of(value: object) -> str:
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, timedelta):
        return f"{value // timedelta(milliseconds=1)}ms"
    return value.isoformat() if isinstance(value, datetime) else str(value)


def properties_of(properties: Mapping[str, object] | None) -> dict[str, str]:
    return {key: text_of(value) for key, value in (properties or {}).items() if value is not None}


def flags_of(options: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Keyword arguments as a command's flags. A dict gives one KEY=VALUE for each item."""
    for keyword, value in options.items():
        name = "property" if keyword == "properties" else keyword.replace("_", "-")
        if isinstance(value, Mapping):
            yield from ((name, f"{key}={text}") for key, text in properties_of(value).items())
        elif isinstance(value, list | tuple):
            yield name, ",".join(map(text_of, value))
        elif name == "header" and isinstance(value, bool):
            yield name, "yes" if value else "no"
        elif value is not None:
            yield name, text_of(value)
