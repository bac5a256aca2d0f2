"""Compacts a table of 1,000 small files of click events, each with a file of position deletes for a tenth of its rows.

Each run starts from a copy of the same table, in a Hadoop catalog and in the page cache. Both sides pack without
sorting and write zstd at level 1. The target file size is a quarter of the table, so that Spark uses both cores.
  Calve  `calve maintain --steps compact`; the whole process
  Spark  `rewrite_data_files` in a warm session on local[2]
"""

import argparse
import os
import shutil
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench import harness
from bench.checks import check_table
from bench.digest import Digest, of_records
from bench.harness import BenchmarkError, Meter, Side, Size, Trial, program
from bench.peers.warehouse import CODEC, open_folder
from bench.results import Comparison, Findings, Measurement, Target
from bench.workload import Workload, generate
from support.calve import Calve
from support.lake import configure
from support.spark import Session

TABLE = "bench.small"
DELETED_USERS = 100_000  # Of a million.
INPUT_FILES = 1000
OUTPUT_FILES = 4
PROPERTIES = {
    **CODEC,
    "calve.upkeep.enabled": "false",
    "write.delete.mode": "merge-on-read",
    "write.delete.granularity": "file",
}
SPARK = {
    "spark.master": f"local[{harness.CORES}]",
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": "-Djdk.net.hosts.file=/etc/hosts -XX:+UseParallelGC",
    "spark.sql.shuffle.partitions": str(harness.CORES),
    "spark.log.level": "ERROR",
    "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.lake.type": "hadoop",
    "spark.sql.catalog.lake.cache-enabled": "false",  # The table is put back between runs.
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--files", type=harness.positive, default=Size(INPUT_FILES), help="default: 1000")
    parser.add_argument("--file-rows", type=harness.positive, default=2000, help="in each (default: 2000)")


def write_table(workload: Workload, file_rows: int, folder: Path) -> None:
    """Its files name their place in the warehouse, so `original` is of use only when it is copied back there."""
    with closing(Calve(folder)) as calve:
        configure(calve, {"type": "hadoop", "warehouse": str(calve.warehouse)})
        properties = [f"--property={key}={value}" for key, value in PROPERTIES.items()]
        calve.run("ingest", workload.path, TABLE, "--checkpoint-rows", file_rows, "--threads", 1, *properties)
        calve.run("sql", "-c", f"DELETE FROM {TABLE} WHERE user_id < {DELETED_USERS}")
        calve.run("maintain", TABLE, "--steps", "manifests,expire", "--older-than", "0s", "--retain-last", 1)
        (calve.warehouse / "bench/small").rename(folder / "original")


def surviving(workload: Workload) -> Digest:
    """From the input, so that no side's reader is trusted."""
    return of_records(workload.path, workload.columns, f"user_id >= {DELETED_USERS}")


class SmallFiles:
    def __init__(self, folder: Path, files: int, expected: Digest) -> None:
        self.warehouse = folder / "work/warehouse"
        self._original, self._table = folder / "original", self.warehouse / "bench/small"
        self._expected = expected
        # On a smaller table, Spark ends its files far short of the target size.
        self._most_files = 2 * OUTPUT_FILES if files >= INPUT_FILES else max(2 * OUTPUT_FILES, files - 1)
        self._restore()
        tasks = list(open_folder(self._table).scan().plan_files())
        if (with_deletes := sum(bool(task.delete_files) for task in tasks)) != files:
            raise BenchmarkError(f"the table has {with_deletes} files with deletes, not {files}")
        self.target_bytes = sum(task.file.file_size_in_bytes for task in tasks) // OUTPUT_FILES

    def _restore(self) -> None:
        shutil.rmtree(self._table, ignore_errors=True)
        shutil.copytree(self._original, self._table)
        os.sync()

    def compact(self, rewrite: Callable[[], Measurement]) -> Measurement:
        self._restore()
        used = rewrite()
        table = open_folder(self._table)
        tasks = list(table.scan().plan_files())
        rows = sum(task.file.record_count for task in tasks)
        if len(tasks) > self._most_files or rows != self._expected.rows:
            raise BenchmarkError(f"left {len(tasks)} files of {rows} rows, deleted ones included")
        check_table(table, self._expected)
        return replace(used, output_bytes=sum(task.file.file_size_in_bytes for task in tasks))


def rewrite_with_calve(table: SmallFiles) -> Measurement:
    command: harness.Command = [program(), "--config", table.warehouse.with_name("calve.yaml"), "maintain", TABLE]
    flags = ["--steps", "compact", "--target-file-size", str(table.target_bytes)]
    return harness.run_process(Side("Calve", [*command, *flags]))


def rewrite_with_spark(table: SmallFiles, session: Session) -> Measurement:
    options = f"map('target-file-size-bytes', '{table.target_bytes}')"
    meter = Meter(session.process.pid)
    session.spark.sql(f"CALL lake.system.rewrite_data_files(table => '{TABLE}', options => {options})").collect()
    return meter.read()


def run(args: argparse.Namespace) -> Findings:
    workload = generate("events", str(args.files * args.file_rows))
    name = f"compact-{args.files}-{workload.path.stem}"
    folder = harness.cached_input(name, partial(write_table, workload, args.file_rows))
    table = SmallFiles(folder, args.files, surviving(workload))
    settings = SPARK | {"spark.sql.catalog.lake.warehouse": str(table.warehouse)}
    with harness.scratch_folder() as scratch, closing(Session(scratch, settings)) as session:
        calve = Trial("Calve", lambda: table.compact(lambda: rewrite_with_calve(table)))
        spark = Trial("Spark", lambda: table.compact(lambda: rewrite_with_spark(table, session)))
        results = harness.compare([calve, spark], args.runs, warm_up=[spark, spark])
    speed = results["Spark"].wall_seconds / results["Calve"].wall_seconds
    return [
        Comparison(f"Compaction of {args.files:,} files of {args.file_rows:,} rows, a tenth of them deleted", results),
        Target("speed against Spark", speed, at_least=3),
    ]
