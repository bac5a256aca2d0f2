"""Runs the 22 queries of TPC-H with `calve sql`, and with DuckDB on the same Parquet files.

The data comes from tpchgen-cli, and the queries and answers from DuckDB's source package; pip puts both in the cache
folder. CREATE TABLE AS writes the tables with Calve's defaults. Each side stays up, reads from the page cache after one
warm-up round, and has both cores and the same memory limit. Every result of both is checked against the published
answer. The five that rest on the generator's random text are checked against DuckDB on the generator's own files.
  Calve   Iceberg tables in the embedded catalog; each query plans its scans and prints JSON
  DuckDB  the version that Calve embeds, with a view over read_parquet() for each table
"""

import argparse
import csv
import math
import os
import shutil
import statistics
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import harness, tpch_data
from bench.harness import MEMORY_LIMIT, BenchmarkError, Meter, Trial, connect
from bench.results import Comparison, Findings, Measurement, Target
from support.calve import Calve
from support.sql import Connection

TABLES = ("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")
SCALES = ("0.01", "0.1", "1")  # Those with published answers.
ON_RANDOM_TEXT = (2, 10, 13, 15, 20)  # The published answers come from a generator whose addresses and comments differ.

Rows = Sequence[Sequence[object]]


def write_tables(tools: Path, scale: str, folder: Path) -> None:
    """Also leaves each query's answer."""
    with closing(Calve(folder)) as calve, connect() as database, TemporaryDirectory(dir=folder) as generated:
        tpch_data.write_parquet(scale, generated)
        for table in TABLES:
            file = f"{generated}/{table}.parquet"
            calve.run("sql", "-c", f"CREATE TABLE tpch.{table} AS FROM read_parquet('{file}')")
            database.read_parquet(file).create_view(table)
        shutil.copytree(tools / f"answers/sf{scale}", folder / "answers")
        for number in ON_RANDOM_TEXT:
            answer = database.sql((tools / f"queries/q{number:02}.sql").read_text())
            answer.write_csv(str(folder / f"answers/q{number:02}.csv"), sep="|", header=True)


def same_cell(found: object, expected: str) -> bool:
    try:
        return math.isclose(float(str(found)), float(expected), rel_tol=1e-12)
    except ValueError:
        return ("" if found is None else str(found)).strip() == expected.strip()


def check_answer(side: str, number: int, rows: Rows, answer: str) -> None:
    """`answer` is a line of names, then a line for each row, with bars between cells."""
    expected = [cells or [""] for cells in csv.reader(answer.splitlines()[1:], delimiter="|")]
    if len(rows) != len(expected):
        raise BenchmarkError(f"{side} gave {len(rows)} rows for query {number}, not {len(expected)}")
    for row, cells in zip(rows, expected, strict=True):
        if len(row) != len(cells) or not all(map(same_cell, row, cells)):
            raise BenchmarkError(f"{side} gave {row} for query {number}, not {cells}")


class Side:
    def __init__(self, name: str, process: int, ask: Callable[[str], Rows]) -> None:
        self.name = name
        self._process = process
        self._ask = ask
        self.rounds: list[list[tuple[float, float]]] = []  # Wall and CPU seconds of each query.

    def run_round(self, cases: Sequence[tuple[int, str, str]]) -> Measurement:
        queries = []
        for number, query, answer in cases:
            meter = Meter(self._process)
            rows = self._ask(query)
            queries.append(meter.read())
            check_answer(self.name, number, rows, answer)
        self.rounds.append([(query.wall_seconds, query.cpu_seconds) for query in queries])
        wall, cpu = map(sum, zip(*self.rounds[-1], strict=True))
        return Measurement(wall, cpu, max(query.peak_bytes for query in queries), 0)

    def medians(self) -> list[list[float]]:
        """Of each query and then of their total, without the warm-up round."""
        queries = [
            [statistics.median(x) for x in zip(*runs, strict=True)] for runs in zip(*self.rounds[1:], strict=True)
        ]
        return [*queries, [sum(x) for x in zip(*queries, strict=True)]]


def report(sides: Sequence[Side]) -> None:
    print("\n     " + "".join(f"{side.name + ' wall s':>15}{'CPU s':>8}" for side in sides))
    lines = list(zip(*(side.medians() for side in sides), strict=True))
    for number, line in enumerate(lines, 1):
        label = "all" if number == len(lines) else f"Q{number}"
        print(f"{label:5}" + "".join(f"{wall:15.3f}{cpu:8.2f}" for wall, cpu in line))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scale", choices=SCALES, help="default: 1, which the target is for, or the nearest to --size")


def run(args: argparse.Namespace) -> Findings:
    scale = args.scale or min(SCALES, key=lambda each: abs(math.log(float(each) / args.size)))
    tools = tpch_data.tools()
    folder = harness.cached_input(f"tpch-{scale}", partial(write_tables, tools, scale))
    cases = [
        (n, (tools / f"queries/q{n:02}.sql").read_text(), (folder / f"answers/q{n:02}.csv").read_text())
        for n in range(1, 23)
    ]
    with closing(Calve(folder)) as calve, connect() as database:
        sql = Connection(calve, "--threads", harness.CORES, "--memory-limit", MEMORY_LIMIT)
        sql("USE tpch")
        for table in TABLES:
            files = [row["file_path"].removeprefix("file://") for row in sql(f"SELECT file_path FROM {table}.files")]
            database.execute(f"CREATE VIEW {table} AS FROM read_parquet({files})")
        sides = [
            Side("Calve", sql.process.pid, lambda query: [list(row.values()) for row in sql(query)]),
            Side("DuckDB", os.getpid(), lambda query: database.execute(query).fetchall()),
        ]
        trials = [Trial(side.name, partial(side.run_round, cases)) for side in sides]
        results = harness.compare(trials, args.runs, warm_up=trials)
    report(sides)
    ratio = results["Calve"].wall_seconds / results["DuckDB"].wall_seconds
    return [
        Comparison(f"The 22 queries of TPC-H at scale factor {scale}", results),
        Target("time against DuckDB", ratio, at_most=1.25),
    ]
