"""`calve check` names each kind of damage, and finds none in a sound table."""

import json
import struct

import pytest

from support.damage import Victim, findings, path_of
from support.small_table import SmallTable
from support.table_builder import PATH_ID, TableBuilder, column

CHANGES = ["append", "position_delete", "equality_delete", "overwrite", "replace_partition", "drop_file", "compact"]


def long(number):
    return struct.pack("<q", number)


def rules(calve, table, *flags, severity="damage"):
    return {(found["rule"], path_of(found["file"])) for found in findings(calve, table, *flags, severity=severity)}


@pytest.fixture
def victim(calve):
    """Version 3, with three snapshots that each add a file of two rows."""
    rows = [{"id": i, "part": i // 2, "x": 0.5} for i in range(6)]
    flags = ["--partition-by", "part", "--checkpoint-rows", 2, "--property", "format-version=3"]
    calve.run("ingest", calve.write("in.jsonl", rows), "db.t", *flags)
    return Victim(calve)


@pytest.fixture
def built(tmp_path):
    return TableBuilder(tmp_path, [column(1, "id", "long")])


def test_a_sound_table_gets_a_summary_and_no_findings(calve, victim):
    for table in ("db.t", victim.metadata):
        result = calve.run("check", table, "--deep")
        assert result.stdout == ""
        assert "is sound: 0 faults and 0 warnings in 3 snapshots, 3 manifests and 3 files" in result.stderr


@pytest.mark.parametrize("version", [2, 3])
def test_every_kind_of_change_leaves_a_sound_table(calve, driver, version):
    for change in CHANGES:
        table = SmallTable(driver, version, f"db.{change}")
        table.update("b", 1)
        getattr(table, change)("a", 0)
        driver.compute_statistics(table.name)
        assert calve.run("check", table.name, "--deep", "--key", "id").stdout == ""


def last(metadata):
    return metadata["snapshots"][-1]


def ref(metadata, **more):
    return {"snapshot-id": metadata["current-snapshot-id"], "type": "tag", **more}


def first_column(metadata):
    return metadata["schemas"][-1]["fields"][0]


METADATA_DAMAGE = {
    "low last-column-id": ("ids", lambda m: m.update({"last-column-id": 1})),
    "low last-partition-id": ("ids", lambda m: m.update({"last-partition-id": 999})),
    "schema id twice": ("ids", lambda m: m["schemas"].append(m["schemas"][0])),
    "spec id twice": ("ids", lambda m: m["partition-specs"].append(m["partition-specs"][0])),
    "optional key": ("schema", lambda m: m["schemas"][-1].update({"identifier-field-ids": [1]})),
    "column name twice": ("schema", lambda m: first_column(m).update(name="x")),
    "spec without source": ("partition-spec", lambda m: m["partition-specs"][0]["fields"][0].update({"source-id": 9})),
    "bad name mapping": ("name-mapping", lambda m: m["properties"].update({"schema.name-mapping.default": "{"})),
    "main is a tag": ("refs", lambda m: m["refs"].update(main=ref(m))),
    "tag keeps snapshots": ("refs", lambda m: m["refs"].update(t=ref(m, **{"min-snapshots-to-keep": 1}))),
    "unsorted snapshot log": ("snapshot-log", lambda m: m["snapshot-log"][1].update({"timestamp-ms": 5})),
    "unsorted metadata log": ("metadata-log", lambda m: m["metadata-log"][1].update({"timestamp-ms": 5})),
    "unknown schema": ("snapshot", lambda m: last(m).update({"schema-id": 9})),
    "sequence number twice": ("sequence-numbers", lambda m: last(m).update({"sequence-number": 2})),
    "row ids twice": ("row-ids", lambda m: m["snapshots"][0].update({"added-rows": 3})),
    "low next-row-id": ("row-ids", lambda m: m.update({"next-row-id": 5})),
    "wrong total": ("summary-totals", lambda m: last(m)["summary"].update({"total-records": "5"})),
    "broken progress": ("progress", lambda m: last(m)["summary"].update({"calve.progress": "{"})),
}


@pytest.mark.parametrize("kind", METADATA_DAMAGE)
def test_damaged_metadata(calve, victim, kind):
    rule, change = METADATA_DAMAGE[kind]
    assert (rule, victim.edit_metadata(change)) in rules(calve, "db.t")


def test_metadata_that_does_not_load_is_a_finding(calve, victim):
    victim.edit_metadata(lambda m: m["refs"].update(t={"snapshot-id": 7, "type": "tag"}))
    [found] = findings(calve, "db.t")
    assert found["rule"] == "metadata"
    assert victim.metadata.name in found["detail"]
    assert "names snapshot 7" in found["detail"]
    assert "there is no table" in calve.run("check", "db.other", status=1).stderr


def test_anothers_drifting_total_is_a_warning(calve, victim):
    victim.edit_metadata(lambda m: last(m)["summary"].update({"total-records": "5", "engine-name": "other"}))
    assert rules(calve, "db.t", severity="warning") == {("summary-totals", victim.metadata)}
    assert not findings(calve, "db.t")


LIST_DAMAGE = {
    "file count": ("manifest-counts", "manifest", lambda lines: lines[0].update(existing_files_count=1)),
    "row count": ("manifest-counts", "manifest", lambda lines: lines[0].update(added_rows_count=3)),
    "length": ("file-size", "manifest", lambda lines: lines[0].update(manifest_length=10)),
    "range": ("partition-summary", "manifest", lambda lines: lines[0]["partitions"][0].update(upper_bound=long(1))),
    "high minimum": ("sequence-numbers", "manifest", lambda lines: lines[0].update(min_sequence_number=4)),
    "from the future": ("sequence-numbers", "list", lambda lines: lines[0].update(sequence_number=4)),
    "no row ids": ("row-ids", "list", lambda lines: lines[0].update(first_row_id=None)),
    "row ids not given out": ("row-ids", "list", lambda lines: lines[0].update(first_row_id=50)),
    "row ids overlap": ("row-ids", "file", lambda lines: lines[0].update(first_row_id=3)),
    "manifest twice": ("file-live-twice", "file", lambda lines: lines.append(lines[0])),
}


@pytest.mark.parametrize("kind", LIST_DAMAGE)
def test_damaged_manifest_list(calve, victim, kind):
    rule, blamed, change = LIST_DAMAGE[kind]
    file = {"list": victim.list, "manifest": victim.manifest(), "file": victim.file()}[blamed]
    victim.edit_list(change)
    assert (rule, file) in rules(calve, "db.t")


def test_an_append_that_loses_a_file(calve, victim):
    victim.edit_list(list.pop)
    [lost] = (calve.warehouse / "db/t/data/part=0").iterdir()
    assert rules(calve, "db.t") == {("append-loses-file", lost), ("summary-totals", victim.metadata)}


def test_damaged_entries(calve, victim):
    manifest = victim.edit_entry(lambda entry: entry.update(sequence_number=9))
    assert rules(calve, "db.t") == {("sequence-numbers", manifest)}
    victim.edit_entry(lambda entry: (entry.update(sequence_number=3), entry["data_file"].update(split_offsets=[9, 4])))
    assert rules(calve, "db.t") == {("manifest-entry", manifest)}


def test_it_goes_on_after_a_finding_and_looks_at_old_snapshots(calve, victim):
    old_list, data = path_of(victim.snapshots[0]["manifest-list"]), victim.file()
    old_list.unlink()
    data.write_bytes(data.read_bytes()[:-1])
    [gone] = (calve.warehouse / "db/t/data/part=0").iterdir()
    gone.unlink()
    assert rules(calve, "db.t") == {("file-missing", old_list), ("file-size", data), ("file-missing", gone)}

    result = calve.run("check", "db.t", status=1)
    assert f"damage [file-missing] file://{gone}: " in result.stdout
    assert "db.t is damaged: 3 faults" in result.stderr


def test_a_file_that_only_an_old_snapshot_holds(calve, victim):
    old = victim.file()
    calve.run("ingest", calve.write("new.jsonl", [{"id": 1}]), "db.t", "--mode", "overwrite")
    old.unlink()
    [found] = findings(calve, "db.t")
    assert (path_of(found["file"]), found["snapshot_id"]) == (old, victim.snapshots[-1]["snapshot-id"])


@pytest.mark.parametrize("what", ["list", "manifest", "data"])
def test_garbage_of_the_right_size(calve, victim, what):
    file = {"list": victim.list, "manifest": victim.manifest(), "data": victim.file()}[what]
    file.write_bytes(b"x" * file.stat().st_size)
    assert rules(calve, "db.t", "--deep") == {("file-unreadable", file)}


def test_a_ledger_that_progress_names(calve):
    for number in range(8):
        calve.write(f"in/{number}.jsonl", [{"id": number}])
    calve.run("ingest", "in", calve.write("bad.jsonl", '{"id": 9}\n{\n'), "db.t", "--on-error", "dead-letter")
    for source in (calve.folder / "in").iterdir():
        source.unlink()
    assert not findings(calve, "db.t")  # Neither sources nor published dead letters need be there.
    [ledger] = calve.warehouse.glob("db/t/_calve/*/ledger/*.json")
    ledger.write_bytes(ledger.read_bytes()[:-5])
    assert rules(calve, "db.t") == {("progress", ledger)}
    ledger.unlink()
    assert rules(calve, "db.t") == {("file-missing", ledger)}


def test_statistics_files(calve, driver, victim):
    driver.compute_statistics("db.t")
    victim = Victim(calve)
    file = path_of(json.loads(victim.metadata.read_text())["statistics"][0]["statistics-path"])
    victim.edit_metadata(lambda m: m["statistics"][0]["blob-metadata"][0].update(fields=[9]))
    assert rules(calve, "db.t") == {("statistics", file)}
    file.unlink()
    assert rules(calve, "db.t") == {("file-missing", file)}


def metric(name, field_id, value):
    def change(entry):
        next(pair for pair in entry["data_file"][name] if pair["key"] == field_id)["value"] = value

    return change


DEEP_DAMAGE = {
    "lower bound": ("metrics", metric("lower_bounds", 1, long(5))),
    "upper bound": ("metrics", metric("upper_bounds", 1, long(4))),
    "bound of another type": ("metrics", metric("upper_bounds", 1, b"abc")),
    "values": ("metrics", metric("value_counts", 1, 3)),
    "nulls": ("metrics", metric("null_value_counts", 1, 2)),
    "NaNs": ("metrics", metric("nan_value_counts", 3, 1)),
}


@pytest.mark.parametrize("kind", DEEP_DAMAGE)
def test_metrics_that_contradict_the_rows(calve, victim, kind):
    rule, change = DEEP_DAMAGE[kind]
    victim.edit_entry(change)
    assert not findings(calve, "db.t")
    assert rules(calve, "db.t", "--deep") == {(rule, victim.file())}


def test_rows_in_the_wrong_partition(calve, tmp_path):
    table = TableBuilder(tmp_path, [column(1, "id", "long")], specs=[[(1, "truncate[10]", "long")]])
    table.data(1, [{"id": 1}, {"id": 2}], partition=[0], first=0)
    wrong = table.data(1, [{"id": 3}, {"id": 12}], partition=[0], first=2)
    assert rules(calve, table.build(), "--deep") == {("partition-value", wrong)}


def test_a_wrong_record_count(calve, built):
    file = built.data(1, [{"id": 1}], record_count=2)
    [found] = findings(calve, built.build(), "--deep")
    assert path_of(found["file"]) == file
    assert "records 2" in found["detail"]


def test_a_null_in_a_required_column(calve, tmp_path):
    table = TableBuilder(tmp_path, [column(1, "id", "long", required=True)])
    file = table.data(1, [{"id": None}], fields=[column(1, "id", "long")])
    assert rules(calve, table.build(), "--deep") == {("required-column", file)}


def test_deletion_vectors(calve, built):
    twice, early, short = (built.data(2, [{"id": 1}, {"id": 2}]) for _ in range(3))
    built.vector(3, twice, [0])
    built.vector(3, twice, [1])
    built.vector(1, early, [0])
    beyond = built.vector(3, short, [1, 2])
    built.vector(3, "gone.parquet", [0])
    table = built.build()
    shallow = {("deletion-vectors", twice), ("deletion-vectors", early)}
    assert rules(calve, table) == shallow
    assert rules(calve, table, "--deep") == shallow | {("delete-range", beyond)}
    assert ("deletion-vectors", path_of("gone.parquet")) in rules(calve, table, severity="warning")


def test_delete_files(calve, built):
    data = built.data(1, [{"id": 1}, {"id": 2}])
    beyond = built.positions(2, (data, 2))
    hidden = built.positions(2, (data, 0), upper_bounds={PATH_ID: b"/"})
    unsorted = built.positions(2, (data, 1), (data, 0))
    bounded = built.equalities(2, [1], [{"id": 2}], upper_bounds={1: long(1)})
    table = built.build()
    assert rules(calve, table, "--deep") == {("delete-range", beyond), ("metrics", hidden), ("metrics", bounded)}
    assert ("delete-order", unsorted) in rules(calve, table, "--deep", severity="warning")


def test_equality_deletes_by_an_unknown_column(calve, built):
    built.equalities(2, [9], [{"id": 2}])
    assert [found["rule"] for found in findings(calve, built.build())] == ["manifest-entry"]


def test_keys_are_unique_among_live_rows(calve, tmp_path):
    table = TableBuilder(tmp_path, [column(1, "id", "long", required=True)])
    table.schemas[0]["identifier-field-ids"] = [1]
    first = table.data(1, [{"id": 1}, {"id": 2}])
    second = table.data(2, [{"id": 1}, {"id": 2}, {"id": 3}])
    table.vector(2, first, [0])
    [found] = findings(calve, table.build(), "--deep")
    assert found["rule"] == "key-unique"
    assert "id = '2'" in found["detail"]
    assert all(str(file) in found["file"] + found["detail"] for file in (first, second))


def test_keys_beyond_the_memory_limit(calve):
    rows = [{"id": i, "name": f"n{i % 3}"} for i in range(5000)]
    calve.run("ingest", calve.write("a.jsonl", rows), "db.t")
    small = ["--deep", "--memory-limit", "16KiB"]
    assert not findings(calve, "db.t", *small, "--key", "id")
    assert len(findings(calve, "db.t", *small, "--key", "name")) == 3

    calve.run("ingest", calve.write("b.jsonl", [*rows[::500], {"id": 1, "name": "other"}]), "db.t")
    assert len(findings(calve, "db.t", *small, "--key", "id")) == 11
    assert len(findings(calve, "db.t", *small, "--key", "id,name")) == 10
    assert "no column 'nope'" in calve.run("check", "db.t", "--deep", "--key", "nope", status=2).stderr


def test_the_sample_tables_show_only_what_was_done_to_them_by_hand(calve, shared):
    """Some had data files replaced or a manifest list removed after their engines wrote them."""
    calve.folder = shared / "tables"
    cases = [json.loads(line) for line in (calve.folder / "expected.jsonl").read_text().splitlines()]
    assert cases
    for case in cases:
        for found in findings(calve, case["metadata"], "--deep"):
            file = calve.folder / found["file"]
            if found["rule"] == "file-missing":
                assert not file.exists()
            else:
                assert found["rule"] == "file-size", found
                assert not found["detail"].endswith(f"records {file.stat().st_size:,}")


@pytest.mark.parametrize("version", [2, 3])
def test_upserts_and_upkeep_leave_a_sound_table(calve, version):
    rows = [{"id": i % 7, "part": i % 3} for i in range(60)]
    flags = ["--key", "id", "--partition-by", "part", "--checkpoint-rows", 5, "--property", f"format-version={version}"]
    calve.run("ingest", calve.write("in.jsonl", rows), "db.t", *flags)
    assert calve.run("check", "db.t", "--deep").stdout == ""
    calve.run("maintain", "db.t", "--rewrite-all")
    assert calve.run("check", "db.t", "--deep").stdout == ""
