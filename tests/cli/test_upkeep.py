"""Upkeep in the background of `calve ingest`."""

import json
import random
import signal
import subprocess
from pathlib import Path

import pytest
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from support.layout import files_of, maintain
from support.waiting import wait_for_rows, wait_until


def ids(first, end):
    return [{"id": number} for number in range(first, end)]


def ids_in(calve):
    return sorted(row["id"] for row in calve.rows("db.t", "--columns", "id"))


def summaries(calve, operation):
    snapshots = calve.pyiceberg("db.t").snapshots()
    return [snapshot.summary for snapshot in snapshots if snapshot.summary.operation.value == operation]


def test_a_run_of_many_commits_leaves_few_files_and_statistics(calve):
    source = calve.write("in.jsonl", ids(0, 300))
    assert "warning" not in calve.run("ingest", source, "db.t", "--checkpoint-rows", 1).stderr.lower()
    assert len(files_of(calve, "db.t")) <= 3 * 7
    assert ids_in(calve) == list(range(300))
    assert calve.pyiceberg("db.t").metadata.statistics
    calve.run("check", "db.t", "--deep")


@pytest.mark.parametrize(("keys", "rewrites"), [(1_000, 0), (80_000, 1)])
def test_a_run_that_replaces_many_rows_folds_its_deletes_in(calve, keys, rewrites):
    source = calve.write("in.jsonl", ids(0, keys) + ids(0, keys)[::2])
    calve.run("ingest", source, "db.t", "--key", "id", "--checkpoint-rows", keys)
    assert len(summaries(calve, "replace")) == rewrites
    assert calve.json("sql", "-c", "SELECT count(*) > 0 AS has FROM db.t.delete_files") == [{"has": not rewrites}]
    assert ids_in(calve) == list(range(keys))


def test_tiers_rewrite_a_row_a_logarithmic_number_of_times(calve, driver):
    driver.create_table("db.t", schema="id BIGINT", properties={"calve.compaction.min-input-files": "3"})
    for number in range(81):
        driver.append("db.t", rows=[{"id": number}])
        driver.compact("db.t", tiered=True)
    assert [file["record_count"] for file in files_of(calve, "db.t")] == [81]
    assert sum(int(summary["added-records"]) for summary in summaries(calve, "replace")) <= 81 * 4


def test_a_series_of_short_runs_gets_its_upkeep(calve):
    for number in range(10):
        rows = f'{{"id": {number}}}\nbad\n'
        calve.run("ingest", calve.write("in.jsonl", rows, append=True), "db.t", "--on-error", "dead-letter")
    assert len(files_of(calve, "db.t")) <= 3
    assert len(files_of(calve, "db.t_dead_letters")) <= 3
    assert (ids_in(calve), calve.count("db.t_dead_letters")) == (list(range(10)), 10)


def test_a_load_of_a_few_commits_is_left_as_it_is(calve):
    calve.run("ingest", calve.write("in.jsonl", ids(0, 12)), "db.t", "--checkpoint-rows", 1)
    assert summaries(calve, "replace") == []


def test_another_engines_table_gets_none_until_it_is_asked_for(calve, pyiceberg):
    pyiceberg.create_table("db.t", Schema(NestedField(1, "id", LongType())))
    source = calve.write("in.jsonl", ids(0, 20))
    said = calve.run("ingest", source, "db.t", "--checkpoint-rows", 1).stderr
    assert said.count("calve.upkeep.enabled=true") == said.count("`calve maintain db.t --enable`") == 1
    assert len(files_of(calve, "db.t")) == 20

    calve.run("maintain", "db.t", "--disable")
    assert "upkeep" not in calve.run("ingest", source, "db.t").stderr
    assert list(maintain(calve, "db.t", "--enable")) == ["property"]
    assert len(files_of(calve, "db.t")) == 20
    assert "upkeep" not in calve.run("ingest", source, "db.t").stderr
    assert len(files_of(calve, "db.t")) == 1


def test_a_failure_is_one_warning_and_the_stream_goes_on(calve):
    calve.run("ingest", calve.write("in.jsonl", ids(0, 8)), "db.t", "--checkpoint-rows", 1)
    damaged = Path(files_of(calve, "db.t")[0]["file_path"].removeprefix("file://"))
    whole = damaged.read_bytes()
    damaged.write_bytes(b"\0" * len(whole))
    said = calve.run("ingest", calve.write("in.jsonl", ids(8, 40), append=True), "db.t", "--checkpoint-rows", 1).stderr
    assert said.count("could not compact") == said.count(damaged.name) == 1
    damaged.write_bytes(whole)
    assert ids_in(calve) == list(range(40))


def test_a_following_stream_is_compacted_in_its_order_and_stops_cleanly(calve):
    source = calve.write("in.jsonl", ids(0, 40))
    order = "calve.compaction.sort-order=id DESC"
    process = calve.start("ingest", source, "db.t", "--follow", "--checkpoint-rows", 1, "--property", order)
    wait_for_rows(calve, "db.t", 40)
    wait_until(lambda: summaries(calve, "replace"))
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    stored = [row["id"] for row in calve.rows("db.t")]
    assert sorted(stored) == list(range(40))
    assert stored.index(7) < stored.index(0)


@pytest.mark.parametrize(
    ("version", "where"),
    [
        (3, "in the same process"),
        (2, "in another"),
        pytest.param(2, "in the same process", marks=pytest.mark.slow),
        pytest.param(3, "in another", marks=pytest.mark.slow),
    ],
)
def test_compaction_finishes_under_upserts_that_never_pause(calve, version, where):
    count, rng = 20_000, random.Random(version)
    model = dict.fromkeys(range(count), 0)
    flags = ["--key", "id", "--property", f"format-version={version}", "--property", "calve.upkeep.enabled=false"]
    source = calve.write("in.jsonl", [{"id": key, "value": 0} for key in model])
    calve.run("ingest", source, "db.t", "--checkpoint-rows", count // 8, *flags)
    inputs = {file["file_path"] for file in files_of(calve, "db.t")}
    if where == "in the same process":
        calve.run("maintain", "db.t", "--enable", "--property", "calve.compaction.sort-order=id DESC")
    stream = calve.start("ingest", "-", "db.t", "--checkpoint-rows", 5, stdin=subprocess.PIPE)

    def upsert(changes):
        for _ in range(changes):
            key = rng.randrange(count)
            model[key] += 1
            stream.stdin.write(json.dumps({"id": key, "value": model[key]}) + "\n")
        stream.stdin.flush()

    def has_finished():
        # The stream always has work waiting, but not much.
        sent = sum(model.values())
        if sent - sum(row["value"] for row in calve.rows("db.t", "--where", "value > 0")) < 300:
            upsert(300)
        return inputs.isdisjoint(file["file_path"] for file in files_of(calve, "db.t"))

    upsert(300)
    if where == "in another":
        wait_until(lambda: calve.count("db.t", "--where", "value > 0"))
        compaction = calve.start("maintain", "db.t", "--steps", "compact", "--sort-order", "id DESC")
    wait_until(has_finished)
    assert where != "in another" or compaction.wait() == 0
    stream.stdin.close()
    assert stream.wait() == 0, stream.stderr.read()
    assert sorted((row["id"], row["value"]) for row in calve.rows("db.t")) == sorted(model.items())
    calve.run("check", "db.t", "--deep")
