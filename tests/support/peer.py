"""What tests ask of another Iceberg implementation. Rows and values are in the form of `calve scan --output json`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC, PartitionSpec
from pyiceberg.schema import Schema

from support.calve import Row

# (column, operation) for is_null, not_null and is_nan; (column, operation, value) for eq, lt, gt and starts_with.
Condition = tuple[Any, ...]


@dataclass(frozen=True)
class Scan:
    rows: list[Row]
    files: int  # How many data files the plan kept.


class Peer(Protocol):
    def create_table(
        self,
        table: str,
        schema: Schema,
        spec: PartitionSpec = UNPARTITIONED_PARTITION_SPEC,
        properties: Mapping[str, str] | None = None,
    ) -> None:
        """Creates the namespace too."""

    def list_tables(self, namespace: str) -> list[str]: ...

    def append(self, table: str, rows: Sequence[Row]) -> int:
        """Returns the new snapshot's id."""

    def scan(self, table: str, *where: Condition, snapshot: int | None = None) -> Scan:
        """`table` may also be the location of a metadata file."""

    def expire_snapshots(self, table: str) -> None:
        """Keeps only the current one."""

    def roll_back(self, table: str, snapshot: int) -> None: ...


def by_id(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: row["id"])
