"""The health that `calve describe` shows."""

from support.damage import Victim
from support.small_table import SmallTable

DAY_MS = 86_400_000


def test_files_metadata_and_streams(calve):
    source = calve.write("in.jsonl", [{"id": i} for i in range(6)])
    calve.run("ingest", source, "db.t", "--checkpoint-rows", 2, "--stream", "live")
    [facts] = calve.json("describe", "db.t")
    health = facts["health"]
    assert (health["small_files"], health["delete_ratio"], health["manifests"], health["upkeep"]) == (3, 0, 3, True)
    assert health["metadata_file_bytes"] == Victim(calve).metadata.stat().st_size
    table = calve.pyiceberg("db.t")
    assert health["manifest_bytes"] == sum(m.manifest_length for m in table.current_snapshot().manifests(table.io))
    [stream] = facts["streams"]
    assert (stream["stream"], stream["records"], stream["position"]) == ("live", 6, f"line 6 of {source}")
    assert f"line 6 of {source}" in calve.run("describe", "db.t").stdout

    table.transaction().set_properties({"write.target-file-size-bytes": "100"}).commit_transaction()
    assert calve.json("describe", "db.t")[0]["health"]["small_files"] == 0


def test_deletes(calve, driver):
    table = SmallTable(driver, 2)
    table.position_delete("a", 0)
    table.equality_delete("b", 0)
    health = calve.json("describe", "db.t")[0]["health"]
    assert (health["position_deletes"], health["equality_deletes"], health["delete_ratio"]) == (1, 1, 0.5)


def test_consumers(calve):
    calve.run("ingest", calve.write("in.jsonl", [{"id": i} for i in range(4)]), "db.t", "--checkpoint-rows", 1)

    def add_consumers(metadata):
        for snapshot in metadata["snapshots"][:2]:
            snapshot["timestamp-ms"] -= 3 * DAY_MS
        for name, at in (("asleep", 0), ("behind", 2), ("current", 3)):
            tag = {"snapshot-id": metadata["snapshots"][at]["snapshot-id"], "type": "tag"}
            metadata["refs"][f"calve-consumer-{name}"] = tag

    Victim(calve).edit_metadata(add_consumers)
    consumers = calve.json("describe", "db.t")[0]["consumers"]
    seen = [(one["consumer"], one["commits_behind"], one["stale"]) for one in consumers]
    assert seen == [("asleep", 3, True), ("behind", 1, False), ("current", 0, False)]


def test_a_damaged_table_is_still_described(calve):
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t")
    Victim(calve).manifest().unlink()
    result = calve.run("describe", "db.t")
    assert "total_records" in result.stdout
    assert "calve check db.t" in result.stderr
