"""What a keyed stream leaves in its table, as Calve, PyIceberg and Iceberg Java read it."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.keyed import UNAVAILABLE, change, in_order, wait_for_records
from support.waiting import wait_until

T = "db.t"
DATA, POSITION_DELETES, EQUALITY_DELETES = range(3)
both_versions = pytest.mark.parametrize("version", [2, 3])
every_cut = pytest.mark.parametrize("cut", ["one checkpoint", "a checkpoint each", "a run each"])


@pytest.fixture
def load(calve):
    def run(changes, *flags, cut="one checkpoint", version=2, file="in.jsonl", status=0):
        flags = ("--format", "debezium", "--key", "id", "--property", f"format-version={version}", *flags)
        flags += ("--property", "calve.compaction.enabled=false")
        flags += ("--checkpoint-rows", 1) if cut == "a checkpoint each" else ()
        for some in [[one] for one in changes] if cut == "a run each" else [changes]:
            result = calve.run("ingest", calve.write(file, some, append=True), T, *flags, status=status)
        return result.stderr

    return run


@pytest.fixture
def rows(calve, java, pyiceberg):
    def read():
        found = in_order(calve.rows(T))
        assert in_order(java.scan(T).rows) == in_order(pyiceberg.scan(T).rows) == found
        return sorted(found, key=lambda row: row["id"])

    return read


def follow(calve, *flags):
    flags = ("--format", "debezium", "--key", "id", "--follow", "--checkpoint-interval", "50ms", *flags)
    return calve.start("ingest", "in.jsonl", T, *flags)


def live(java, content):
    return [file for file in java.live_files(T) if file["content"] == content]


def summaries(calve):
    return [snapshot.summary for snapshot in calve.pyiceberg(T).snapshots()]


def creations(ids, **columns):
    return [change("c", {"id": number, **columns}) for number in ids]


def private_files(calve, folder):
    return sorted(calve.warehouse.glob(f"db/t/_calve/*/{folder}/*"))


@every_cut
def test_a_row_moves_to_another_partition(load, rows, cut):
    changes = [*creations([7, 8], state="new"), change("u", {"id": 7, "state": "paid"})]
    load(changes, "--partition-by", "state", cut=cut)
    assert rows() == [{"id": 7, "state": "paid"}, {"id": 8, "state": "new"}]


@both_versions
def test_a_delete_needs_only_the_key(load, rows, version):
    changes = [*creations([1, 2], created="2024-01-01T10:00:00Z"), change("d", {"id": 1})]
    load(changes[:2], "--partition-by", "day(created)", version=version)
    load(changes[2:], version=version)
    assert [row["id"] for row in rows()] == [2]


def test_checkpoints_that_wait_on_storage_keep_their_order(calve, load, rows):
    load(creations([1, 2], n=0, body="long"))
    with closing(sqlite3.connect(calve.warehouse / "catalog.db")) as catalog:
        catalog.execute("BEGIN IMMEDIATE")
        changes = [change("u", {"id": 1, "n": n, "body": UNAVAILABLE}) for n in range(1, 4)]
        calve.write("in.jsonl", [*changes, change("u", {"id": 2, "n": 9, "body": "new"})], append=True)
        process = follow(calve, "--checkpoint-rows", 1)
        wait_until(lambda: sum(path.name.endswith(".json.keys") for path in private_files(calve, "pending")) == 2)
    wait_for_records(calve, T, 6, process)
    process.terminate()
    assert process.wait() == 0
    assert rows() == [{"id": 1, "n": 3, "body": "long"}, {"id": 2, "n": 9, "body": "new"}]
    assert private_files(calve, "pending") == []


@both_versions
def test_an_old_row_is_updated_after_the_spec_changes(java, load, rows, version):
    load(creations([1, 2], ts="2024-01-15T00:00:00Z", n=0), "--partition-by", "month(ts)", version=version)
    java.repartition(T, [["ts", "day"]])
    load([change("u", {"id": 1, "ts": "2024-01-15T00:00:00Z", "n": 1})], version=version)
    assert [(row["id"], row["n"]) for row in rows()] == [(1, 1), (2, 0)]


def test_two_deletes_from_one_file_leave_one_vector(java, load, rows):
    load(creations(range(4)), version=3)
    load([change("d", {"id": 0}), change("d", {"id": 2})], cut="a checkpoint each", version=3)
    assert rows() == [{"id": 1}, {"id": 3}]
    assert len(live(java, POSITION_DELETES)) == 1


@every_cut
def test_an_unavailable_value_stays_as_it_was(load, rows, cut):
    first = {"id": 1, "n": 0, "a": "old a", "b": "old b", "deep": {"list": [1, 2]}}
    changes = [
        change("c", first),
        change("u", first | {"n": 1, "a": UNAVAILABLE, "b": "new b"}),
        change("u", first | {"n": 2, "a": UNAVAILABLE, "b": UNAVAILABLE, "added": True}),
    ]
    assert "no earlier row" not in load(changes, cut=cut)
    assert rows() == [first | {"n": 2, "b": "new b", "added": True}]


def test_an_unavailable_value_with_no_old_row_is_null(load, rows):
    load(creations([1], body="deleted"))
    warning = load([change("d", {"id": 1}), change("u", {"id": 1, "body": UNAVAILABLE})])
    assert "1 update left columns as they were, but the table has no earlier row" in warning
    assert rows() == [{"id": 1, "body": None}]


@every_cut
@pytest.mark.parametrize("patched_before", [False, True])
def test_a_key_changes_by_delete_tombstone_and_create(calve, load, rows, cut, patched_before):
    changes = [*creations([1], body="long"), *[change("u", {"id": 1, "body": UNAVAILABLE})] * patched_before]
    load([*changes, change("d", {"id": 1})], cut=cut)
    load([None, change("c", {"id": 2, "body": UNAVAILABLE})], cut=cut)
    assert rows() == [{"id": 2, "body": "long"}]
    assert calve.json("stream", "list", T)[0]["records"] == len(changes) + 3


@every_cut
def test_a_truncate_removes_what_came_before_it(java, load, rows, cut):
    load(creations([1, 2, 3]))
    load([change("d", {"id": 1}), *creations([4]), change("t"), *creations([2])], cut=cut)
    assert rows() == [{"id": 2}]
    assert len(live(java, DATA)) == 1


@both_versions
def test_files_with_no_row_left_go_with_their_deletes(calve, java, load, rows, version):
    load(creations([1, 2]), version=version)
    load([change("d", {"id": 1}), change("d", {"id": 2})], cut="a checkpoint each", version=version)
    load([*creations([3]), change("d", {"id": 3}), change("d", {"id": 4})], version=version)
    assert rows() == java.live_files(T) == []
    assert len(list(calve.warehouse.glob("db/t/data/*"))) == 2  # Those of the first two snapshots.


def test_snapshots_say_what_they_did(calve, load):
    load(creations([1, 2, 3], n=0))
    summary = load([change("u", {"id": 1, "n": 1}), *creations([4], n=0), change("d", {"id": 2})])
    assert "Loaded 3 records" in summary
    assert "1 inserted, 1 updated, 1 deleted" in summary
    load([change("d", {"id": 4})])
    load([change("d", {"id": 99})])
    names = ("calve.inserted", "calve.updated", "calve.deleted", "added-position-deletes", "added-records")
    assert [(one.operation.value, *(one[name] for name in names)) for one in summaries(calve)] == [
        ("append", "3", "0", "0", None, "3"),
        ("overwrite", "1", "1", "1", "2", "2"),
        ("delete", "0", "0", "1", "1", None),
        ("append", "0", "0", "0", None, None),
    ]


def test_position_deletes_are_merged_in_tiers(calve, java, load, rows):
    load(creations(range(1000)))
    load([change("d", {"id": number}) for number in range(40)], cut="a checkpoint each")
    assert rows() == [{"id": number} for number in range(40, 1000)]
    assert len(live(java, POSITION_DELETES)) <= 8
    assert sum(int(one["added-position-deletes"] or 0) for one in summaries(calve)) <= 3 * 40


@every_cut
@pytest.mark.parametrize("versions", [(-1, 2, 256), (-0.5, 0.25, 1e9), ("a", "ab", "é")], ids=str)
def test_a_backfill_does_not_undo_newer_changes(load, rows, cut, versions):
    old, middle, new = versions
    live_changes = [*creations([1], v=new, by="live"), change("d", {"id": 2, "v": middle})]
    load([*live_changes, *creations([3], v=middle, by="live")], "--order-by", "v", cut=cut)
    backfill = [change("r", {"id": number, "v": old if number < 3 else middle, "by": "old"}) for number in (1, 2, 3)]
    load(backfill, "--order-by", "v", "--stream", "backfill", file="old.jsonl", cut=cut)
    assert [(row["id"], row["by"]) for row in rows()] == [(1, "live"), (3, "old")]  # A tie goes to the later.


def test_deleted_keys_are_kept_in_a_few_files_that_the_progress_names(calve, load, rows):
    flags = ("--order-by", "v", "--schema", "id BIGINT, v BIGINT")
    load([change("d", {"id": number, "v": 5}) for number in range(24)], *flags, cut="a checkpoint each")
    progress = json.loads(summaries(calve)[-1]["calve.progress"])["streams"]["default"]
    assert 1 <= len(progress["keyed"]["tombstones"]) <= 5
    calve.run("stream", "reset", T, "--to", "earliest")
    assert "24 outdated" in load(creations(range(25), v=4), *flags, file="other.jsonl")
    assert rows() == [{"id": 24, "v": 4}]


def test_a_damaged_file_of_deleted_keys_stops_the_stream(calve, load):
    load([*creations([1], v=1), change("d", {"id": 2, "v": 5})], "--order-by", "v")
    [path] = private_files(calve, "tombstones")
    path.write_bytes(path.read_bytes()[:-5] + b"\xff" * 5)
    assert f"{path.name} is damaged" in load(creations([2], v=1), "--order-by", "v", status=1)
    assert calve.count(T) == 1


def test_a_running_stream_follows_the_rollback_of_another(calve, java, load, rows):
    """It starts after the delete, so it must bring the row back and forget that the key was deleted."""
    load(creations([1, 2], v=1), "--order-by", "v")
    head = calve.pyiceberg(T).current_snapshot().snapshot_id
    load([change("d", {"id": 1, "v": 9})], "--order-by", "v", "--stream", "other", file="other.jsonl")
    process = follow(calve, "--order-by", "v")
    assert any(line.startswith("Stream:") for line in process.stderr)
    java.roll_back(T, head)
    calve.write("in.jsonl", creations([1], v=2), append=True)
    wait_for_records(calve, T, 3, process)
    assert rows() == [{"id": 1, "v": 2}, {"id": 2, "v": 1}]


def test_a_running_stream_reads_no_file_twice(calve, load):
    load(creations(range(10), n=0))
    process = follow(calve)
    hidden = {}
    for n in range(1, 4):
        calve.write("in.jsonl", [change("u", {"id": number, "n": n}) for number in (0, n)], append=True)
        wait_for_records(calve, T, 10 + 2 * n, process)
        for path in calve.warehouse.glob("db/t/data/*.parquet"):
            hidden[path] = path.rename(path.with_suffix(".hidden"))
    for path, place in hidden.items():
        place.rename(path)
    assert {row["id"]: row["n"] for row in calve.rows(T)} == dict.fromkeys(range(10), 0) | {0: 3, 1: 1, 2: 2, 3: 3}


@pytest.mark.parametrize("memory", ["1GiB", "64KiB"])
def test_an_overwrite_keeps_the_last_row_of_each_key(calve, java, load, rows, memory):
    load(creations([-1], n=0))
    changes = [change("r", {"id": n % 1500, "n": n}) for n in range(3000)]
    load(changes, "--mode", "overwrite", "--memory-limit", memory, "--spill-dir", calve.home, file="export.jsonl")
    assert rows() == [{"id": n, "n": n + 1500} for n in range(1500)]
    assert len(summaries(calve)) == 2
    assert private_files(calve, "pending") == list(calve.home.iterdir()) == []


def test_the_index_spills_and_the_next_run_clears_up_after_a_crash(calve, load):
    load(creations(range(3000), n=0))
    flags = ("--memory-limit", "64KiB", "--spill-dir", calve.home)
    calve.write("in.jsonl", creations([0], n=1), append=True)
    process = follow(calve, *flags)
    wait_for_records(calve, T, 3001, process)
    [folder] = calve.home.iterdir()
    load(creations([1], n=1), *flags, "--stream", "other", file="other.jsonl")
    assert list(calve.home.iterdir()) == [folder]
    process.kill()
    process.wait()
    load(creations(range(2, 3000), n=1), *flags)
    assert list(calve.home.iterdir()) == []
    assert calve.count(T) == calve.count(T, "--where", "n = 1") == 3000


def test_equality_deletes_on_request(calve, java, load):
    flags = ("--deletes", "equality", "--partition-by", "state")
    load(creations([1, 2, 3], state="new", body="long"), *flags)
    load([*creations([1, 1], state="paid", body="x"), change("d", {"id": 2})], *flags)
    load([change("u", {"id": 3, "state": "paid", "body": UNAVAILABLE})], *flags)
    expected = [{"id": 3, "state": "paid", "body": "long"}, {"id": 1, "state": "paid", "body": "x"}]
    assert in_order(java.scan(T).rows) == in_order(calve.rows(T)) == expected
    assert live(java, EQUALITY_DELETES)
    assert "--deletes equality never reads" in load([], *flags, "--order-by", "state", status=2)


def test_a_key_whose_type_is_widened_is_still_found(calve, java, load, rows):
    load(creations([1, 2], n=0), "--schema", "id INT")
    process = follow(calve)
    calve.write("in.jsonl", creations([1], n=1), append=True)
    wait_for_records(calve, T, 3, process)
    java.alter_column(T, "widen", "id", "long")
    calve.write("in.jsonl", creations([2, 1 << 40], n=1), append=True)
    wait_for_records(calve, T, 5, process)
    assert rows() == [{"id": number, "n": 1} for number in (1, 2, 1 << 40)]


def test_format_version_1_is_refused(calve, load):
    assert "from format version 2 on" in load(creations([1]), version=1, status=2)
    assert list(calve.warehouse.rglob("*.parquet")) == []
