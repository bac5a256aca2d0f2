"""Runs the 22 queries of TPC-H with `calve sql`, and with DuckDB on the same Parquet files.

The data, the queries and their answers come from DuckDB's tpch extension, which pip installs into the cache folder.
CREATE TABLE AS writes the tables with Calve's defaults. Each side stays up, reads from the page cache after one warm-up
round, and has both cores and the same memory limit. Every result of both is checked against the published answer.
  Calve   Iceberg tables in the embedded catalog; each query plans its scans and prints JSON
  DuckDB  the version that Calve embeds, with a view over read_parquet() for each table
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from importlib.metadata import version
from pathlib import Path

import duckdb

from bench import harness
from bench.harness import BenchmarkError, Target
from support.calve import Calve
from support.sql import Connection

TABLES = ("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")
MEMORY_LIMIT = "2GiB"

Rows = Sequence[Sequence[object]]


def connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "threads": harness.CORES,
            "memory_limit": MEMORY_LIMIT,
        }
    )


def connect_with_generator() -> duckdb.DuckDBPyConnection:
    package = f"duckdb-extension-tpch=={version('duckdb')}"

    def install(folder: Path) -> None:
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action", "ignore", "--no-deps"]
        subprocess.run([*pip, "--target", str(folder), package], check=True)

    folder = harness.cached_input(package.replace("==", "-"), install)
    database = connect()
    database.load_extension(str(next(folder.rglob("tpch.duckdb_extension"))))
    return database


def write_tables(scale: str, folder: Path) -> None:
    with closing(Calve(folder)) as calve, connect_with_generator() as database:
        database.execute(f"CALL dbgen(sf = {scale})")
        for table in TABLES:
            file = calve.folder / f"{table}.parquet"
            database.table(table).write_parquet(str(file))
            calve.run("sql", "-c", f"CREATE TABLE tpch.{table} AS SELECT * FROM read_parquet('{file.name}')")
            file.unlink()


def same_cell(found: object, expected: str) -> bool:
    try:
        return math.isclose(float(str(found)), float(expected), rel_tol=1e-12)
    except ValueError:
        return ("NULL" if found is None else str(found)).strip() == expected.strip()


def check_answer(side: str, number: int, rows: Rows, answer: str) -> None:
    """`answer` is a line of names, then a line for each row, with bars between cells."""
    expected = [line.split("|") for line in answer.splitlines()[1:]]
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

    def _cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self._process}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def run_round(self, cases: Sequence[tuple[int, str, str]]) -> float:
        seconds = []
        for number, query, answer in cases:
            wall, cpu = time.perf_counter(), self._cpu_seconds()
            rows = self._ask(query)
            seconds.append((time.perf_counter() - wall, self._cpu_seconds() - cpu))
            check_answer(self.name, number, rows, answer)
        self.rounds.append(seconds)
        return sum(wall for wall, _ in seconds)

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
    parser.add_argument("--scale", choices=("0.01", "0.1", "1"), default="1", help="the target is for the default, 1")


def run(args: argparse.Namespace) -> list[Target]:
    folder = harness.cached_input(f"tpch-{args.scale}", partial(write_tables, args.scale))
    with connect_with_generator() as generator:
        cases = generator.execute(
            "SELECT query_nr, query, answer FROM tpch_queries() JOIN tpch_answers() USING (query_nr)"
            " WHERE scale_factor = ? ORDER BY query_nr",
            [float(args.scale)],
        ).fetchall()
    if len(cases) != 22:
        raise BenchmarkError(f"the extension has {len(cases)} answers at this scale")
    print(f"TPC-H at scale factor {args.scale}; medians of {args.runs} runs")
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
        for side in sides:
            side.run_round(cases)
        seconds = harness.compare_warm({side.name: partial(side.run_round, cases) for side in sides}, args.runs)
    report(sides)
    return [Target("time against DuckDB on the same files", seconds["Calve"] / seconds["DuckDB"], at_most=1.5)]
