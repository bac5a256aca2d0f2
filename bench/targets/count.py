"""Counts the rows of a small table, from the start of a process to its end, five times for each of --runs.

The table has ten commits of click events, in the SQLite catalog. Both sides answer from its metadata.
  Calve      `calve scan --count`
  PyIceberg  a script that imports the SQL catalog and prints scan().count()
"""

import argparse
import sys
from contextlib import closing

from bench import harness
from bench.harness import Side, program
from bench.results import Comparison, Findings, Target
from bench.workload import generate
from support.calve import Calve

TABLE = "bench.small"
COMMITS = 10
SCRIPT = f"""
import sys
from pyiceberg.catalog.sql import SqlCatalog
print(SqlCatalog("default", uri=sys.argv[1]).load_table("{TABLE}").scan().count())
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=harness.positive, default=10_000, help="default: 10000")


def run(args: argparse.Namespace) -> Findings:
    workload = generate("events", str(args.rows))
    with harness.scratch_folder() as folder, closing(Calve(folder)) as calve:
        flags = ["--checkpoint-rows", max(1, args.rows // COMMITS), "--property", "calve.upkeep.enabled=false"]
        calve.run("ingest", workload.path, TABLE, *flags)
        commands: dict[str, harness.Command] = {
            "Calve": [program(), "--warehouse", calve.warehouse, "scan", TABLE, "--count"],
            "PyIceberg": [sys.executable, "-c", SCRIPT, f"sqlite:///{calve.warehouse}/catalog.db"],
        }
        sides = [Side(name, command, prints=f"{args.rows}\n") for name, command in commands.items()]
        results = harness.compare(sides, args.runs * 5, warm_up=sides)
    speed = results["PyIceberg"].wall_seconds / results["Calve"].wall_seconds
    return [
        Comparison(f"Counting a table of {args.rows:,} rows, as a whole process", results),
        Target("speed against PyIceberg", speed, at_least=10),
    ]
