"""Changes from Kafka: the top rate, and how soon they are visible at half of it, with a checkpoint every second.

The broker shares the cores with Calve. So that the load takes little from them, the changes are encoded once, and
their record batches are sent again as they lie in the broker's log, lap after lap: each lap ends in the same rows.
The broker's log is in memory (about 5 GB), or each fsync of Calve's would wait for the disk to take that log too.
A change's wait runs from when its batch was due until the catalog points to a snapshot with its offset.
"""

import bisect
import json
import math
import re
import socket
import sqlite3
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import harness
from bench.checks import check_warehouse
from bench.digest import Digest
from bench.harness import BenchmarkError, Side, program
from bench.results import MEGABYTE, Comparison, Findings, Target
from bench.workload import Workload
from support.kafka import Broker

TABLE = "bench.orders"
PARTITIONS = 4
LEAST_SECONDS = 20
PATIENCE_SECONDS = 300
ORDER_ID = re.compile(rb'"order_id":\d+')


@dataclass(frozen=True)
class Batch:
    partition: int
    first_offset: int
    count: int
    data: bytes


def fill_topic(broker: Broker, topic: str, workload: Workload) -> list[int]:
    """Returns the offset of the first change after the snapshot, in each partition."""
    producer = broker.producer(
        {"enable.idempotence": False, "max.in.flight": 1, "batch.size": 1 << 16, "linger.ms": 200}
    )
    snapshot_ends: list[int] = []
    with workload.path.open("rb") as lines:
        for number, line in enumerate(lines):
            if not snapshot_ends and b'"op":"r"' not in line:
                producer.flush()
                snapshot_ends = [broker.end_offset(topic, partition) for partition in range(PARTITIONS)]
            producer.produce(topic, line[:-1], b"{%s}" % ORDER_ID.findall(line)[0])
            if number % 50_000 == 0:
                producer.flush()
    producer.flush()
    return snapshot_ends


def read_batches(data_folder: Path, topic: str) -> list[Batch]:
    batches = []
    for partition in range(PARTITIONS):
        log = b"".join(path.read_bytes() for path in sorted((data_folder / f"{topic}-{partition}").glob("*.log")))
        at = 0
        while at < len(log):
            offset, length = struct.unpack_from(">qi", log, at)
            (count,) = struct.unpack_from(">i", log, at + 57)
            # A producer's batch starts at offset 0. The checksum does not cover that.
            batches.append(Batch(partition, offset, count, bytes(8) + log[at + 8 : at + 12 + length]))
            at += 12 + length
    return sorted(batches, key=lambda batch: batch.first_offset)


def send(connection: socket.socket, topic: str, batch: Batch) -> None:
    """A Produce request of version 3 that asks for no answer. The table's rows show whether it arrived."""
    header = struct.pack(">hhih", 0, 3, 0, -1)
    body = struct.pack(
        f">hhiih{len(topic)}siii", -1, 0, 0, 1, len(topic), topic.encode(), 1, batch.partition, len(batch.data)
    )
    connection.sendall(struct.pack(">i", len(header) + len(body) + len(batch.data)) + header + body + batch.data)


class Visibility:
    """When a reader of the catalog could first see each offset."""

    def __init__(self, folder: Path, process: subprocess.Popen[bytes]) -> None:
        self._catalog = folder / "warehouse/catalog.db"
        self._process = process
        self._location = ""
        self._next_look = 0.0
        self.times: list[float] = []
        self.offsets: list[list[int]] = []

    def look(self) -> None:
        if time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + 0.01
        if self._process.poll() is not None:
            raise BenchmarkError(f"Calve exited {self._process.returncode}")
        try:
            with closing(sqlite3.connect(f"file:{self._catalog}?mode=ro", uri=True)) as database:
                row = database.execute("SELECT metadata_location FROM iceberg_tables").fetchone()
        except sqlite3.OperationalError:
            return  # It is yet to be made.
        if row is None or row[0] == self._location:
            return
        self._location = row[0]
        metadata = json.loads(Path(self._location.removeprefix("file://")).read_bytes())
        head = next(each for each in metadata["snapshots"] if each["snapshot-id"] == metadata["current-snapshot-id"])
        self.offsets.append(json.loads(head["summary"]["calve.progress"])["streams"]["default"]["topics"][0]["offsets"])
        self.times.append(time.monotonic())

    def wait_for(self, ends: list[int]) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.offsets[-1:] != [ends]:
            if time.monotonic() > deadline:
                raise BenchmarkError(f"the table stays at {self.offsets[-1:]}, short of {ends}")
            time.sleep(0.01)
            self.look()

    def time_of(self, partition: int, end: int) -> float:
        return self.times[bisect.bisect_left(self.offsets, end, key=lambda offsets: offsets[partition])]


