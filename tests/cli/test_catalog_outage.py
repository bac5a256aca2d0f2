"""A catalog outage pauses a job, whatever it is doing, and the job resumes by itself."""

import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager

import pytest

from support.damage import findings
from support.job import Job
from support.waiting import wait_until

FOLLOW = ["--follow", "--checkpoint-interval", "50ms"]


@contextmanager
def outage(calve, lock="EXCLUSIVE"):
    """An exclusive lock stops readers too; an immediate one, only writers."""
    with closing(sqlite3.connect(calve.warehouse / "catalog.db", timeout=60, isolation_level=None)) as database:
        database.execute(f"BEGIN {lock}")
        yield


def add_rows(calve, first, count=1, **more):
    calve.write("in.jsonl", [{"id": i, **more} for i in range(first, first + count)], append=True)


def assert_paused(job):
    job.wait_for(catalog_up=0, ready=0)
    status, reasons = job.get("/readyz")
    assert (status, reasons.splitlines()[0]) == (503, "the catalog does not answer")
    assert job.get("/healthz")[0] == 200


def assert_holds(calve, count):
    assert sorted(row["id"] for row in calve.rows("db.t", "--columns", "id")) == list(range(count))
    assert not findings(calve, "db.t")


@pytest.mark.parametrize("lock", ["EXCLUSIVE", "IMMEDIATE"])
def test_at_the_start_of_a_bounded_load(calve, lock):
    calve.run("ingest", calve.write("other.jsonl", [{"id": 0}]), "other.t")
    add_rows(calve, 0, 3)
    calve.write("in.jsonl", "oops\n", append=True)
    with outage(calve, lock):
        job = Job(calve, "in.jsonl", "db.t", "--on-error", "dead-letter")
        assert_paused(job)
    assert job.process.wait() == 0, job.log
    assert_holds(calve, 3)
    assert calve.count("db.t_dead_letters") == 1


def test_while_idle(calve):
    add_rows(calve, 0)
    job = Job(calve, "in.jsonl", "db.t", *FOLLOW)
    job.wait_for(committed_rows_total=1)
    with outage(calve):
        assert_paused(job)
        add_rows(calve, 1)
        job.wait_for(lag_bytes=len('{"id": 1}\n'))
    job.wait_for(committed_rows_total=2, ready=1, lag_bytes=0)
    job.stop()
    assert job.log.count("paused until the catalog answers") == job.log.count("the catalog answers again") == 1
    assert_holds(calve, 2)


def test_while_a_pipes_checkpoint_is_read_again(calve):
    calve.run("ingest", calve.write("other.jsonl", [{"id": 0}]), "other.t")
    job = Job(calve, "-", "db.t", "--checkpoint-interval", "1h", "--chunk-size", 16, stdin=subprocess.PIPE)
    job.process.stdin.write('{"id": 0, "x": 1}\n')
    job.process.stdin.flush()
    wait_until(lambda: job.metrics()["read_bytes_total"] > 0)
    with outage(calve):
        job.process.stdin.write('{"id": 1, "x": "text"}\n')
        job.process.stdin.close()
        assert_paused(job)
    assert job.process.wait() == 0, job.log
    assert_holds(calve, 2)


def test_an_idle_job_stops_during_an_outage(calve):
    add_rows(calve, 0)
    job = Job(calve, "in.jsonl", "db.t", *FOLLOW)
    job.wait_for(committed_rows_total=1)
    with outage(calve):
        assert_paused(job)
        job.stop()


@pytest.mark.parametrize("seconds", [0, pytest.param(150, marks=pytest.mark.slow)])
def test_every_commit_fails(calve, seconds):
    """Health turns bad and lag grows, but memory does not, and nothing is lost."""
    rows, padding = 200, "x" * 1000
    add_rows(calve, 0, rows, padding=padding)
    job = Job(calve, "in.jsonl", "db.t", "--follow", "--checkpoint-rows", rows, "--checkpoint-interval", "1s")
    job.wait_for(committed_rows_total=rows)
    with outage(calve, "IMMEDIATE"):
        end = time.monotonic() + seconds
        add_rows(calve, rows, 30 * rows, padding=padding)
        assert_paused(job)
        wait_until(lambda: job.metrics()["pending_checkpoints"] >= (16 if seconds else 2))
        lag, memory = job.metrics()["lag_bytes"], job.memory()
        calve.write("in.jsonl", ({"id": 31 * rows + i, "padding": padding * 300} for i in range(rows)), append=True)
        while time.monotonic() < end:
            assert_paused(job)
            time.sleep(1)
        assert job.metrics()["lag_bytes"] > lag + 60e6
        assert job.memory() < memory + 30e6
    job.wait_for(committed_rows_total=32 * rows, ready=1, lag_bytes=0, pending_checkpoints=0)
    job.stop()
    assert_holds(calve, 32 * rows)


@pytest.mark.slow
def test_a_stop_that_cannot_commit_loses_nothing(calve):
    add_rows(calve, 0)
    job = Job(calve, "in.jsonl", "db.t", *FOLLOW)
    job.wait_for(committed_rows_total=1)
    with outage(calve, "IMMEDIATE"):
        add_rows(calve, 1)
        assert_paused(job)
        job.stop(status=1)
    assert "stopped before the catalog answered" in job.log
    calve.run("ingest", "in.jsonl", "db.t")
    assert_holds(calve, 2)
