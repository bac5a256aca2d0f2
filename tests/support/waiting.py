"""Waits for what a background process does."""

import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from support.calve import HANG_SECONDS, Calve


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + HANG_SECONDS
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def wait_for_port(process: subprocess.Popen, port: int, log: Path) -> None:
    """Until the server listens on loopback. If it never does, it is killed."""

    def listens() -> bool:
        assert process.poll() is None, log.read_text()[-5000:]
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(listens)
    except BaseException:
        with process:
            process.kill()
        raise


def rows_so_far(calve: Calve, table: str) -> int:
    """0 while the table does not exist."""
    return int(calve.run("scan", table, "--count", status=None).stdout or 0)


def wait_for_rows(calve: Calve, table: str, count: int) -> None:
    wait_until(lambda: rows_so_far(calve, table) >= count)
    assert rows_so_far(calve, table) == count
