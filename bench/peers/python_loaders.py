"""Loads a JSON Lines or CSV file into the working folder, after a few of its lines to warm up.

Usage: python_loaders.py pyiceberg|duckdb FILE COLUMNS
COLUMNS is a JSON object of Flink's types. The file `seconds` gets the wall and CPU time of the real load alone.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import chdir
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

ROWS_PER_COMMIT = 1_000_000
BLOCK_BYTES = 16 << 20
WARM_UP_LINES = 10_000
CODEC = {"write.parquet.compression-codec": "zstd", "write.parquet.compression-level": "1"}

Columns = dict[str, str]


def load_with_pyiceberg(source: Path, columns: Columns) -> None:
    import pyarrow as pa
    import pyarrow.json
    from pyiceberg.catalog.sql import SqlCatalog

    stored = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "STRING": pa.string(), "BOOLEAN": pa.bool_()}
    stored |= {"TIMESTAMP_LTZ(6)": pa.timestamp("us", "UTC"), "DATE": pa.date32()}
    parsed = stored | {"DATE": pa.timestamp("s")}  # pyarrow's JSON reader parses no dates.
    schema, as_parsed = (pa.schema({name: types[kind] for name, kind in columns.items()}) for types in (stored, parsed))

    warehouse = Path("warehouse").absolute()
    warehouse.mkdir()
    catalog = SqlCatalog("default", uri=f"sqlite:///{warehouse}/catalog.db", warehouse=f"file://{warehouse}")
    catalog.create_namespace("bench")
    table = catalog.create_table("bench.loaded", schema, properties=CODEC)
    reader = pyarrow.json.open_json(
        source, pyarrow.json.ReadOptions(block_size=BLOCK_BYTES), pyarrow.json.ParseOptions(explicit_schema=as_parsed)
    )
    pending = schema.empty_table()
    for batch in reader:
        pending = pa.concat_tables([pending, pa.Table.from_batches([batch]).cast(schema)])
        if len(pending) >= ROWS_PER_COMMIT:
            table.append(pending[:ROWS_PER_COMMIT])
            pending = pending[ROWS_PER_COMMIT:]
    if len(pending) > 0:
        table.append(pending)


def load_with_duckdb(source: Path, columns: Columns) -> None:
    import duckdb

    config: dict[str, str | bool | int | float | list[str]] = {
        "threads": len(os.sched_getaffinity(0)),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    types = {name: kind.replace("TIMESTAMP_LTZ(6)", "TIMESTAMP") for name, kind in columns.items()}
    reader = "read_csv(?, header = true" if source.suffix == ".csv" else "read_json(?, format = 'newline_delimited'"
    options = "FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1"
    with duckdb.connect(config=config) as db:
        db.execute(f"COPY (FROM {reader}, columns = {types})) TO 'loaded.parquet' ({options})", [str(source)])


def sync_output() -> None:
    """Makes the output durable, as Calve's is."""
    for path in [*Path().rglob("*"), Path()]:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def time_load(load: Callable[[Path, Columns], None], source: Path, columns: Columns) -> None:
    with TemporaryDirectory() as folder, chdir(folder), source.open("rb") as lines:
        sample = Path(folder, source.name)
        sample.write_bytes(b"".join(islice(lines, WARM_UP_LINES)))
        load(sample, columns)
    wall, cpu = time.perf_counter(), time.process_time()
    load(source, columns)
    sync_output()
    Path("seconds").write_text(f"{time.perf_counter() - wall} {time.process_time() - cpu}")


if __name__ == "__main__":
    loaders = {"pyiceberg": load_with_pyiceberg, "duckdb": load_with_duckdb}
    time_load(loaders[sys.argv[1]], Path(sys.argv[2]), json.loads(sys.argv[3]))
