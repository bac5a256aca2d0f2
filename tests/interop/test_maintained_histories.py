"""Maintenance runs across every step of a random history, with its changes of schema, spec, format and version."""

import os
from random import Random

import pytest

from support.damage import findings
from support.driver import DriverError
from support.history import FORMATS, TABLE, History
from support.table_files import TableFiles

QUICK = (1, 2)
SLOW = range(3, 3 + int(os.environ.get("CALVE_HISTORIES", "9")))


class MaintainedHistory(History):
    """After each step, a rewrite that was planned some steps ago may commit, and another is planned."""

    def __init__(self, calve, driver, java, seed, **options):
        super().__init__(calve, driver, java, seed, **options)
        self.upkeep, self.held, self.landed = Random(seed), [], 0
        driver.update_properties(TABLE, set={"commit.manifest.min-count-to-merge": "2"})

    def check(self):
        super().check()
        if self.held and self.upkeep.random() < 0.5:
            self._note("The rewrite commits")
            try:
                self.driver.commit(TABLE, held=[self.held.pop()])
                self.landed += 1
            except DriverError as error:
                if error.kind != "conflict":
                    raise
            self.driver.expire(TABLE, retain_last=4, older_than_ms=2**62, grace_ms=0, remember=True)
            super().check()
        if not self.held:
            order = self.upkeep.choice(["", "", "serial DESC", None])
            self._note("Calve plans", "to fold deletes" if order is None else f"to compact {order}")
            if order is None:
                self.held.append(self.driver.fold_deletes(TABLE, hold=True))
            else:
                self.held.append(self.driver.compact(TABLE, sort_order=order, hold=True))

    def _roll_back(self, by_java):
        """Only to a snapshot that has not expired."""
        snapshots = {snapshot["snapshot-id"]: snapshot for snapshot in self._metadata["snapshots"]}
        if snapshots[self._metadata["current-snapshot-id"]].get("parent-snapshot-id") in snapshots:
            super()._roll_back(by_java)


@pytest.mark.parametrize("seed", [*QUICK, *(pytest.param(seed, marks=pytest.mark.slow) for seed in SLOW)])
def test_no_row_or_lineage_changes(calve, driver, java, seed):
    history = MaintainedHistory(calve, driver, java, seed, version=1 + seed % 3, file_format=FORMATS[seed // 3 % 3])
    try:
        history.run(steps=14 if seed in QUICK else 30)
        assert history.landed > 0
        driver.remove_orphans(TABLE, age_ms=0, force=True)
        kept = TableFiles(calve).snapshot_ids()
        history.snapshots = {snapshot: model for snapshot, model in history.snapshots.items() if snapshot in kept}
        history.check_every_snapshot()
        assert not findings(calve, TABLE, "--deep")
    except Exception as failure:
        failure.add_note("\n".join([f"Seed {seed}, after these steps:", *history.log]))
        raise
