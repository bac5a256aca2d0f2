"""Loads one JSON Lines file into a new table: click events, and then TPC-H's lineitem.

Every side reads from the page cache and writes Parquet with zstd at level 1. Calve infers the schema; the peers are
given it.
  Calve      `calve ingest` with its defaults; the whole process
  PyIceberg  pyarrow's streaming JSON reader, and a commit per million rows; without imports and a warm-up load
  DuckDB     COPY to one plain Parquet file; without imports and a warm-up load
  Flink      an INSERT with Iceberg's sink, on a warm cluster; the lines in two files, as it does not split a local one
"""

import argparse
from contextlib import closing

from bench import harness
from bench.harness import Side, Size, Trial
from bench.loading import calve_side, duckdb_side, pyiceberg_side
from bench.peers.flink import Flink, file_source
from bench.results import Comparison, Findings, Target
from bench.tpch_data import lineitem
from bench.workload import Workload, generate, in_two_files

CHECKPOINT_SECONDS = 10  # Calve's default.
LEAST_SPEED = {"PyIceberg": 5, "DuckDB": 2, "Flink": 5}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=harness.positive, default=Size(5_000_000), help="events (default: 5000000)")
    parser.add_argument("--lineitems", type=harness.positive, default=Size(5_900_000), help="default: 5900000")


def measure(name: str, workload: Workload, flink: Flink, runs: int) -> Findings:
    in_flink = flink.side(workload, file_source(in_two_files(workload)))
    sides: list[Side | Trial] = [calve_side("Calve", workload), pyiceberg_side("PyIceberg", workload)]
    sides += [duckdb_side("DuckDB", workload), in_flink]
    results = harness.compare(sides, runs, warm_up=[in_flink])
    speeds = {peer: results[peer].wall_seconds / results["Calve"].wall_seconds for peer in LEAST_SPEED}
    return [
        Comparison(f"A JSON file of {workload.expected['rows']:,} rows of {name} ({workload.size})", results),
        *(Target(f"{name}: speed against {peer}", speeds[peer], at_least=least) for peer, least in LEAST_SPEED.items()),
    ]


def run(args: argparse.Namespace) -> Findings:
    workloads = {"events": generate("events", str(args.rows)), "lineitem": lineitem(args.lineitems)}
    with harness.scratch_folder() as folder, closing(Flink(folder, CHECKPOINT_SECONDS)) as flink:
        return [found for name, workload in workloads.items() for found in measure(name, workload, flink, args.runs)]
