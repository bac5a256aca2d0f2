"""Plans scans of a table of many files, with Calve and with two peers.

Iceberg Java writes the table: metadata only, partitioned by day, one manifest of 1,000 files for each day, and every
metric for each of 12 columns. Each side times itself, inside a process that stays up, from loading the table to
counting the last task of the plan. It reads from the page cache, keeps no table between plans, and uses both cores.
  Calve      the library's PlanScan, after one warm-up plan
  Java       TableScan.planFiles() on the default JIT and collector, after warm-up plans of each kind
  PyIceberg  scan().plan_files(), after one warm-up plan of a week
The whole `calve scan --count` process, which makes a full plan, is shown as well.
"""

import argparse
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path

from pyiceberg import types
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable

from bench import harness
from bench.harness import Size, checked_seconds
from bench.results import Target
from support.calve import Calve
from support.driver import Driver
from support.java import Java, Jvm
from support.samples import sample_spec

TABLE = "bench.events"
FILES_PER_DAY = 1000
IDS_PER_FILE = 1_000_000
FIRST_DAY = date(2026, 1, 1)
JAVA_WARM_UPS = 5
COLUMNS: dict[str, types.IcebergType] = {
    "event_id": types.LongType(),
    "ts": types.TimestamptzType(),
    "user_id": types.LongType(),
    **dict.fromkeys(["session", "kind", "url", "country", "query", "device"], types.StringType()),
    "amount": types.DoubleType(),
    "latency_ms": types.LongType(),
    "mobile": types.BooleanType(),
}


@dataclass(frozen=True)
class Query:
    name: str
    files: int  # How many the plan must keep.
    between: tuple[str, int | str, int | str] | None = None  # A column, its first value, and the one after its last.

    @property
    def sql(self) -> str:
        return "{0} >= {1!r} AND {0} < {2!r}".format(*self.between) if self.between else "true"

    @property
    def conditions(self) -> list[tuple[str, str, int | str]]:
        if not self.between:
            return []
        column, first, end = self.between
        return [(column, "gt_eq", first), (column, "lt", end)]


def queries(days: int) -> list[Query]:
    files, week = days * FILES_PER_DAY, min(7, days)
    start, end = (f"{FIRST_DAY + timedelta(day)}T00:00:00+00:00" for day in (days - week, days))
    first_id = files // 2 * IDS_PER_FILE
    return [
        Query("full", files),
        Query("selective by metrics", 100, ("event_id", first_id, first_id + 100 * IDS_PER_FILE)),
        Query("selective by partition", week * FILES_PER_DAY, ("ts", start, end)),
    ]


def write_table(jvm: Jvm, days: int, folder: Path) -> None:
    java = Java(jvm, Calve(folder).warehouse)
    schema = Schema(*(types.NestedField(i + 1, name, kind) for i, (name, kind) in enumerate(COLUMNS.items())))
    cleanup = {"write.metadata.delete-after-commit.enabled": "true", "write.metadata.previous-versions-max": "10"}
    java.create_table(TABLE, schema, sample_spec(schema, ("ts", "day")), cleanup)
    for day in range(days):
        java.append_day_of_files(
            TABLE,
            day=(FIRST_DAY - date(1970, 1, 1)).days + day,
            files=FILES_PER_DAY,
            ids_per_file=IDS_PER_FILE,
            first_id=day * FILES_PER_DAY * IDS_PER_FILE,
        )


def plan_with_pyiceberg(metadata_file: str, query: Query) -> dict[str, float]:
    start = time.perf_counter()
    files = sum(1 for _ in StaticTable.from_metadata(metadata_file).scan(query.sql).plan_files())
    return {"seconds": time.perf_counter() - start, "files": files}


def time_process(calve: Calve, rows: int) -> float:
    start = time.perf_counter()
    counted = calve.count(TABLE)
    return checked_seconds("calve scan", {"seconds": time.perf_counter() - start, "rows": counted}, {"rows": rows})


def measure(planners: dict[str, Callable[[Query], dict[str, float]]], query: Query, runs: int) -> list[Target]:
    def timed(side: str) -> float:
        return checked_seconds(side, planners[side](query), {"files": query.files})

    seconds = harness.compare_warm({side: partial(timed, side) for side in planners}, runs)
    print(f"{query.name}, {query.files:,} files: " + ", ".join(f"{side} {s:.3f} s" for side, s in seconds.items()))
    return [
        Target(f"{query.name}: speed against {peer}", seconds[peer] / seconds["Calve"], at_least=least)
        for peer, least in (("Java", 3), ("PyIceberg", 20))
    ]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--days",
        type=harness.positive,
        default=Size(200),
        help="each has 1,000 files; the targets are for the default, 200",
    )


def run(args: argparse.Namespace) -> list[Target]:
    print(f"{args.days * FILES_PER_DAY:,} files; medians of {args.runs} runs")
    with closing(Jvm()) as jvm:
        folder = harness.cached_input(f"plan-{args.days}", partial(write_table, jvm, args.days))
        with closing(Calve(folder)) as calve, closing(Driver(calve, "calve_bench_driver")) as driver:
            table = calve.pyiceberg(TABLE)
            planners: dict[str, Callable[[Query], dict[str, float]]] = {
                "Calve": lambda query: driver.time_plan(TABLE, where=query.sql),
                "Java": lambda query: jvm.call(
                    "time_plan", metadata_file=table.metadata_location, where=query.conditions
                ),
                "PyIceberg": partial(plan_with_pyiceberg, table.metadata_location),
            }
            full, _, week = plans = queries(args.days)
            planners["Calve"](full)
            planners["PyIceberg"](week)
            for query in plans * JAVA_WARM_UPS:
                planners["Java"](query)
            targets = [target for query in plans for target in measure(planners, query, args.runs)]
            rows = int(table.current_snapshot().summary["total-records"])
            for name, seconds in harness.compare_warm(
                {"the whole `calve scan --count` process": partial(time_process, calve, rows)}, args.runs
            ).items():
                print(f"{name}: {seconds:.3f} s")
    return targets
