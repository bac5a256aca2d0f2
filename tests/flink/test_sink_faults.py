"""Kafka to Iceberg on a JobManager and two TaskManagers. One job appends to a table and upserts into another."""

import json
import re
import threading
import time
from contextlib import contextmanager

import pytest

from support.calve import HANG_SECONDS, Calve
from support.databases import PostgresDatabase
from support.flink import Cluster, eventually
from support.java import Java, Jvm
from support.lake import configure
from support.proxy import DROP_REQUEST, TcpProxy

pytestmark = pytest.mark.slow

TABLES = ("events", "latest")
KEYS = 97


class Pipeline:
    """Each test leaves its job running, with the tables up to date."""

    def __init__(self, folder, kafka, cluster, database, proxy, java):
        self.cluster, self.proxy = cluster, proxy
        self._kafka, self._database, self._java = kafka, database, java
        self._switches, self._checkpoints = folder / "switches", folder / "checkpoints"
        self._switches.mkdir()
        self._topic = kafka.topic(4)
        self._sent = 0

        def catalog(port):
            uri = f"{database.uri(database.shared_database, port=port)}?{database.plain}"
            return {"uri": uri, "warehouse": str(folder / "warehouse")}

        self._catalog = catalog(proxy.port)
        self.calve = Calve(folder)
        configure(self.calve, catalog(database.port))
        self.calve.run(
            "sql",
            "-c",
            "CREATE DATABASE db; CREATE TABLE db.events (id BIGINT, k BIGINT) PARTITIONED BY (bucket(2, k));"
            "CREATE TABLE db.latest (id BIGINT, k BIGINT NOT NULL, PRIMARY KEY (k) NOT ENFORCED)",
        )
        self.submit()

    def submit(self, state=None, parallelism=3, **more):
        settings = {
            "parallelism.default": parallelism,
            "execution.checkpointing.interval": "500 ms",
            "execution.checkpointing.min-pause": "200 ms",
            "execution.checkpointing.dir": f"file://{self._checkpoints}",
            "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
            "execution.checkpointing.tolerable-failed-checkpoints": 10_000,
            "restart-strategy.type": "fixed-delay",
            "restart-strategy.fixed-delay.attempts": 1000,
            **({"execution.state-recovery.path": str(state)} if state else {}),
            **more,
        }
        request = {"brokers": self._kafka.address, "topic": self._topic, "catalog": self._catalog}
        request |= {"switches": str(self._switches), "settings": settings}
        self.job = self.cluster.run("calve.flink.FaultyJob", json.dumps(request)).strip()

    @staticmethod
    def _message(number):
        return number, number * 31 % KEYS, "DELETE" if number % 11 == 0 else "UPDATE_AFTER"

    @contextmanager
    def traffic(self):
        """Messages flow during the block, from before its start to past its end. Then the tables must be right."""
        done = threading.Event()

        def send():
            producer = self._kafka.producer()
            while not done.wait(0.05):
                for number in range(self._sent, self._sent + 5):
                    message = self._message(number)
                    producer.produce(self._topic, ",".join(map(str, message)), str(message[1]))
                self._sent += 5
            assert producer.flush(HANG_SECONDS) == 0

        sender = threading.Thread(target=send)
        sender.start()
        try:
            self.wait_for_a_commit()
            yield
            self.wait_for_a_commit()
        finally:
            done.set()
            sender.join()
        self._verify()

    def count(self):
        return self.calve.count("db.events")

    def wait_for_a_commit(self):
        sent = self._sent
        eventually(lambda: time.sleep(0.5) or self.count() > sent)

    def _verify(self):
        messages = [self._message(number) for number in range(self._sent)]
        last = {message[1]: message for message in messages}.values()
        expected = {"events": messages, "latest": [message for message in last if message[2] != "DELETE"]}
        for table in TABLES:
            rows = sorted(message[:2] for message in expected[table])

            def has_caught_up(table=table, rows=rows):
                found = {(row["id"], row["k"]) for row in self.calve.rows(f"db.{table}")}
                return (found.issuperset(rows) and (table == "events" or len(found) == len(rows))) or time.sleep(0.5)

            eventually(has_caught_up)
            query = f"SELECT metadata_location FROM iceberg_tables WHERE table_name = '{table}'"
            [(location,)] = self._database.run(self._database.shared_database, query)
            assert sorted((row["id"], row["k"]) for row in self._java.scan(location).rows) == rows
            snapshots = self._java.metadata(location)["content"]["snapshots"]
            assert {snapshot["summary"]["total-equality-deletes"] for snapshot in snapshots} == {"0"}

    @contextmanager
    def fault(self, name):
        """Yields a function that waits until it has struck so many more times."""
        switch = self._switches / name
        switch.touch()

        def strikes(times):
            start = switch.read_text().count("\n")
            eventually(lambda: switch.read_text().count("\n") >= start + times)

        try:
            yield strikes
        finally:
            switch.unlink()

    def checkpoints(self):
        return self.cluster.rest(f"jobs/{self.job}/checkpoints")

    def wait_for_checkpoints(self, count):
        start = self.checkpoints()["counts"]["completed"]
        eventually(lambda: self.checkpoints()["counts"]["completed"] >= start + count)

    def last_checkpoint(self):
        found = (self._checkpoints / self.job).glob("chk-*/_metadata")
        return max((file.parent for file in found), key=lambda folder: int(folder.name[4:]))

    def committers_task_manager(self):
        vertices = self.cluster.rest(f"jobs/{self.job}")["vertices"]
        vertex = next(each["id"] for each in vertices if "committer db.latest" in each["name"])
        [subtask] = self.cluster.rest(f"jobs/{self.job}/vertices/{vertex}")["subtasks"]
        return self.cluster.task_managers[int(subtask["taskmanager-id"].rpartition("-")[2])]

    def pending(self):
        """Checkpoints of db.events that wait on storage."""
        return list(self._switches.parent.glob("warehouse/db*/events/_calve/*/pending/*.json"))


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory, kafka, request):
    def closing(thing):
        request.addfinalizer(thing.close)
        return thing

    folder = tmp_path_factory.mktemp("faults")
    settings = {"taskmanager.numberOfTaskSlots": 2, "taskmanager.load-balance.mode": "SLOTS"}
    settings["heartbeat.timeout"] = "20 s"  # Only by it do TaskManagers learn that their JobManager is gone.
    settings["taskmanager.slot.timeout"] = "10 s"  # For this long they then keep the lost job's slots.
    cluster = closing(Cluster(folder / "cluster", task_managers=2, settings=settings))
    database = closing(PostgresDatabase())
    java = Java(closing(Jvm("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")), folder / "unused")
    started = Pipeline(folder, kafka, cluster, database, closing(TcpProxy(database.port)), java)
    closing(started.calve)
    return started


