"""Makes many small commits to one table, to see whether a commit costs more as the table ages.

  Calve      one `calve ingest` of a JSON Lines file with --checkpoint-rows, and otherwise its defaults, upkeep included
  PyIceberg  one append of the same rows for each commit, with its defaults
Calve's cost is the time from one of its commits to the next, by the snapshots' own times, so it holds the data file and
every sync. PyIceberg's is the time of the call. Each figure is the median of a window that ends at the commit named.
The table and the process's memory are sampled four times a second.
"""

import argparse
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyiceberg.catalog import Catalog
from pyiceberg.catalog.sql import SqlCatalog

from bench import harness
from bench.harness import BenchmarkError, Size, program
from bench.results import MEGABYTE, Target

TABLE = "bench.commits"
ROWS_PER_COMMIT = 100
SPAN = 10  # Snapshots' times are whole milliseconds, so a cost is the mean of this many commits.
SAMPLE_SECONDS = 0.25


def rows_of(commit: int) -> list[dict[str, Any]]:
    ids = range(commit * ROWS_PER_COMMIT, (commit + 1) * ROWS_PER_COMMIT)
    return [{"id": n, "user": f"user-{n * 7919 % 5003}", "amount": n % 997 + 0.5} for n in ids]


@dataclass
class Watch:
    """What was seen of a running ingest, by the number of commits made."""

    commit_ms: dict[int, int] = field(default_factory=dict)
    resident_bytes: dict[int, int] = field(default_factory=dict)
    largest_metadata_bytes: int = 0
    most_live_files: int = 0

    def sample(self, folder: Path, pid: int | None) -> None:
        # Before the first commit there is nothing to read, and later a file may go before it is opened.
        with suppress(sqlite3.OperationalError, FileNotFoundError):
            with closing(sqlite3.connect(f"file:{folder}/warehouse/catalog.db?mode=ro", uri=True)) as catalog:
                found = catalog.execute("SELECT metadata_location FROM iceberg_tables").fetchone()
            if found:
                self._note(Path(found[0].removeprefix("file://")).read_bytes(), pid)

    def _note(self, text: bytes, pid: int | None) -> None:
        self.largest_metadata_bytes = max(self.largest_metadata_bytes, len(text))
        for snapshot in json.loads(text)["snapshots"]:
            summary = snapshot["summary"]
            self.most_live_files = max(self.most_live_files, int(summary["total-data-files"]))
            if summary["operation"] == "append":
                self.commit_ms[int(summary["total-records"]) // ROWS_PER_COMMIT] = snapshot["timestamp-ms"]
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) if pid else 0
        if pages and self.commit_ms:
            self.resident_bytes[max(self.commit_ms)] = pages * os.sysconf("SC_PAGE_SIZE")

    def cost_ms(self, commit: int, window: int) -> float:
        ends = [n for n in range(commit, commit - window, -SPAN) if {n, n - SPAN} <= self.commit_ms.keys()]
        if not ends:
            raise BenchmarkError(f"the commits before number {commit} were not seen")
        return statistics.median((self.commit_ms[n] - self.commit_ms[n - SPAN]) / SPAN for n in ends)

    def memory(self, commit: int, window: int) -> float:
        nearest = min(self.resident_bytes, key=lambda n: abs(n - commit))
        return statistics.median(size for n, size in self.resident_bytes.items() if nearest - window < n <= nearest)


def check_ids(catalog: Catalog, commits: int) -> None:
    ids = catalog.load_table(TABLE).scan(selected_fields=("id",)).to_arrow()["id"].to_pylist()
    if sorted(ids) != list(range(commits * ROWS_PER_COMMIT)):
        raise BenchmarkError(f"the table's {len(ids)} rows are not those of {commits} commits")


