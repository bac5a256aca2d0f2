"""`calve changes`: what it prints, what that costs, and consumers."""

import json
import signal
from pathlib import Path

import pytest

from support.calve import HANG_SECONDS
from support.changes import Accounts, bag, brief, expire_unpinned, head, sides, tags
from support.samples import COLUMNS, ingest_sample
from support.v3_samples import V3, V3_VALUES, rows_with, schema_with
from support.waiting import wait_until


@pytest.mark.parametrize(
    ("version", "mode", "equality"),
    [(2, "merge-on-read", False), (3, "merge-on-read", False), (2, "merge-on-read", True), (2, "copy-on-write", False)],
)
def test_every_kind_of_delete_gives_the_same_changes(calve, driver, version, mode, equality):
    table = Accounts(driver, version=version, mode=mode)
    table.append(range(4))
    start = head(calve, "db.t")
    driver.upsert(
        "db.t",
        rows=[{"id": 300, "v": "x"}, {"id": 1, "v": "b"}, {"id": 2, "v": "a"}, {"id": 300, "v": "y"}],
        key=["id"],
        equality=equality,
    )
    middle = head(calve, "db.t")
    table.delete("id = 0")

    changes = calve.json("changes", "db.t", "--from", start)
    assert brief(changes) == [
        ("UPDATE_BEFORE", 1, "a"),
        ("UPDATE_AFTER", 1, "b"),
        ("INSERT", 300, "y"),
        ("DELETE", 0, "a"),
    ]
    assert [change["_commit_snapshot_id"] for change in changes] == [middle] * 3 + [head(calve, "db.t")]
    assert calve.json("changes", "db.t", "--from", start, "--to", middle) == changes[:3]
    backwards = calve.json("changes", "db.t", "--from", middle, "--to", start)
    assert brief(backwards) == [("UPDATE_BEFORE", 1, "b"), ("UPDATE_AFTER", 1, "a"), ("DELETE", 300, "y")]


@pytest.mark.parametrize("mode", ["merge-on-read", "copy-on-write"])
@pytest.mark.parametrize(("version", "types"), [(2, ["DELETE", "INSERT"]), (3, ["UPDATE_BEFORE", "UPDATE_AFTER"])])
def test_without_a_key_only_row_lineage_pairs_an_update(calve, driver, mode, version, types):
    Accounts(driver, keyed=False, version=version, mode=mode).append([1, 2, 2])
    start = head(calve, "db.t")
    driver.update_where("db.t", where="id = 1", values={"v": "b"})
    assert brief(calve.json("changes", "db.t", "--from", start)) == [(types[0], 1, "a"), (types[1], 1, "b")]


def test_a_key_that_repeats_has_its_deletes_first(calve, driver):
    table = Accounts(driver)
    table.append([1, 1], "z")
    start = head(calve, "db.t")
    table.upsert([1], "b")
    assert brief(calve.json("changes", "db.t", "--from", start)) == [("DELETE", 1, "z")] * 2 + [("INSERT", 1, "b")]


def test_all_types_come_through_a_comparison(calve):
    columns = list(COLUMNS.values())
    rows = ingest_sample(calve, "db.t", columns)
    start = head(calve, "db.t")
    moved = [row | {"id": row["id"] + 100} for row in rows]
    ingest_sample(calve, "db.t", columns, "--mode", "overwrite", rows=rows[:3] + moved)
    assert sides(calve.json("changes", "db.t", "--from", start)) == (
        bag(with_sorted_pairs(rows[3:])),
        bag(with_sorted_pairs(moved)),
    )


def with_sorted_pairs(rows):
    return [row | {"pairs": row["pairs"] and sorted(row["pairs"], key=lambda pair: pair["key"])} for row in rows]


def test_types_of_version_3_come_through_a_comparison(calve, driver):
    for number, (kind, values) in enumerate(V3_VALUES.items()):
        table, rows = f"db.t{number}", rows_with(values)
        driver.create_table(table, schema=schema_with(kind), properties=V3)
        driver.append(table, rows=rows)
        start = head(calve, table)
        driver.update_where(table, where="id >= 0", values={"id": -1})
        assert sides(calve.json("changes", table, "--from", start)) == (bag(rows), bag(r | {"id": -1} for r in rows))


def test_rows_have_the_columns_of_the_end(calve, driver):
    table = Accounts(driver)
    table.append([1])
    first = head(calve, "db.t")
    edits = [{"do": "rename", "path": "v", "name": "w"}, {"do": "add", "name": "n", "type": "int"}]
    driver.alter_columns("db.t", edits=edits)
    driver.update_where("db.t", where="id = 1", values={"n": 7})
    changes = calve.json("changes", "db.t")
    assert list(changes[0]) == ["id", "w", "n", "_change_type", "_commit_snapshot_id"]
    assert brief(changes) == [("INSERT", 1, "a", None), ("UPDATE_BEFORE", 1, "a", None), ("UPDATE_AFTER", 1, "a", 7)]
    assert list(calve.json("changes", "db.t", "--to", first)[0])[:-2] == ["id", "v"]
    assert calve.run("changes", "db.t").stdout.split()[:3] == ["id", "w", "n"]


