"""Runs one Flink job with Calve's sink and with Iceberg's Java sink, and times the parts of Calve's committer.

The job makes rows of twelve columns in memory and writes them with two writers, as Parquet with zstd at level 1, to a
Hadoop catalog. It checkpoints every second and reuses objects. Both sinks run in the same TaskManager, after a round
that warms it up, and the CPU time is that of its whole process: the source, Flink, the sink and Calve's upkeep. The
side "none" discards the rows. Upserts write each key four times. Iceberg Java's generic reader checks each table, and
its time for two columns is the scan that is compared.

The committer is timed without a cluster, from a checkpoint's first result to its commit, on the local disk.
"""

import argparse
import statistics
import subprocess
import time
from collections import defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path

from bench import harness
from bench.harness import BenchmarkError, Meter, Size
from bench.peers.flink import iceberg_jars
from bench.results import Target
from support.calve import ROOT, Calve
from support.flink import LIBRARY, Cluster, compile_java, connector
from support.flink_sink import Committer, SinkJvm, Writer
from support.lake import configure

JOB = ROOT / "bench/parts/flink_job"
COLUMNS = (
    "id BIGINT NOT NULL, ts TIMESTAMP(6), user_id BIGINT, session STRING, kind STRING, country STRING, device STRING, "
    "url STRING, query STRING, amount DOUBLE, latency_ms INT, mobile BOOLEAN"
)
CODEC = "TBLPROPERTIES ('write.parquet.compression-codec'='zstd', 'write.parquet.compression-level'='1')"
SETTINGS = {"execution.checkpointing.interval": "1 s", "pipeline.object-reuse": True, "restart-strategy.type": "none"}
WRITES_OF_A_KEY = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=harness.positive, default=Size(3_000_000), help="appended (default: 3000000)")
    parser.add_argument("--keys", type=harness.positive, default=Size(400_000), help="upserted (default: 400000)")


