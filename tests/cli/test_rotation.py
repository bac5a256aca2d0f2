"""Logs that are renamed, copied, compressed and truncated load once."""

import gzip
import itertools
import os
import random
import shutil
import time

import pytest

from support.waiting import wait_for_rows, wait_until


class Log:
    """An application's log, and what logrotate does to it."""

    def __init__(self, calve):
        self.calve = calve
        self.path = calve.write("logs/app.log", "")
        self.written = 0
        self._clock = itertools.count(1_000_000_000)

    def write(self, count, name="app.log"):
        rows = [{"n": n} for n in range(self.written, self.written + count)]
        path = self.calve.write(f"logs/{name}", rows, append=True)
        os.utime(path, (0, next(self._clock)))
        self.written += count

    def rotate(self, *, copy=False, compress=False, keep=9):
        for number in range(keep - 1, 0, -1):
            for ending in ("", ".gz"):
                older = self.path.with_name(f"app.log.{number}{ending}")
                if older.exists():
                    older.rename(self.path.with_name(f"app.log.{number + 1}{ending}"))
        first = self.path.with_name("app.log.1")
        (shutil.copy2 if copy else os.rename)(self.path, first)
        self.path.write_bytes(b"")
        if compress:
            self.compress(first)

    @staticmethod
    def compress(path):
        packed = path.with_name(path.name + ".gz")
        packed.write_bytes(gzip.compress(path.read_bytes()))
        shutil.copystat(path, packed)
        path.unlink()

    def check(self):
        assert sorted(row["n"] for row in self.calve.rows("db.t")) == list(range(self.written))


@pytest.fixture
def log(calve):
    return Log(calve)


@pytest.mark.parametrize("source", ["logs", "logs/app.log*", "logs/app.log"])
@pytest.mark.parametrize("seed", range(3))
def test_any_history_of_rotations_while_stopped(calve, log, source, seed):
    chance = random.Random(seed)
    log.write(3)
    calve.run("ingest", source, "db.t")
    for _ in range(4):
        for _ in range(chance.randrange(3)):
            log.write(chance.choice([1, 300]))
            log.rotate(copy=chance.random() < 0.4, compress=chance.random() < 0.6)
        log.write(chance.choice([0, 1, 300]))
        calve.run("ingest", source, "db.t", "--checkpoint-rows", 200)
        log.check()


@pytest.mark.parametrize("name", ["app.log-20260101", "app-2026-01-01.log", "app.log.old", "../old/app.log.1"])
def test_rotated_names(calve, log, name):
    log.write(3)
    calve.run("ingest", ".", "db.t")
    log.write(2)
    (calve.folder / "old").mkdir()
    log.compress(log.path.rename(log.path.parent / name))
    log.write(1)
    calve.run("ingest", ".", "db.t")
    log.check()


def test_files_that_only_look_like_rotations_are_left_alone(calve, log):
    log.write(2)
    calve.run("ingest", "logs/app.log", "db.t")
    log.write(1, "app-20260101.log")
    calve.run("ingest", "logs/app-20260101.log", "db.t")
    calve.write("logs/app-20260102.log", [{"n": -1}])
    calve.run("ingest", "logs/app.log", "db.t")
    log.check()


def test_a_renamed_file_keeps_its_position_under_any_name(calve, log):
    log.write(3)
    calve.run("ingest", "logs", "db.t")
    log.path.rename(log.path.with_name("数据 1"))
    log.write(2, "数据 1")
    calve.run("ingest", "logs", "db.t")
    log.check()


def test_a_copy_in_the_making_waits_for_the_original_to_go(calve, log):
    log.write(500)
    calve.run("ingest", "logs", "db.t")
    packed = gzip.compress(log.path.read_bytes())
    for content in (packed[:100], packed):
        calve.write("logs/app.log.gz", content)
        calve.run("ingest", "logs", "db.t")
    log.path.unlink()
    calve.run("ingest", "logs", "db.t")
    log.check()


