"""Loads click events from a Kafka topic of four partitions, for the CPU time and the memory that it takes.

The topic is filled first, with uncompressed JSON. The broker shares the cores, and what it uses counts for no side.
Every side commits each five seconds, and writes Parquet with zstd at level 1.
  Calve          `calve ingest`, inferring the schema; the whole process
  Flink          an INSERT with Iceberg's sink; a warm TaskManager, without the JobManager
  Kafka Connect  Iceberg's sink with two tasks; a warm worker. Its wall time includes the wait for its last commit
"""

import argparse
from contextlib import ExitStack, closing

from bench import harness
from bench.harness import BenchmarkError, Size
from bench.loading import calve_side
from bench.peers.flink import Flink, json_format
from bench.peers.kafka_connect import KafkaConnect
from bench.results import Comparison, Findings, Target
from bench.workload import Workload, generate
from support.kafka import Broker

PARTITIONS = 4
COMMIT_SECONDS = 5
# Both of Connect's tasks then join their group together. Otherwise the first would have to drop its work.
BROKER = {"group.initial.rebalance.delay.ms": 1000}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rows", type=harness.positive, default=Size(5_000_000), help="default: 5000000")


def fill_topic(broker: Broker, workload: Workload) -> str:
    topic: str = broker.topic(PARTITIONS)
    producer = broker.producer({"linger.ms": 200, "batch.size": 1 << 18})
    with workload.path.open("rb") as lines:
        for number, line in enumerate(lines):
            producer.produce(topic, line[:-1], partition=number % PARTITIONS)
            if number % 50_000 == 0:
                producer.flush()
    producer.flush()
    held = sum(broker.end_offset(topic, partition) for partition in range(PARTITIONS))
    if held != workload.expected["rows"]:
        raise BenchmarkError(f"the topic has {held} messages, not {workload.expected['rows']}")
    return topic


def run(args: argparse.Namespace) -> Findings:
    workload = generate("events", str(args.rows))
    with harness.scratch_folder() as folder, ExitStack() as stack:
        broker = Broker(folder / "broker", config=BROKER, jvm=["-Xmx1g"])
        stack.callback(broker.stop)
        connect = stack.enter_context(closing(KafkaConnect(folder / "connect", broker, COMMIT_SECONDS)))
        topic = fill_topic(broker, workload)
        flink = stack.enter_context(closing(Flink(folder / "flink", COMMIT_SECONDS)))
        source = {"connector": "kafka", "topic": topic, "properties.bootstrap.servers": broker.address}
        source |= {"scan.startup.mode": "earliest-offset", "scan.bounded.mode": "latest-offset"}
        source |= {"properties.max.poll.records": "5000", **json_format()}
        peers = [flink.side(workload, source), connect.side(workload, topic)]
        ours = calve_side("Calve", workload, "--checkpoint-interval", f"{COMMIT_SECONDS}s", source=broker.url(topic))
        results = harness.compare([ours, *peers], args.runs, warm_up=peers)
    print("CPU for a row: " + ", ".join(f"{n} {m.cpu_seconds / args.rows * 1e6:.2f} µs" for n, m in results.items()))
    calve = results["Calve"]
    findings: list[Comparison | Target] = [Comparison(f"{args.rows:,} events from Kafka ({workload.size})", results)]
    for peer in peers:
        theirs = results[peer.name]
        findings += [
            Target(f"CPU for a row against {peer.name}", calve.cpu_seconds / theirs.cpu_seconds, at_most=0.2),
            Target(f"memory against {peer.name}", calve.peak_bytes / theirs.peak_bytes, at_most=0.25),
        ]
    return findings
