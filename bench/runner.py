"""Measures Calve beside its peers. Exits 1 if a target is missed or any side gives a wrong result.

With no name, it runs every benchmark. Each leaves its result in build/bench/NAME.json.
"""

import argparse
import math
import multiprocessing
import os
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor

from bench import publish, results
from bench.harness import BenchmarkError, Size, pin_to_cores, positive
from bench.parts import cdc, commits, flink, ingest, plan, remote, scan, upkeep
from bench.results import Comparison, Findings, Result, Target
from bench.targets import compact, count, debezium, json_file, kafka_json, tpch
from support.calve import ROOT

TARGETS = {
    "json": json_file,
    "kafka": kafka_json,
    "debezium": debezium,
    "compact": compact,
    "tpch": tpch,
    "count": count,
}
PARTS = {
    module.__name__.rpartition(".")[2]: module for module in (cdc, commits, flink, ingest, plan, remote, scan, upkeep)
}
BENCHMARKS = TARGETS | PARTS
SUITES = {"all": list(BENCHMARKS), "targets": list(TARGETS)}
RESULTS = ROOT / "build/bench"


def factor(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be more than 0")
    return float(text)


def make_parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--runs", type=positive, default=3, help="runs of each side (default: 3)")
    common.add_argument("--size", type=factor, default=1.0, help="multiplies the default sizes; the targets are for 1")
    layout = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__, formatter_class=layout)
    commands = parser.add_subparsers(dest="name", required=True, metavar="NAME")
    commands.add_parser("all", parents=[common], help="every benchmark (the default)")
    commands.add_parser("targets", parents=[common], help=f"those of the headline targets: {', '.join(TARGETS)}")
    commands.add_parser("chart", help="draws the saved results of `targets` into docs/, and tabulates them there")
    for name, module in BENCHMARKS.items():
        about = module.__doc__ or ""
        command = commands.add_parser(
            name, parents=[common], help=about.partition("\n")[0], description=about, formatter_class=layout
        )
        module.add_arguments(command)
    return parser


def plan_runs(words: list[str]) -> list[argparse.Namespace]:
    """The options of each benchmark that the command line asks for."""
    parser = make_parser()
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words = ["all", *words]
    asked = parser.parse_args(words)
    runs = [parser.parse_args([name, *words[1:]]) for name in SUITES.get(asked.name, [asked.name])]
    for args in runs:
        sizes = {name: value for name, value in vars(args).items() if isinstance(value, Size)}
        vars(args).update({name: max(1, round(value * args.size)) for name, value in sizes.items()})
    return runs


def find(args: argparse.Namespace) -> Findings:
    findings: Findings = BENCHMARKS[args.name].run(args)
    return findings


def run(args: argparse.Namespace, machine: str) -> Result:
    """In a new process, so that it inherits no memory or threads from the last benchmark."""
    print(f"\n== {args.name}: medians of {args.runs} runs on {machine}; load average {os.getloadavg()[0]:.1f}")
    started = time.monotonic()
    try:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            findings = process.submit(find, args).result()
    except Exception as error:  # The other benchmarks still run.
        print(f"error: {error if isinstance(error, BenchmarkError) else traceback.format_exc()}", file=sys.stderr)
        return Result(args.name, machine, vars(args), error=str(error) or repr(error))
    comparisons = [found for found in findings if isinstance(found, Comparison)]
    for comparison in comparisons:
        print(f"\n{comparison.title}\n{results.aligned(comparison.cells())}")
    print(f"\n{args.name} took {time.monotonic() - started:.0f} s")
    return Result(args.name, machine, vars(args), comparisons, [each for each in findings if isinstance(each, Target)])


def main() -> int:
    runs = plan_runs(sys.argv[1:])
    if runs[0].name == "chart":
        try:
            publish.publish([RESULTS / f"{name}.json" for name in TARGETS], ROOT / "docs")
        except BenchmarkError as error:
            print(f"error: {error}", file=sys.stderr)
            return 1
        return 0
    machine = pin_to_cores()
    done = []
    for args in runs:
        done.append(run(args, machine))
        done[-1].save(RESULTS)
    print(f"\n{results.summary(done)}")
    return 0 if all(result.passed for result in done) else 1
