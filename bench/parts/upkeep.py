"""Scans a keyed table after an hour of change data capture with no manual step, and a freshly compacted copy of it.

`calve ingest` loads a snapshot of the orders and then 360 checkpoints of changes to uniformly random keys, an hour's
worth at the default interval. They come back to back, so background upkeep has far less time than it would in an hour.
The copy is the same rows after `calve maintain --rewrite-all`. Each scan is timed inside a process that stays up, and
reads from the page cache. The target is for the table as `ingest` leaves it. It is also scanned as it was at six points
of the hour, each against the copy by its time for a row.

Write amplification is all that was written to data and delete files, over what the stream itself wrote.
"""

import argparse
import shutil
from contextlib import closing
from functools import partial

from pyiceberg.table import Table
from pyiceberg.table.snapshots import Snapshot

from bench import harness
from bench.harness import BenchmarkError, Size, checked_seconds
from bench.results import MEGABYTE, Target
from bench.workload import Workload, generate
from support.calve import Calve
from support.driver import Driver

COMMITS = 360
POINTS = 6
SUMMED = ("order_id", "cents")
TABLE = "bench.orders"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keys", type=harness.positive, default=Size(1_000_000), help="default: 1000000")
    parser.add_argument("--changes", type=harness.positive, default=Size(3000), help="in each commit (default: 3000)")


def figure(snapshot: Snapshot, name: str) -> int:
    return int(snapshot.summary[name] or 0) if snapshot.summary else 0


def is_of_stream(snapshot: Snapshot) -> bool:
    return snapshot.summary is not None and snapshot.summary["calve.stream"] is not None


def load(calve: Calve, workload: Workload, args: argparse.Namespace, version: int) -> Table:
    """The snapshot in one run, and the changes in another."""
    source = calve.folder / "orders.jsonl"
    with workload.path.open("rb") as lines:
        with source.open("wb") as out:
            out.writelines(next(lines) for _ in range(args.keys))
        calve.run("ingest", source, TABLE, "--key", "order_id", "--property", f"format-version={version}")
        with source.open("ab") as out:
            shutil.copyfileobj(lines, out)
    calve.run("ingest", source, TABLE, "--checkpoint-rows", args.changes)
    table: Table = calve.pyiceberg(TABLE)
    return table


def measure(workload: Workload, args: argparse.Namespace, version: int) -> list[Target]:
    with (
        harness.scratch_folder() as folder,
        closing(Calve(folder)) as calve,
        closing(Driver(calve, "calve_bench_driver")) as driver,
    ):
        snapshots = load(calve, workload, args, version).snapshots()
        commits = [snapshot for snapshot in snapshots if is_of_stream(snapshot)]
        if len(commits) < COMMITS:
            raise BenchmarkError(f"the stream made {len(commits)} commits, not {COMMITS}")
        calve.run("maintain", TABLE, "--rewrite-all", "--steps", "compact,deletes,manifests")

        def scan_seconds(snapshot: Snapshot | None) -> float:
            """Scaled to the copy's number of rows."""
            result = driver.time_scan(TABLE, sums=SUMMED, snapshot=snapshot.snapshot_id if snapshot else None)
            if snapshot is None or snapshot is snapshots[-1]:
                checked_seconds("Calve", result, workload.expected)
            return float(result["seconds"] / result["rows"] * workload.expected["rows"])

        points = {f"minute {60 - 60 * n // POINTS}": commits[-1 - COMMITS * n // POINTS] for n in range(POINTS)}
        points = {"as left": snapshots[-1], **points}
        sides = {name: partial(scan_seconds, point) for name, point in {"copy": None, **points}.items()}
        for warm_up in sides.values():
            warm_up()
        seconds = harness.compare_warm(sides, args.runs * 5)

    print(f"\nFormat version {version}; the copy takes {seconds['copy']:.3f} s")
    for name, point in reversed(points.items()):
        print(
            f"  {name}: {seconds[name] / seconds['copy']:.2f} times the copy; {figure(point, 'total-data-files')} data "
            f"files, {figure(point, 'total-delete-files')} delete files, "
            f"{figure(point, 'total-position-deletes') / figure(point, 'total-records'):.0%} of rows deleted"
        )
    written = sum(figure(snapshot, "added-files-size") for snapshot in snapshots)
    by_upkeep = written - sum(figure(snapshot, "added-files-size") for snapshot in commits)
    rows, new_rows = (sum(figure(snapshot, "added-records") for snapshot in some) for some in (snapshots, commits))
    print(
        f"  write amplification: {rows / new_rows:.2f} by rows, {written / (written - by_upkeep):.2f} by bytes "
        f"({by_upkeep / MEGABYTE:.0f} MB of {written / MEGABYTE:.0f} MB by upkeep)"
    )
    return [Target(f"v{version} scan against a compacted copy", seconds["as left"] / seconds["copy"], at_most=1.5)]


def run(args: argparse.Namespace) -> list[Target]:
    workload = generate("cdc", str(args.keys), str(args.changes * COMMITS))
    print(f"{args.keys:,} keys, then {COMMITS} commits of {args.changes:,} changes")
    return [target for version in (2, 3) for target in measure(workload, args, version)]
