"""Kafka as a source, against a real broker."""

import json
import random
import signal
import socket
import sqlite3
import time
import uuid
from contextlib import closing, contextmanager

import pytest

from support.calve import HANG_SECONDS
from support.job import Job
from support.topic_rows import FOLLOW, GROUP, follow_advice, ids, numbered, offsets, size_of
from support.waiting import rows_so_far, wait_for_rows, wait_until


def load(calve, kafka, topic, *flags, **options):
    return calve.run("ingest", kafka.url(topic), "db.t", *flags, **options)


@pytest.fixture
def closed_port():
    """Ours, and refusing connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{holder.getsockname()[1]}"


@pytest.fixture
def transactional(kafka):
    producer = kafka.producer({"transactional.id": str(uuid.uuid4())})
    producer.init_transactions(HANG_SECONDS)
    return producer


@contextmanager
def catalog_locked(calve):
    with closing(sqlite3.connect(calve.warehouse / "catalog.db", timeout=60, isolation_level=None)) as database:
        database.execute("BEGIN IMMEDIATE")
        yield


def begin(producer, topic, rows):
    producer.begin_transaction()
    for row in rows:
        producer.produce(topic, json.dumps(row))
    producer.flush(HANG_SECONDS)


def test_each_run_adds_what_is_new_in_every_partition(calve, kafka):
    topic = kafka.topic(3)
    kafka.produce(topic, numbered(0, 10), partition=0)
    kafka.produce(topic, numbered(10, 5), partition=2)
    load(calve, kafka, topic)
    assert offsets(calve) == [10, 0, 5]
    assert f"resumes at 0:10,1:0,2:5 in topic {topic}" in load(calve, kafka, topic).stderr
    assert len(calve.json("history", "db.t")) == 1

    kafka.add_partitions(topic, 4)
    kafka.produce(topic, numbered(15, 2), partition=1)
    kafka.produce(topic, numbered(17, 3), partition=3)
    load(calve, kafka, topic, "--start", "latest")
    assert sorted(calve.pyiceberg("db.t").scan().to_arrow()["id"].to_pylist()) == list(range(20))
    assert calve.json("stream", "list", "db.t")[0]["offsets"] == f"{topic} 0:10,1:2,2:5,3:3"
    assert kafka.group_offsets(GROUP, topic) == {0: 10, 1: 2, 2: 5, 3: 3}
    assert not list(calve.warehouse.rglob("ledger"))


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compressed_batches_are_cut_at_exact_checkpoints(calve, kafka, codec):
    topic = kafka.topic(config={"compression.type": codec})
    kafka.produce(topic, numbered(0, 250, text="x" * 100))
    load(calve, kafka, topic, "--checkpoint-rows", 100, "--chunk-size", "4KiB")
    summaries = [snapshot.summary for snapshot in calve.pyiceberg("db.t").snapshots()]
    positions = [json.loads(each["calve.progress"])["streams"]["default"]["topics"][0] for each in summaries]
    assert [each["added-records"] for each in summaries] == ["100", "100", "50"]
    assert [each["offsets"] for each in positions] == [[100], [200], [250]]
    assert ids(calve) == list(range(250))


def test_files_and_several_topics_share_a_stream(calve, kafka):
    one, two = kafka.topic(), kafka.topic()
    kafka.produce(one, numbered(0, 3))
    kafka.produce(two, numbered(3, 3))
    command = [
        "ingest",
        kafka.url(one),
        calve.write("in.jsonl", numbered(6, 3)),
        kafka.url(two),
        kafka.url(one),
        "db.t",
    ]
    calve.run(*command)
    assert ids(calve) == list(range(9))

    kafka.produce(two, numbered(9, 2))
    kafka.delete_records(two, 4)
    assert "choose it with --topic" in calve.run("stream", "reset", "db.t", "--to", "0:4", status=2).stderr
    follow_advice(calve, calve.run(*command, status=1).stderr, f"--topic {two} --to 0:4")
    calve.run(*command)
    assert ids(calve) == [*range(9), 10]


@pytest.mark.parametrize("flags", [[], ["--follow"]])
def test_a_late_type_replays_the_messages(calve, kafka, flags):
    topic = kafka.topic(2)
    kafka.produce(topic, [*numbered(0, 2000, x=1), {"id": 2000, "x": 1.5}], partition=0)
    kafka.produce(topic, numbered(2001, 999, x=2), partition=1)
    job = calve.start(
        "ingest",
        kafka.url(topic),
        "db.t",
        "--chunk-size",
        "8KiB",
        *flags,
        "--checkpoint-interval=1h",
        "--checkpoint-rows=3000",
    )
    wait_until(lambda: rows_so_far(calve, "db.t") >= 3000 or job.poll())
    assert ids(calve) == list(range(3000))
    assert calve.rows("db.t", "--where", "id = 2000") == [{"id": 2000, "x": 1.5}]


def test_only_committed_transactions_are_read(calve, kafka, transactional):
    topic = kafka.topic()
    begin(transactional, topic, numbered(0, 3))
    transactional.commit_transaction()
    begin(transactional, topic, numbered(100, 3))
    transactional.abort_transaction()
    wait_until(lambda: kafka.end_offset(topic) == 8)
    begin(transactional, topic, numbered(3, 2))
    kafka.produce(topic, numbered(5, 1))  # The open transaction holds it back.
    load(calve, kafka, topic)
    assert (ids(calve), offsets(calve)) == ([0, 1, 2], [8])

    kafka.delete_records(topic, 8)  # Markers and aborted messages are no loss.
    job = Job(calve, kafka.url(topic), "db.t", *FOLLOW)
    transactional.commit_transaction()
    wait_until(lambda: kafka.group_offsets(GROUP, topic) == {0: 12})
    assert ids(calve) == list(range(6))
    job.wait_for(lag_records=0)


def test_gaps_of_compaction_are_no_loss(calve, kafka):
    topic = kafka.topic(config={"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"})
    kafka.produce(topic, numbered(0, 2), keys="ab", timestamp=1000)
    load(calve, kafka, topic)
    kafka.produce(topic, numbered(2, 4), keys="abab", timestamp=2000)
    kafka.produce(topic, numbered(6, 1), keys="c")
    wait_until(lambda: len(kafka.consume(topic)) == 3)
    load(calve, kafka, topic)
    assert ids(calve) == [0, 1, 4, 5, 6]


def test_following_finds_new_partitions_and_a_topic_that_comes_late(calve, kafka):
    topic = f"late-{uuid.uuid4()}"
    job = Job(calve, kafka.url(topic), "db.t", *FOLLOW, "--start", "latest")
    job.wait_for(source_up=0, ready=0)
    assert f"there is no topic {topic}" in job.log
    kafka.topic(name=topic)
    kafka.produce(topic, numbered(0, 5))
    wait_for_rows(calve, "db.t", 5)
    kafka.add_partitions(topic, 3)
    kafka.produce(topic, numbered(5, 5), partition=2)
    kafka.produce(topic, numbered(10, 5), partition=0)
    job.wait_for(committed_rows_total=15, source_up=1, lag_records=0)
    job.stop()
    assert (ids(calve), offsets(calve)) == (list(range(15)), [10, 0, 5])


def test_lag_and_the_group_follow_commits_and_not_reads(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 14))
    flags = ["--follow", "--checkpoint-interval", "1h", "--checkpoint-rows", 10, "--kafka", f"group.id={topic}"]
    job = Job(calve, kafka.url(topic), "db.t", *flags)
    job.wait_for(read_bytes_total=size_of(numbered(0, 14)), lag_records=4)
    wait_until(lambda: kafka.group_offsets(topic, topic) == {0: 10})
    job.stop()
    assert kafka.group_offsets(topic, topic) == {0: 14}


def test_a_run_with_nothing_to_read_mends_the_group_and_a_dry_run_does_not(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 3))
    load(calve, kafka, topic, "--kafka", "group.id=another")
    kafka.produce(topic, numbered(3, 1))
    assert load(calve, kafka, topic, "--dry-run", "--output", "json").stdout == '{"id":3}\n'
    assert kafka.group_offsets(GROUP, topic) == {}
    calve.run("stream", "reset", "db.t", "--to", "latest")
    load(calve, kafka, topic)
    assert kafka.group_offsets(GROUP, topic) == {0: 4}


@pytest.mark.parametrize("flags", [[], ["--schema", "id BIGINT"]], ids=["no table yet", "table"])
def test_start_latest_counts_on_the_first_run_only(calve, kafka, flags):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 3))
    load(calve, kafka, topic, "--start", "latest", *flags)
    kafka.produce(topic, numbered(3, 2))
    load(calve, kafka, topic, "--start", "latest", *flags)
    assert ids(calve) == [3, 4]

    calve.run("drop", "db.t", "--purge")
    kafka.produce(topic, numbered(5, 1))
    assert "Loaded 0 rows" in load(calve, kafka, topic, "--start", "latest", *flags).stderr


def test_start_latest_outlasts_a_kill_before_the_first_commit(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 3))
    job = calve.start("ingest", kafka.url(topic), "db.t", "--start", "latest", "--follow", "--checkpoint-interval=1h")
    wait_until(lambda: kafka.group_offsets(GROUP, topic))
    kafka.produce(topic, numbered(3, 2))
    job.kill()
    load(calve, kafka, topic, "--start", "latest")
    assert ids(calve) == [3, 4]


def test_start_and_reset_at_a_time(calve, kafka):
    topic = kafka.topic(2)
    for second in range(4):
        kafka.produce(topic, numbered(second, 1), partition=0, timestamp=1_700_000_000_000 + second * 1000)
    kafka.produce(topic, numbered(9, 1), partition=1, timestamp=1000)
    load(calve, kafka, topic, "--start", "2023-11-14T23:13:22+01:00")
    assert (ids(calve), offsets(calve)) == ([2, 3], [4, 1])
    calve.run("stream", "reset", "db.t", "--to", 1_700_000_000_001)
    assert offsets(calve) == [1, 1]


def test_reset_and_forget(calve, kafka):
    topic = kafka.topic(2)
    kafka.produce(topic, numbered(0, 3), partition=0)
    kafka.produce(topic, numbered(3, 1), partition=1)
    load(calve, kafka, topic)
    calve.run("stream", "reset", "db.t", "--to", "0:2")
    load(calve, kafka, topic)
    assert ids(calve) == [0, 1, 2, 2, 3]
    calve.run("stream", "reset", "db.t", "--to", "earliest")
    load(calve, kafka, topic, "--start", "latest")
    assert calve.count("db.t") == 9

    for target, cause in [("2:0", "no partition 2"), ("0:1,0:2", "each partition once"), ("0:-1", "--to takes")]:
        assert cause in calve.run("stream", "reset", "db.t", "--to", target, status=2).stderr
    calve.run("stream", "forget", "db.t")
    assert offsets(calve) == []
    calve.run("stream", "reset", "db.t", "--topic", kafka.url(topic), "--to", "0:3")
    load(calve, kafka, topic)
    assert ids(calve).count(3) == 3
    assert calve.count("db.t") == 10


def test_a_rollback_rewinds_the_offsets(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 6))
    load(calve, kafka, topic, "--checkpoint-rows", 2)
    table = calve.pyiceberg("db.t")
    table.manage_snapshots().rollback_to_snapshot(table.snapshots()[0].snapshot_id).commit()
    assert offsets(calve) == [2]
    load(calve, kafka, topic)
    assert ids(calve) == list(range(6))


@pytest.mark.parametrize("flags", [[], FOLLOW])
def test_lost_offsets_stop_the_job(calve, kafka, flags):
    topic = kafka.topic(2)
    kafka.produce(topic, numbered(0, 2), partition=0)
    kafka.produce(topic, numbered(2, 2), partition=1)
    load(calve, kafka, topic)
    kafka.produce(topic, numbered(4, 4), partition=1)
    kafka.delete_records(topic, 5, partition=1)
    kafka.add_partitions(topic, 3)
    kafka.produce(topic, numbered(8, 2), partition=2)
    kafka.delete_records(topic, 1, partition=2)
    message = load(calve, kafka, topic, *flags, status=1).stderr
    assert "offsets 2 to 4 of partition 1, 0 to 0 of partition 2" in message
    follow_advice(calve, message, "--to 1:5,2:1")
    load(calve, kafka, topic)
    assert ids(calve) == [0, 1, 2, 3, 7, 9]


def test_offsets_lost_under_a_running_job(calve, kafka, transactional):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 2))
    job = Job(calve, kafka.url(topic), "db.t", *FOLLOW)
    wait_for_rows(calve, "db.t", 2)
    begin(transactional, topic, numbered(2, 4))  # The job cannot read them yet.
    kafka.delete_records(topic, 5)
    transactional.commit_transaction()
    assert job.process.wait(HANG_SECONDS) == 1
    follow_advice(calve, job.log, "--to 0:5")
    load(calve, kafka, topic)
    assert ids(calve) == [0, 1, 5]


@pytest.mark.parametrize("when", ["stopped", "running", "frozen"])
def test_a_recreated_topic_stops_the_job_though_it_has_the_offsets(calve, kafka, when):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 2))
    job = Job(calve, kafka.url(topic), "db.t", *FOLLOW)
    wait_for_rows(calve, "db.t", 2)
    if when == "stopped":
        job.stop()
    if when == "frozen":
        job.process.send_signal(signal.SIGSTOP)
    kafka.delete_topic(topic)
    kafka.topic(name=topic)
    kafka.produce(topic, numbered(2, 5))
    job.process.send_signal(signal.SIGCONT)
    if when == "stopped":
        job = Job(calve, kafka.url(topic), "db.t")
    assert job.process.wait(HANG_SECONDS) == 1
    assert ids(calve) == [0, 1]
    assert "deleted and recreated" in job.log
    follow_advice(calve, job.log, "--to earliest")
    load(calve, kafka, topic)
    assert ids(calve) == list(range(7))


@pytest.mark.slow
def test_a_topic_recreated_in_the_middle_of_a_backlog_gives_no_row(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 1))
    load(calve, kafka, topic)
    kafka.produce(topic, numbered(1, 100, text="x" * 200_000))
    with catalog_locked(calve):
        job = Job(calve, kafka.url(topic), "db.t", "--checkpoint-rows", 1, "--memory-limit", "64MiB")
        wait_until(lambda: job.metrics()["read_bytes_total"] > 0)
        kafka.delete_topic(topic)
        kafka.topic(name=topic)
        kafka.produce(topic, numbered(1000, 101))
    assert job.process.wait(HANG_SECONDS) == 1
    assert "deleted and recreated" in job.log
    assert ids(calve) == list(range(offsets(calve)[0]))


def test_a_position_past_the_end_stops_the_job(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 2))
    load(calve, kafka, topic)
    calve.run("stream", "reset", "db.t", "--to", "0:50")
    follow_advice(calve, load(calve, kafka, topic, status=1).stderr, "--to 0:2")
    load(calve, kafka, topic)


def test_bad_messages_are_named_and_never_loop(calve, kafka):
    topic = kafka.topic(2)
    huge = {"id": -1, "text": "x" * 5000}
    kafka.produce(topic, [{"id": 0}, b"{oops", {"id": 1}, huge, {"id": 2}, b"\xff\x00"], partition=1)
    for _ in range(2):
        assert f"topic {topic}, partition 1, offset 1: " in load(calve, kafka, topic, status=1).stderr
        assert (ids(calve), offsets(calve)) == ([0], [0, 1])
    for _ in range(2):
        load(calve, kafka, topic, "--on-error", "dead-letter", "--max-record-size", "1KiB")
    assert (ids(calve), offsets(calve)) == ([0, 1, 2], [0, 6])
    letters = sorted((row["source"], row["position"]) for row in calve.rows("db.t_dead_letters"))
    assert letters == [(f"topic {topic}, partition 1", offset) for offset in (1, 3, 5)]


def test_a_message_larger_than_a_fetch(calve, kafka):
    topic = kafka.topic(config={"max.message.bytes": str(20 << 20)})
    producer = kafka.producer({"message.max.bytes": 20 << 20})
    for row in [{"id": 0, "text": ""}, {"id": 1, "text": "x" * (12 << 20)}, {"id": 2, "text": ""}]:
        producer.produce(topic, json.dumps(row))
    assert producer.flush(HANG_SECONDS) == 0
    load(calve, kafka, topic, "--memory-limit", "256MiB")
    assert sorted(len(row["text"]) for row in calve.rows("db.t")) == [0, 0, 12 << 20]


def test_kills_at_random_moments(calve, kafka):
    chance = random.Random(5)
    topic = kafka.topic(3)
    flags = ["--on-error", "dead-letter", "--checkpoint-rows", 70, "--chunk-size", "2KiB"]
    for step in range(5):
        kafka.produce(topic, [*numbered(step * 500, 500), "bad"], keys=map(str, range(501)))
        before = rows_so_far(calve, "db.t")
        job = calve.start("ingest", kafka.url(topic), "db.t", *FOLLOW, *flags)
        wait_until(lambda: rows_so_far(calve, "db.t") > before)  # noqa: B023
        time.sleep(chance.random() * 0.05)
        job.kill()
        assert job.wait() == -signal.SIGKILL
    load(calve, kafka, topic, *flags)
    assert ids(calve) == list(range(2500))
    assert calve.count("db.t_dead_letters") == 5


def test_of_two_rivals_one_stops(calve, kafka):
    topic = kafka.topic(2)
    kafka.produce(topic, numbered(0, 1))
    load(calve, kafka, topic)
    jobs = [Job(calve, kafka.url(topic), "db.t", *FOLLOW) for _ in range(2)]
    for job in jobs:
        job.wait_for(lag_records=0)
    kafka.produce(topic, numbered(1, 999), keys=map(str, range(999)))
    wait_until(lambda: any(job.process.poll() for job in jobs))
    (loser,) = (job for job in jobs if job.process.poll())
    assert "another process is loading the topic" in loser.log
    wait_until(lambda: rows_so_far(calve, "db.t") >= 1000)
    assert ids(calve) == list(range(1000))


def test_a_reset_stops_a_running_job(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 2))
    job = Job(calve, kafka.url(topic), "db.t", *FOLLOW)
    wait_for_rows(calve, "db.t", 2)
    calve.run("stream", "reset", "db.t", "--to", "0:1")
    kafka.produce(topic, numbered(2, 1))
    assert job.process.wait(HANG_SECONDS) == 1
    assert f"has moved to 0:1 in topic {topic}, but this process was at 0:2" in job.log
    assert ids(calve) == [0, 1]


@pytest.mark.slow
def test_checkpoints_that_waited_on_storage_keep_their_offsets(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, numbered(0, 1))
    job = Job(calve, kafka.url(topic), "db.t", *FOLLOW, "--checkpoint-rows", 1)
    job.wait_for(committed_rows_total=1)
    with catalog_locked(calve):
        kafka.produce(topic, numbered(1, 4))
        wait_until(lambda: list(calve.warehouse.rglob("pending/*.json")))
        job.wait_for(lag_records=4)
    job.wait_for(committed_rows_total=5, lag_records=0)
    assert (ids(calve), offsets(calve)) == (list(range(5)), [5])


def test_a_missing_topic_is_an_error_and_is_not_created(calve, kafka):
    topic = f"missing-{uuid.uuid4()}"
    assert f"there is no topic {topic} at {kafka.address}" in load(calve, kafka, topic, status=1).stderr
    assert calve.json("list") == []


def test_an_unreachable_broker(calve, closed_port):
    command = [f"kafka://{closed_port}/t", "db.t", "--kafka", "socket.timeout.ms=1000"]
    message = calve.run("ingest", *command, status=1).stderr
    assert f"cannot reach Kafka at {closed_port}" in message
    assert "Connection refused" in message

    job = Job(calve, *command, "--follow")
    job.wait_for(source_up=0, ready=0)
    assert job.get("/healthz")[0] == 200
    job.stop()


@pytest.mark.parametrize(
    ("source", "flags", "cause"),
    [
        ("kafka://{}/t", ["--kafka", "sasl.pasword=hunter2"], 'No such configuration property: "sasl.pasword"'),
        ("kafka://{}/t", ["--kafka", "hunter2"], "--kafka takes KEY=VALUE"),
        ("kafka://{}/t", ["--kafka", "sasl.password=hunter2", "--kafka", "security.protocol=hunter2"], "[secret]"),
        ("kafka://{}/t", ["--kafka", "isolation.level=read_uncommitted"], "cannot change isolation.level"),
        ("kafka://{}/t", ["--kafka", "bootstrap.servers="], "named in the address"),
        ("kafka://{}/t", ["--start", "yesterday"], "--start takes earliest, latest or a time"),
        ("kafka://me:hunter2@{}/t", [], "holds no credentials"),
        ("kafka://{}", [], "names no topic"),
        ("kafka://{}/a/b", [], "is no topic name"),
        ("kafka://{}0000/t", [], "is not of the form"),
        ("kafka:///t", [], "is not of the form"),
        ("-", ["--start", "latest"], "need a source of the form kafka://"),
    ],
)
def test_wrong_usage(calve, closed_port, source, flags, cause):
    message = calve.run("ingest", source.format(closed_port), "db.t", *flags, status=2).stderr
    assert cause in message
    assert "hunter2" not in message


def test_a_deleted_topic_holds_back_no_other(calve, kafka):
    doomed, other = kafka.topic(), kafka.topic()
    kafka.produce(doomed, [{"id": n, "text": "x" * 10_000} for n in range(1, 300)])
    flags = ("--follow", "--checkpoint-rows", 10, "--checkpoint-interval", "100ms", "--memory-limit", "64MiB")
    calve.run("ingest", calve.write("first.jsonl", [{"id": -1, "text": ""}]), "db.t")
    with catalog_locked(calve):
        job = Job(calve, kafka.url(doomed), kafka.url(other), "db.t", *flags)
        wait_until(lambda: job.metrics().get("pending_checkpoints", 0) > 0)
        kafka.delete_topic(doomed)
    kafka.produce(other, [{"id": 0}])
    wait_until(lambda: 0 in ids(calve))
    job.stop()
    loaded = ids(calve)
    assert loaded == list(range(-1, len(loaded) - 1))
