"""Whether a side's output has the rows of its input: their number, and the sums of some columns."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

from bench.harness import BenchmarkError

Figures = Mapping[str, int]  # "rows", and "sum_COLUMN" for some columns.


def summed(expected: Figures) -> tuple[str, ...]:
    return tuple(name.removeprefix("sum_") for name in expected if name != "rows")


def check_figures(found: Figures, expected: Figures) -> None:
    if found != expected:
        raise BenchmarkError(f"the output has {found}, not {expected}")


def check_rows(batches: Iterable[pa.RecordBatch], expected: Figures) -> None:
    found = dict.fromkeys(expected, 0)
    for batch in batches:
        found["rows"] += len(batch)
        for column in summed(expected):
            found[f"sum_{column}"] += pyarrow.compute.sum(batch[column], min_count=0).as_py()
    check_figures(found, expected)


def check_parquet(file: Path, expected: Figures) -> None:
    check_rows(pyarrow.parquet.ParquetFile(file).iter_batches(columns=summed(expected)), expected)


def check_table(table: Table, expected: Figures) -> None:
    check_rows(table.scan(selected_fields=summed(expected)).to_arrow_batch_reader(), expected)


def open_table(folder: Path, name: str) -> Table:
    """In the default warehouse of a side that ran in `folder`."""
    with SqlCatalog("default", uri=f"sqlite:///{folder}/warehouse/catalog.db") as catalog:
        return catalog.load_table(name)


def check_warehouse(folder: Path, name: str, expected: Figures) -> None:
    check_table(open_table(folder, name), expected)