def test_rows_from_before_a_retype_keep_their_values(calve, driver):
    table = Accounts(driver)
    table.append([1, 2], "5")
    table.upsert([1], "6")
    driver.alter_columns("db.t", edits=[{"do": "rename", "path": "v", "name": "w"}])
    calve.run("retype", "db.t", "w", "long")
    driver.alter_columns("db.t", edits=[{"do": "rename", "path": "w", "name": "x"}])
    table.delete("id = 2")
    assert brief(calve.json("changes", "db.t")) == [
        ("INSERT", 1, "5"),
        ("INSERT", 2, "5"),
        ("UPDATE_BEFORE", 1, "5"),
        ("UPDATE_AFTER", 1, "6"),
        ("DELETE", 2, 5),
    ]


@pytest.mark.parametrize("keyed", [True, False])
def test_a_gap_across_a_retype_needs_a_key(calve, driver, keyed):
    table = Accounts(driver, keyed=keyed)
    table.append([1], "5")
    command = ("changes", "db.t", "--consumer", "c", "--output", "json")
    calve.run(*command)
    calve.run("retype", "db.t", "v", "long")
    table.append([2], 6)
    expire_unpinned(calve, "db.t")
    result = calve.run(*command, status=0 if keyed else 1)
    assert "has another type in snapshot" in result.stderr
    changes = [("UPDATE_BEFORE", 1, None), ("UPDATE_AFTER", 1, 5), ("INSERT", 2, 6)] if keyed else []
    assert brief([json.loads(line) for line in result.stdout.splitlines()]) == changes


@pytest.mark.parametrize("equality", [False, True])
def test_files_and_manifests_that_a_commit_left_alone_are_not_read(calve, driver, equality):
    table = Accounts(driver, partition_by="truncate(100, id)")
    table.append(range(100))
    old = [*Path(calve.warehouse).glob("db/t/data/**/*.parquet")]
    if not equality:  # Those deletes may be for any partition.
        old += [Path(each.manifest_path.removeprefix("file://")) for each in manifests_of(calve)]
    table.append(range(100, 200))
    start = head(calve, "db.t")
    table.upsert([150], "b", equality=equality)
    table.append([5])
    assert len(old) == (1 if equality else 2)
    for path in old:
        path.unlink()
    changes = calve.json("changes", "db.t", "--from", start)
    assert brief(changes) == [("UPDATE_BEFORE", 150, "a"), ("UPDATE_AFTER", 150, "b"), ("INSERT", 5, "a")]


def manifests_of(calve):
    table = calve.pyiceberg("db.t")
    return table.current_snapshot().manifests(table.io)


