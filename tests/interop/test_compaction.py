"""Compaction is planned and written, other writers commit, and then it is committed. No row may change."""

import random

import pytest

from support.damage import Victim
from support.driver import DriverError
from support.layout import EQUALITY_DELETES, POSITION_DELETES, files_of, maintain
from support.peer import by_id
from support.samples import NESTED, PRIMITIVES, ingest_sample, sample_rows
from support.small_table import ids_of
from support.v3_samples import V3, V3_VALUES, rows_with, schema_with
from support.waiting import wait_until

VERSIONS = pytest.mark.parametrize("version", [2, 3])


def create(driver, version, *files, partition_by="", **properties):
    """A file for each list of ids."""
    modes = {f"write.{command}.mode": "merge-on-read" for command in ("delete", "update", "merge")}
    properties = {"format-version": str(version), **modes, **properties}
    driver.create_table(
        "db.t", schema="id BIGINT, part INT, note STRING", partition_by=partition_by, properties=properties
    )
    return [driver.append("db.t", rows=rows_of(*ids)) for ids in files]


def rows_of(*ids, note="first"):
    return [{"id": number, "part": number % 2, "note": note} for number in ids]


def assert_ids(calve, java, expected):
    assert ids_of(calve.rows("db.t")) == ids_of(java.scan("db.t").rows) == expected


@VERSIONS
def test_an_equality_delete_during_the_rewrite_still_applies(calve, driver, java, version):
    create(driver, version, [10], [20], [30])
    held = driver.compact("db.t", hold=True)
    java.delete_by_equality("db.t", ["id"], [{"id": 20}])
    java.append("db.t", rows_of(40))
    driver.commit("db.t", held=[held])
    assert_ids(calve, java, [10, 30, 40])
    assert sorted(file["record_count"] for file in files_of(calve, "db.t")) == [1, 3]


@VERSIONS
@pytest.mark.parametrize("order", ["", "id DESC", "zorder(part, id)"])
def test_position_deletes_during_the_rewrite_are_carried(calve, driver, java, pyiceberg, version, order):
    create(driver, version, [1, 2, 3], [4, 5, 6], [7, 8, 9])
    java.change_rows("db.t", ("id", "eq", 1))
    held = driver.compact("db.t", sort_order=order, hold=True)
    java.change_rows("db.t", ("id", "eq", 3))
    java.change_rows("db.t", ("id", "eq", 8), values={"note": "second"})
    before = sorted(java.lineage("db.t", "id")) if version == 3 else None
    driver.commit("db.t", held=[held])

    expected = by_id(rows_of(2, 4, 5, 6, 7, 9) + rows_of(8, note="second"))
    assert by_id(java.scan("db.t").rows) == by_id(pyiceberg.scan("db.t").rows) == expected
    assert [file["record_count"] for file in files_of(calve, "db.t", POSITION_DELETES)] == [2]
    assert version == 2 or sorted(java.lineage("db.t", "id")) == before
    calve.run("check", "db.t", "--deep")


@VERSIONS
@pytest.mark.parametrize("index", [None, 1 << 20])
def test_a_committed_and_a_pending_delete_both_hold(calve, driver, java, version, index):
    create(driver, version, [1, 2], [3, 4])
    compaction = driver.compact("db.t", sort_order="id DESC", hold=True)
    java.change_rows("db.t", ("id", "eq", 1))
    pending = driver.delete_by_key("db.t", rows=[{"id": 4}], key=["id"], index=index, hold=True)
    driver.rehearse("db.t", held=[pending])  # It now knows the row's old place.
    driver.commit("db.t", held=[compaction])
    driver.commit("db.t", held=[pending])
    assert_ids(calve, java, [2, 3])

    calve.run("ingest", calve.write("in.jsonl", rows_of(2, note="second")), "db.t", "--key", "id")
    assert by_id(java.scan("db.t").rows) == rows_of(2, note="second") + rows_of(3)


@VERSIONS
def test_an_input_whose_rows_are_all_replaced_does_not_stop_it(calve, driver, java, version):
    create(driver, version, [1, 2], [3, 4], [5, 6])
    held = driver.compact("db.t", hold=True)
    driver.upsert("db.t", rows=rows_of(1, 2, 3, note="second"), key=["id"])
    assert len(files_of(calve, "db.t")) == 3
    driver.commit("db.t", held=[held])
    assert by_id(java.scan("db.t").rows) == rows_of(1, 2, 3, note="second") + rows_of(4, 5, 6)


@pytest.mark.parametrize("rival", ["compact", "copy_on_write", "undo_position", "undo_equality", "upgrade"])
def test_it_gives_up_and_leaves_no_file(calve, driver, java, rival):
    snapshots = create(driver, 2, [1, 2], [3, 4])
    if rival == "undo_position":
        java.change_rows("db.t", ("id", "eq", 1))
    if rival == "undo_equality":
        java.delete_by_equality("db.t", ["id"], [{"id": 1}])
    held = driver.compact("db.t", hold=True)
    if rival == "compact":
        java.compact("db.t")
    elif rival == "copy_on_write":
        java.change_rows("db.t", ("id", "eq", 1), merge_on_read=False)
    elif rival == "upgrade":
        driver.upgrade("db.t", version=3)
    else:
        java.roll_back("db.t", snapshots[-1])
    files = set(calve.warehouse.rglob("*.*"))
    with pytest.raises(DriverError, match="conflict"):
        driver.commit("db.t", held=[held])
    assert set(calve.warehouse.rglob("*.*")) == files
    assert_ids(calve, java, [2, 3, 4] if rival == "copy_on_write" else [1, 2, 3, 4])


