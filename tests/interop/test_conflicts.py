"""A change is planned, another writer commits, and then the change is committed."""

import pytest
from pyiceberg.manifest import ManifestEntryStatus, ManifestWriter

from support.delete_files import deletion_vectors, equality_deletes, position_deletes
from support.driver import DriverError
from support.small_table import SmallTable, after, ids_of, rows_of

THEIRS = ["append", "position_delete", "equality_delete", "copy_on_write", "drop_file", "compact"]

# For each of THEIRS, on another row of the same file. X: a conflict. S: only if serializable. V: only with vectors.
CONFLICTS = {
    "append": "......",
    "overwrite": "SXXXXX",
    "replace_partition": "SXXXXX",
    "copy_on_write": "SXXXXX",
    "drop_file": "SXXXXX",
    "position_delete": "SV.X.X",
    "update": "SXXXXX",
    "equality_delete": "......",
    "compact": ".X.XXX",
}


def by_java(java, table, change):
    match change:
        case "append":
            java.append(table, rows_of("a", 102))
        case "position_delete" | "copy_on_write":
            java.change_rows(table, ("id", "eq", 2), merge_on_read=change == "position_delete")
        case "equality_delete":
            java.delete_by_equality(table, ["id"], [{"id": 2}], by_partition=True)
        case "drop_file":
            java.change_rows(table, ("part", "eq", "a"), merge_on_read=False)
        case "compact":
            java.compact(table)


def conflicts(driver, table, held):
    try:
        driver.commit(table, held=[held])
    except DriverError as error:
        if error.kind != "conflict":
            raise
        return True
    return False


@pytest.mark.parametrize(("version", "writer"), [(2, "calve"), (3, "calve"), (2, "java"), (3, "java")])
@pytest.mark.parametrize("ours", CONFLICTS)
def test_changes_to_one_file(driver, java, ours, version, writer):
    outcomes = ""
    for theirs in THEIRS:
        table = SmallTable(driver, version, f"db.{theirs}")
        strict, lax = (getattr(table, ours)("a", 0, hold=True, isolation=i) for i in ("serializable", "snapshot"))
        if writer == "java":
            by_java(java, table.name, theirs)
        else:
            getattr(table, theirs)("a", 1)
        outcomes += "." if not conflicts(driver, table.name, strict) else "SX"[conflicts(driver, table.name, lax)]
        ids = after([1, 2, 3, 4], theirs, "a", 1)
        expected = ids if outcomes[-1] == "X" else after(ids, ours, "a", 0)
        assert ids_of(java.scan(table.name).rows) == expected, theirs
    assert outcomes == CONFLICTS[ours].replace("V", "X" if version == 3 else ".")


@pytest.mark.parametrize("ours", CONFLICTS)
def test_changes_to_another_partition_never_conflict(calve, driver, ours):
    for theirs in THEIRS:
        table = SmallTable(driver, 3, f"db.{theirs}")
        held = getattr(table, ours)("a", 0, hold=True)
        getattr(table, theirs)("b", 1)
        driver.commit(table.name, held=[held])
        assert ids_of(calve.rows(table.name)) == after(after([1, 2, 3, 4], theirs, "b", 1), ours, "a", 0), theirs


@pytest.mark.parametrize("ours", ["overwrite", "replace_partition"])
def test_a_blind_replacement_takes_whatever_is_there(calve, driver, ours):
    table = SmallTable(driver, 2)
    held = getattr(table, ours)("a", 0, hold=True, blind=True)
    table.update("a", 1)
    driver.commit("db.t", held=[held])
    assert ids_of(calve.rows("db.t")) == [3, 4, 101]


def test_new_rows_that_bounds_rule_out_do_not_conflict(calve, driver):
    table = SmallTable(driver, 2)
    held = driver.overwrite_files("db.t", removed=[table.files["a"]], where="id < 3", hold=True)
    table.append("a", 0)
    driver.commit("db.t", held=[held])
    assert ids_of(calve.rows("db.t")) == [3, 4, 101]


def test_a_change_planned_on_an_empty_table_sees_the_first_rows(driver):
    driver.create_table("db.t", schema="id BIGINT")
    held = driver.overwrite("db.t", rows=[{"id": 1}], hold=True)
    driver.append("db.t", rows=[{"id": 2}])
    with pytest.raises(DriverError, match=r"conflict: .* added rows"):
        driver.commit("db.t", held=[held])


