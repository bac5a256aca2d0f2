"""`calve ingest table:…`: one table follows another, exactly once."""

import signal
from random import Random

import pytest

from support.calve import HANG_SECONDS
from support.changes import Accounts, bag, expire_unpinned, head, tags
from support.samples import COLUMNS, ingest_sample
from support.v3_samples import V3, V3_VALUES, rows_with, schema_with
from support.waiting import rows_so_far, wait_for_rows, wait_until

COPY = ("ingest", "table:db.t", "db.copy")


def is_equal(calve, copy="db.copy"):
    return bag(calve.rows(copy)) == bag(calve.rows("db.t"))


def columns_of(calve, table):
    return [(field.name, str(field.field_type)) for field in calve.pyiceberg(table).schema().fields]


def test_appends_chain_and_checkpoints_are_exact(calve, driver):
    table = Accounts(driver, keyed=False)
    table.append([1, 1, 2, 3, 4, 5, 6])
    table.delete("id = 6")
    calve.run(*COPY, "--dry-run")
    assert tags(calve, "db.t") == {}
    calve.run(*COPY, "--checkpoint-rows", 4)
    table.append([7, 8, 9])
    table.append([10, 11])
    assert "resumes after snapshot" in calve.run(*COPY, "--checkpoint-rows", 4).stderr
    calve.run(*COPY)
    assert [each.summary["added-records"] for each in calve.pyiceberg("db.copy").snapshots()] == ["4", "2", "4", "1"]
    calve.run("ingest", "table:db.copy", "table:db.copy", "db.third")
    assert is_equal(calve)
    assert is_equal(calve, "db.third")
    assert list(tags(calve, "db.t").values()) == [head(calve, "db.t")]
    [position] = calve.json("stream", "list", "db.copy", "--files")
    assert (position["lines"], position["position"]) == (11, f"after snapshot {head(calve, 'db.t')} of table:db.t")
    calve.run("stream", "forget", "db.copy")
    assert tags(calve, "db.t") == {}


def test_types_are_kept(calve, driver):
    ingest_sample(calve, "db.t", list(COLUMNS.values()))
    calve.run(*COPY)
    assert is_equal(calve)
    assert columns_of(calve, "db.copy")[:17] == columns_of(calve, "db.t")[:17]
    for number, (kind, values) in enumerate(V3_VALUES.items()):
        if kind != "unknown":
            driver.create_table(f"db.t{number}", schema=schema_with(kind), properties=V3)
            driver.append(f"db.t{number}", rows=rows_with(values))
            calve.run("ingest", f"table:db.t{number}", f"db.copy{number}")
            assert calve.rows(f"db.copy{number}") == rows_with(values)
            assert kind in calve.run("describe", f"db.copy{number}").stdout


@pytest.mark.parametrize(("version", "mode"), [(2, "merge-on-read"), (3, "merge-on-read"), (2, "copy-on-write")])
def test_a_keyed_source_gives_a_keyed_copy(calve, driver, version, mode):
    table = Accounts(driver, version=version, mode=mode)
    table.append(range(10))
    calve.run(*COPY)
    assert calve.pyiceberg("db.copy").schema().identifier_field_names() == {"id"}
    table.upsert([1, 2, 20], "b")
    table.delete("id < 2")
    table.append([0], "again")
    driver.update_where("db.t", where="id = 5", values={"id": 50})
    calve.run(*COPY, "--checkpoint-rows", 2)
    assert is_equal(calve)

    start = head(calve, "db.t")
    table.upsert([3, 30], "c")
    calve.run(*COPY)
    driver.roll_back("db.t", snapshot=start)
    calve.run(*COPY)
    assert is_equal(calve)


def test_columns_follow_the_source(calve, driver):
    driver.create_table("db.t", schema="id INT NOT NULL, n INT")
    driver.alter_columns("db.t", edits=[{"do": "identify", "paths": ["id"]}])
    driver.append_rows("db.t", rows=[{"id": 1, "n": 1}, {"id": 2, "n": 2}])
    calve.run(*COPY)
    edits = [{"do": "widen", "path": name, "type": "long"} for name in ("id", "n")]
    driver.alter_columns("db.t", edits=[*edits, {"do": "add", "name": "day", "type": "date"}])
    driver.upsert("db.t", rows=[{"id": 1, "n": 3, "day": "2024-01-01"}], key=["id"])
    driver.delete_where("db.t", where="id = 2")
    calve.run(*COPY)
    assert is_equal(calve)
    assert columns_of(calve, "db.copy") == columns_of(calve, "db.t")


@pytest.mark.parametrize("key", [[], ["--key", "id"], ["--key", "n"]])
def test_a_retype_of_the_source_loses_no_value(calve, key):
    def append(number, n):
        calve.run("ingest", calve.write(f"{number}.jsonl", [{"id": number, "n": n}]), "db.t")

    append(1, 10)
    calve.run(*COPY, *key)
    append(2, 20)
    calve.run("retype", "db.t", "n", "string")
    calve.run(*COPY, *key)
    assert bag(calve.rows("db.copy")) == bag([{"id": 1, "n": 10}, {"id": 2, "n": 20}])

    append(3, "thirty")
    refusal = calve.run(*COPY, *key, status=1).stderr
    assert "'thirty'" in refusal
    assert ("calve retype db.copy n" in refusal) == ("n" not in key)  # A stray key is no reason to retype.
    if "n" not in key:
        calve.run("retype", "db.copy", "n", "string")
        calve.run(*COPY, *key)
        assert is_equal(calve)


