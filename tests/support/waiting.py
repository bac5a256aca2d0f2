"""Waits for what a background process does."""

import time
from collections.abc import Callable

from support.calve import HANG_SECONDS, Calve


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def rows_so_far(calve: Calve, table: str) -> int:
    """0 while the table does not exist."""
    return int(calve.run("scan", table, "--count", status=None).stdout or 0)


def wait_for_rows(calve: Calve, table: str, count: int) -> None:
    wait_until(lambda: rows_so_far(calve, table) >= count)
    assert rows_so_far(calve, table) == count
