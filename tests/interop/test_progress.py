"""A stream's position outlives what other engines do to the table."""

import pytest

from support.samples import sample_schema


@pytest.fixture
def ingest(calve):
    """Adds lines with the given ids to one file, and loads what is new in it."""

    def add(*ids):
        calve.run("ingest", calve.write("in.jsonl", [{"id": i} for i in ids], append=True), "db.t")
        return calve.pyiceberg("db.t").current_snapshot().snapshot_id

    return add


def ids(peer):
    return sorted(row["id"] for row in peer.scan("db.t").rows)


def test_progress_survives_a_peers_append(peer, ingest):
    ingest(1, 2)
    theirs = peer.append("db.t", [{"id": 100}])
    assert ingest() == theirs
    ingest(3)
    assert ids(peer) == [1, 2, 3, 100]


def test_progress_survives_the_expiry_of_every_snapshot_of_ours(calve, peer, ingest):
    ingest(1)
    ingest(2)
    theirs = peer.append("db.t", [{"id": 100}])
    peer.expire_snapshots("db.t")
    assert [snapshot.snapshot_id for snapshot in calve.pyiceberg("db.t").snapshots()] == [theirs]
    ingest(3)
    assert ids(peer) == [1, 2, 3, 100]


def test_a_rollback_rewinds_progress(peer, ingest):
    first = ingest(1)
    ingest(2, 3)
    peer.roll_back("db.t", first)
    assert ids(peer) == [1]
    ingest()
    assert ids(peer) == [1, 2, 3]


def test_a_rollback_rewinds_progress_under_a_later_append(peer, ingest):
    first = ingest(1)
    ingest(2)
    peer.roll_back("db.t", first)
    peer.append("db.t", [{"id": 100}])
    ingest(3)
    assert ids(peer) == [1, 2, 3, 100]


def test_a_rollback_to_before_the_stream_starts_it_again(peer, ingest):
    peer.create_table("db.t", sample_schema([]))
    before = peer.append("db.t", [{"id": 100}])
    ingest(1, 2)
    peer.roll_back("db.t", before)
    ingest()
    assert ids(peer) == [1, 2, 100]


def test_a_rollback_whose_trace_has_expired_stops_the_stream(calve, java, ingest):
    first = ingest(1)
    ingest(2)
    java.roll_back("db.t", first)
    java.append("db.t", [{"id": 100}])
    java.expire_snapshots("db.t")
    assert "calve stream reset" in calve.run("ingest", "in.jsonl", "db.t", status=1).stderr
    assert ids(java) == [1, 100]
