"""Every way of writing an encrypted table works, and leaves no value readable."""

import json
import random
import sqlite3
from contextlib import closing

import pytest

from support.driver import DriverError
from support.encryption import ENCRYPT, ENCRYPTED, SECRET, assert_nothing_in_the_clear, secret_rows
from support.keyed import UNAVAILABLE, change, wait_for_records
from support.peer import by_id
from support.waiting import wait_until

EXPIRE_ALL = ["--older-than", "0s", "--retain-last", "1", "--file-grace", "0s"]


def metadata_of(calve, table="db.t"):
    with closing(sqlite3.connect(calve.warehouse / "catalog.db")) as catalog:
        query = "SELECT metadata_location FROM iceberg_tables WHERE table_name = ?"
        (location,) = catalog.execute(query, [table.removeprefix("db.")]).fetchone()
    with open(location.removeprefix("file://")) as file:
        return json.load(file)


def private_files(calve, folder):
    return sorted(calve.warehouse.glob(f"db/t/_calve/*/{folder}/*"))


def test_the_search_finds_values_in_a_plain_table(calve):
    calve.run("ingest", calve.write("in.jsonl", secret_rows(range(3))), "db.t")
    with pytest.raises(AssertionError):
        assert_nothing_in_the_clear(calve.warehouse)


def test_upkeep_and_every_reader(calve):
    source = calve.write("in.jsonl", secret_rows(range(40)) + secret_rows(range(10)))
    bloom = ["--property", "write.parquet.bloom-filter-enabled.column.name=true"]
    calve.run(
        "ingest", source, "db.t", "--key", "id", "--partition-by", "part", "--checkpoint-rows", 2, *ENCRYPT, *bloom
    )
    assert calve.count("db.t.manifests") < 25  # They have been merged.
    assert by_id(calve.rows("db.t")) == secret_rows(range(40))
    assert calve.rows("db.t", "--where", f"name = '{SECRET}-7'") == secret_rows([7])
    assert {row["key_metadata"] for row in calve.rows("db.t.files")} == {None}
    assert calve.count("db.t.partitions") == 3
    assert len(calve.json("changes", "db.t")) >= 40
    assert "encryption.key-id" in calve.run("describe", "db.t").stdout
    assert_nothing_in_the_clear(calve.warehouse)

    calve.run("maintain", "db.t", "--sort-order", "name", *EXPIRE_ALL, "--orphan-age", "0s", "--force")
    assert calve.count("db.t.files") == 3
    assert by_id(calve.rows("db.t")) == secret_rows(range(40))
    calve.run("check", "db.t", "--deep")
    metadata = metadata_of(calve)
    assert len(metadata["snapshots"]) < 5
    assert len(metadata["encryption-keys"]) == len(metadata["snapshots"]) + 1
    assert not metadata.get("statistics")
    assert_nothing_in_the_clear(calve.warehouse)

    calve.run("drop", "db.t", "--purge")
    assert [path for path in (calve.warehouse / "db").rglob("*") if path.is_file()] == []


@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_changes_to_rows(calve, driver, mode):
    driver.create_table(
        "db.t", schema="id BIGINT, name STRING, part STRING", properties={**ENCRYPTED, "write.delete.mode": mode}
    )
    driver.append("db.t", rows=secret_rows(range(9)))
    driver.delete_where("db.t", where="id = 2")
    driver.delete_where("db.t", where="id > 6")
    assert by_id(calve.rows("db.t")) == secret_rows([0, 1, 3, 4, 5, 6])
    with pytest.raises(DriverError, match="is encrypted, and a statistics file"):
        driver.compute_statistics("db.t")
    assert_nothing_in_the_clear(calve.warehouse)


def test_dead_letters_while_staged_and_once_published(calve):
    calve.run("ingest", calve.write("in.jsonl", secret_rows([1])), "db.t", *ENCRYPT)
    calve.write("in.jsonl", [{"id": f"{SECRET}-bad"}], append=True)
    obstacle = calve.write("warehouse/db/t_dead_letters", "")
    calve.run("ingest", "in.jsonl", "db.t", "--on-error", "dead-letter", status=None)
    obstacle.unlink()
    assert len(private_files(calve, "dead-letters")) == 1
    assert_nothing_in_the_clear(calve.warehouse)

    calve.run("ingest", "in.jsonl", "db.t", "--on-error", "dead-letter")
    assert [row["text"] for row in calve.rows("db.t_dead_letters")] == [json.dumps({"id": f"{SECRET}-bad"})]
    calve.run("retype", "db.t", "id", "STRING")
    calve.run("retry", "db.t")
    assert sorted(row["id"] for row in calve.rows("db.t")) == ["1", f"{SECRET}-bad"]
    assert_nothing_in_the_clear(calve.warehouse)


