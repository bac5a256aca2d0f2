"""Reads a table of click events into Arrow, with Calve and with PyIceberg.

`calve ingest` writes the table with its defaults, in format version 3. A second copy has a tenth of its rows, scattered
at random, deleted by deletion vectors. Each side times itself, inside a process that stays up, from loading the table
to holding all its rows in memory. It reads from the page cache, after one warm-up scan, and uses both cores.
  Calve      the library's Scan
  PyIceberg  scan().to_arrow()
"""

import argparse
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import pyarrow as pa
import pyarrow.compute

from bench import harness
from bench.harness import BenchmarkError, Size, checked_seconds
from bench.results import Target
from bench.workload import Workload, generate
from support.calve import Calve
from support.driver import Driver

WHOLE, THINNED = "bench.whole", "bench.thinned"
SUMMED = ("event_id", "user_id")
DELETED_USERS = 100_000  # Of a million.


def write_tables(workload: Workload, folder: Path) -> None:
    properties = ["--property", "format-version=3", "--property", "write.delete.mode=merge-on-read"]
    with closing(Calve(folder)) as calve, closing(Driver(calve)) as driver:
        for table in (WHOLE, THINNED):
            calve.run("ingest", workload.path, table, *properties)
        driver.delete_where(THINNED, where=f"user_id < {DELETED_USERS}")
        if "added-dvs" not in calve.pyiceberg(THINNED).current_snapshot().summary.additional_properties:
            raise BenchmarkError("the delete wrote no deletion vectors")


def figures(rows: pa.Table) -> dict[str, int]:
    return {"rows": len(rows), **{f"sum_{name}": pyarrow.compute.sum(rows[name]).as_py() for name in SUMMED}}


def scan_with_pyiceberg(calve: Calve) -> dict[str, float]:
    start = time.perf_counter()
    rows = calve.pyiceberg(WHOLE).scan().to_arrow()
    return {"seconds": time.perf_counter() - start, **figures(rows)}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rows", type=harness.positive, default=Size(5_000_000), help="the targets are for the default, 5000000"
    )


def run(args: argparse.Namespace) -> list[Target]:
    workload = generate("events", str(args.rows))
    folder = harness.cached_input(f"scan-{workload.path.stem}", partial(write_tables, workload))
    print(f"{args.rows:,} events; medians of {args.runs} runs")
    with closing(Calve(folder)) as calve, closing(Driver(calve, "calve_bench_driver")) as driver:
        left = figures(calve.pyiceberg(WHOLE).scan(f"user_id >= {DELETED_USERS}", selected_fields=SUMMED).to_arrow())
        sides: dict[str, Callable[[], float]] = {
            "Calve": lambda: checked_seconds("Calve", driver.time_scan(WHOLE, sums=SUMMED), workload.expected),
            "Calve, 10% deleted": lambda: checked_seconds("Calve", driver.time_scan(THINNED, sums=SUMMED), left),
            "PyIceberg": lambda: checked_seconds("PyIceberg", scan_with_pyiceberg(calve), workload.expected),
        }
        for warm_up in sides.values():
            warm_up()
        seconds = harness.compare_warm(sides, args.runs)
    print(", ".join(f"{side} {figure:.3f} s" for side, figure in seconds.items()))
    whole, thinned, pyiceberg = seconds.values()
    return [
        Target("speed against PyIceberg", pyiceberg / whole, at_least=1),
        Target("time with 10% deleted against none", thinned / whole, at_most=1.25),
    ]
