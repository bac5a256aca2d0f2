"""The peers of the ingest benchmark. Each loads a JSON Lines or CSV file into the working folder.

Usage: ingest_peers.py pyiceberg|duckdb FILE
"""

import os
import sys
from pathlib import Path

ROWS_PER_COMMIT = 1_000_000
BLOCK_BYTES = 16 << 20


def load_with_pyiceberg(source: str) -> None:
    import pyarrow as pa
    import pyarrow.json
    from pyiceberg.catalog.sql import SqlCatalog

    warehouse = Path("warehouse").absolute()
    warehouse.mkdir()
    catalog = SqlCatalog("default", uri=f"sqlite:///{warehouse}/catalog.db", warehouse=f"file://{warehouse}")
    catalog.create_namespace("bench")
    reader = pyarrow.json.open_json(
        source,
        pyarrow.json.ReadOptions(block_size=BLOCK_BYTES),
        # pyarrow leaves a timestamp with a fraction as text unless it is told.
        pyarrow.json.ParseOptions(explicit_schema=pa.schema({"ts": pa.timestamp("us", "UTC")})),
    )
    table = catalog.create_table("bench.events", reader.schema)
    pending = reader.schema.empty_table()
    for batch in reader:
        pending = pa.concat_tables([pending, pa.Table.from_batches([batch])])
        if len(pending) >= ROWS_PER_COMMIT:
            table.append(pending[:ROWS_PER_COMMIT])
            pending = pending[ROWS_PER_COMMIT:]
    if len(pending) > 0:
        table.append(pending)


def load_with_duckdb(source: str) -> None:
    import duckdb

    config: dict[str, str | bool | int | float | list[str]] = {
        "threads": len(os.sched_getaffinity(0)),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    with duckdb.connect(config=config) as db:
        # In JSON, DuckDB too leaves `ts` as text unless it is told.
        from_json = "SELECT * REPLACE (ts::TIMESTAMP AS ts) FROM read_json(?, format = 'newline_delimited')"
        query = "FROM read_csv(?)" if source.endswith(".csv") else from_json
        db.execute(
            f"COPY ({query}) TO 'events.parquet' (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)",
            [source],
        )


def sync_output() -> None:
    """Makes the output durable, as Calve's is."""
    for path in [*Path().rglob("*"), Path()]:
        descriptor = os.open(path, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


if __name__ == "__main__":
    {"pyiceberg": load_with_pyiceberg, "duckdb": load_with_duckdb}[sys.argv[1]](sys.argv[2])
    sync_output()
