"""What Iceberg Java finds in the snapshots that add and remove files."""

import pytest

from support.delete_files import deletion_vectors, equality_deletes, position_deletes
from support.driver import DriverError
from support.small_table import SmallTable, after, ids_of, rows_of

# The label, and the checks of Java's that must see the change.
CHANGES = {
    "append": ("append", {"rows"}),
    "overwrite": ("overwrite", {"rows", "removals"}),
    "replace_partition": ("overwrite", {"rows", "removals"}),
    "drop_file": ("delete", {"removals"}),
    "copy_on_write": ("overwrite", {"rows", "removals"}),
    "compact": ("replace", {"removals"}),
    "position_delete": ("delete", {"deletes"}),
    "equality_delete": ("delete", {"deletes"}),
    "update": ("overwrite", {"rows", "deletes"}),
}


def summary_of(java):
    """Of the newest snapshot, once its totals are found to match its files."""
    summary = java.metadata("db.t")["content"]["snapshots"][-1]["summary"]
    files = java.live_files("db.t")
    for key, content in [("records", 0), ("position-deletes", 1), ("equality-deletes", 2)]:
        assert int(summary[f"total-{key}"]) == sum(file["records"] for file in files if file["content"] == content)
    assert int(summary["total-data-files"]) + int(summary["total-delete-files"]) == len(files)
    return summary


def live_deletes(java):
    return [file for file in java.live_files("db.t") if file["content"] != 0]


@pytest.mark.parametrize(
    ("change", "version"),
    [(change, v) for change, (_, seen) in CHANGES.items() for v in (1, 2, 3) if v > 1 or "deletes" not in seen],
)
def test_java_reads_the_change_and_its_checks_see_it(driver, java, change, version):
    table = SmallTable(driver, version)
    getattr(table, change)("a", 0)
    assert ids_of(java.scan("db.t").rows) == after([1, 2, 3, 4], change, "a", 0)
    assert ids_of(java.scan("db.t", snapshot=table.first).rows) == [1, 2, 3, 4]
    seen = {
        part: java.conflicts("db.t", table.first, part_file["location"], ("part", "eq", part))
        for part, part_file in table.files.items()
    }
    assert (summary_of(java)["operation"], seen["a"]) == CHANGES[change]
    assert seen["b"] == set()

    # Java's expiry deletes the files that our entries say are gone.
    java.append("db.t", rows_of("c", 200))
    java.expire_snapshots("db.t")
    assert ids_of(java.scan("db.t").rows) == [*after([1, 2, 3, 4], change, "a", 0), 200]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_only_the_manifest_that_holds_a_file_is_rewritten(driver, java, version):
    driver.create_table("db.t", schema="id BIGINT", properties={"format-version": str(version)})
    files = [driver.write_files("db.t", rows=[{"id": number}])[0] for number in range(5)]
    driver.append("db.t", added=files[:4])
    driver.append("db.t", added=files[4:])
    untouched = java.live_files("db.t")[0]
    for number in range(4):
        driver.overwrite_files("db.t", removed=[files[number]])
        summary = summary_of(java)
        assert (summary["manifests-replaced"], summary["manifests-kept"], summary["deleted-records"]) == ("1",) * 3
        assert ids_of(java.scan("db.t").rows) == list(range(number + 1, 5))
        first, *others = java.live_files("db.t")
        assert first == untouched
        assert all(file["sequence_number"] == file["file_sequence_number"] == min(version - 1, 1) for file in others)
    with pytest.raises(DriverError, match=r"conflict: .* is no longer in the table"):
        driver.overwrite_files("db.t", removed=[files[0]])


def test_a_data_file_takes_its_own_vector_out_of_a_shared_file(driver, java):
    table = SmallTable(driver, 3)
    driver.row_delta("db.t", added=deletion_vectors((table.files["a"], [0, 1]), (table.files["b"], [0])))
    table.drop_file("a", 0)
    assert [file["records"] for file in live_deletes(java)] == [1]
    assert summary_of(java)["removed-dvs"] == "1"
    assert ids_of(java.scan("db.t").rows) == [4]


def test_a_new_vector_must_replace_the_old_one(driver, java):
    table = SmallTable(driver, 3)
    old = deletion_vectors((table.files["a"], [0]), (table.files["b"], [0]))
    driver.row_delta("db.t", added=old)
    new = deletion_vectors((table.files["a"], [0, 1]))
    with pytest.raises(DriverError, match="has a deletion vector already"):
        driver.row_delta("db.t", added=new)
    with pytest.raises(DriverError, match="cannot have two deletion vectors"):
        driver.row_delta("db.t", added=new + deletion_vectors((table.files["a"], [0])), removed=old[:1])
    driver.row_delta("db.t", added=new, removed=old[:1])
    assert summary_of(java)["total-delete-files"] == "2"
    assert ids_of(java.scan("db.t").rows) == [4]


def test_deletes_go_once_all_data_is_newer(driver, java):
    table = SmallTable(driver, 2)
    table.equality_delete("a", 0)
    driver.rewrite("db.t", removed=[table.files["a"]], rows=rows_of("a", 2))
    assert len(live_deletes(java)) == 1
    table.compact("b", 0)
    assert live_deletes(java) == []
    assert summary_of(java)["removed-equality-delete-files"] == "1"
    assert ids_of(java.scan("db.t").rows) == [2, 3, 4]


