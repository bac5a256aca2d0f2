"""Seeded histories of a keyed stream, with kills and with Iceberg Java changing the table under it.

CALVE_HISTORIES sets how many the slow test runs.
"""

import os
import random
import signal

import pytest

from support.java import JavaError
from support.keyed import KeyedModel, in_order, wait_for_records
from support.waiting import wait_until

T = "db.t"
SCHEMA = "id BIGINT, name STRING, state STRING, v BIGINT, body STRING"


class Persistent:
    """Java, which tries again when the stream's background upkeep commits under it."""

    def __init__(self, java):
        self._java = java

    def __getattr__(self, name):
        def call(*args, **options):
            for _ in range(10):
                try:
                    return getattr(self._java, name)(*args, **options)
                except JavaError as error:
                    if "ValidationException" not in str(error) and "CommitFailedException" not in str(error):
                        raise
            raise AssertionError(f"{name} lost every race")

        return call


class History:
    def __init__(self, calve, java, pyiceberg, seed):
        self.calve, self.java, self.pyiceberg = calve, Persistent(java), pyiceberg
        self.chance = chance = random.Random(seed)
        self.model = KeyedModel(key=[("id",), ("name",), ("id", "name")][seed % 3], ordered=seed % 4 >= 2)
        self.keys = chance.choice([20, 300, 2000])
        self.by_equality = not self.model.ordered and seed % 5 == 4
        self.has_equality_deletes = self.by_equality
        self.flags = [
            *("--format", "debezium", "--schema", SCHEMA, "--key", ",".join(self.model.key)),
            *("--order-by", "v") * self.model.ordered,
            *("--deletes", "equality") * self.by_equality,
            *("--property", f"format-version={2 + seed % 2}", "--spill-dir", calve.home),
            *("--property", f"write.delete.granularity={chance.choice(['partition', 'partition', 'file'])}"),
            *("--property", f"calve.compaction.enabled={chance.choice(['true', 'false'])}"),
        ]
        self.partitioning = chance.choice([(), ("--partition-by", "state"), ("--partition-by", "bucket(3, id)")])
        self.records = 0
        self.process = None

    def start(self):
        chance = self.chance
        self.process = self.calve.start(
            *("ingest", "in.jsonl", T, "--follow", "--checkpoint-interval", "50ms", *self.flags),
            *("--threads", chance.choice([1, 2, 4]), "--chunk-size", chance.choice([1000, 20_000])),
            *("--checkpoint-rows", chance.choice([90, 400]), "--memory-limit", chance.choice(["64KiB", "1GiB"])),
        )

    def feed(self):
        changes = self.model.random_changes(self.chance, self.chance.choice([1, 5, 300, 900]), self.keys)
        self.calve.write("in.jsonl", changes, append=True)
        self.records += len(changes)

    def settle(self):
        wait_for_records(self.calve, T, self.records, self.process)
        assert in_order(self.calve.rows(T)) == self.model.rows()

    def kill(self):
        """At some point of the work on what is fed."""
        files = len(list(self.calve.warehouse.rglob("*")))
        self.feed()
        wait_until(lambda: len(list(self.calve.warehouse.rglob("*"))) != files or self.process.poll() is not None)
        self.process.kill()
        assert self.process.wait() == -signal.SIGKILL, self.process.stderr.read()
        self.start()

    def meddle(self):
        java, chance = self.java, self.chance
        rows = [self.model.any_row(chance, self.keys) for _ in range(5)]
        kind = chance.choice(["append", "delete", "rewrite", "equality", "compact", "undo", "spec", "upgrade"])
        if kind == "append":
            java.append(T, rows)
        elif kind in ("delete", "rewrite"):
            java.change_rows(T, ("state", "eq", "new"), every=2, merge_on_read=kind == "delete")
        elif kind == "equality":
            self.has_equality_deletes = True
            column = chance.choice([self.model.key[0], "state"])
            java.delete_by_equality(T, [column], [{column: row[column]} for row in rows[:1]])
        elif kind == "compact":
            java.compact(T)
            java.expire_snapshots(T)
        elif kind == "undo":
            self.undo()
        elif kind == "spec":
            java.repartition(T, [chance.choice([["state", "identity"], ["id", "bucket[2]"]])])
        else:
            java.put_properties(T, {"format-version": "3"})
        self.model.adopt(java.scan(T).rows)

    def undo(self):
        """The stream's index sees rows go, and then its own commit and their deletion are rolled back."""
        head = self.java.metadata(T)["content"]["current-snapshot-id"]
        self.java.change_rows(T, ("state", "eq", "paid"))
        kept = self.model.rows(), dict(self.model.tombstones)
        changes = self.model.random_changes(self.chance, 20, self.keys)
        self.calve.write("in.jsonl", changes, append=True)
        self.records += len(changes)
        wait_for_records(self.calve, T, self.records, self.process)
        self.java.roll_back(T, head)
        # The stream is now ahead of the table, so it must stop. Its next run reads those changes again.
        self.model.adopt(kept[0])
        self.model.tombstones = kept[1]
        for envelope in changes:
            self.model.apply(envelope)
        self.feed()
        assert self.process.wait() == 1
        assert "rolled back" in self.process.stderr.read()
        self.start()
        self.settle()

    def run(self, steps):
        self.calve.write("in.jsonl", self.model.random_changes(self.chance, 600, self.keys))
        self.records = 600
        self.calve.run("ingest", "in.jsonl", T, *self.flags, *self.partitioning)
        self.start()
        self.settle()
        for _ in range(steps):
            if self.chance.random() < 0.6:
                self.meddle()
            self.kill() if self.chance.random() < 0.3 else self.feed()
            self.settle()
        self.process.terminate()
        assert self.process.wait() == 0
        assert in_order(self.java.scan(T).rows) == self.model.rows()
        if not self.has_equality_deletes:
            assert in_order(self.pyiceberg.scan(T).rows) == self.model.rows()
            assert not any(file["content"] == 2 for file in self.java.live_files(T))
        self.calve.run("check", T)


@pytest.mark.parametrize("seed", range(5))
def test_a_history_matches_the_model(calve, java, pyiceberg, seed):
    History(calve, java, pyiceberg, seed).run(steps=4)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 100 + int(os.environ.get("CALVE_HISTORIES", "6"))))
def test_a_long_history_matches_the_model(calve, java, pyiceberg, seed):
    History(calve, java, pyiceberg, seed).run(steps=16)
