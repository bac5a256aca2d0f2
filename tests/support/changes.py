"""What a table's changes must amount to, and tables to take them from."""

import json
from collections import Counter
from collections.abc import Iterable

from support.calve import Calve, Row

ADDED = ("INSERT", "UPDATE_AFTER")


def bag(rows: Iterable[Row]) -> Counter[str]:
    return Counter(json.dumps(row, sort_keys=True) for row in rows)


def plain(change: Row) -> Row:
    return {name: value for name, value in change.items() if name not in ("_change_type", "_commit_snapshot_id")}


def sides(changes: list[Row]) -> tuple[Counter[str], Counter[str]]:
    """The rows that the changes remove, and those that they add."""
    removed = bag(plain(change) for change in changes if change["_change_type"] not in ADDED)
    return removed, bag(plain(change) for change in changes if change["_change_type"] in ADDED)


def replay(rows: Iterable[Row], changes: list[Row]) -> Counter[str]:
    """Applies the changes in order. One that removes a row which is not there fails."""
    state = bag(rows)
    for change in changes:
        [row] = bag([plain(change)])
        state[row] += 1 if change["_change_type"] in ADDED else -1
        assert state[row] >= 0, change
    return +state


def brief(changes: list[Row]) -> list[tuple]:
    return [(change["_change_type"], *plain(change).values()) for change in changes]


def head(calve: Calve, table: str) -> int:
    [main] = [ref for ref in calve.rows(f"{table}.refs") if ref["name"] == "main"]
    return main["snapshot_id"]


def tags(calve: Calve, table: str) -> dict[str, int]:
    return {ref["name"]: ref["snapshot_id"] for ref in calve.rows(f"{table}.refs") if ref["name"] != "main"}


def expire_unpinned(calve: Calve, table: str) -> None:
    """Leaves only the snapshots that a branch or tag points at."""
    loaded = calve.pyiceberg(table)
    pinned = {ref.snapshot_id for ref in loaded.refs().values()}
    loose = [snapshot.snapshot_id for snapshot in loaded.snapshots() if snapshot.snapshot_id not in pinned]
    assert loose
    loaded.maintenance.expire_snapshots().by_ids(loose).commit()


class Accounts:
    """A table of `id` and `v`, written through the library."""

    def __init__(self, driver, name="db.t", *, keyed=True, version=2, mode="merge-on-read", **options) -> None:
        self.driver, self.name = driver, name
        properties = {f"write.{command}.mode": mode for command in ("delete", "update", "merge")}
        properties["format-version"] = str(version)
        driver.create_table(name, schema="id BIGINT NOT NULL, v STRING", properties=properties, **options)
        if keyed:
            driver.alter_columns(name, edits=[{"do": "identify", "paths": ["id"]}])

    def append(self, ids: Iterable[int], v="a") -> None:
        self.driver.append_rows(self.name, rows=[{"id": n, "v": v} for n in ids])

    def upsert(self, ids: Iterable[int], v, **options) -> None:
        self.driver.upsert(self.name, rows=[{"id": n, "v": v} for n in ids], key=["id"], **options)

    def delete(self, where: str) -> None:
        self.driver.delete_where(self.name, where=where)
