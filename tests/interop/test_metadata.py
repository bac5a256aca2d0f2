"""Calve's metrics, summaries and manifests say what is true, and what Iceberg Java says of the same rows."""

from pathlib import Path

import duckdb
import fastavro
import pytest

from support.samples import COLUMNS, PRIMITIVES, ingest_sample, sample_schema


def local(location):
    return Path(location.removeprefix("file://"))


@pytest.mark.parametrize("mode", ["truncate(16)", "truncate(2)", "full", "counts", "none"])
def test_column_metrics_are_javas(calve, java, mode):
    columns = [*PRIMITIVES, COLUMNS["struct"]]
    rows = ingest_sample(calve, "db.t", columns, "--property", f"write.metadata.metrics.default={mode}")
    java.create_table("db.twin", sample_schema(columns), properties={"write.metadata.metrics.default": mode})
    java.append("db.twin", rows)

    [ours], [theirs] = java.files("db.t"), java.files("db.twin")
    for bounds in ("lower", "upper"):
        theirs[bounds].pop("uuid", None)  # Calve gives none: the engines disagree on their order.
    for metric in ("records", "values", "nulls", "nans", "lower", "upper"):
        assert ours[metric] == theirs[metric], metric


@pytest.fixture
def three_commits(calve):
    source = calve.write("in.jsonl", [{"id": i, "kind": "ab"[i % 2]} for i in range(10)])
    calve.run("ingest", source, "db.t", "--partition-by", "kind", "--checkpoint-rows", "4")
    return calve.pyiceberg("db.t")


@pytest.mark.usefixtures("three_commits")
def test_snapshot_summaries_add_up(java):
    snapshots = java.metadata("db.t")["content"]["snapshots"]
    files = java.files("db.t")
    assert [snapshot["sequence-number"] for snapshot in snapshots] == [1, 2, 3]
    assert [s.get("parent-snapshot-id") for s in snapshots] == [None, *(s["snapshot-id"] for s in snapshots[:-1])]
    assert all(file["size"] == local(file["path"]).stat().st_size for file in files)
    for snapshot, records in zip(snapshots, [4, 4, 2], strict=True):
        added = [file for file in files if file["sequence_number"] == snapshot["sequence-number"]]
        live = [file for file in files if file["sequence_number"] <= snapshot["sequence-number"]]
        expected = {
            "operation": "append",
            "added-records": records,
            "added-data-files": len(added),
            "added-files-size": sum(file["size"] for file in added),
            "changed-partition-count": 2,
            "total-records": sum(file["records"] for file in live),
            "total-data-files": len(live),
            "total-files-size": sum(file["size"] for file in live),
            "total-delete-files": 0,
            "total-position-deletes": 0,
            "total-equality-deletes": 0,
        }
        assert {key: snapshot["summary"].get(key) for key in expected} == {k: str(v) for k, v in expected.items()}


@pytest.mark.usefixtures("three_commits")
def test_peer_reads_each_snapshot(calve, peer):
    snapshots = calve.pyiceberg("db.t").snapshots()
    assert [len(peer.scan("db.t", snapshot=snapshot.snapshot_id).rows) for snapshot in snapshots] == [4, 8, 10]


def test_a_plain_avro_reader_agrees_with_the_manifest_list(three_commits):
    with local(three_commits.current_snapshot().manifest_list).open("rb") as file:
        manifests = list(fastavro.reader(file))
    assert sum(manifest["added_rows_count"] + manifest["existing_rows_count"] for manifest in manifests) == 10
    for manifest in manifests:
        path = local(manifest["manifest_path"])
        assert manifest["manifest_length"] == path.stat().st_size
        with path.open("rb") as file:
            reader = fastavro.reader(file)
            assert {"schema", "schema-id", "partition-spec", "partition-spec-id", "content"} <= reader.metadata.keys()
            added = [entry["data_file"]["record_count"] for entry in reader if entry["status"] == 1]
        assert (manifest["added_files_count"], manifest["added_rows_count"]) == (len(added), sum(added))


def test_duckdb_reads_the_data_files(three_commits):
    files = [str(local(task.file.file_path)) for task in three_commits.scan().plan_files()]
    with duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}) as db:
        query = "SELECT kind, sum(id) FROM read_parquet(?, hive_partitioning = false) GROUP BY kind ORDER BY kind"
        assert db.execute(query, [files]).fetchall() == [("a", 20), ("b", 25)]