class Jobs:
    """Runs each job into a table of its own, and keeps what it measured."""

    def __init__(self, calve: Calve, cluster: Cluster) -> None:
        self._calve, self._cluster = calve, cluster
        self._client = cluster.start("client", "calve.bench.BenchJob", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._tables = 0
        self.samples: dict[tuple[str, str], list[float]] = defaultdict(list)
        configure(calve, {"type": "hadoop", "warehouse": str(calve.warehouse)})
        calve.run("sql", "-c", "CREATE DATABASE bench")

    def _ask(self, action: str, rows: int = 0, keys: int = 0) -> list[str]:
        words = (action, self._calve.warehouse, f"t{self._tables}", rows, keys)
        print(*words, sep="\t", file=self._client.stdin, flush=True)
        answer: list[str] = self._client.stdout.readline().split() if self._client.stdout else []
        if not answer:
            raise BenchmarkError(f"{action} failed:\n{self._cluster.log('client')[-5000:]}")
        return answer

    def run(self, side: str, rows: int, keys: int) -> float:
        """With no keys it appends. Returns the CPU seconds."""
        self._tables += 1
        key = ", PRIMARY KEY (id) NOT ENFORCED" if keys else ""
        self._calve.run("sql", "-c", f"CREATE TABLE bench.t{self._tables} ({COLUMNS}{key}) {CODEC}")
        meter = Meter(self._cluster.task_managers[0].pid)
        self.samples[side, "wall"].append(float(self._ask(side, rows, keys)[0]))
        cpu = meter.read().cpu_seconds
        if side != "none":
            seconds, *found = self._ask("scan")
            count = keys or rows
            if list(map(int, found)) != [count, count * (count - 1) // 2]:
                raise BenchmarkError(f"{side} left {found[0]} rows, not the {count} that were written")
            self.samples[side, "scan"].append(float(seconds))
        return cpu

    def compare(self, sides: list[str], rows: int, keys: int, runs: int) -> dict[str, dict[str, float]]:
        for side in sides:
            self.run(side, rows, keys)
        self.samples.clear()
        cpu = harness.compare_warm({side: partial(self.run, side, rows, keys) for side in sides}, runs)
        figures = {side: {"cpu": cpu[side], "scan": 0.0} for side in sides}
        for (side, name), seconds in self.samples.items():
            figures[side][name] = statistics.median(seconds)
        print(f"\n{rows:,} {f'upserts of {keys:,} keys' if keys else 'appends'}")
        for side, each in figures.items():
            print(
                f"  {side:8} {each['cpu'] / rows * 1e9:6.0f} ns of CPU for a row, {each['wall']:5.2f} s, "
                f"scan {each['scan']:.2f} s"
            )
        return figures


def time_checkpoint(folder: Path, jvm: SinkJvm, writers: int, files: int, keys: int) -> float:
    """The median seconds for a checkpoint of so many results, with so many files and updated keys in all."""
    folder.mkdir()
    with closing(Calve(folder)) as calve:
        # Without upkeep, which would run beside the checkpoints that are timed.
        table = f"CREATE TABLE db.t ({COLUMNS}) PARTITIONED BY (kind) TBLPROPERTIES ('calve.upkeep.enabled'='false')"
        calve.run("sql", "-c", f"CREATE DATABASE db; {table}")
        where = {"catalog": {"warehouse": str(calve.warehouse)}, "key": ["id"] if keys else [], "memory": 512 << 20}
        writer, committer = Writer(jvm, type="ROW<id BIGINT, kind STRING>", **where), Committer(jvm, **where)
        rows = [("+I", n, str(n // writers % (files // writers))) for n in range(keys or files)]
        seconds = []
        for checkpoint in range(1, 5):
            # Each round leaves a tenth of the keys alone, so that old files take deletes and are not just dropped.
            kept = [row for row in rows if not keys or row[1] // writers % 10 != checkpoint]
            results = [writer.write(kept[n::writers]) for n in range(writers)]
            start = time.perf_counter()
            committer.snapshot(checkpoint, *results)
            committer.complete(checkpoint)
            seconds.append(time.perf_counter() - start)
        if calve.count("db.t") != (keys or files * len(seconds)):
            raise BenchmarkError("the committer left the wrong number of rows")
        jvm.call("close_all")
    return statistics.median(seconds[1:])


def time_committer(folder: Path) -> None:
    print("\nOne checkpoint in the committer")
    with closing(SinkJvm(folder)) as jvm:
        for number, shape in enumerate([(1, 1, 0), (200, 200, 0), (1, 1000, 0), (1, 1, 100), (1, 1, 222_222)]):
            seconds = time_checkpoint(folder / f"committer-{number}", jvm, *shape)
            print(f"  {shape[0]:3} writers, {shape[1]:4} files, {shape[2] * 0.9:7,.0f} keys: {seconds * 1000:6.1f} ms")


def run(args: argparse.Namespace) -> list[Target]:
    jars = [*connector(), *iceberg_jars()]
    jars.append(compile_java("flink-bench", JOB, *jars))
    java = ("java", "-Xmx1500m", "-XX:+UseParallelGC", f"-Dcalve.library={LIBRARY}")
    with harness.scratch_folder() as folder, closing(Calve(folder)) as calve:
        with closing(Cluster(folder / "cluster", settings=SETTINGS, java=java, jars=jars)) as cluster:
            jobs = Jobs(calve, cluster)
            appends = jobs.compare(["none", "Calve", "Iceberg"], args.rows, 0, args.runs)
            upserts = jobs.compare(["Calve", "Iceberg"], args.keys * WRITES_OF_A_KEY, args.keys, args.runs)
        time_committer(folder)

    def ratio(figures: dict[str, dict[str, float]], name: str) -> float:
        return figures["Calve"][name] / figures["Iceberg"][name]

    return [
        Target("appends: CPU against Iceberg's sink", ratio(appends, "cpu"), at_most=0.5),
        Target("upserts: CPU against Iceberg's sink", ratio(upserts, "cpu"), at_most=1),
        Target("upserts: time against Iceberg's sink", ratio(upserts, "wall"), at_most=1),
        Target("upserts: speed of a scan afterwards", 1 / ratio(upserts, "scan"), at_least=3),
    ]