def test_failed_checkpoints_are_covered_by_a_later_one(pipeline):
    with pipeline.traffic():
        before = pipeline.checkpoints()["counts"]
        with pipeline.fault("fail-checkpoints") as strikes:
            strikes(9)
            eventually(lambda: pipeline.checkpoints()["counts"]["failed"] >= before["failed"] + 3)
            assert pipeline.pending()
    assert pipeline.checkpoints()["counts"]["restored"] == before["restored"]


def test_lost_completion_notices_are_covered_by_a_later_one(pipeline):
    with pipeline.traffic(), pipeline.fault("lose-notices") as strikes:
        strikes(6)
        waiting = len(pipeline.pending())
        eventually(lambda: len(pipeline.pending()) >= waiting + 2)


def test_checkpoints_go_on_through_a_catalog_outage_and_their_state_stays_small(pipeline):
    with pipeline.traffic():
        before = pipeline.checkpoints()
        pipeline.proxy.rule = lambda _: DROP_REQUEST
        pipeline.proxy.cut()
        pipeline.wait_for_checkpoints(3)
        count = pipeline.count()
        eventually(lambda: len(pipeline.pending()) >= 25)
        during, waiting = pipeline.checkpoints(), len(pipeline.pending())
        assert pipeline.count() == count
        pipeline.proxy.rule = lambda _: None
    growth = during["latest"]["completed"]["state_size"] - before["latest"]["completed"]["state_size"]
    assert 0 < growth < waiting * len(TABLES) * 300
    assert pipeline.checkpoints()["counts"]["restored"] == before["counts"]["restored"]


def test_a_killed_task_manager_loses_and_doubles_nothing(pipeline):
    with pipeline.traffic():
        restores = pipeline.checkpoints()["counts"]["restored"]
        # So that it dies with checkpoints that have completed and are not committed.
        with pipeline.fault("lose-notices") as strikes:
            strikes(4)
            pipeline.cluster.kill(pipeline.committers_task_manager())
        pipeline.cluster.start_task_manager()
        eventually(lambda: pipeline.checkpoints()["counts"]["restored"] > restores)


def test_a_killed_job_manager_loses_and_doubles_nothing(pipeline):
    with pipeline.traffic():
        pipeline.cluster.kill(pipeline.cluster.job_manager)
        pipeline.cluster.start_job_manager()
        pipeline.cluster.wait_for_task_managers()
        pipeline.submit(pipeline.last_checkpoint())


def test_rescaling_loses_and_doubles_nothing(pipeline):
    with pipeline.traffic():
        savepoint = pipeline.cluster.savepoint(pipeline.job, stop=True)
        eventually(lambda: pipeline.cluster.state(pipeline.job) == "FINISHED")
        pipeline.submit(savepoint, parallelism=4, **{"execution.checkpointing.unaligned.enabled": True})
        pipeline.wait_for_a_commit()
        pipeline.cluster.cancel(pipeline.job)
        pipeline.submit(pipeline.last_checkpoint(), parallelism=1)


def test_an_old_savepoint_is_refused_until_the_rollback_that_it_names(pipeline):
    cluster = pipeline.cluster
    with pipeline.traffic():
        savepoint = cluster.savepoint(pipeline.job)
        pipeline.wait_for_a_commit()
        pipeline.wait_for_a_commit()
        cluster.cancel(pipeline.job)
        count = pipeline.count()
        pipeline.submit(savepoint, parallelism=2)
        rolled_back = set()

        def roll_back_as_told():
            calls = re.findall(
                r"older than the table .* CALL sys(\.\w+\('(.*)', \d+\))", "".join(cluster.failures(pipeline.job))
            )
            for call, table in dict.fromkeys(calls):
                if table not in rolled_back:
                    assert rolled_back or pipeline.count() == count
                    pipeline.calve.run("sql", "-c", f"CALL system{call}")
                    rolled_back.add(table)
            return len(rolled_back) == len(TABLES)

        eventually(roll_back_as_told)


def test_cancelling_during_an_outage_frees_all_native_memory(pipeline):
    cluster = pipeline.cluster
    with pipeline.traffic():
        pipeline.proxy.rule = lambda _: DROP_REQUEST
        pipeline.proxy.cut()
        pipeline.wait_for_checkpoints(3)
        cluster.cancel(pipeline.job)
        pipeline.proxy.rule = lambda _: None
        assert cluster.run("calve.flink.FaultyJob", json.dumps({"settings": {"parallelism.default": 4}})).strip() == "0"
        pipeline.submit(pipeline.last_checkpoint())
