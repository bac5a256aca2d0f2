"""The changes of random histories are exactly the differences between their snapshots."""

import itertools
import os
from random import Random

import pytest

from support.changes import bag, expire_unpinned, head, replay, sides
from support.history import FORMATS, TABLE, History

QUICK = (1, 2)
SLOW = range(3, 3 + int(os.environ.get("CALVE_HISTORIES", "8")))


class UncheckedHistory(History):
    """The differential test checks what the engines read. This one only records the model of each snapshot."""

    def check(self):
        self._metadata = self.java.metadata(TABLE)["content"]
        if main := self._metadata.get("refs", {}).get("main"):
            self.snapshots.setdefault(main["snapshot-id"], self.copy_of_model())

    def copy_of_model(self):
        model = type(self.model)()
        model.append(list(self.model.rows.values()))
        model.names = dict(self.model.names)
        return model


def check_steps(changes, start, end, rows_at):
    """Each commit gives its net difference and no more, and updates come in pairs."""
    for snapshot, group in itertools.groupby(changes, lambda change: change["_commit_snapshot_id"]):
        step = list(group)
        before, after = bag(rows_at(start)), bag(rows_at(snapshot))
        assert sides(step) == (before - after, after - before), f"from {start} to {snapshot}"
        types = [change["_change_type"] for change in step]
        assert [kind == "UPDATE_BEFORE" for kind in ["", *types]] == [kind == "UPDATE_AFTER" for kind in [*types, ""]]
        start = snapshot
    assert bag(rows_at(start)) == bag(rows_at(end))


@pytest.mark.parametrize("seed", [*QUICK, *(pytest.param(seed, marks=pytest.mark.slow) for seed in SLOW)])
def test_changes_between_any_two_snapshots(calve, driver, java, seed):
    history = UncheckedHistory(calve, driver, java, 100 + seed, version=2 + seed % 2, file_format=FORMATS[seed % 3])
    if seed % 4 >= 2:
        driver.alter_columns(TABLE, edits=[{"do": "identify", "paths": ["serial"]}])
    try:
        history.run(steps=18 if seed in QUICK else 45)
        check_history(calve, history, Random(seed))
    except Exception as failure:
        failure.add_note("\n".join([f"Seed {seed}, after these steps:", *history.log]))
        raise


def check_history(calve, history, random):
    order, last = list(history.snapshots), head(calve, TABLE)

    def seen_by(model):
        return lambda snapshot: model.shown(list(history.snapshots[snapshot].rows.values())) if snapshot else []

    everything = calve.json("changes", TABLE)
    assert replay([], everything) == bag(history.model.expected())
    assert calve.json("changes", TABLE, "--memory-limit", "1KiB") == everything, "spilling changes nothing"

    # A transaction makes several snapshots, and the model knows the last. So take known neighbours one at a time.
    for start, end in [*itertools.pairwise(order), *(random.sample(order, 2) for _ in range(6))]:
        rows_at = seen_by(history.snapshots[max(start, end, key=order.index)])
        changes = calve.json("changes", TABLE, "--from", start, "--to", end)
        assert replay(rows_at(start), changes) == bag(rows_at(end)), f"from {start} to {end}"
        if all(change["_commit_snapshot_id"] in order for change in changes):
            check_steps(changes, start, end, rows_at)

    kept = random.sample([snapshot for snapshot in order if snapshot != last], 3)
    for number, snapshot in enumerate(kept):
        history.driver.create_ref(TABLE, ref=f"kept{number}", snapshot=snapshot, tag=True)
    history.java.expire_snapshots(TABLE)
    for start in kept:
        changes = calve.json("changes", TABLE, "--from", start)
        assert replay(seen_by(history.model)(start), changes) == bag(history.model.expected())


@pytest.mark.parametrize("seed", range(2))
def test_changes_made_by_pyiceberg(calve, driver, pyiceberg, seed):
    random = Random(seed)
    driver.create_table("db.t", schema="id BIGINT, part STRING", partition_by="part" if seed else "")
    for _ in range(4):
        # Few values, so that rows repeat.
        rows = [{"id": random.randrange(6), "part": random.choice("ab")} for _ in range(8)]
        pyiceberg.append("db.t", rows)
        calve.pyiceberg("db.t").delete(random.choice([f"id = {rows[0]['id']}", f"part = '{rows[0]['part']}'"]))
    snapshots = [snapshot.snapshot_id for snapshot in calve.pyiceberg("db.t").snapshots()]
    states = {snapshot: pyiceberg.scan("db.t", snapshot=snapshot).rows for snapshot in snapshots}
    first, *_, last = states
    check_steps(calve.json("changes", "db.t"), None, last, lambda snapshot: states.get(snapshot, []))
    calve.pyiceberg("db.t").manage_snapshots().create_tag(first, "first").commit()
    expire_unpinned(calve, "db.t")
    check_steps(calve.json("changes", "db.t", "--from", first), first, last, states.get)


@pytest.mark.parametrize("version", [2, 3])
def test_compaction_is_no_change_and_a_gap_across_it_is_net(calve, driver, java, version):
    driver.create_table("db.t", schema="id BIGINT NOT NULL, v STRING", properties={"format-version": str(version)})
    driver.alter_columns("db.t", edits=[{"do": "identify", "paths": ["id"]}])
    for first in (0, 10):
        driver.append_rows("db.t", rows=[{"id": n, "v": "a"} for n in range(first, first + 10)])
    start = head(calve, "db.t")
    calve.run("changes", "db.t", "--consumer", "slow")
    java.delete_by_equality("db.t", ["id"], [{"id": 3, "v": "b"}, {"id": 4, "v": "a"}], insert=True)
    java.change_rows("db.t", ("id", "eq", 12))
    before = head(calve, "db.t")
    java.compact("db.t")
    assert head(calve, "db.t") != before
    assert calve.json("changes", "db.t", "--from", before) == []

    java.expire_snapshots("db.t")
    assert {snapshot.snapshot_id for snapshot in calve.pyiceberg("db.t").snapshots()} == {start, head(calve, "db.t")}
    assert [tuple(change.values()) for change in calve.json("changes", "db.t", "--consumer", "slow")] == [
        (3, "a", "UPDATE_BEFORE", head(calve, "db.t")),
        (3, "b", "UPDATE_AFTER", head(calve, "db.t")),
        (12, "a", "DELETE", head(calve, "db.t")),
    ]