def test_a_large_step_spills_and_keeps_its_order(calve, driver, tmp_path):
    table = Accounts(driver)
    table.append(range(20_000))
    start = head(calve, "db.t")
    changed = [n for n in range(20_000) if n % 2 or n in (0, 19_998)][::-1]
    table.upsert([n for n in changed if not 3000 < n < 9000], "b")
    expected = [n for n in sorted(changed) if not 3000 < n < 9000 for _ in range(2)]
    changes = calve.json("changes", "db.t", "--from", start, "--memory-limit", "64KiB", "--spill-dir", tmp_path)
    assert [change["id"] for change in changes] == expected
    assert [change["v"] for change in changes] == ["a", "b"] * (len(expected) // 2)
    flags = ["--from", start, "--memory-limit", "64KiB"]
    assert "/nowhere" in calve.run("changes", "db.t", *flags, env={"TMPDIR": f"{tmp_path}/nowhere"}, status=1).stderr


def test_debezium_form(calve, driver):
    table = Accounts(driver)
    table.append([1])
    table.upsert([1], "b")
    table.delete("id = 1")
    events = [json.loads(line) for line in calve.run("changes", "db.t", "--output", "debezium").stdout.splitlines()]
    old, new = {"id": 1, "v": "a"}, {"id": 1, "v": "b"}
    assert [[event["payload"][part] for part in ("op", "before", "after")] for event in events] == [
        ["c", None, old],
        ["u", old, new],
        ["d", new, None],
    ]
    assert events[2]["payload"]["source"]["snapshot_id"] == head(calve, "db.t")
    assert events[0]["schema"]["fields"][1]["fields"] == [
        {"type": "int64", "optional": False, "field": "id"},
        {"type": "string", "optional": True, "field": "v"},
    ]


def test_wrong_requests(calve, driver):
    Accounts(driver)
    assert calve.json("changes", "db.t") == []
    assert "has no snapshot 5" in calve.run("changes", "db.t", "--from", 5, status=1).stderr
    assert "has no snapshot 5" in calve.run("changes", "db.t", "--to", 5, status=1).stderr
    assert "no consumer" in calve.run("changes", "db.t", "--forget-consumer", "x", status=1).stderr
    for flags in (["--follow", "--to", 5], ["--consumer", "a@b"], ["--consumer", ""], ["--kafka", "a=b"]):
        calve.run("changes", "db.t", *flags, status=2)
    calve.run("changes", "db.t", "--publish", "orders", status=2)
    calve.run("changes", calve.warehouse / "db/t", "--consumer", "c", status=2)


def test_a_consumer_goes_on_from_its_one_tag(calve, driver):
    table = Accounts(driver)
    table.append([1])
    first = head(calve, "db.t")
    assert brief(calve.json("changes", "db.t", "--consumer", "c")) == [("INSERT", 1, "a")]
    assert calve.json("changes", "db.t", "--consumer", "c") == []
    table.upsert([1], "b")
    table.upsert([1], "c")
    [listed] = calve.json("changes", "db.t", "--list-consumers")
    assert (listed["consumer"], listed["snapshot_id"], listed["commits_behind"]) == ("c", first, 2)

    expire_unpinned(calve, "db.t")
    assert brief(calve.json("changes", "db.t", "--consumer", "c")) == [
        ("UPDATE_BEFORE", 1, "a"),
        ("UPDATE_AFTER", 1, "c"),
    ]
    second = head(calve, "db.t")
    table.append([2])
    calve.run("changes", "db.t", "--consumer", "c", "--from", first)
    assert tags(calve, "db.t") == {"calve-consumer-c": head(calve, "db.t")}

    calve.pyiceberg("db.t").manage_snapshots().rollback_to_snapshot(second).commit()
    assert brief(calve.json("changes", "db.t", "--consumer", "c")) == [("DELETE", 2, "a")]
    calve.run("changes", "db.t", "--forget-consumer", "c")
    assert tags(calve, "db.t") == {}


def test_a_consumer_stays_where_it_is_if_its_output_fails(calve, driver):
    Accounts(driver).append(range(20_000))
    with Path("/dev/full").open("w") as full:
        assert calve.start("changes", "db.t", "--consumer", "c", stdout=full).wait(HANG_SECONDS) == 1
    for end in ("kill", "close"):
        process = calve.start("changes", "db.t", "--consumer", "c", "--output", "json")
        assert json.loads(process.stdout.readline())["_change_type"] == "INSERT"
        process.kill() if end == "kill" else process.stdout.close()
        process.wait(HANG_SECONDS)
    assert tags(calve, "db.t") == {}


def test_a_signal_lets_a_consumer_finish_its_commit(calve, driver):
    table = Accounts(driver)
    table.append(range(20_000))
    first = head(calve, "db.t")
    table.append([-1])
    process = calve.start("changes", "db.t", "--consumer", "c", "--output", "json")
    process.stdout.readline()
    process.send_signal(signal.SIGTERM)
    assert len(process.stdout.readlines()) == 19_999
    assert process.wait(HANG_SECONDS) == 128 + signal.SIGTERM
    assert tags(calve, "db.t") == {"calve-consumer-c": first}


def test_follow(calve, driver):
    table = Accounts(driver)
    process = calve.start("changes", "db.t", "--follow", "--consumer", "c", "--output", "json")
    table.append([1])
    assert json.loads(process.stdout.readline())["id"] == 1
    driver.alter_columns("db.t", edits=[{"do": "add", "name": "n", "type": "int"}])
    table.delete("id = 1")
    assert brief([json.loads(process.stdout.readline())]) == [("DELETE", 1, "a", None)]
    process.send_signal(signal.SIGINT)
    assert process.wait(HANG_SECONDS) == 0
    assert tags(calve, "db.t") == {"calve-consumer-c": head(calve, "db.t")}


@pytest.mark.parametrize("event", ["dropped", "forgotten"])
def test_a_follower_stops_when_its_ground_goes(calve, driver, event):
    table = Accounts(driver)
    table.append([1])
    process = calve.start("changes", "db.t", "--follow", "--consumer", "c")
    wait_until(lambda: tags(calve, "db.t"))
    if event == "dropped":
        calve.run("drop", "db.t")
    else:
        calve.run("changes", "db.t", "--forget-consumer", "c")
        table.append([2])
    assert event in process.communicate(timeout=HANG_SECONDS)[1]
    assert process.returncode == 1
