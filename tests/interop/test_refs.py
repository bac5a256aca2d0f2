"""Branches, tags, rollback and cherry-picks, and what they do to streams' positions."""

import pytest

from support.driver import DriverError
from support.small_table import SmallTable, ids_of

each_version = pytest.mark.parametrize("version", [1, 2, 3])


def refs_of(java):
    return java.metadata("db.t")["content"]["refs"]


def ids_at(java, ref="main"):
    return ids_of(java.scan("db.t", snapshot=refs_of(java)[ref]["snapshot-id"]).rows)


@each_version
def test_a_branch_is_written_audited_and_published(driver, java, version):
    table = SmallTable(driver, version)
    table.append("a", 0, branch="audit")
    driver.set_retention("db.t", ref="audit", min_snapshots_to_keep=3, max_snapshot_age_ms=60_000)
    head = table.copy_on_write("b", 0, branch="audit")
    retention = {"min-snapshots-to-keep": 3, "max-snapshot-age-ms": 60_000}
    assert refs_of(java)["audit"] == {"snapshot-id": head, "type": "branch", **retention}
    assert (ids_at(java), ids_at(java, "audit")) == ([1, 2, 3, 4], [1, 2, 4, 101])

    driver.fast_forward("db.t", to="audit")
    assert ids_of(java.scan("db.t").rows) == [1, 2, 4, 101]
    table.append("a", 1)
    with pytest.raises(DriverError, match="conflict: cannot fast-forward"):
        driver.fast_forward("db.t", to="audit")
    driver.drop_ref("db.t", ref="audit")
    assert list(refs_of(java)) == ["main"]


def test_conflicts_are_those_of_the_branch(driver):
    table = SmallTable(driver, 2)
    driver.create_ref("db.t", ref="side", snapshot=table.first)
    first, second = (table.copy_on_write("a", at, branch="side", hold=True) for at in (0, 1))
    table.drop_file("a", 0)
    driver.commit("db.t", held=[first])
    with pytest.raises(DriverError, match="conflict"):
        driver.commit("db.t", held=[second])


def test_tags(driver, java):
    table = SmallTable(driver, 2)
    driver.create_ref("db.t", ref="v1", tag=True, snapshot=table.first, max_ref_age_ms=10**9)
    second = table.drop_file("a", 0)
    java.expire_snapshots("db.t")
    assert ids_at(java, "v1") == [1, 2, 3, 4]
    driver.move_ref("db.t", ref="v1", snapshot=second)
    assert refs_of(java)["v1"] == {"snapshot-id": second, "type": "tag", "max-ref-age-ms": 10**9}

    for op, arguments, message in [
        ("append", {"branch": "v1"}, "is a tag"),
        ("roll_back", {"ref": "v1", "snapshot": table.first}, "is a tag"),
        ("fast_forward", {"ref": "v1", "to": "main"}, "is a tag"),
        ("set_retention", {"ref": "v1", "min_snapshots_to_keep": 2}, "cannot retain snapshots"),
        ("set_retention", {"max_ref_age_ms": -1}, "above zero"),
        ("create_ref", {"ref": "v1", "snapshot": second}, "already_exists"),
        ("create_ref", {"ref": "v2", "snapshot": 1}, "not_found"),
        ("move_ref", {"ref": "v2", "snapshot": second}, "not_found"),
        ("drop_ref", {}, "main branch cannot be dropped"),
    ]:
        with pytest.raises(DriverError, match=message):
            driver.call(op, "db.t", **arguments)


@each_version
def test_rollback(driver, java, version):
    table = SmallTable(driver, version)
    second, third = table.drop_file("a", 0), table.append("b", 0)
    times = [snapshot["timestamp-ms"] for snapshot in java.metadata("db.t")["content"]["snapshots"]]
    driver.roll_back_to_time("db.t", time_ms=times[2] - 1)
    assert ids_at(java) == [3, 4]
    for op, arguments in [("roll_back", {"snapshot": third}), ("roll_back_to_time", {"time_ms": times[0] - 1})]:
        with pytest.raises(DriverError, match="not_found: the history"):
            driver.call(op, "db.t", **arguments)
    driver.roll_back("db.t", snapshot=table.first)
    last = java.append("db.t", [{"id": 9, "part": "c"}])
    assert ids_at(java) == [1, 2, 3, 4, 9]
    log = [entry["snapshot-id"] for entry in java.metadata("db.t")["content"]["snapshot-log"]]
    assert log == [table.first, second, third, second, table.first, last]