def test_the_other_partitions_commit_when_one_gives_up(calve, driver, java):
    create(driver, 2, [1, 2, 3, 4], [5, 6, 7, 8], partition_by="part")
    held = driver.compact("db.t", hold=True)
    java.change_rows("db.t", ("id", "eq", 2))
    driver.compact("db.t", where="part = 0")
    driver.commit("db.t", held=[held])
    assert_ids(calve, java, [1, 3, 4, 5, 6, 7, 8])
    assert sorted(file["record_count"] for file in files_of(calve, "db.t")) == [3, 4]


@VERSIONS
def test_rows_that_change_partition_keep_their_partitions_equality_deletes(calve, driver, java, version):
    create(driver, version, [1, 2], [3, 4], partition_by="part")
    driver.set_partitioning("db.t", partition_by="truncate(100, id)")
    held = driver.compact("db.t", hold=True)
    driver.set_partitioning("db.t", partition_by="part")
    java.delete_by_equality("db.t", ["id"], rows_of(3), by_partition=True)
    driver.commit("db.t", held=[held])
    assert_ids(calve, java, [1, 2, 4])
    assert [file["spec_id"] for file in files_of(calve, "db.t")] == [1]


@VERSIONS
def test_equality_deletes_are_converted_without_rewriting_data(calve, driver, java, pyiceberg, version):
    create(driver, version, range(100), range(100, 200))
    java.change_rows("db.t", ("id", "eq", 7))
    java.delete_by_equality("db.t", ["id"], rows_of(5, 150, note="second"), insert=True)
    java.delete_by_equality("db.t", ["id"], [{"id": 150}, {"id": 7}])
    java.delete_by_equality("db.t", ["id"], [{"id": 999}])
    data, rows = files_of(calve, "db.t"), by_id(java.scan("db.t").rows)
    before = calve.pyiceberg("db.t").current_snapshot().snapshot_id

    report = maintain(calve, "db.t", "--steps", "deletes")["deletes"]
    assert report["converted_files"] + report["dead_files"] == 3
    assert (files_of(calve, "db.t"), files_of(calve, "db.t", EQUALITY_DELETES)) == (data, [])
    assert by_id(java.scan("db.t").rows) == by_id(pyiceberg.scan("db.t").rows) == rows
    assert len(rows) == 198
    assert calve.json("changes", "db.t", "--from", before) == []
    calve.run("check", "db.t", "--deep")


@VERSIONS
def test_a_conversion_and_a_rewrite_may_cross(calve, driver, java, version):
    for first in (0, 1):
        calve.run("drop", "db.t", "--purge", status=None)
        create(driver, version, [1, 2], [3, 4])
        held = [driver.compact("db.t", hold=True)]
        java.delete_by_equality("db.t", ["id"], [{"id": 2}])
        held.append(driver.fold_deletes("db.t", hold=True))
        java.change_rows("db.t", ("id", "eq", 3))
        driver.commit("db.t", held=[held[first]])
        driver.commit("db.t", held=[held[1 - first]])
        assert_ids(calve, java, [1, 4])
        assert (len(files_of(calve, "db.t")), files_of(calve, "db.t", EQUALITY_DELETES)) == (1, [])


def test_javas_checks_see_the_deletes_of_a_conversion(calve, driver, java):
    create(driver, 2, [1, 2])
    planned = java.delete_by_equality("db.t", ["id"], [{"id": 2}])
    driver.fold_deletes("db.t")
    assert "deletes" in java.conflicts("db.t", planned, files_of(calve, "db.t")[0]["file_path"])


@pytest.mark.parametrize(("version", "file_format"), [(1, "parquet"), (2, "orc"), (3, "avro"), (3, "parquet")])
def test_every_type_comes_through_a_sort_that_spills(calve, driver, version, file_format):
    # ORC cannot hold the last second before 1970.
    columns = [column for column in PRIMITIVES + NESTED if file_format != "orc" or "timestamp" not in column.name]
    rows = [row for first in range(0, 300, 100) for row in sample_rows(columns, first)]
    flags = ["--property", f"format-version={version}", "--property", f"write.format.default={file_format}"]
    ingest_sample(calve, "db.t", columns, "--checkpoint-rows", 5, *flags, rows=rows)
    before = by_id(calve.rows("db.t"))
    driver.compact("db.t", sort_order="id DESC", memory=1000)
    assert calve.rows("db.t") == before[::-1]


