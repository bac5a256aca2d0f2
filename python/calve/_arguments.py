"""From what Python programs pass to what the library takes."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol, TypeAlias

from calve.errors import UsageError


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


def stream_of(data: Any) -> object:
    """A capsule of Arrow's stream protocol."""
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.DataFrame):
        # An index without a name is row numbers, not data.
        unnamed = [level for level, name in enumerate(data.index.names) if name is None]
        named = data.reset_index(unnamed, drop=True)
        data = named if len(unnamed) == data.index.nlevels else named.reset_index()
    if isinstance(data, Mapping | list | tuple):
        import pyarrow

        if isinstance(data, Mapping):
            data = pyarrow.table(dict(data))
        else:  # Table.from_pylist() would drop the keys that the first row lacks.
            names = dict.fromkeys(name for row in data for name in row)
            if data and not names:
                raise UsageError("the rows have no columns")
            data = pyarrow.table({name: [row.get(name) for row in data] for name in names})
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
