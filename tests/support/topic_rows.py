"""Numbered rows through Kafka into db.t, for tests of the source."""

import re
import shlex

from support.calve import Calve
from support.kafka import to_bytes

FOLLOW = ["--follow", "--checkpoint-interval", "50ms"]
GROUP = "calve.db.t.default"


def numbered(first: int, count: int, **more) -> list[dict]:
    return [{"id": i, **more} for i in range(first, first + count)]


def size_of(rows: list[dict]) -> int:
    return sum(len(to_bytes(row)) for row in rows)


def ids(calve: Calve) -> list[int]:
    return sorted(row["id"] for row in calve.rows("db.t", "--columns", "id"))


def offsets(calve: Calve) -> list[int]:
    return [row["offset"] for row in calve.json("stream", "list", "db.t", "--partitions")]


def follow_advice(calve: Calve, message: str, expected: str) -> None:
    """Runs the command that an error shows, which must be `calve stream reset db.t EXPECTED`."""
    (command,) = re.findall(r"`calve (stream reset [^`]*)`", message)
    assert command == f"stream reset db.t {expected}"
    calve.run(*shlex.split(command))