def upsert(rng, driver, java, model, step):
    rows = rows_of(*rng.sample(range(40), rng.randint(1, 8)), note=str(step))
    if rng.random() < 0.3:
        java.delete_by_equality("db.t", ["id"], rows, insert=True)
    else:
        driver.upsert("db.t", rows=rows, key=["id"])
    model |= {row["id"]: row for row in rows}


@VERSIONS
@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
def test_random_histories_match_a_model(calve, driver, java, pyiceberg, version, seed):
    rng = random.Random(seed * 10 + version)
    create(driver, version, range(40), partition_by=rng.choice(["", "part"]))
    model, held, history, landed = {row["id"]: row for row in rows_of(*range(40))}, [], [], 0
    for step in range(60):
        roll = rng.random()
        if roll < 0.35:
            upsert(rng, driver, java, model, step)
        elif roll < 0.5 and model:
            java.change_rows("db.t", ("id", "eq", model.pop(rng.choice(sorted(model)))["id"]))
        elif roll < 0.68:
            order = rng.choice(["", "note DESC, id", "zorder(id, note)"])
            held.append(driver.compact("db.t", sort_order=order, memory=rng.choice([1000, 1 << 28]), hold=True))
        elif roll < 0.74:
            held.append(driver.fold_deletes("db.t", hold=True))
        elif roll < 0.77 and history:
            snapshot, model = history[-1]
            java.roll_back("db.t", snapshot)
            model, history = dict(model), []
        elif roll < 0.8:
            driver.set_partitioning("db.t", partition_by=rng.choice(["part", "bucket(3, id)"]))
        elif held:
            lineage = sorted(driver.lineage("db.t", column="id")) if version == 3 else None
            try:
                driver.commit("db.t", held=[held.pop(rng.randrange(len(held)))])
                landed += 1
            except DriverError as error:
                if error.kind != "conflict":
                    raise
            assert by_id(java.scan("db.t").rows) == by_id(list(model.values())), step
            assert version == 2 or sorted(driver.lineage("db.t", column="id")) == lineage
        if step % 8 == 0:
            history.append((calve.pyiceberg("db.t").current_snapshot().snapshot_id, dict(model)))
    assert landed >= 3
    maintain(calve, "db.t", "--rewrite-all")
    assert files_of(calve, "db.t", POSITION_DELETES) == files_of(calve, "db.t", EQUALITY_DELETES) == []
    assert by_id(pyiceberg.scan("db.t").rows) == by_id(list(model.values()))
    calve.run("check", "db.t", "--deep")


@VERSIONS
def test_it_finishes_while_java_keeps_upserting(calve, driver, java, version):
    """Java commits by position and by equality for as long as the compaction runs."""
    count = 30_000
    source = calve.write("in.jsonl", rows_of(*range(count)))
    create(driver, version, **{"calve.upkeep.enabled": "false"})
    calve.run("ingest", source, "db.t", "--checkpoint-rows", count // 5)
    inputs = {file["file_path"] for file in files_of(calve, "db.t")}
    rng, model = random.Random(version), dict.fromkeys(range(count), "first")

    def upsert_until_done():
        rows = rows_of(*rng.sample(range(count), 20), note=str(rng.random()))
        java.delete_by_equality("db.t", ["id"], rows, insert=True)
        driver.upsert("db.t", rows=[{**rows[0], "id": (key := rng.randrange(count))}], key=["id"])
        model.update({row["id"]: row["note"] for row in rows} | {key: rows[0]["note"]})
        return compaction.poll() is not None

    compaction = calve.start("maintain", "db.t", "--steps", "compact", "--sort-order", "zorder(note, id)")
    wait_until(upsert_until_done)
    assert compaction.returncode == 0, compaction.stderr.read()
    assert inputs.isdisjoint(file["file_path"] for file in files_of(calve, "db.t"))
    assert sorted((row["id"], row["note"]) for row in java.scan("db.t").rows) == sorted(model.items())


@pytest.mark.parametrize("kind", V3_VALUES)
def test_the_types_of_version_3_come_through_a_sort_that_spills(calve, driver, kind):
    driver.create_table("db.t", schema=schema_with(kind), properties=V3)
    for row in rows_with(V3_VALUES[kind]):
        driver.append_rows("db.t", rows=[row])
    before = calve.rows("db.t")
    driver.compact("db.t", sort_order="id DESC", memory=1000)
    assert calve.rows("db.t") == before[::-1]


def test_a_list_that_overstates_its_oldest_number_revives_no_row(calve, driver, java):
    """Some releases of PyIceberg record their own snapshot's number where the oldest file has 0."""
    create(driver, 1, [1, 3])
    driver.upgrade("db.t", version=2)
    java.delete_by_equality("db.t", ["id"], [{"id": 1}])
    driver.append("db.t", rows=rows_of(5))
    driver.rewrite_manifests("db.t")
    Victim(calve).edit_list(
        lambda lines: [
            line.update(min_sequence_number=line["sequence_number"]) for line in lines if not line["content"]
        ]
    )
    for number in (2, 4):
        driver.append("db.t", rows=rows_of(number))
    driver.compact("db.t", where="part = 0")
    assert ids_of(calve.rows("db.t")) == [2, 3, 4, 5]
