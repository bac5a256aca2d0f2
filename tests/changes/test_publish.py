"""`calve changes --publish`: each change reaches a topic exactly once."""

import json
import signal
import time
from random import Random

import pytest

from support.calve import HANG_SECONDS
from support.changes import Accounts, expire_unpinned, head, tags
from support.kafka import Broker
from support.waiting import wait_until

# The producer waits for each ten messages, so that it sends at most 500 a second.
SLOWLY = ["--kafka", "queue.buffering.max.messages=10", "--kafka", "linger.ms=20"]


def published(kafka, topic):
    """The operation, id and new value of each message that is no tombstone."""
    events = [json.loads(message.value())["payload"] for message in kafka.consume(topic) if message.value()]
    return [(each["op"], (each["after"] or each["before"])["id"], (each["after"] or {}).get("v")) for each in events]


def wait_for_messages(kafka, topic, process, past):
    """Committed or not."""
    wait_until(lambda: kafka.end_offset(topic) > past or process.poll() is not None)


def test_present_rows_and_then_changes_by_key(calve, driver, kafka):
    table, topic = Accounts(driver), kafka.topic(3)
    table.append(range(20))
    table.upsert([0], "b")
    command = ["changes", "db.t", "--publish", kafka.url(topic)]
    assert "Published 20 changes" in calve.run(*command).stderr
    table.upsert([0], "c")
    table.delete("id = 0")
    assert "Published 2 changes" in calve.run(*command).stderr
    assert "Published 0 changes" in calve.run(*command).stderr

    assert [event for event in published(kafka, topic) if event[1] == 0] == [
        ("c", 0, "b"),
        ("u", 0, "c"),
        ("d", 0, None),
    ]
    messages = kafka.consume(topic)
    of_zero = [message for message in messages if json.loads(message.key())["payload"] == {"id": 0}]
    assert [message.value() is None for message in of_zero] == [False, False, False, True]
    assert len({message.partition() for message in of_zero}) == 1
    assert len({message.partition() for message in messages}) == 3
    assert list(tags(calve, "db.t").values()) == [head(calve, "db.t")]
    assert [each["consumer"] for each in calve.json("changes", "db.t", "--list-consumers")] == [f"kafka.{topic}"]

    calve.run("drop", "db.t")
    Accounts(driver).append([1])
    assert "has been replaced" in calve.run(*command, status=1).stderr


def test_a_missing_topic_is_created_once(calve, driver, kafka):
    table, topic = Accounts(driver, keyed=False), kafka.topic() + "-new"
    table.append([1])
    start = head(calve, "db.t")
    table.append([2])
    command = ["changes", "db.t", "--publish", kafka.url(topic), "--from", start]
    calve.run(*command)
    assert published(kafka, topic) == [("c", 2, "a")]
    assert kafka.consume(topic)[0].key() is None
    kafka.delete_topic(topic)
    assert "is gone" in calve.run(*command, status=1).stderr


def test_a_change_that_is_too_large_stops_it_and_is_not_lost(calve, driver, kafka):
    table, topic = Accounts(driver), kafka.topic()
    table.append([1])
    table.append([2], "x" * 20_000)
    command = ["changes", "db.t", "--publish", kafka.url(topic)]
    assert "message.max.bytes" in calve.run(*command, "--kafka", "message.max.bytes=10000", status=1).stderr
    calve.run(*command, "--kafka", "transactional.id=mine", status=2)
    calve.run(*command)
    assert [event[1] for event in published(kafka, topic)] == [1, 2]


def test_kills_within_a_commit_and_expiry_behind_it(calve, driver, kafka):
    count, random = 6000, Random(1)
    table, topic = Accounts(driver), kafka.topic()
    table.append(range(count))
    command = ["changes", "db.t", "--publish", kafka.url(topic)]

    def kill_after_a_transaction():
        before = len(published(kafka, topic))
        process = calve.start(*command, "--follow", *SLOWLY)
        wait_until(lambda: len(published(kafka, topic)) > before or process.poll() is not None)
        time.sleep(random.random() / 5)
        process.kill()
        errors = process.communicate()[1]
        assert process.returncode == -signal.SIGKILL, errors
        return len(published(kafka, topic))

    assert kill_after_a_transaction() < count
    table.upsert(range(count), "b")
    table.upsert(range(count), "c")
    expire_unpinned(calve, "db.t")
    kill_after_a_transaction()
    calve.run(*command)
    assert published(kafka, topic) == [("c", n, "a") for n in range(count)] + [("u", n, "c") for n in range(count)]
    assert list(tags(calve, "db.t").values()) == [head(calve, "db.t")]


@pytest.mark.slow
def test_a_commit_that_outlasts_the_timeout_of_a_transaction(calve, driver, kafka):
    table, topic = Accounts(driver), kafka.topic()
    table.append(range(2500))
    began = time.monotonic()
    calve.run("changes", "db.t", "--publish", kafka.url(topic), *SLOWLY, "--kafka", "transaction.timeout.ms=3000")
    assert time.monotonic() - began > 3
    assert published(kafka, topic) == [("c", n, "a") for n in range(2500)]


def test_a_rival_takes_over(calve, driver, kafka):
    table, topic = Accounts(driver), kafka.topic()
    table.append(range(3000))
    command = ["changes", "db.t", "--publish", kafka.url(topic), "--follow"]
    first = calve.start(*command, *SLOWLY)
    wait_for_messages(kafka, topic, first, 0)
    first.send_signal(signal.SIGSTOP)
    calve.run(*command[:-1])
    table.append([-1])
    first.send_signal(signal.SIGCONT)
    # It either sees that it was fenced, or takes the lost transaction for a lapse and starts again.
    wait_until(lambda: first.poll() is not None or head(calve, "db.t") in tags(calve, "db.t").values())
    first.terminate()
    errors = first.communicate(timeout=HANG_SECONDS)[1]
    assert first.returncode == 0 or "taken over" in errors, errors
    calve.run(*command[:-1])
    assert published(kafka, topic) == [("c", n, "a") for n in [*range(3000), -1]]


@pytest.mark.slow
def test_an_outage_pauses_it(calve, driver, tmp_path):
    broker = Broker(tmp_path / "broker")
    try:
        table, topic = Accounts(driver), broker.topic()
        table.append([1])
        flags = ["--follow", "--kafka", "transaction.timeout.ms=3000"]
        process = calve.start("changes", "db.t", "--publish", broker.url(topic), *flags)
        wait_until(lambda: published(broker, topic))
        broker.stop()
        table.append([2])
        while "Going back" not in (line := process.stderr.readline()):
            assert line
        broker.start()
        table.append([3])
        wait_until(lambda: len(published(broker, topic)) >= 3 or process.poll() is not None)
        process.terminate()
        assert process.wait(HANG_SECONDS) == 0, process.stderr.read()
        assert [event[1] for event in published(broker, topic)] == [1, 2, 3]
    finally:
        broker.stop()
