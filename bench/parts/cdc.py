"""Keeps a table equal to a stream of Debezium changes, from one JSON Lines file.

The input is a snapshot of KEYS orders and then as many changes to random ones, with a commit every 100,000 records.
Its speed in input bytes is compared with that of appending the ingest benchmark's events, in the same run.
Compaction is on, as by default, and the run ends with a round of it.
The same is done on format version 3, without compaction, and with a tenth of the keys and changes.
The index's size is the growth of peak memory from a table of KEYS integer keys to one of five times as many.
Last, the same changes come from Kafka, to see how soon they are visible.
"""

import argparse
import json
import subprocess
from pathlib import Path

from bench import harness
from bench.checks import check_warehouse
from bench.harness import BenchmarkError, Side, Size, program
from bench.loading import calve_side
from bench.parts import cdc_latency
from bench.results import MEGABYTE, Comparison, Findings, Target
from bench.workload import Workload, generate

TABLE = "bench.orders"
CHECKPOINT_ROWS = "100000"


def changes_side(name: str, workload: Workload, *flags: str) -> Side:
    flags = ("--key", "order_id", "--checkpoint-rows", CHECKPOINT_ROWS, *flags)
    command: harness.Command = [program(), "ingest", workload.path, TABLE, *flags]
    return Side(name, command, lambda folder: check_warehouse(folder, TABLE, workload.digest))


def peak_bytes_with_index(keys: int) -> float:
    """Of a process that changes one row of a table with so many keys."""
    with harness.scratch_folder() as folder:
        warehouse = ("--warehouse", str(folder / "warehouse"))
        rows = "".join(f'{{"id":{key},"n":0}}\n' for key in range(keys))
        load: harness.Command = [program(), "ingest", "-", TABLE, *warehouse]
        subprocess.run(load, input=rows, text=True, capture_output=True, check=True)
        (folder / "change.jsonl").write_text(json.dumps({"id": 0, "n": 1}) + "\n")

        def check(_: Path) -> None:
            count: harness.Command = [program(), "scan", TABLE, "--count", "--where", "n = 0", *warehouse]
            if int(subprocess.check_output(count)) != keys - 1:
                raise BenchmarkError("the row was not replaced")

        flags = ("--key", "id", "--memory-limit", "64GiB", *warehouse)
        command: harness.Command = [program(), "ingest", folder / "change.jsonl", TABLE, *flags]
        return harness.measure(Side(f"An index of {keys:,} keys", command, check)).peak_bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--keys", type=harness.positive, default=Size(1_000_000), help="the targets are for the default, 1000000"
    )
    parser.add_argument("--quick", action="store_true", help="leave out the latency from Kafka")


def run(args: argparse.Namespace) -> Findings:
    changes = generate("cdc", str(args.keys), str(args.keys))
    tenth = generate("cdc", str(args.keys // 10), str(args.keys // 10))
    events = generate("events", str(args.keys * 5))
    change_bytes, event_bytes = changes.path.stat().st_size, events.path.stat().st_size
    print(f"{change_bytes / MEGABYTE:,.0f} MB of changes, {event_bytes / MEGABYTE:,.0f} MB of events")
    sides = [
        changes_side("Changes", changes),
        changes_side("Changes, version 3", changes, "--property", "format-version=3"),
        changes_side("Changes, no compaction", changes, "--property", "calve.compaction.enabled=false"),
        changes_side("A tenth of the keys", tenth),
        calve_side("Appends", events),
    ]
    results = harness.compare(sides, args.runs)
    v2, v3, _, small, appends = (result.wall_seconds for result in results.values())
    key_bytes = (peak_bytes_with_index(5 * args.keys) - peak_bytes_with_index(args.keys)) / (4 * args.keys)
    append_speed = event_bytes / appends
    return [
        Comparison(f"A snapshot of {args.keys:,} keys and as many changes", results),
        Target("input bytes a second against appends", change_bytes / v2 / append_speed, at_least=0.6),
        Target("the same on version 3", change_bytes / v3 / append_speed, at_least=0.6),
        Target("time for ten times the keys", v2 / small, at_most=13),
        Target("bytes of index for an integer key", key_bytes, at_most=32),
        *([] if args.quick else cdc_latency.run(changes, args.runs)),
    ]
