"""Sides that load a workload, each in a process of its own."""

import json
import sys
from pathlib import Path

from bench.checks import check_parquet, check_warehouse
from bench.harness import Command, Side, program
from bench.workload import Workload

TABLE = "bench.loaded"
LOADERS = Path(__file__).parent / "peers/python_loaders.py"


def calve_side(name: str, workload: Workload, *flags: str, source: str | None = None) -> Side:
    """`source` has the workload's rows, in place of its file."""
    command: Command = [program(), "ingest", source or workload.path, TABLE, *flags]
    return Side(name, command, lambda folder: check_warehouse(folder, TABLE, workload.digest))


def loader_command(peer: str, workload: Workload) -> Command:
    # With -P, the loader's neighbours cannot hide packages of the same name.
    return [sys.executable, "-P", LOADERS, peer, workload.path, json.dumps(workload.columns)]


def pyiceberg_side(name: str, workload: Workload) -> Side:
    command = loader_command("pyiceberg", workload)
    return Side(name, command, lambda folder: check_warehouse(folder, TABLE, workload.digest))


def duckdb_side(name: str, workload: Workload) -> Side:
    command = loader_command("duckdb", workload)
    return Side(name, command, lambda folder: check_parquet(folder / "loaded.parquet", workload.digest))