def test_a_table_cannot_be_routed(calve, driver):
    Accounts(driver).append([1])
    assert "cannot be routed" in calve.run("ingest", "table:db.t", "db.by_{}", "--route-by", "v", status=2).stderr
    assert calve.catalog.list_tables("db") == [("db", "t")]
    assert tags(calve, "db.t") == {}


def test_a_delete_needs_only_its_key_to_fit(calve, driver):
    table = Accounts(driver)
    table.append([1, 2], "5")
    table.append([3], "no number")
    flags = ["--schema", "v INT", "--on-error", "dead-letter"]
    calve.run(*COPY, *flags)
    table.delete("id >= 2")
    calve.run(*COPY, *flags)
    assert calve.rows("db.copy") == [{"id": 1, "v": 5}]
    assert calve.count("db.copy_dead_letters") == 1


def test_a_key_keeps_the_latest_row_of_a_table_that_only_grows(calve, driver):
    table = Accounts(driver, keyed=False)
    for value in "cab":
        table.append([1, ord(value)], value)
    calve.run(*COPY, "--key", "id")
    assert {row["id"]: row["v"] for row in calve.rows("db.copy")} == {1: "b", 97: "a", 98: "b", 99: "c"}


@pytest.mark.parametrize("version", [2, 3])
def test_changes_that_need_a_key_are_refused_without_one(calve, driver, version):
    table = Accounts(driver, keyed=False, version=version)
    table.append([1, 2])
    calve.run(*COPY)
    table.append([3])
    driver.update_where("db.t", where="id = 1", values={"v": "A"})
    for _ in range(2):
        assert "has no key" in calve.run(*COPY, status=1).stderr
        assert sorted(row["id"] for row in calve.rows("db.copy")) == [1, 2, 3]
    calve.run("stream", "reset", "db.copy", "--to", "latest")
    table.append([4])
    calve.run(*COPY)
    assert sorted(row["id"] for row in calve.rows("db.copy")) == [1, 2, 3, 4]
    assert list(tags(calve, "db.t").values()) == [head(calve, "db.t")]
    calve.run(*COPY, "--mode", "overwrite")
    assert is_equal(calve)
    assert list(tags(calve, "db.t").values()) == [head(calve, "db.t")]


def test_a_source_that_is_missing_dropped_or_replaced(calve, driver):
    assert "no table db.t" in calve.run(*COPY, status=1).stderr
    Accounts(driver).append([1])
    calve.run("ingest", "table:db.t", "db.t", status=2)
    process = calve.start(*COPY, "--follow", "--checkpoint-interval", "50ms")
    wait_for_rows(calve, "db.copy", 1)
    calve.run("drop", "db.t")
    assert "dropped" in process.communicate(timeout=HANG_SECONDS)[1]
    assert process.returncode == 1
    Accounts(driver).append([2])
    assert "replaced" in calve.run(*COPY, status=1).stderr
    calve.run("stream", "reset", "db.copy", "--file", "table:db.t", "--to", "earliest")
    calve.run(*COPY)
    assert calve.count("db.copy") == 2


def test_kills_rivals_and_expiry_during_a_first_load(calve, driver):
    table = Accounts(driver, keyed=False)
    for part in range(4):
        table.append(range(part * 1000, part * 1000 + 1000))
    table.delete("id < 50 OR id = 1500")
    for turn in range(3):
        before = rows_so_far(calve, "db.copy")
        rivals = [calve.start(*COPY, "--checkpoint-rows", rows) for rows in (37, 101)]
        wait_until(lambda: rows_so_far(calve, "db.copy") > before + 600 or all(p.poll() is not None for p in rivals))  # noqa: B023
        for process in rivals:
            process.kill()
            process.wait()
        table.append([-turn])
        table.append([-turn])
        expire_unpinned(calve, "db.t")
    calve.run(*COPY)
    assert is_equal(calve)
    assert list(tags(calve, "db.t").values()) == [head(calve, "db.t")]


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 5))])
def test_a_chain_of_followers_through_kills_and_compaction(calve, driver, seed):
    random, table = Random(seed), Accounts(driver, version=2 + seed % 2)
    table.append(range(40))
    calve.run(*COPY)
    flags = ["--follow", "--checkpoint-interval", "50ms", "--checkpoint-rows", 7]
    last = calve.start("ingest", "table:db.copy", "db.third", *flags)
    for turn in range(4):
        start, process = head(calve, "db.copy"), calve.start(*COPY, *flags)
        table.upsert(random.sample(range(60), 25), f"v{turn}", equality=random.random() < 0.3)
        table.delete(f"id > {random.randrange(30, 60)}")
        driver.compact("db.t", rewrite_all=True)
        wait_until(lambda: head(calve, "db.copy") != start or process.poll() is not None)  # noqa: B023
        process.kill()
        assert process.wait() == -signal.SIGKILL, process.stderr.read()
    calve.run(*COPY)
    assert is_equal(calve)
    wait_until(lambda: last.poll() is not None or is_equal(calve, "db.third"))
    last.terminate()
    assert last.wait(HANG_SECONDS) == 0, last.stderr.read()
