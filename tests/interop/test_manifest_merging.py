"""Manifests are merged in tiers and rewritten on demand, and no engine can tell from the rows."""

import pytest

from support.damage import Victim
from support.small_table import SmallTable, ids_of, rows_of
from support.table_files import TableFiles, path_of

EAGER = {"commit.manifest.min-count-to-merge": "3"}


def create(driver, version=2, **properties):
    properties = {"format-version": str(version), **properties}
    driver.create_table("db.t", schema="id BIGINT, part STRING", partition_by="part", properties=properties)


def numbers(java):
    return {f["location"]: (f["sequence_number"], f["file_sequence_number"]) for f in java.live_files("db.t")}


def test_a_long_stream_keeps_a_short_list_and_its_order(calve, peer):
    source = calve.write("in.jsonl", [{"id": n} for n in range(70)])
    calve.run("ingest", source, "db.t", "--checkpoint-rows", 1, "--property", "calve.upkeep.enabled=false")
    assert len(TableFiles(calve).manifests()) == 4 + 6
    assert [row["id"] for row in calve.rows("db.t")] == list(range(70))
    assert ids_of(peer.scan("db.t").rows) == list(range(70))


@pytest.mark.parametrize("version", [1, 2, 3])
def test_merging_keeps_sequence_numbers_and_row_ids(calve, driver, java, version):
    create(driver, version, **EAGER)
    before, lineage = {}, []
    for n in range(14):
        driver.append("db.t", rows=rows_of("ab"[n % 2], n))
        now = numbers(java)
        assert len(now) == n + 1
        assert before.items() < now.items()
        before = now
        if version == 3:
            assert sorted(java.lineage("db.t", "id"))[:n] == lineage
            lineage = sorted(java.lineage("db.t", "id"))
    assert len(TableFiles(calve).manifests()) <= 5
    assert len({row[1] for row in lineage}) == len(lineage)


def test_rows_from_before_an_upgrade_get_ids_when_their_manifests_merge(driver, java):
    create(driver, 2, **EAGER)
    for n in range(3):
        driver.append("db.t", rows=rows_of("a", n))
    driver.upgrade("db.t", version=3)
    driver.append("db.t", rows=rows_of("a", 3))
    assert sorted(row[1] for row in java.lineage("db.t", "id")) == [0, 1, 2, 3]


@pytest.mark.parametrize("version", [2, 3])
def test_merged_deletes_apply_to_the_same_rows(calve, driver, java, version):
    table = SmallTable(driver, version)
    driver.update_properties("db.t", set=EAGER)
    table.position_delete("b", 0)
    for _ in range(5):
        table.equality_delete("a", 0)
        driver.append("db.t", rows=rows_of("a", 1))
    assert ids_of(java.scan("db.t").rows) == ids_of(calve.rows("db.t")) == [1, 2, 4]
    assert sum(manifest["content"] for manifest in TableFiles(calve).manifests()) == 2


def test_removed_files_stay_removed_when_one_manifest_is_rewritten_again_and_again(driver, java):
    create(driver, **EAGER)
    files = [driver.write_files("db.t", rows=rows_of("a", n))[0] for n in range(5)]
    driver.append("db.t", added=files)
    for n in range(3):
        driver.overwrite_files("db.t", where="part = 'a'", removed=[files[n]])
        assert ids_of(java.scan("db.t").rows) == list(range(n + 1, 5))
    for n in range(5, 9):
        driver.append("db.t", rows=rows_of("a", n))
    driver.rewrite_manifests("db.t")
    assert ids_of(java.scan("db.t").rows) == list(range(3, 9))


def test_merging_can_be_turned_off(calve, driver):
    create(driver, **EAGER, **{"commit.manifest-merge.enabled": "false"})
    for n in range(6):
        driver.append("db.t", rows=rows_of("a", n))
    assert len(TableFiles(calve).manifests()) == 6


def test_a_damaged_manifest_stays_listed_and_stops_no_append(calve, driver):
    create(driver, **EAGER)
    for n in range(3):
        driver.append("db.t", rows=rows_of("a", n))
    damaged = path_of(TableFiles(calve).manifests()[1]["manifest_path"])
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[:-20])
    driver.append("db.t", rows=rows_of("a", 3))
    damaged.write_bytes(whole)
    assert ids_of(calve.rows("db.t")) == [0, 1, 2, 3]


@pytest.mark.parametrize("version", [2, 3])
def test_a_rewrite_on_demand_changes_only_manifests(calve, driver, java, version):
    table = SmallTable(driver, version)
    table.append("b", 0)
    table.position_delete("a", 0)
    table.equality_delete("b", 1)
    table.append("a", 1)
    files, before = TableFiles(calve), numbers(java)
    lineage = sorted(java.lineage("db.t", "id")) if version == 3 else None
    snapshots = files.snapshot_ids()
    assert driver.rewrite_manifests("db.t", dry_run=True) == {"rewritten": 5, "added": 2}
    assert files.snapshot_ids() == snapshots
    assert driver.rewrite_manifests("db.t") == {"rewritten": 5, "added": 2}
    assert files.metadata["snapshots"][-1]["summary"]["operation"] == "replace"
    assert (len(files.manifests()), numbers(java)) == (2, before)
    assert ids_of(java.scan("db.t").rows) == [2, 3, 102, 103]
    assert lineage is None or sorted(java.lineage("db.t", "id")) == lineage
    assert driver.rewrite_manifests("db.t") == {"rewritten": 0, "added": 0}
    assert len(files.snapshot_ids()) == len(snapshots) + 1


def test_a_rewrite_orders_files_by_partition(calve, driver):
    create(driver, **{"commit.manifest.target-size-bytes": "1"})
    driver.append("db.t", rows=rows_of("b", 1))
    driver.append("db.t", rows=rows_of("a", 2) + rows_of("c", 3))
    assert driver.rewrite_manifests("db.t", all=True) == {"rewritten": 3, "added": 3}
    assert [m["partitions"][0]["lower_bound"] for m in TableFiles(calve).manifests()] == [b"a", b"b", b"c"]


def test_a_manifest_whose_counts_were_left_zero_keeps_its_files(calve, driver, pyiceberg):
    create(driver)
    driver.append("db.t", rows=rows_of("a", 1))
    victim = Victim(calve)
    victim.edit_metadata(lambda metadata: metadata["snapshots"][0].update(summary={"operation": "append"}))
    victim.edit_list(lambda lines: lines[0].update({key: 0 for key in lines[0] if key.endswith("_count")}))
    assert ids_of(calve.rows("db.t")) == [1]
    driver.append("db.t", rows=rows_of("a", 2))
    assert ids_of(calve.rows("db.t")) == ids_of(pyiceberg.scan("db.t").rows) == [1, 2]