def test_a_rollback_breaks_the_line_of_snapshots(driver):
    table = SmallTable(driver, 2)
    table.append("b", 0)
    held = table.copy_on_write("a", 0, hold=True)
    driver.roll_back("db.t", snapshot=table.first)
    with pytest.raises(DriverError, match="conflict: cannot tell what was committed"):
        driver.commit("db.t", held=[held])


@pytest.mark.parametrize("was_empty", [False, True])
def test_expiry_cannot_hide_a_conflict(driver, peer, was_empty):
    driver.create_table("db.t", schema="id BIGINT")
    if not was_empty:
        driver.append("db.t", rows=[{"id": 1}])
    held = driver.overwrite("db.t", where="id < 10", hold=True)
    peer.append("db.t", [{"id": 2}])
    peer.append("db.t", [{"id": 20}])
    peer.expire_snapshots("db.t")
    with pytest.raises(DriverError, match="conflict: cannot tell what was committed"):
        driver.commit("db.t", held=[held])


@pytest.mark.parametrize("ours", ["position_delete", "update"])
def test_a_removal_counts_whatever_snapshot_its_entry_names(calve, driver, monkeypatch, ours):
    table = SmallTable(driver, 2)
    held = getattr(table, ours)("a", 0, hold=True, isolation="snapshot")
    add_entry = ManifestWriter.add_entry

    def keeping_the_first_id(writer, entry):
        if entry.status == ManifestEntryStatus.DELETED:
            entry.snapshot_id = table.first
        return add_entry(writer, entry)

    monkeypatch.setattr(ManifestWriter, "add_entry", keeping_the_first_id)
    calve.pyiceberg("db.t").delete("id = 2")
    assert conflicts(driver, "db.t", held)
    assert ids_of(calve.rows("db.t")) == [1, 3, 4]


@pytest.mark.parametrize(("deleted", "expected"), [(1, True), (2, False)])
def test_only_the_key_of_an_equality_delete_rules_out_a_conflict(driver, deleted, expected):
    driver.create_table("db.t", schema="id BIGINT, state STRING")
    (old,) = driver.write_files("db.t", rows=[{"id": 1, "state": "new"}, {"id": 2, "state": "new"}])
    driver.append("db.t", added=[old])
    update = {"added": [position_deletes(old, [0])], "rows": [{"id": 1, "state": "sent"}], "rewrites_rows": True}
    held = driver.row_delta("db.t", where="id = 1 AND state = 'new'", **update, hold=True)
    (whole_row,) = driver.write_files("db.t", rows=[{"id": deleted, "state": "void"}])
    driver.row_delta("db.t", added=[whole_row | {"content": 2, "equality_ids": [1]}], blind=True)
    assert conflicts(driver, "db.t", held) == expected


def test_compaction_into_another_spec_cannot_escape_an_equality_delete(driver):
    table = SmallTable(driver, 2)
    driver.set_partitioning("db.t", partition_by="bucket(2, id)")
    held = table.compact("a", 0, hold=True)
    table.equality_delete("a", 0)
    with pytest.raises(DriverError, match=r"conflict: .* added deletes"):
        driver.commit("db.t", held=[held])


def test_equality_deletes_stay_for_a_compaction_that_counted_on_them(calve, driver):
    table = SmallTable(driver, 3)
    compaction = table.compact("a", 0, hold=True)
    by_key = equality_deletes(table.files["a"], [1])
    driver.row_delta("db.t", added=[by_key])
    conversion = driver.rewrite("db.t", removed=[by_key], added=deletion_vectors((table.files["a"], [0])), hold=True)
    driver.commit("db.t", held=[compaction])
    assert conflicts(driver, "db.t", conversion)
    assert ids_of(calve.rows("db.t")) == [2, 3, 4]


def test_a_transaction_is_all_or_nothing(calve, driver):
    table = SmallTable(driver, 2)
    append, delete = table.append("b", 0, hold=True), table.copy_on_write("a", 0, hold=True)
    rename = driver.alter_columns("db.t", edits=[{"do": "rename", "path": "part", "name": "area"}], hold=True)
    table.drop_file("a", 0)
    before = sorted(calve.warehouse.rglob("metadata/*"))
    with pytest.raises(DriverError, match="conflict"):
        driver.commit("db.t", held=[append, rename, delete])
    assert sorted(calve.warehouse.rglob("metadata/*")) == before

    driver.roll_back("db.t", snapshot=table.first)
    last = driver.commit("db.t", held=[append, rename, delete])
    assert sorted((row["id"], row["area"]) for row in calve.rows("db.t")) == [(2, "a"), (3, "b"), (4, "b"), (103, "b")]
    assert [entry.snapshot_id for entry in calve.pyiceberg("db.t").history()[-2:]] == [table.first, last]