def ingest_command(url: str) -> list[str]:
    return [str(program()), "--warehouse", "warehouse", "ingest", url, TABLE, "--checkpoint-interval", "1s"]


@contextmanager
def following(url: str, folder: Path) -> Iterator[Visibility]:
    env = {"HOME": str(folder)}
    with subprocess.Popen([*ingest_command(url), "--follow"], cwd=folder, env=env) as process:
        try:
            yield Visibility(folder, process)
        finally:
            process.terminate()


def measure_waits(
    broker: Broker, snapshot: list[Batch], changes: list[Batch], rate: float, expected: Digest
) -> list[tuple[float, int]]:
    """The wait in seconds, and the number of changes, of each batch."""
    topic = broker.topic(PARTITIONS)
    host, port = broker.address.split(":")
    ends = [0] * PARTITIONS
    sent = []
    with harness.scratch_folder() as folder, socket.create_connection((host, int(port))) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for batch in snapshot:
            send(connection, topic, batch)
            ends[batch.partition] += batch.count
        with following(broker.url(topic), folder) as visibility:
            visibility.wait_for(ends)
            due = time.monotonic()
            for batch in changes * math.ceil(LEAST_SECONDS * rate / sum(batch.count for batch in changes)):
                visibility.look()
                while (early := due - time.monotonic()) > 0:
                    time.sleep(min(early, 0.01))
                    visibility.look()
                send(connection, topic, batch)
                ends[batch.partition] += batch.count
                sent.append((due, batch, ends[batch.partition]))
                due += batch.count / rate
            visibility.wait_for(ends)
        check_warehouse(folder, TABLE, expected)
    return sorted((visibility.time_of(batch.partition, end) - due, batch.count) for due, batch, end in sent)


def percentile(waits: list[tuple[float, int]], share: float) -> float:
    left = share * sum(count for _, count in waits)
    for seconds, count in waits:
        left -= count
        if left <= 0:
            return seconds
    return waits[-1][0]


def run(workload: Workload, runs: int) -> Findings:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as memory:
        folder = Path(memory)
        broker = Broker(folder, jvm=["-Xmx1g"])
        try:
            topic = broker.topic(PARTITIONS)
            snapshot_ends = fill_topic(broker, topic, workload)
            batches = read_batches(folder / "data", topic)
            side = Side(
                "Calve, from Kafka",
                ingest_command(broker.url(topic)),
                lambda at: check_warehouse(at, TABLE, workload.digest),
            )
            results = harness.compare([side], runs)
            seconds = results[side.name].wall_seconds
            rate = sum(batch.count for batch in batches) / seconds
            snapshot = [batch for batch in batches if batch.first_offset < snapshot_ends[batch.partition]]
            changes = [batch for batch in batches if batch.first_offset >= snapshot_ends[batch.partition]]
            waits = measure_waits(broker, snapshot, changes, rate / 2, workload.digest)
        finally:
            broker.stop()
    print(f"Top rate from Kafka: {rate:,.0f} changes/s, {workload.path.stat().st_size / seconds / MEGABYTE:.0f} MB/s")
    print(
        f"At half of that, {sum(count for _, count in waits):,} changes were visible after: "
        f"median {percentile(waits, 0.5):.2f} s, 99% {percentile(waits, 0.99):.2f} s, all {waits[-1][0]:.2f} s"
    )
    return [
        Comparison("The same changes from Kafka", results),
        Target("From Kafka at half the top rate: seconds until 99% are visible", percentile(waits, 0.99), at_most=2),
    ]
