"""Loads click events in other ways than the `json` benchmark does, to see what each costs.

The table is partitioned by day; the keys are shuffled anew on every line; the rows are CSV, which DuckDB also copies to
plain Parquet; and there are ten times as many. Calve is a whole process and infers the schema. Every side reads from
the page cache, and syncs its output to disk.
"""

import argparse
import subprocess
from dataclasses import replace

from bench import harness
from bench.checks import check_sums, open_table
from bench.harness import BenchmarkError, Size
from bench.loading import TABLE, calve_side, duckdb_side
from bench.results import MEGABYTE, Comparison, Findings, Measurement, Target
from bench.workload import Workload, as_csv, generate, with_shuffled_keys

COPIES = 10


def measure_many_copies(workload: Workload) -> Measurement:
    """One run on copies of the input. Links would not do: Calve knows them for one file."""
    with harness.scratch_folder() as folder:
        for copy in range(COPIES):
            if subprocess.call(["cp", "--reflink=auto", workload.path, folder / f"{copy}.jsonl"]) != 0:
                raise BenchmarkError(f"cannot make {COPIES} copies of the input in {folder}; --quick leaves this out")
        expected = {name: figure * COPIES for name, figure in workload.expected.items()}
        side = calve_side(f"Calve, {COPIES} times the rows", workload, source=str(folder))
        return harness.measure(replace(side, check=lambda output: check_sums(open_table(output, TABLE), expected)))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rows", type=harness.positive, default=Size(5_000_000), help="the targets are for the default, 5000000"
    )
    parser.add_argument("--quick", action="store_true", help=f"leave out the run on {COPIES} times the rows")


def run(args: argparse.Namespace) -> Findings:
    workload = generate("events", str(args.rows))
    sides = [
        calve_side("Calve", workload),
        calve_side("Calve, by day(ts)", workload, "--partition-by", "day(ts)"),
        calve_side("Calve, shuffled keys", with_shuffled_keys(workload)),
        calve_side("Calve, CSV", as_csv(workload)),
        duckdb_side("DuckDB, CSV", as_csv(workload)),
    ]
    results = harness.compare(sides, args.runs)
    calve, by_day, shuffled, calve_csv, duckdb_csv = results.values()
    targets = [
        Target("time by day(ts) against unpartitioned", by_day.wall_seconds / calve.wall_seconds, at_most=1.15),
        Target("time with shuffled keys against fixed", shuffled.wall_seconds / calve.wall_seconds, at_most=1.25),
        Target("speed on CSV against DuckDB", duckdb_csv.wall_seconds / calve_csv.wall_seconds, at_least=1),
        Target("peak MB", max(calve.peak_bytes, by_day.peak_bytes) / MEGABYTE, at_most=600),
    ]
    if not args.quick:
        results[f"Calve, {COPIES} times the rows (one run)"] = large = measure_many_copies(workload)
        targets.append(Target(f"peak MB at {COPIES} times the rows", large.peak_bytes / MEGABYTE, at_most=600))
    return [Comparison(f"{args.rows:,} events ({workload.size})", results), *targets]
