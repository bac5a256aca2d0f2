"""Whether a side's output has the rows of its input."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import DataFileContent
from pyiceberg.table import Table

from bench import digest
from bench.digest import Digest
from bench.harness import BenchmarkError

Figures = Mapping[str, int]  # "rows", and "sum_COLUMN" for some columns.


def summed(expected: Figures) -> tuple[str, ...]:
    return tuple(name.removeprefix("sum_") for name in expected if name != "rows")


def check_figures(found: Figures, expected: Figures) -> None:
    if found != expected:
        raise BenchmarkError(f"the output has {found}, not {expected}")


def check_sums(table: Table, expected: Figures) -> None:
    """For a table too large for check_table(), as PyIceberg reads ahead without a limit."""
    rows = table.scan(selected_fields=summed(expected)).to_arrow()
    sums = {f"sum_{column}": pyarrow.compute.sum(rows[column], min_count=0).as_py() for column in summed(expected)}
    check_figures({"rows": len(rows), **sums}, expected)


def check_rows(batches: Iterable[pa.RecordBatch], expected: Digest) -> None:
    found = digest.of_batches(batches, expected.columns)
    pa.default_memory_pool().release_unused()  # The next side's input needs the page cache.
    if found.rows != expected.rows:
        raise BenchmarkError(f"the output has {found.rows} rows, not {expected.rows}")
    if found != expected:
        raise BenchmarkError("the output has the right number of rows, but other values than the input")


def check_parquet(file: Path, expected: Digest) -> None:
    check_rows(pyarrow.parquet.ParquetFile(file).iter_batches(), expected)


def check_table(table: Table, expected: Digest) -> None:
    check_rows(table.scan().to_arrow_batch_reader(), expected)


def upserted_rows(table: Table, key: str) -> Iterator[pa.RecordBatch]:
    """The live rows of an unpartitioned table with equality deletes on a long `key`, which PyIceberg cannot scan."""
    snapshot = table.current_snapshot()
    files: dict[DataFileContent, list[tuple[str, int, pa.Table]]] = {content: [] for content in DataFileContent}
    for manifest in snapshot.manifests(table.io) if snapshot else []:
        for entry in manifest.fetch_manifest_entry(table.io):
            path = entry.data_file.file_path
            with table.io.new_input(path).open() as file:
                rows = pyarrow.parquet.ParquetFile(file).read()
            files[entry.data_file.content].append((path, entry.sequence_number or 0, rows))

    def among(values: pa.Array, columns: list[pa.ChunkedArray]) -> pa.Array:
        chunks = [chunk for column in columns for chunk in column.chunks]
        return pyarrow.compute.is_in(values, pa.chunked_array(chunks, pa.int64()))

    for path, written, rows in files[DataFileContent.DATA]:
        here = pyarrow.compute.field("file_path") == path
        places = [each.filter(here)["pos"] for _, at, each in files[DataFileContent.POSITION_DELETES] if at >= written]
        keys = [each[key] for _, at, each in files[DataFileContent.EQUALITY_DELETES] if at > written]
        deleted = pyarrow.compute.or_(among(pa.arange(0, len(rows)), places), among(rows[key], keys))
        yield from rows.filter(pyarrow.compute.invert(deleted)).to_batches()


def open_table(folder: Path, name: str) -> Table:
    """In the default warehouse of a side that ran in `folder`."""
    with SqlCatalog("default", uri=f"sqlite:///{folder}/warehouse/catalog.db") as catalog:
        return catalog.load_table(name)


def check_warehouse(folder: Path, name: str, expected: Digest) -> None:
    check_table(open_table(folder, name), expected)
