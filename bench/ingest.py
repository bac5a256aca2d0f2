"""Loads click events from one JSON Lines file, with Calve and with two peers.

Every side is a whole process, infers the schema, reads from the page cache, and syncs its output to disk.
  Calve      `calve ingest` with its defaults
  PyIceberg  pyarrow's streaming JSON reader; a commit per million rows; its default zstd
  DuckDB     COPY to one plain Parquet file, zstd level 1; no table format
The peers are told that `ts` is a timestamp, which they would not infer.
The same rows are also loaded as CSV, by Calve and by DuckDB, and as JSON whose keys are shuffled anew on every line.
Output is every file that a side leaves, metadata included.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet
from pyiceberg.catalog.sql import SqlCatalog

from bench import harness
from bench.harness import MEGABYTE, BenchmarkError, Measurement, Side, Target
from bench.workload import Workload, as_csv, generate, with_shuffled_keys

TABLE = "bench.events"
SUMMED = ("event_id", "user_id")
COPIES = 10


def check_rows(batches: Iterable[pa.RecordBatch], expected: dict[str, int]) -> None:
    found = dict.fromkeys(expected, 0)
    for batch in batches:
        found["rows"] += len(batch)
        for column in SUMMED:
            found[f"sum_{column}"] += pyarrow.compute.sum(batch[column], min_count=0).as_py()
    if found != expected:
        raise BenchmarkError(f"the output has {found}, not {expected}")


def check_table(folder: Path, expected: dict[str, int]) -> None:
    with SqlCatalog("default", uri=f"sqlite:///{folder}/warehouse/catalog.db") as catalog:
        check_rows(catalog.load_table(TABLE).scan(selected_fields=SUMMED).to_arrow_batch_reader(), expected)


def check_parquet(folder: Path, expected: dict[str, int]) -> None:
    check_rows(pyarrow.parquet.ParquetFile(folder / "events.parquet").iter_batches(columns=SUMMED), expected)


def calve_side(name: str, workload: Workload, *flags: str) -> Side:
    command: harness.Command = [Path(os.environ["CALVE_BINARY"]).resolve(), "ingest", workload.path, TABLE, *flags]
    return Side(name, command, lambda folder: check_table(folder, workload.expected))


def peer_side(name: str, workload: Workload) -> Side:
    check = check_parquet if name.startswith("DuckDB") else check_table
    command: harness.Command = [
        sys.executable,
        Path(__file__).with_name("ingest_peers.py"),
        name.lower().partition(",")[0],
        workload.path,
    ]
    return Side(name, command, lambda folder: check(folder, workload.expected))


def measure_many_copies(workload: Workload) -> Measurement:
    """One run on copies of the input. Links would not do: Calve knows them for one file."""
    with harness.scratch_folder() as folder:
        for copy in range(COPIES):
            if subprocess.call(["cp", "--reflink=auto", workload.path, folder / f"{copy}.jsonl"]) != 0:
                raise BenchmarkError(f"cannot make {COPIES} copies of the input in {folder}; --quick leaves this out")
        expected = {name: figure * COPIES for name, figure in workload.expected.items()}
        return harness.measure(calve_side(f"Calve, {COPIES} times the rows", Workload(folder, expected)))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rows", type=harness.positive, default=5_000_000, help="the targets are for the default, 5000000"
    )
    parser.add_argument("--quick", action="store_true", help=f"leave out the run on {COPIES} times the rows")


def run(args: argparse.Namespace) -> list[Target]:
    workload = generate("events", str(args.rows))
    print(f"{args.rows:,} events, {workload.path.stat().st_size / MEGABYTE:,.0f} MB; medians of {args.runs} runs")
    sides = [
        calve_side("Calve", workload),
        calve_side("Calve, by day(ts)", workload, "--partition-by", "day(ts)"),
        peer_side("PyIceberg", workload),
        peer_side("DuckDB", workload),
        calve_side("Calve, shuffled keys", with_shuffled_keys(workload)),
        calve_side("Calve, CSV", as_csv(workload)),
        peer_side("DuckDB, CSV", as_csv(workload)),
    ]
    results = harness.compare(sides, args.runs)
    calve, by_day, pyiceberg, duckdb, shuffled, calve_csv, duckdb_csv = results.values()
    targets = [
        Target("speed against PyIceberg", pyiceberg.wall_seconds / calve.wall_seconds, at_least=3.5),
        Target("speed against DuckDB", duckdb.wall_seconds / calve.wall_seconds, at_least=1.5),
        Target("size against PyIceberg", calve.output_bytes / pyiceberg.output_bytes, at_most=1),
        Target("time by day(ts) against unpartitioned", by_day.wall_seconds / calve.wall_seconds, at_most=1.15),
        Target("time with shuffled keys against fixed", shuffled.wall_seconds / calve.wall_seconds, at_most=1.25),
        Target("speed on CSV against DuckDB", duckdb_csv.wall_seconds / calve_csv.wall_seconds, at_least=1),
        Target("peak MB", max(calve.peak_bytes, by_day.peak_bytes) / MEGABYTE, at_most=600),
    ]
    if not args.quick:
        results[f"Calve, {COPIES} times the rows (one run)"] = large = measure_many_copies(workload)
        targets.append(Target(f"peak MB at {COPIES} times the rows", large.peak_bytes / MEGABYTE, at_most=600))
    harness.report_measurements(results)
    return targets