@each_version
def test_staged_snapshots_are_published_once(driver, java, version):
    table = SmallTable(driver, version)
    first = table.append("a", 0, stage_only=True, summary={"wap.id": "one"})
    second = table.replace_partition("b", 0, stage_only=True, summary={"wap.id": "two"})
    third = table.append("a", 1, stage_only=True)
    assert ids_at(java) == [1, 2, 3, 4]

    driver.publish("db.t", wap_id="one")
    assert refs_of(java)["main"]["snapshot-id"] == first
    driver.publish("db.t", wap_id="two")
    summary = java.metadata("db.t")["content"]["snapshots"][-1]["summary"]
    assert (summary["published-wap-id"], summary["source-snapshot-id"]) == ("two", str(second))
    driver.cherry_pick("db.t", snapshot=third)
    assert ids_at(java) == [1, 2, 101, 102, 103]
    if version == 3:
        assert len({row_id for _, row_id, _ in java.lineage("db.t", "id")}) == 5

    again = table.append("b", 1, stage_only=True, summary={"wap.id": "two"})
    for snapshot in (first, second, third, again):
        with pytest.raises(DriverError, match=r"already_exists: .* published already"):
            driver.cherry_pick("db.t", snapshot=snapshot)
    for wap_id, message in [("two", "2 snapshots have"), ("none", "not_found")]:
        with pytest.raises(DriverError, match=message):
            driver.publish("db.t", wap_id=wap_id)


@pytest.mark.parametrize(("change", "message"), [("replace_partition", "added rows"), ("drop_file", "only an append")])
def test_a_stale_change_is_not_cherry_picked(driver, change, message):
    table = SmallTable(driver, 2)
    staged = getattr(table, change)("a", 0, stage_only=True)
    table.append("a", 1)
    with pytest.raises(DriverError, match=f"conflict: .*{message}"):
        driver.cherry_pick("db.t", snapshot=staged)


def stream(calve, *ids):
    """Adds the lines to a file and loads it. Gives the table's head."""
    calve.run("ingest", calve.write("in.jsonl", [{"id": number} for number in ids], append=True), "db.t")
    return calve.pyiceberg("db.t").current_snapshot().snapshot_id


def test_a_cherry_pick_leaves_streams_where_they_are(calve, driver):
    stream(calve, 1)
    staged = driver.append("db.t", rows=[{"id": 100}], stage_only=True)
    stream(calve, 2)
    driver.cherry_pick("db.t", snapshot=staged)
    stream(calve, 3)
    assert ids_of(calve.rows("db.t")) == [1, 2, 3, 100]


def test_a_streams_snapshot_comes_back_only_with_its_positions(calve, driver):
    first, second = stream(calve, 1), stream(calve, 2)
    driver.roll_back("db.t", snapshot=first)
    driver.cherry_pick("db.t", snapshot=second)
    third = stream(calve, 3)
    driver.roll_back("db.t", snapshot=second)
    driver.append("db.t", rows=[{"id": 100}])
    with pytest.raises(DriverError, match="would load them again"):
        driver.cherry_pick("db.t", snapshot=third)
    stream(calve)
    assert ids_of(calve.rows("db.t")) == [1, 2, 3, 100]


@pytest.mark.parametrize("kept", [0, 1])
def test_a_rollback_rewinds_streams_even_past_a_foreign_expiry(calve, driver, java, kept):
    driver.create_table("db.t", schema="id BIGINT")
    snapshots = [driver.append("db.t", rows=[{"id": 100}]), stream(calve, 1), stream(calve, 2)]
    driver.roll_back("db.t", snapshot=snapshots[kept])
    java.append("db.t", [{"id": 101}])
    java.append("db.t", [{"id": 102}])
    java.expire_snapshots("db.t")
    stream(calve)
    assert ids_of(calve.rows("db.t")) == [1, 2, 100, 101, 102]


def test_a_branch_carries_positions_back_to_main(calve, driver, java):
    stream(calve, 1)
    driver.append("db.t", rows=[{"id": 100}], branch="audit")
    driver.fast_forward("db.t", to="audit")
    driver.drop_ref("db.t", ref="audit")
    java.expire_snapshots("db.t")
    stream(calve, 2)
    assert ids_of(calve.rows("db.t")) == [1, 2, 100]
    assert "calve.progress.audit" not in calve.pyiceberg("db.t").properties