def test_the_oldest_rotation_may_be_overwritten(calve, log):
    for _ in range(5):
        log.write(2)
        calve.run("ingest", "logs", "db.t")
        log.rotate(compress=True, keep=2)
    log.check()


def test_a_truncated_file_is_an_error_unless_reloading_is_asked_for(calve, log):
    log.write(5)
    calve.run("ingest", "logs", "db.t")
    log.path.write_bytes(b"")
    log.write(1)
    assert "app.log was rewritten or truncated" in calve.run("ingest", "logs", "db.t", status=1).stderr
    calve.run("ingest", "logs", "db.t", "--on-rewrite", "reload")
    log.check()


@pytest.mark.parametrize("source", ["logs", "logs/app.log"])
def test_following_through_rotations(calve, log, source):
    process = calve.start("ingest", source, "db.t", "--follow", "--checkpoint-interval", "20ms")
    for copy in (False, True, False):
        log.write(200)
        wait_for_rows(calve, "db.t", log.written)
        log.write(1)
        log.rotate(copy=copy)
        log.write(1, "app.log.1")
    wait_for_rows(calve, "db.t", log.written)
    process.terminate()
    assert process.wait() == 0
    log.check()


@pytest.mark.parametrize("name", ["app.log.1", "app.log.gz"])
def test_a_copy_stays_unread_when_the_original_outgrows_it(calve, log, name):
    log.write(200)
    calve.run("ingest", "logs", "db.t")
    text = log.path.read_bytes()
    os.utime(calve.write(f"logs/{name}", gzip.compress(text) if name.endswith(".gz") else text), (0, 1))
    for _ in range(2):
        log.write(1)
        calve.run("ingest", "logs", "db.t")
    log.check()


def test_a_short_file_under_a_rotated_name_is_not_taken_for_a_copy(calve, log):
    log.write(200)
    calve.run("ingest", "logs", "db.t")
    log.write(1, "app.log.1")
    calve.run("ingest", "logs", "db.t")
    log.check()


@pytest.mark.parametrize("deleted", [False, True])
def test_numbered_batches_with_the_same_contents_all_load(calve, deleted):
    for number in (1, 2, 10):
        path = calve.write(f"in/batch-{number}", [{"n": n} for n in range(200)])
        calve.run("ingest", "in", "db.t")
        if deleted:
            path.unlink()
    assert calve.count("db.t") == 600


@pytest.mark.parametrize("source", ["logs", "logs/app.log"])
def test_a_log_is_read_on_between_its_copy_and_its_truncation(calve, log, source):
    log.write(200)
    copied = log.path.read_bytes()
    log.write(5)
    calve.run("ingest", source, "db.t")
    calve.write("logs/app.log.1", copied)
    log.path.write_bytes(b"")
    for _ in range(2):
        log.write(1)
        calve.run("ingest", source, "db.t")
    log.check()


@pytest.mark.parametrize("compress", [False, True])
def test_a_log_turns_over_unseen_onto_its_only_rotation(calve, log, compress):
    log.write(2)
    calve.run("ingest", "logs/app.log", "db.t")
    for _ in range(3):
        log.rotate(compress=compress, keep=1)
        calve.run("ingest", "logs/app.log", "db.t")
        log.check()
        log.write(2)


def test_rotations_in_the_midst_of_a_listing(calve, log):
    for number in range(2000):
        calve.write(f"logs/empty{number}", "")
    process = calve.start("ingest", "logs", "db.t", "--follow", "--checkpoint-interval", "20ms")
    log.write(1)
    wait_for_rows(calve, "db.t", 1)
    for number in range(30):
        for _ in range(20):
            log.write(1)
            time.sleep(0.01)
        log.path.rename(log.path.with_name(f"app.log-{20260000 + number}"))
        log.write(1)
    wait_until(lambda: process.poll() is not None or calve.count("db.t") >= log.written)
    process.terminate()
    assert process.wait() == 0, process.stderr.read()
    log.check()
