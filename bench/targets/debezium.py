"""Applies Debezium's changes to a keyed table, and then scans the table.

The input is a snapshot of KEYS orders and as many changes to random ones, with whole old rows, which Flink requires.
Both sides read the same two files, each with half of the keys, and write format version 2 with zstd at level 1.
  Calve  `calve ingest --key`, with ten commits and its own upkeep; the whole process
  Flink  `debezium-json` into Iceberg's sink in upsert mode, with a checkpoint every two seconds, on a warm cluster
Iceberg Java's generic reader, warm and on one thread, reads every column of each table as its writer left it. That is
the scan that is compared.
"""

import argparse
import math
import statistics
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from pyiceberg.table import Table

from bench import harness
from bench.checks import check_figures, check_rows, check_table, open_table, summed, upserted_rows
from bench.harness import Command, Meter, Side, Size, Trial, program
from bench.peers.flink import Flink, file_source
from bench.results import Comparison, Findings, Measurement, Target
from bench.workload import ORDER_ID, Workload, generate, in_two_files
from support.java import Jvm

TABLE = "bench.orders"
KEY = "order_id"
CALVE_COMMITS = 10
FLINK_CHECKPOINT_SECONDS = 2


class Scans:
    """Checks each side's tables, and keeps what Iceberg Java's scan of them took."""

    def __init__(self, jvm: Jvm, workload: Workload) -> None:
        self._jvm, self._expected, self._digest = jvm, workload.expected, workload.digest
        self._used: dict[str, list[Measurement]] = defaultdict(list)
        self._snapshots: dict[str, list[int]] = defaultdict(list)

    def check_calve(self, output: Path) -> None:
        table = open_table(output, TABLE)
        self._scan("Calve", table)
        check_table(table, self._digest)

    def check_flink(self, table: Table) -> None:
        self._scan("Flink", table)
        check_rows(upserted_rows(table, KEY), self._digest)

    def _scan(self, side: str, table: Table) -> None:
        meter = Meter(self._jvm.process.pid)
        found = self._jvm.call("sum_rows", metadata_file=table.metadata_location, sums=summed(self._expected))
        self._used[side].append(meter.read())
        self._snapshots[side].append(len(table.snapshots()))
        check_figures(found, self._expected)

    def medians(self) -> dict[str, Measurement]:
        """Without the round that warmed up."""
        return {
            f"{side}'s table, {statistics.median(self._snapshots[side][1:]):g} snapshots": harness.medians(used[1:])
            for side, used in self._used.items()
        }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keys", type=harness.positive, default=Size(1_000_000), help="default: 1000000")


def run(args: argparse.Namespace) -> Findings:
    workload = generate("cdc", str(args.keys), str(args.keys), "--whole-before")
    files = in_two_files(workload, ORDER_ID)
    command: Command = [program(), "ingest", *sorted(files.glob("*.jsonl")), TABLE, "--key", KEY]
    command = [*command, "--checkpoint-rows", str(math.ceil(2 * args.keys / CALVE_COMMITS))]
    with (
        harness.scratch_folder() as folder,
        closing(Jvm("-Xmx2g", "-XX:+UseParallelGC")) as jvm,
        closing(Flink(folder, FLINK_CHECKPOINT_SECONDS)) as flink,
    ):
        scans = Scans(jvm, workload)
        sides: list[Side | Trial] = [
            Side("Calve", command, scans.check_calve),
            flink.side(workload, file_source(files, "debezium-json"), KEY, scans.check_flink),
        ]
        writes = harness.compare(sides, args.runs, warm_up=sides)
    reads = scans.medians()
    our_scan, their_scan = reads.values()
    return [
        Comparison(f"A snapshot of {args.keys:,} keys and as many changes ({workload.size})", writes),
        Comparison("Iceberg Java's scan afterwards", reads),
        Target("speed against Flink's upsert", writes["Flink"].wall_seconds / writes["Calve"].wall_seconds, at_least=5),
        Target("speed of a scan against Flink's table", their_scan.wall_seconds / our_scan.wall_seconds, at_least=5),
    ]
