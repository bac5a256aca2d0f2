"""Changes to a keyed table in Debezium's form, and a model of what they leave."""

import json
import random
from dataclasses import dataclass, field
from subprocess import Popen

from support.calve import Calve, Row
from support.events import UNAVAILABLE
from support.waiting import wait_until


def change(op: str, row: Row | None = None) -> Row:
    sides = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
    return {**sides, "source": {"connector": "postgresql", "table": "t"}, "op": op}


def in_order(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: json.dumps(row, sort_keys=True))


def wait_for_records(calve: Calve, table: str, count: int, process: Popen[str]) -> None:
    """Until a running ingest has committed so many, whatever they did to the rows."""

    def is_there() -> bool:
        assert process.poll() is None, process.communicate()[1]
        lines = calve.run("stream", "list", table, "--output", "json", status=None).stdout.splitlines()
        return any(json.loads(line)["records"] >= count for line in lines)

    wait_until(is_there)


@dataclass
class KeyedModel:
    """Rows of id, name, state, v and body. `key` is some of the first two, and `v` is the version if `ordered`."""

    key: tuple[str, ...]
    ordered: bool = False
    table: dict[tuple[object, ...], list[Row]] = field(default_factory=dict)
    tombstones: dict[tuple[object, ...], int] = field(default_factory=dict)
    clock: int = 0

    def key_of(self, row: Row) -> tuple[object, ...]:
        return tuple(row[column] for column in self.key)

    def rows(self) -> list[Row]:
        return in_order([row for rows in self.table.values() for row in rows])

    def adopt(self, rows: list[Row]) -> None:
        """After another engine has changed the table. It may have repeated a key."""
        self.table = {}
        for row in rows:
            self.table.setdefault(self.key_of(row), []).append(row)

    def apply(self, envelope: Row) -> None:
        if envelope["op"] == "t":
            self.table, self.tombstones = {}, {}
            return
        row = envelope["before"] or envelope["after"]
        key = self.key_of(row)
        versions = [old["v"] for old in self.table.get(key, [])] + [self.tombstones.get(key, row["v"])]
        if self.ordered and row["v"] < max(versions):
            return
        old = self.table.pop(key, [{"body": None}])
        if envelope["op"] == "d":
            self.tombstones[key] = row["v"]
        else:
            self.table[key] = [row | {"body": old[0]["body"]} if row["body"] == UNAVAILABLE else row]

    def any_row(self, chance: random.Random, keys: int) -> Row:
        self.clock += 1
        number = chance.randrange(keys)
        return {
            "id": number // 2 if len(self.key) == 2 else number,
            "name": "é" * (number % 2) if len(self.key) == 2 else "k" * (number % 12) + str(number),
            "state": chance.choice(["new", "paid", None]),
            "v": self.clock // 20 - chance.randrange(60),  # Often outdated, and sometimes a tie.
            "body": f"body {self.clock}",
        }

    def random_changes(self, chance: random.Random, count: int, keys: int, *, patches: bool = True) -> list[Row]:
        """They are applied as they are made."""
        changes = []
        for _ in range(count):
            row = self.any_row(chance, keys)
            roll = chance.random()
            if roll < 0.0005:
                envelope = change("t")
            elif roll < 0.25:
                envelope = change("d", {column: row[column] for column in (*self.key, "v")})
            elif roll < 0.4 and patches and len(self.table.get(self.key_of(row), [])) <= 1:
                envelope = change("u", row | {"body": UNAVAILABLE})
            else:
                envelope = change(chance.choice("cur"), row)
            self.apply(envelope)
            changes.append(envelope)
        return changes
