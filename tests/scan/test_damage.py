"""A missing, cut or corrupt file fails the scan with its name."""

import io
import json
from pathlib import Path

import fastavro
import pytest

from support.table_builder import TableBuilder, column

SYNC_MARKER_BYTES = 16


@pytest.fixture
def files(tmp_path):
    table = TableBuilder(tmp_path, [column(1, "id", "long")])
    first, second = (table.data(seq, [{"id": seq * 10 + i} for i in range(4)]) for seq in (1, 2))
    return {
        "data": second,
        "positions": table.positions(3, (first, 0)),
        "vector": table.vector(3, second, [1]),
        "equalities": table.equalities(3, [1], [{"id": 12}]),
        "data manifest": Path(table.manifests[1]["manifest_path"]),
        "delete manifest": Path(table.manifests[3]["manifest_path"]),
        "metadata": table.build(),
        "list": table.list,
    }


def assert_refused(calve, files, kind):
    for flags in (["--output", "json"], ["--count"]):
        assert str(files[kind]) in calve.run("scan", files["metadata"], *flags, status=1).stderr


KINDS = ["data", "positions", "vector", "equalities", "data manifest", "delete manifest", "metadata", "list"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_is_cut_overwritten_or_gone(calve, files, kind):
    assert [row["id"] for row in calve.rows(files["metadata"])] == [11, 13, 20, 22, 23]
    whole = files[kind].read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:-1], bytes(len(whole))):
        files[kind].write_bytes(damaged)
        assert_refused(calve, files, kind)
    files[kind].unlink()
    assert_refused(calve, files, kind)


def cuts_between_blocks(path):
    whole = path.read_bytes()
    marker = whole[-SYNC_MARKER_BYTES:]
    blocks = whole.split(marker)[:-1]
    assert len(blocks) > 1
    return [marker.join(blocks[:kept]) + marker for kept in range(1, len(blocks))]


@pytest.mark.parametrize("kind", ["data manifest", "delete manifest", "list"])
def test_an_avro_file_cut_after_its_header(calve, files, kind):
    files[kind].write_bytes(cuts_between_blocks(files[kind])[0])
    assert_refused(calve, files, kind)


def test_a_long_list_cut_between_any_two_blocks(calve, tmp_path):
    table = TableBuilder(tmp_path, [column(1, "id", "long")])
    for i in range(50):
        table.data(1, [{"id": i}])
    files = {"metadata": table.build(), "list": table.list}
    cuts = cuts_between_blocks(table.list)
    assert len(cuts) > 2
    for cut in cuts:
        table.list.write_bytes(cut)
        assert_refused(calve, files, "list")
    for name in ("files", "manifests", "partitions"):
        assert str(table.list) in calve.run("scan", f"{files['metadata']}#{name}", status=1).stderr


def test_no_commit_builds_on_a_list_that_was_cut(calve, pyiceberg):
    flags = ["--property", "calve.upkeep.enabled=false", "--property", "commit.manifest-merge.enabled=false"]
    calve.run("ingest", calve.write("in.jsonl", [{"id": i} for i in range(40)]), "db.t", "--checkpoint-rows", 1, *flags)
    pyiceberg.append("db.t", [{"id": 40}])
    path = Path(calve.pyiceberg("db.t").current_snapshot().manifest_list.removeprefix("file://"))
    reader = fastavro.reader(io.BytesIO(path.read_bytes()))
    with path.open("wb") as out:
        fastavro.writer(out, json.loads(reader.metadata["avro.schema"]), list(reader)[:20])
    assert "cut short" in calve.run("ingest", "-", "db.t", stdin='{"id": 41}', status=1).stderr


@pytest.mark.parametrize("commits", [1, 20])
def test_totals_that_have_drifted_are_not_damage(calve, driver, commits):
    driver.create_table("db.t", schema="id BIGINT")
    for i in range(commits):
        driver.append("db.t", rows=[{"id": i}])
    metadata = json.loads(Path(calve.pyiceberg("db.t").metadata_location.removeprefix("file://")).read_text())
    for snapshot in metadata["snapshots"]:
        snapshot["summary"] |= {"total-data-files": "999", "total-records": "999"}
    assert calve.count(calve.write("drifted.metadata.json", json.dumps(metadata))) == commits


def test_a_flipped_bit_anywhere_in_a_vector(calve, files):
    whole = files["vector"].read_bytes()
    for at in range(4, whole.index(b"PFA1", 4), 3):
        files["vector"].write_bytes(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :])
        assert str(files["vector"]) in calve.run("scan", files["metadata"], status=1).stderr


def test_a_manifest_with_fewer_files_than_its_list_says(calve, tmp_path):
    table = TableBuilder(tmp_path, [column(1, "id", "long")])
    table.data(1, [{"id": 1}])
    table.manifests[0]["added_files_count"] = 2
    assert table.manifests[0]["manifest_path"] in calve.run("scan", table.build(), status=1).stderr


def test_a_data_file_with_other_rows_than_its_entry_says(calve, tmp_path):
    table = TableBuilder(tmp_path, [column(1, "id", "long")])
    file = table.data(1, [{"id": 1}], record_count=2)
    assert str(file) in calve.run("scan", table.build(), status=1).stderr


def test_a_sound_data_file_is_read_whatever_size_its_entry_says(calve, tmp_path):
    table = TableBuilder(tmp_path, [column(1, "id", "long")])
    table.data(1, [{"id": 1}], file_size_in_bytes=99_999)
    assert calve.rows(table.build()) == [{"id": 1}]
