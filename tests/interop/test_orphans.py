"""Orphan removal takes old files that nothing names, and keeps whatever is in doubt."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.driver import DriverError
from support.java import Java
from support.samples import sample_schema
from support.small_table import SmallTable, ids_of, rows_of
from support.table_files import HOUR_MS, TableFiles, path_of


@pytest.fixture
def files(calve):
    return TableFiles(calve)


def removed(driver, files, table="db.t", **options):
    """Ages every file and removes orphans. Returns the names of the files that went."""
    files.age()
    before = files.everything()
    reported = driver.remove_orphans(table, **options)["files"]
    gone = before - files.everything()
    assert set(map(path_of, reported)) == gone
    return sorted(path.name for path in gone)


def put(files, *names):
    for name in names:
        (files.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (files.folder / name).write_text("stray")


def test_only_the_stray_goes(calve, driver, java, files):
    table = SmallTable(driver, 3)
    table.position_delete("a", 0)
    table.overwrite("b", 0)
    driver.compute_statistics("db.t")
    put(files, "metadata/version-hint.text", "data/part=a/stray.parquet")
    put(files, "data/.hidden.parquet", "data/_temporary/x.parquet", "data/in.jsonl", "x.parquet", "inbox/x.parquet")
    assert removed(driver, files) == ["stray.parquet"]
    assert ids_of(java.scan("db.t").rows) == ids_of(calve.rows("db.t")) == [2, 103]
    assert ids_of(java.scan("db.t", snapshot=table.first).rows) == [1, 2, 3, 4]


def test_what_crashes_leave_goes(driver, files):
    SmallTable(driver, 2)
    private = files.private.relative_to(files.folder)
    put(files, "metadata/m.avro", "metadata/00009-torn.metadata.json", f"{private}/ledger/l.json", "data/_p=1/d.orc")
    shutil.copy(files.metadata_file, files.folder / "metadata/00001-lost.metadata.json")
    assert removed(driver, files, location=str(files.folder / "data")) == ["d.orc"]
    assert removed(driver, files) == ["00001-lost.metadata.json", "00009-torn.metadata.json", "l.json", "m.avro"]


def test_young_files_stay_and_a_short_age_needs_force(calve, driver, files):
    SmallTable(driver, 2)
    put(files, "data/stray.parquet")
    files.age(days=2)
    assert driver.remove_orphans("db.t")["files"] == []
    with pytest.raises(DriverError, match=r"usage: .*24 hours"):
        driver.remove_orphans("db.t", age_ms=HOUR_MS)
    with pytest.raises(DriverError, match=r"usage: .*not in the folder"):
        driver.remove_orphans("db.t", location=str(calve.warehouse))
    driver.update_properties("db.t", set={"calve.orphans.min-age-ms": "0"})
    with pytest.raises(DriverError, match=r"usage: calve\.orphans\.min-age-ms"):
        driver.remove_orphans("db.t")
    assert len(driver.remove_orphans("db.t", force=True, dry_run=True)["files"]) == 1
    assert removed(driver, files, age_ms=HOUR_MS, force=True) == ["stray.parquet"]


def test_every_spelling_of_a_location_and_a_neighbour_are_kept(calve, driver, files):
    SmallTable(driver, 2)
    SmallTable(driver, 2, name="db.t2")
    neighbour = TableFiles(calve, "db.t2")
    neighbour.age()
    link = calve.folder / "link"
    link.symlink_to(files.folder)
    for n, root in enumerate(["file:{}", "{}", "file://localhost{}", "file://{}/", "s3a://b/t", "s3://b/t", str(link)]):
        (file,) = driver.write_files("db.t", rows=rows_of("a", n))
        inside = path_of(file["location"]).relative_to(files.folder)
        driver.append("db.t", added=[file | {"location": f"{root.format(files.folder)}/{inside}"}])
    put(files, "data/stray.parquet")
    assert removed(driver, files) == ["stray.parquet"]
    assert calve.count("db.t2", "--where", "id > 0") == 4


def test_links_are_not_followed_and_keep_their_targets(calve, driver, files):
    SmallTable(driver, 2)
    outside = calve.write("elsewhere/theirs.parquet", "theirs")
    (files.folder / "data/more").symlink_to(outside.parent)
    (files.folder / "data/theirs.parquet").symlink_to(outside)
    (file,) = driver.write_files("db.t", rows=rows_of("a", 9))
    alias = files.folder / "data/alias.parquet"
    alias.symlink_to(path_of(file["location"]))
    driver.append("db.t", added=[file | {"location": str(alias)}])
    assert removed(driver, files) == []
    assert outside.exists()


@pytest.mark.parametrize("place", ["inner", "data/inner", "data", "metadata/inner"])
def test_a_table_inside_the_folder_is_left_alone(calve, driver, files, place):
    SmallTable(driver, 2)
    schema = pa.schema([("id", pa.int64())])
    inner = calve.catalog.create_table("db.inner", schema, location=f"file://{files.folder}/{place}")
    inner.append(pa.table({"id": [7]}))
    assert removed(driver, files) == []


def test_a_renamed_table_that_shares_the_folder_is_left_alone(calve, driver, java, files):
    SmallTable(driver, 3).position_delete("a", 0)
    driver.expire("db.t", retain_last=1, grace_ms=0)
    calve.catalog.rename_table("db.t", "db.old")
    SmallTable(driver, 2)
    assert TableFiles(calve, "db.old").folder == files.folder
    put(files, "data/stray.parquet")
    assert removed(driver, files) == ["stray.parquet"]
    assert removed(driver, files, table="db.old") == []
    assert ids_of(java.scan("db.old").rows) == [2, 3, 4]


@pytest.mark.parametrize(("theirs", "ours"), [(1, 0), (2, 1)])
def test_a_second_registration_that_has_moved_on_is_left_alone(calve, driver, files, theirs, ours):
    table = SmallTable(driver, 2)
    calve.catalog.register_table("db.twin", str(files.metadata_file))
    for n in range(theirs):
        driver.append("db.twin", rows=rows_of("a", 10 + n))
    for _ in range(ours):
        table.append("a", 0)
    assert removed(driver, files) == []


def test_a_data_folder_outside_the_table_is_not_searched(calve, driver):
    theirs = calve.write("shared/theirs.parquet", "theirs")
    driver.create_table("db.t", schema="id BIGINT", properties={"write.data.path": str(theirs.parent)})
    driver.append("db.t", rows=[{"id": 1}])
    assert driver.remove_orphans("db.t", age_ms=0, force=True)["files"] == []


def test_sources_in_the_tables_folder_are_kept(calve, driver, files):
    driver.create_table("db.t", schema="id BIGINT")
    inbox = files.folder / "data/0"
    inbox.mkdir(parents=True)
    for count in (6, 7):  # The first six go to a ledger segment, and the last stays in the progress.
        for n in range(len(list(inbox.iterdir())), count):
            pq.write_table(pa.table({"id": [n]}), inbox / f"{n}.parquet")
        calve.run("ingest", inbox, "db.t")
    assert len(list((files.private / "ledger").iterdir())) == 1
    assert removed(driver, files) == []


def test_a_pending_checkpoint_and_its_files_are_kept(calve, driver, files):
    driver.create_table("db.t", schema="id BIGINT")
    driver.create_table("db.other", schema="id BIGINT")
    other = TableFiles(calve, "db.other")
    (file,) = driver.write_files("db.t", rows=[{"id": 1}])
    driver.append("db.other", added=[file])
    letters = files.private / "dead-letters/staged.parquet"
    put(files, letters, files.private / "pending/run-1.json.avro")
    shutil.copy(path_of(other.manifests()[0]["manifest_path"]), files.private / "pending/run-1.json.avro")
    checkpoint = {"version": 1, "table": json.dumps(other.metadata), "dead-letters": {"location": str(letters)}}
    (files.private / "pending/run-1.json").write_text(json.dumps(checkpoint))
    assert removed(driver, files) == []
    shutil.rmtree(files.private / "pending")
    assert removed(driver, files) == sorted([Path(file["location"]).name, letters.name])


def test_a_hadoop_table_keeps_its_versions_and_hint(calve, driver, jvm):
    java = Java(jvm, calve.warehouse, "hadoop")
    java.create_table("db.t", sample_schema([]), properties={"write.metadata.previous-versions-max": "1"})
    for n in range(3):
        java.append("db.t", [{"id": n}])
    driver.catalog = {"type": "hadoop", "warehouse": f"file://{calve.warehouse}"}
    gone = driver.remove_orphans("db.t", age_ms=0, force=True)["files"]
    assert [Path(location).name for location in gone] == ["v1.metadata.json", "v2.metadata.json"]
    driver.append("db.t", rows=[{"id": 3}])
    assert ids_of(java.scan("db.t").rows) == [0, 1, 2, 3]


def test_a_copy_of_a_hadoop_table_deletes_none_of_the_originals_files(calve, driver):
    """The copy's metadata still names the original's folder and files."""
    original, copy = ({"type": "hadoop", "warehouse": str(calve.folder / name)} for name in ("original", "copy"))
    driver.catalog = original
    table = SmallTable(driver, 2)
    shutil.copytree(original["warehouse"], copy["warehouse"])
    table.append("a", 0)
    before = set(Path(original["warehouse"]).rglob("*"))
    driver.catalog = copy
    table.overwrite("a", 0)
    expired = driver.expire("db.t", retain_last=1, grace_ms=0)
    swept = driver.remove_orphans("db.t", age_ms=0, force=True)
    assert before < set(Path(original["warehouse"]).rglob("*"))
    assert "copy" in expired["skipped"]
    assert "copy" in swept["skipped"]


def test_a_copy_of_a_warehouse_cannot_change_the_originals_tables(calve, driver, files):
    """Its commits would soon delete the metadata file that is current in the original."""
    driver.create_table("db.t", schema="id BIGINT", properties={"write.metadata.previous-versions-max": "1"})
    copy = shutil.copytree(calve.warehouse, calve.folder / "copy")
    driver.catalog = {"type": "sql", "uri": f"sqlite:///{copy}/catalog.db", "warehouse": f"file://{copy}"}
    before = files.everything()
    with pytest.raises(DriverError, match="another catalog"):
        driver.append_rows("db.t", rows=[{"id": 1}])
    assert files.everything() == before
    (calve.warehouse / "catalog.db").unlink()
    driver.append("db.t", rows=[{"id": 1}])


@pytest.mark.parametrize("lost", ["00000-0.metadata.json", "99999-z.metadata.json"])
def test_a_neighbours_lost_attempt_does_not_hide_the_one_that_landed(calve, driver, files, lost):
    """Every attempt at a commit has the same snapshot id, and a manifest list of its own."""
    SmallTable(driver, 2)
    attempt = files.metadata
    (snapshot,) = attempt["snapshots"]
    snapshot["manifest-list"] = str(shutil.copy(path_of(snapshot["manifest-list"]), files.folder / "metadata/l.avro"))
    (files.folder / "metadata" / lost).write_text(json.dumps(attempt))
    calve.catalog.rename_table("db.t", "db.old")
    SmallTable(driver, 2)
    assert removed(driver, files) == []


def test_what_a_failed_creation_leaves_does_not_stop_the_removal(driver, files):
    SmallTable(driver, 2)
    attempt = files.metadata | {"table-uuid": "00000000-0000-4000-8000-000000000000", "metadata-log": []}
    attempt["snapshots"][0]["manifest-list"] = str(files.folder / "metadata/deleted.avro")
    (files.folder / "metadata/00000-failed.metadata.json").write_text(json.dumps(attempt))
    put(files, "data/stray.parquet")
    assert removed(driver, files) == ["stray.parquet"]


def test_only_folders_that_writers_make_are_searched(driver, files):
    SmallTable(driver, 2)
    put(files, "data/inbox/unread.parquet", "data/0101/1100/part=a/hashed.parquet")
    assert removed(driver, files) == ["hashed.parquet"]
    driver.update_properties("db.t", set={"write.object-storage.enabled": "true"})
    assert removed(driver, files) == ["unread.parquet"]