def test_replacing_a_partition_drops_its_deletes_alone(driver, java):
    table = SmallTable(driver, 2)
    table.position_delete("a", 0)
    table.equality_delete("b", 0)
    table.replace_partition("a", 0)
    assert [file["content"] for file in live_deletes(java)] == [2]
    assert summary_of(java)["replace-partitions"] == "true"
    assert ids_of(java.scan("db.t").rows) == [4, 101]

    driver.set_partitioning("db.t", partition_by="")
    driver.replace_partitions("db.t", rows=rows_of("c", 7))
    assert [file["records"] for file in java.live_files("db.t")] == [1]


def test_rewritten_equality_deletes_keep_their_sequence_number(driver, java):
    table = SmallTable(driver, 2)
    first, second, merged = (equality_deletes(table.files["a"], ids) for ids in ([1], [2], [1]))
    driver.row_delta("db.t", added=[first])
    driver.row_delta("db.t", added=[second], rows=rows_of("a", 1))
    with pytest.raises(DriverError, match=r"invalid: .* one sequence number"):
        driver.rewrite("db.t", removed=[first, second], added=[merged])
    driver.rewrite("db.t", removed=[first], added=[merged])
    assert ids_of(java.scan("db.t").rows) == [1, 3, 4]


def test_row_ids_are_kept_and_never_given_twice(driver, java):
    table = SmallTable(driver, 3)
    before = java.lineage("db.t", "id")
    assert sorted(row_id for _, row_id, _ in before) == [0, 1, 2, 3]
    held = table.append("b", 0, hold=True)
    table.drop_file("a", 0)
    driver.append("db.t", rows=rows_of("c", 7), branch="side")
    driver.commit("db.t", held=[held])

    metadata = java.metadata("db.t")["content"]
    assert [(s["first-row-id"], s["added-rows"]) for s in metadata["snapshots"]] == [(0, 4), (4, 2), (6, 1), (7, 1)]
    assert metadata["next-row-id"] == 8
    assert sorted(java.lineage("db.t", "id")) == [*sorted(before)[2:], [103, 7, 4]]


def test_upgrades_keep_rows_and_deletes(calve, driver, java):
    table = SmallTable(driver, 1)
    table.append("a", 0)
    driver.upgrade("db.t", version=2)
    old = position_deletes(table.files["a"], [0])
    driver.row_delta("db.t", added=[old])
    table.copy_on_write("b", 0)
    assert ids_of(java.scan("db.t").rows) == [2, 4, 101]

    driver.upgrade("db.t", version=3)
    assert [row_id for _, row_id, _ in java.lineage("db.t", "id")] == [None] * 3
    driver.row_delta("db.t", added=deletion_vectors((table.files["a"], [0, 1])), removed=[old], rows=rows_of("c", 7))
    lineage = sorted(java.lineage("db.t", "id"))
    assert [(number, updated) for number, _, updated in lineage] == [(4, 2), (7, 3), (101, 0)]
    assert len({row_id for _, row_id, _ in lineage} - {None}) == 3
    assert ids_of(calve.rows("db.t")) == [4, 7, 101]
    assert ids_of(java.scan("db.t", snapshot=table.first).rows) == [1, 2, 3, 4]
    for version, message in [(2, "cannot go back"), (4, "version 4 is not supported")]:
        with pytest.raises(DriverError, match=message):
            driver.upgrade("db.t", version=version)


@pytest.mark.parametrize(
    ("version", "change", "message"),
    [
        (1, lambda t: t.equality_delete("a", 0), "needs format version 2"),
        (
            2,
            lambda t: t.driver.row_delta("db.t", added=deletion_vectors((t.files["a"], [0]))),
            "needs format version 3",
        ),
        (3, lambda t: t.driver.row_delta("db.t", added=[position_deletes(t.files["a"], [0])]), "only deletion vectors"),
        (2, lambda t: t.position_delete("a", 0, blind=True), "must name the snapshot it read"),
        (2, lambda t: t.driver.append("db.t", added=[equality_deletes(t.files["a"], [1])]), "is a delete file"),
        (2, lambda t: t.driver.append("db.t", added=[t.files["a"]] * 2), "is added twice"),
        (2, lambda t: t.driver.overwrite("db.t", where="id = 1"), "only some rows"),
        (2, lambda t: t.driver.rewrite("db.t", removed=[t.files["a"]], rows=rows_of("a", 1, 2, 5)), "more rows"),
        (2, lambda t: t.driver.rewrite("db.t", removed=[t.files["a"]], added=[t.files["a"]]), "both remove and add"),
    ],
)
def test_refusals(calve, driver, version, change, message):
    table = SmallTable(driver, version)
    before = sorted(calve.warehouse.rglob("metadata/*"))
    with pytest.raises(DriverError, match=f"invalid: .*{message}"):
        change(table)
    assert sorted(calve.warehouse.rglob("metadata/*")) == before
