"""Commits and loads on S3 when every request takes 30 ms longer.

The store is MinIO on the same two cores, behind a proxy that adds the delay and records each request.
  Commits  `calve ingest --follow` gets one row at a time, in a table that deletes a metadata file on each commit.
           The figure is the longest series of requests, each sent after the last was answered, from the row's data file
           to the write that shows the commit to every reader. The catalog is SQLite, or Hadoop's in the bucket.
  Loads    `calve ingest` of click events into a Hadoop catalog in the bucket, as a whole process, from a local file and
           from the bucket. The side without the delay goes through the same proxy.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pyiceberg.table import StaticTable

from bench import harness
from bench.checks import check_table
from bench.harness import BenchmarkError, Size, program
from bench.results import MEGABYTE, Target
from bench.workload import Workload, generate
from support.minio import Bucket, Minio
from support.proxy import Exchange, HttpProxy, longest_chain

DELAY_SECONDS = 0.03
TABLE = "bench.events"
KEPT_VERSIONS = 3
COMMITS = 9


@dataclass(frozen=True)
class Lake:
    """An empty bucket, and a working folder whose catalog has its warehouse there."""

    bucket: Bucket
    folder: Path

    def start(self, *arguments: str | Path) -> subprocess.Popen[str]:
        env = {"HOME": str(self.folder), "AWS_EC2_METADATA_DISABLED": "true"}
        command = [program(), *arguments]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, cwd=self.folder, env=env, stdout=pipe, stderr=pipe, text=True)

    def run(self, *arguments: str | Path) -> str:
        process = self.start(*arguments)
        output, errors = process.communicate()
        if process.returncode != 0:
            raise BenchmarkError(f"Calve exited {process.returncode}:\n{errors}")
        return output


@contextmanager
def new_lake(minio: Minio, proxy: HttpProxy, kind: str) -> Iterator[Lake]:
    bucket = minio.bucket()
    with harness.scratch_folder() as folder:
        catalog = {"type": kind, "warehouse": bucket.url} | bucket.properties(proxy.url)
        if kind == "sql":
            catalog["uri"] = f"sqlite:///{folder}/catalog.db"
        (folder / "calve.yaml").write_text(json.dumps({"catalog": {"default": catalog}}))
        yield Lake(bucket, folder)


def requests_of_commit(stream: subprocess.Popen[str], proxy: HttpProxy, last_write: str) -> tuple[int, int]:
    """Waits for one commit. Returns the requests in series until it shows, and with those that tidy up after it."""

    def is_last_write(request: Exchange) -> bool:
        return bool(request.method == "PUT" and request.path.endswith(last_write))

    deadline = time.monotonic() + 60
    while not any(map(is_last_write, proxy.log)) or not all(0 < r.ended < time.monotonic() - 0.3 for r in proxy.log):
        if stream.poll() is not None or time.monotonic() > deadline:
            stream.kill()
            raise BenchmarkError(f"the row was not committed:\n{stream.communicate()[1]}")
        time.sleep(0.05)
    start = min(request.began for request in proxy.log if request.path.endswith(".parquet"))
    shown = next(filter(is_last_write, proxy.log)).ended
    requests = [request for request in proxy.log if request.began >= start]
    return len(longest_chain([r for r in requests if r.ended <= shown])), len(longest_chain(requests))


def round_trips(minio: Minio, proxy: HttpProxy, kind: str) -> float:
    """The median over small commits."""
    proxy.delay = DELAY_SECONDS
    last_write = "version-hint.text" if kind == "hadoop" else ".metadata.json"
    with new_lake(minio, proxy, kind) as lake, (lake.folder / "in.jsonl").open("w") as source:
        flags = ["--follow", "--checkpoint-rows", "1", "--checkpoint-interval", "1h"]
        flags += ["--property", f"write.metadata.previous-versions-max={KEPT_VERSIONS}"]
        # Upkeep would mix its own commits with the stream's.
        flags += ["--property", "calve.upkeep.enabled=false"]
        flags += ["--property", "write.metadata.delete-after-commit.enabled=true"]
        counts = []
        with lake.start("ingest", "in.jsonl", TABLE, *flags) as stream:
            try:
                for row in range(KEPT_VERSIONS + 1 + COMMITS):
                    proxy.log.clear()
                    print(json.dumps({"id": row}), file=source, flush=True)
                    counts.append(requests_of_commit(stream, proxy, last_write))
            finally:
                stream.terminate()
        if (found := int(lake.run("scan", TABLE, "--count"))) != len(counts):
            raise BenchmarkError(f"the table has {found} rows, not {len(counts)}")
    shown, whole = map(statistics.median, zip(*counts[-COMMITS:], strict=True))
    print(f"{kind} catalog: {shown:g} round trips until a commit shows, {whole:g} with the tidying after it")
    return float(shown)


def load_seconds(minio: Minio, proxy: HttpProxy, workload: Workload, source: str | Path, delay: float) -> float:
    proxy.delay = delay
    with new_lake(minio, proxy, "hadoop") as lake:
        start = time.monotonic()
        lake.run("ingest", source, TABLE)
        seconds = time.monotonic() - start
        table = StaticTable.from_metadata(f"{lake.bucket.url}/bench/events", lake.bucket.properties())
        check_table(table, workload.digest)
    return seconds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rows", type=harness.positive, default=Size(5_000_000), help="the targets are for the default, 5000000"
    )


def run(args: argparse.Namespace) -> list[Target]:
    workload = generate("events", str(args.rows))
    print(f"{args.rows:,} events, {workload.path.stat().st_size / MEGABYTE:,.0f} MB; medians of {args.runs} runs")
    with harness.scratch_folder() as folder, closing(Minio(folder)) as minio, HttpProxy(minio.url) as proxy:
        targets = [
            Target(f"round trips of a small commit, {kind} catalog", round_trips(minio, proxy, kind), at_most=6)
            for kind in ("sql", "hadoop")
        ]
        inbox = minio.bucket()
        minio.client.upload_file(str(workload.path), inbox.name, "events.jsonl")
        sources: dict[str, str | Path] = {"disk": workload.path, "S3": f"{inbox.url}/events.jsonl"}
        for name, source in sources.items():
            load = partial(load_seconds, minio, proxy, workload, source)
            sides: dict[str, Callable[[], float]] = {
                f"from {name}": partial(load, 0),
                f"from {name}, delayed": partial(load, DELAY_SECONDS),
            }
            near, far = harness.compare_warm(sides, args.runs).values()
            print(f"load from {name}: {near:.2f} s without the delay, {far:.2f} s with it")
            targets.append(Target(f"rate kept with the delay, from {name}", near / far, at_least=0.7))
    return targets
