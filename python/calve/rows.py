"""Rows on their way out."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from calve import _calve
from calve._calls import call

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Rows:
    """The result of a scan or a query. It can be read any number of times, and always gives the same rows.

    Whatever takes Arrow's stream protocol takes it as it is, and DuckDB finds it by its variable's name. Each `to_`
    method needs its package, and can be stopped with Ctrl-C.
    """

    def __init__(self, native: _calve.Rows) -> None:
        self._native = native

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.export()

    def __arrow_c_schema__(self) -> object:
        return self._native.export_schema()

    @property
    def schema(self) -> "pyarrow.Schema":
        import pyarrow

        return pyarrow.schema(self)

    def count(self) -> int:
        """For a scan, from metadata alone where that is exact."""
        return call(self._native.count)

    def load(self) -> "Rows":
        """The same rows, read into memory now."""
        return Rows(call(self._native.load))

    def to_arrow(self) -> "pyarrow.Table":
        return self.load().to_batches().read_all()

    def to_batches(self) -> "pyarrow.RecordBatchReader":
        """Reads as it is iterated, in bounded memory. A failure is then pyarrow's OSError."""
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self)

    def to_pandas(self) -> "pandas.DataFrame":
        """With Arrow's types, so that nothing is copied and a column of integers can hold nulls."""
        import pandas

        frame: pandas.DataFrame = self.to_arrow().to_pandas(types_mapper=pandas.ArrowDtype)
        return frame

    def to_polars(self) -> "polars.DataFrame":
        import polars

        return polars.DataFrame(self.load())

    def to_pylist(self) -> list[dict[str, Any]]:
        return list(self.load())

    def to_json(self) -> str:
        """JSON Lines, as `--output json` prints them. It needs no other package."""
        return call(self._native.json)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for batch in self.to_batches():
            yield from batch.to_pylist()