def test_routed_tables_and_records_that_fit_none(calve):
    rows = [{"kind": "a", "name": SECRET}, {"name": f"{SECRET}-lost"}]
    calve.run(
        "ingest", calve.write("in.jsonl", rows), "db.t_{}", "--route-by", "kind", "--on-error", "dead-letter", *ENCRYPT
    )
    assert calve.rows("db.t_a") == rows[:1]
    (letters,) = (path.name for path in (calve.warehouse / "db").iterdir() if path.name.endswith("dead_letters"))
    assert calve.count(f"db.{letters}") == 1
    assert_nothing_in_the_clear(calve.warehouse)


def test_tombstones_and_the_last_deleted_row_outlast_a_run(calve):
    def row(key, version, body=f"{SECRET}-body"):
        return {"id": f"{SECRET}-{key}", "v": version, "body": body}

    def load(*changes):
        calve.run(
            "ingest", calve.write("in.jsonl", changes, append=True), "db.t", "--key", "id", "--order-by", "v", *ENCRYPT
        )
        assert_nothing_in_the_clear(calve.warehouse)

    load(change("c", row("a", 1)), change("c", row("b", 1)))
    load(change("d", row("a", 5)))
    assert private_files(calve, "tombstones")
    assert "last-deleted" in metadata_of(calve)["snapshots"][-1]["summary"]["calve.progress"]
    load(change("c", row("c", 5, UNAVAILABLE)), change("c", row("a", 2)))
    load(change("c", row("d", 1, f"{SECRET}-short-lived")), change("d", row("d", 2)))
    assert private_files(calve, "deleted-rows")
    load(change("c", row("e", 2, UNAVAILABLE)))
    assert by_id(calve.rows("db.t")) == [row("b", 1), row("c", 5), row("e", 2, f"{SECRET}-short-lived")]


@pytest.mark.parametrize("deletes", ["position", "equality"])
def test_checkpoints_that_wait_on_storage(calve, deletes):
    flags = ["--key", "id", "--deletes", deletes, *ENCRYPT]
    first = {"id": SECRET, "n": 0, "body": f"{SECRET}-body"}
    calve.run("ingest", calve.write("in.jsonl", [change("c", first)]), "db.t", *flags)
    body = UNAVAILABLE if deletes == "position" else first["body"]
    with closing(sqlite3.connect(calve.warehouse / "catalog.db")) as catalog:
        catalog.execute("BEGIN IMMEDIATE")
        calve.write("in.jsonl", [change("u", {**first, "n": n, "body": body}) for n in range(1, 5)], append=True)
        process = calve.start("ingest", "in.jsonl", "db.t", "--follow", "--checkpoint-rows", 1, *flags)
        wait_until(
            lambda: (
                sum(path.suffix == ".json" and path.stat().st_size > 0 for path in private_files(calve, "pending")) >= 2
            )
        )
        for path in private_files(calve, "pending"):
            assert SECRET.encode() not in path.read_bytes()
            assert path.read_bytes().startswith((b"PARE", b"calve-sealed-1\n")) or path.stat().st_size == 0
    wait_for_records(calve, "db.t", 5, process)
    process.terminate()
    assert process.wait() == 0
    assert calve.rows("db.t") == [{**first, "n": 4}]
    assert_nothing_in_the_clear(calve.warehouse)


def test_orphan_removal_spares_the_files_of_a_sealed_checkpoint(calve, driver):
    calve.run("ingest", calve.write("in.jsonl", secret_rows([0])), "db.t", *ENCRYPT)
    with closing(sqlite3.connect(calve.warehouse / "catalog.db")) as catalog:
        catalog.execute("BEGIN IMMEDIATE")
        calve.write("in.jsonl", secret_rows(range(1, 5)), append=True)
        process = calve.start("ingest", "in.jsonl", "db.t", "--follow", "--checkpoint-rows", 1)
        wait_until(
            lambda: (
                sum(path.suffix == ".json" and path.stat().st_size > 0 for path in private_files(calve, "pending")) >= 2
            )
        )
        process.kill()
        process.wait()
    pending = [path for path in private_files(calve, "pending") if path.suffix == ".json" and path.stat().st_size > 0]
    pending[0].write_bytes(pending[0].read_bytes()[:100])  # As a power cut leaves it.
    for unpublished in calve.warehouse.glob("db/t/metadata/00001-*"):  # It would claim the first checkpoint's file.
        unpublished.unlink()
    driver.remove_orphans("db.t", age_ms=0, force=True)
    # One is the table's, and one has lost its claim.
    assert len(list(calve.warehouse.glob("db/t/data/*"))) == len(pending)


def test_kill_and_resume(calve):
    source = calve.write("in.jsonl", secret_rows(range(600)))
    command = ["ingest", source, "db.t", "--key", "id", "--checkpoint-rows", 20, *ENCRYPT]
    for goal in sorted(random.Random(1).sample(range(20, 400), 3)):
        process = calve.start(*command, "--follow")
        wait_for_records(calve, "db.t", goal, process)
        process.kill()
        process.wait()
    calve.run(*command)
    assert by_id(calve.rows("db.t")) == secret_rows(range(600))
    calve.run("check", "db.t", "--deep")
