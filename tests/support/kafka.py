"""A real Kafka broker on loopback, and a client for setting up and inspecting its topics."""

import json
import subprocess
import uuid
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path

from confluent_kafka import (
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic, OffsetSpec

from support.calve import HANG_SECONDS, ROOT
from support.installs import install
from support.processes import free_ports
from support.waiting import wait_until

POM = ROOT / "tests/interop/kafka/pom.xml"

Payload = dict | list | str | bytes | None


def to_bytes(payload: Payload) -> bytes | None:
    """Objects and arrays become JSON. None stays: a tombstone, or no key."""
    if isinstance(payload, dict | list):
        payload = json.dumps(payload, ensure_ascii=False)
    return payload.encode() if isinstance(payload, str) else payload


class Kafka:
    """A client of the broker at `address`. Topics get names of their own, so that tests can share a broker."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.settings = {"bootstrap.servers": address, "enable.metrics.push": False, "log_level": 0}

    def admin(self, call):
        """Runs `call` on an admin client, and returns the result of the one future that it makes."""
        client = AdminClient(self.settings)
        (future,) = call(client).values()
        return future.result(HANG_SECONDS)

    def url(self, topic: str) -> str:
        return f"kafka://{self.address}/{topic}"

    def topic(self, partitions: int = 1, *, name: str | None = None, config: Mapping[str, str] | None = None) -> str:
        """Creates a topic, and returns its name once it can be read."""
        name = name or f"t{uuid.uuid4().hex[:12]}"
        self.admin(lambda client: client.create_topics([NewTopic(name, partitions, 1, config=dict(config or {}))]))
        self._wait_for_partition(name, partitions - 1)
        return name

    def add_partitions(self, topic: str, total: int) -> None:
        self.admin(lambda client: client.create_partitions([NewPartitions(topic, total)]))
        self._wait_for_partition(topic, total - 1)

    def delete_topic(self, topic: str) -> None:
        self.admin(lambda client: client.delete_topics([topic]))
        wait_until(lambda: topic not in self.topics())

    def delete_records(self, topic: str, before: int, partition: int = 0) -> None:
        """As retention would."""
        self.admin(lambda client: client.delete_records([TopicPartition(topic, partition, before)]))

    def topics(self) -> dict:
        return AdminClient(self.settings).list_topics(timeout=HANG_SECONDS).topics

    def end_offset(self, topic: str, partition: int = 0) -> int:
        request = {TopicPartition(topic, partition): OffsetSpec.latest()}
        return self.admin(lambda client: client.list_offsets(request)).offset

    def group_offsets(self, group: str, topic: str) -> dict[int, int]:
        """By partition."""
        found = self._committed(group, [TopicPartition(topic, number) for number in self.topics()[topic].partitions])
        return {each.partition: each.offset for each in found if each.offset >= 0}

    def producer(self, settings: Mapping[str, object] | None = None) -> Producer:
        return Producer({**self.settings, "enable.idempotence": True, **(settings or {})})

    def produce(self, topic: str, values: Iterable[Payload], *, keys: Iterable[Payload] | None = None, **options):
        """Returns once the broker has them all. `options` are Producer.produce's: partition, headers, timestamp."""
        values = list(values)
        failures = []
        producer = self.producer({"delivery.report.only.error": True, "queue.buffering.max.messages": 0})
        for value, key in zip(values, [None] * len(values) if keys is None else keys, strict=True):
            producer.produce(
                topic, to_bytes(value), to_bytes(key), on_delivery=lambda error, _: failures.append(error), **options
            )
        assert producer.flush(HANG_SECONDS) == 0
        assert not any(failures), failures[0]

    def consume(self, topic: str) -> list[Message]:
        """Every committed message, in order of partition and offset."""
        unfinished = set(self.topics()[topic].partitions)
        settings = {"group.id": "tests", "enable.auto.commit": False, "enable.partition.eof": True}
        consumer = Consumer({**self.settings, **settings, "auto.offset.reset": "earliest", "fetch.wait.max.ms": 10})
        consumer.assign([TopicPartition(topic, partition, -2) for partition in unfinished])
        messages = []
        while unfinished:
            message = consumer.poll(HANG_SECONDS)
            assert message is not None, "the broker does not answer"
            if message.error() is None:
                messages.append(message)
            else:
                assert message.error().code() == KafkaError._PARTITION_EOF, message.error()
                unfinished.discard(message.partition())
        consumer.close()
        return sorted(messages, key=lambda message: (message.partition(), message.offset()))

    def _committed(self, group: str, partitions: list[TopicPartition]) -> list[TopicPartition]:
        # An admin client crashes on this question while the group's coordinator is not ready.
        with closing(Consumer({**self.settings, "group.id": group, "enable.auto.commit": False})) as consumer:
            return consumer.committed(partitions, HANG_SECONDS)

    def _wait_for_partition(self, topic: str, partition: int) -> None:
        def has_leader() -> bool:
            try:
                return self.end_offset(topic, partition) >= 0
            except KafkaException:
                return False

        wait_until(has_leader)


class Broker(Kafka):
    """One KRaft node with its data in `folder`. It runs from construction until stop(), and again after start().

    `listeners` names further security protocols to listen with; `addresses` then has an address for each.
    """

    def __init__(
        self,
        folder: Path,
        *,
        listeners: Iterable[str] = (),
        config: Mapping[str, object] | None = None,
        jvm: Iterable[str] = ("-Xmx512m", "-XX:TieredStopAtLevel=1"),
        with_groups: bool = True,
    ) -> None:
        names = ["CONTROLLER", "PLAINTEXT", *listeners]
        self.addresses = {name: f"127.0.0.1:{port}" for name, port in zip(names, free_ports(len(names)), strict=True)}
        super().__init__(self.addresses["PLAINTEXT"])
        folder.mkdir(parents=True, exist_ok=True)
        self._log = folder / "broker.log"
        self._config = folder / "server.properties"
        self._config.write_text("".join(f"{k}={v}\n" for k, v in (self._defaults(folder) | dict(config or {})).items()))
        # With a hosts file, Java never asks DNS.
        self._java = ["java", "-Djdk.net.hosts.file=/etc/hosts", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
        self._java += ["-XX:+UseSerialGC", *jvm, "-cp", f"{install(POM)}/*"]
        self.process: subprocess.Popen | None = None
        self._format(folder / "data")
        self.start(with_groups=with_groups)

    def _defaults(self, folder: Path) -> dict[str, object]:
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(
                f"{name}:{name.replace('CONTROLLER', 'PLAINTEXT')}" for name in self.addresses
            ),
            "log.dirs": folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            # Tests give messages times long past.
            "log.retention.ms": -1,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "log.index.size.max.bytes": 1 << 20,
            # After a kill, the node can register again only once its old session has ended.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
        }

    def _format(self, data: Path) -> None:
        command = ["kafka.tools.StorageTool", "format", "--cluster-id", "Y2FsdmUtdGVzdC1rYWZrYQ", "--config"]
        done = subprocess.run([*self._java, *command, self._config], capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"cannot format {data}: {done.stdout}{done.stderr}"

    def start(self, *, with_groups: bool = True) -> None:
        """Consumer groups are ready some time after topics."""
        with self._log.open("ab") as log:
            self.process = subprocess.Popen([*self._java, "kafka.Kafka", self._config], stdout=log, stderr=log)

        def answers() -> bool:
            assert self.process.poll() is None, self._log.read_text()
            try:
                AdminClient(self.settings).list_topics(timeout=0.5)
                if with_groups:
                    self._committed("any", [TopicPartition("any", 0)])
            except KafkaException:
                return False
            return True

        try:
            wait_until(answers)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Kills it. What it had acknowledged stays."""
        with self.process:
            self.process.kill()