def watch_calve(source: Path, commits: int) -> Watch:
    watch = Watch()
    command: harness.Command = [program(), "ingest", source, TABLE, "--checkpoint-rows", str(ROWS_PER_COMMIT)]
    os.sync()
    with harness.scratch_folder() as folder, (folder / "log").open("w+") as log:
        env = {name: value for name, value in os.environ.items() if not name.startswith("CALVE_")}
        env |= {"HOME": str(folder), "XDG_CONFIG_HOME": str(folder)}
        with subprocess.Popen(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stderr=log) as process:
            while process.poll() is None:
                watch.sample(folder, process.pid)
                time.sleep(SAMPLE_SECONDS)
        if process.returncode != 0:
            raise BenchmarkError(f"Calve exited {process.returncode}:\n{(folder / 'log').read_text()}")
        watch.sample(folder, None)
        with SqlCatalog("default", uri=f"sqlite:///{folder}/warehouse/catalog.db") as catalog:
            check_ids(catalog, commits)
    if not watch.resident_bytes:
        raise BenchmarkError("Calve finished before it could be sampled; raise --commits")
    return watch


def pyiceberg_cost_ms(commits: int) -> float:
    seconds = []
    with (
        harness.scratch_folder() as folder,
        SqlCatalog("default", uri=f"sqlite:///{folder}/catalog.db", warehouse=f"file://{folder}") as catalog,
    ):
        catalog.create_namespace("bench")
        table = catalog.create_table(TABLE, pa.Table.from_pylist(rows_of(0)).schema)
        for commit in range(commits):
            rows = pa.Table.from_pylist(rows_of(commit))
            started = time.perf_counter()
            table.append(rows)
            seconds.append(time.perf_counter() - started)
        check_ids(catalog, commits)
    return statistics.median(seconds[-max(1, commits // 20) :]) * 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--commits", type=harness.positive, default=Size(10_000), help="Calve's commits (default: 10000)"
    )
    parser.add_argument(
        "--early", type=harness.positive, default=Size(2_000), help="the one to compare with (default: 2000)"
    )
    parser.add_argument("--peer-commits", type=harness.positive, default=Size(400), help="PyIceberg's (default: 400)")


def run(args: argparse.Namespace) -> list[Target]:
    def write_rows(folder: Path) -> None:
        with (folder / "rows.jsonl").open("w") as file:
            file.writelines(json.dumps(row) + "\n" for commit in range(args.commits) for row in rows_of(commit))

    if not SPAN < args.early < args.commits:
        raise BenchmarkError(f"--early must lie between {SPAN} and --commits")
    source = harness.cached_input(f"commits-{args.commits}", write_rows) / "rows.jsonl"
    window = max(SPAN, args.early // 4)
    watches, peer_costs = [], []
    for _ in range(args.runs):
        watches.append(watch_calve(source, args.commits))
        print(f"  Calve: {watches[-1].cost_ms(args.commits, window):.2f} ms", file=sys.stderr)
        peer_costs.append(pyiceberg_cost_ms(args.peer_commits))
        print(f"  PyIceberg: {peer_costs[-1]:.2f} ms", file=sys.stderr)

    cost, memory = {}, {}
    print(f"\n{'':24}  {'ms':>8}  {'memory MB':>9}")
    for commit in (args.early, args.commits):
        cost[commit] = statistics.median(watch.cost_ms(commit, window) for watch in watches)
        memory[commit] = statistics.median(watch.memory(commit, window) for watch in watches)
        print(f"{f'Calve, commit {commit:,}':24}  {cost[commit]:8.2f}  {memory[commit] / MEGABYTE:9.0f}")
    peer = statistics.median(peer_costs)
    print(f"{f'PyIceberg, commit {args.peer_commits:,}':24}  {peer:8.2f}")
    return [
        Target(f"commit {args.commits:,} / commit {args.early:,}", cost[args.commits] / cost[args.early], at_most=1.2),
        Target(f"commit {args.commits:,} / PyIceberg's", cost[args.commits] / peer, at_most=0.1),
        Target("largest metadata file, MB", max(w.largest_metadata_bytes for w in watches) / MEGABYTE, at_most=2),
        Target("most live data files", max(watch.most_live_files for watch in watches), at_most=99),
        Target("memory, late / early", memory[args.commits] / memory[args.early], at_most=1.2),
    ]
