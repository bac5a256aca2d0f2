"""--snapshot, --ref and --as-of."""

import json
from pathlib import Path

import pytest
from pyiceberg.types import LongType

OLD, NEW = [{"id": 1, "a": 1}], [{"id": 1, "b": 1, "c": None}, {"id": 2, "b": 2, "c": 2}]


@pytest.fixture
def snapshots(calve):
    """Two snapshots of db.t with a change of schema between them. The first has a tag and a branch."""
    calve.run("ingest", calve.write("1.jsonl", OLD), "db.t")
    table = calve.pyiceberg("db.t")
    first = table.current_snapshot().snapshot_id
    table.manage_snapshots().create_tag(first, "tagged").create_branch(first, "side").commit()
    table.update_schema().rename_column("a", "b").add_column("c", LongType()).commit()
    calve.run("ingest", calve.write("2.jsonl", NEW[1:]), "db.t")
    return first, calve.pyiceberg("db.t").current_snapshot().snapshot_id


def with_log(calve, *entries):
    """A copy of the table's metadata with this snapshot log."""
    metadata = json.loads(Path(calve.pyiceberg("db.t").metadata_location.removeprefix("file://")).read_text())
    metadata["snapshot-log"] = [{"timestamp-ms": time, "snapshot-id": snapshot} for time, snapshot in entries]
    return calve.write("copy.metadata.json", json.dumps(metadata))


def test_a_snapshot_or_tag_has_its_own_schema_and_a_branch_the_current(calve, snapshots):
    assert calve.rows("db.t", "--snapshot", snapshots[0], "--where", "a = 1") == OLD
    assert calve.rows("db.t", "--ref", "tagged") == OLD
    assert calve.rows("db.t", "--ref", "side") == NEW[:1]
    assert calve.rows("db.t", "--ref", "main") == calve.rows("db.t", "--snapshot", snapshots[1]) == NEW
    assert "no column" in calve.run("scan", "db.t", "--ref", "tagged", "--where", "b = 1", status=2).stderr


def test_a_filter_may_use_a_column_that_has_since_been_dropped(calve, snapshots):
    calve.pyiceberg("db.t").update_schema().delete_column("c").commit()
    assert calve.rows("db.t", "--snapshot", snapshots[1], "--where", "c = 2", "--columns", "id") == [{"id": 2}]


def test_as_of_follows_the_log_through_a_rollback(calve, snapshots):
    table = with_log(calve, (1000, snapshots[0]), (2000, snapshots[1]), (3000, snapshots[0]))
    expected = {"1000": OLD, "1970-01-01T00:00:01.999999": OLD, "1970-01-01T01:00:02+01:00": NEW, "2100-01-01": OLD}
    assert {time: calve.rows(table, "--as-of", time) for time in expected} == expected


@pytest.mark.parametrize("time", [999, 1500])
def test_as_of_before_the_kept_history_says_where_it_starts(calve, snapshots, time):
    expired = 404
    table = with_log(calve, (1000, expired), (2000, snapshots[1]))
    assert "starts at 1970-01-01T00:00:02" in calve.run("scan", table, "--as-of", time, status=1).stderr


@pytest.mark.usefixtures("snapshots")
def test_wrong_choices(calve):
    for flags, status, message in [
        (["--snapshot", "404"], 1, "no snapshot 404"),
        (["--ref", "nope"], 1, "tagged"),
        (["--as-of", "yesterday"], 2, "--as-of takes"),
        (["--ref", "side", "--as-of", "1"], 2, "only one of"),
    ]:
        assert message in calve.run("scan", "db.t", *flags, status=status).stderr
