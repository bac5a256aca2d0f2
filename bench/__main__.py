"""Runs one benchmark. Exits 1 if it misses a target or any side gives a wrong result."""

import argparse
import sys

from bench import cdc, commits, flink, ingest, plan, remote, scan, tpch, upkeep
from bench.harness import BenchmarkError, pin_to_cores, positive, report_targets

BENCHMARKS = {
    "cdc": cdc,
    "commits": commits,
    "flink": flink,
    "ingest": ingest,
    "plan": plan,
    "remote": remote,
    "scan": scan,
    "tpch": tpch,
    "upkeep": upkeep,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    commands = parser.add_subparsers(dest="name", required=True)
    for name, module in BENCHMARKS.items():
        command = commands.add_parser(
            name, description=module.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        command.add_argument("--runs", type=positive, default=3, help="runs of each side (default: 3)")
        module.add_arguments(command)
    args = parser.parse_args()
    try:
        pin_to_cores()
        return 0 if report_targets(BENCHMARKS[args.name].run(args)) else 1
    except BenchmarkError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
