"""One table: its rows, its columns and its upkeep."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from calve import _calve
from calve._arguments import Data, Names, Time, flags_of, millis_of, names_of, properties_of, stream_of
from calve._calls import call
from calve.rows import Rows

if TYPE_CHECKING:
    import pyarrow


@dataclass(frozen=True)
class UpsertResult:
    inserted: int
    updated: int


@dataclass(frozen=True)
class MaintenanceStep:
    name: str
    summary: str
    counts: dict[str, int]
    details: list[str]  # Of a dry run.


class Table:
    """Every call begins at the table's newest version, and every change is one commit. Threads may share it.

    The columns of given data go by name. One that is left out gets its default or null; one that the table lacks, or
    a value that does not fit, is an InvalidError.
    """

    def __init__(self, native: _calve.Table) -> None:
        self._native = native

    def __repr__(self) -> str:
        return f"<calve.Table {self.name}>"

    @property
    def name(self) -> str:
        return self._native.name()

    @property
    def location(self) -> str:
        return call(self._native.location)

    @property
    def schema(self) -> "pyarrow.Schema":
        return self.scan().schema

    @property
    def snapshot_id(self) -> int | None:
        return call(self._native.snapshot_id)

    @property
    def properties(self) -> dict[str, str]:
        """With secrets masked."""
        return call(self._native.properties)

    def scan(
        self,
        columns: Names | None = None,
        *,
        where: str | None = None,
        limit: int | None = None,
        snapshot: int | None = None,
        ref: str | None = None,
        as_of: Time | None = None,
    ) -> Rows:
        """Reads nothing yet. `where` is a SQL predicate. One of the last three goes back in time, or to a branch."""
        millis = None if as_of is None else millis_of(as_of)
        return Rows(call(self._native.scan, _calve.ScanOptions(names_of(columns), where, limit, snapshot, ref, millis)))

    def inspect(self, name: str, columns: Names | None = None, *, where: str | None = None) -> Rows:
        """A metadata table: "snapshots", "history", "refs", "files", "partitions", ..."""
        options = _calve.ScanOptions(names_of(columns), where, None, None, None, None)
        return Rows(call(self._native.inspect, name, options))

    def changes(self, from_snapshot: int | None = None, to_snapshot: int | None = None) -> Rows:
        """The changes after one snapshot up to another, with the columns _change_type and _commit_snapshot_id."""
        return Rows(call(self._native.changes, from_snapshot, to_snapshot))

    def append(self, data: Data) -> int:
        """Streams the data in bounded memory, and returns the number of rows."""
        return call(self._native.append, stream_of(data, lambda: self.schema))

    def overwrite(self, data: Data, *, where: str | None = None) -> int:
        """As append(), in place of the rows that match the SQL predicate, or of all rows."""
        return call(self._native.overwrite, stream_of(data, lambda: self.schema), where)

    def upsert(self, data: Data, key: Names | None = None) -> UpsertResult:
        """Replaces each row that has one of the keys, whole, and inserts the rest.

        Of given rows that share a key the last wins. The key is by default the table's own. The data is held in memory.
        """
        counts = call(self._native.upsert, stream_of(data, lambda: self.schema), names_of(key))
        return UpsertResult(counts.inserted, counts.updated)

    def delete(self, where: str) -> int:
        """Returns the number of rows that matched the SQL predicate."""
        return call(self._native.delete, where)

    def add_column(self, name: str, type: str, *, parent: str = "") -> None:
        """With a type as in SQL, to the table or to the struct at the dotted path `parent`."""
        call(self._native.add_column, name, type, parent)

    def drop_column(self, path: str) -> None:
        call(self._native.drop_column, path)

    def rename_column(self, path: str, name: str) -> None:
        call(self._native.rename_column, path, name)

    def widen_column(self, path: str, type: str) -> None:
        """INT to BIGINT, FLOAT to DOUBLE, or a decimal to more digits."""
        call(self._native.widen_column, path, type)

    def set_properties(self, properties: Mapping[str, object]) -> None:
        """None removes one."""
        removed = [key for key, value in properties.items() if value is None]
        call(self._native.set_properties, properties_of(properties), removed)

    def maintain(self, **options: object) -> list[MaintenanceStep]:
        """As `calve maintain`, whose flags are the options: `steps=["compact"]`, `dry_run=True`, ..."""
        steps = call(self._native.maintain, list(flags_of(options)))
        return [MaintenanceStep(step.name, step.summary, step.counts, step.details) for step in steps]
