"""Calve and Iceberg Java take turns to change a table at random, and both must read what a model holds."""

import os

import pytest

from support.damage import findings
from support.history import FORMATS, TABLE, History

QUICK = range(9)  # Each format version with each file format.
SLOW = range(9, 9 + int(os.environ.get("CALVE_HISTORIES", "9")))


@pytest.mark.parametrize("seed", [*QUICK, *(pytest.param(seed, marks=pytest.mark.slow) for seed in SLOW)])
def test_random_history(calve, driver, java, seed):
    history = History(calve, driver, java, seed, version=1 + seed % 3, file_format=FORMATS[seed // 3 % 3])
    try:
        history.run(steps=16 if seed in QUICK else 40)
        history.check_every_snapshot()
        assert not findings(calve, TABLE, "--deep")
        history.check_expiry()
    except Exception as failure:
        failure.add_note("\n".join([f"Seed {seed}, after these steps:", *history.log]))
        raise
