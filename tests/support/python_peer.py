"""PyIceberg as a peer."""

from datetime import UTC, datetime, timedelta
from functools import reduce

import pyarrow as pa
from pyiceberg import expressions
from pyiceberg.catalog import Catalog
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
from pyiceberg.schema import Schema
from pyiceberg.table import StaticTable, Table

from support.json_form import from_json, to_json
from support.peer import Condition, Scan

OPERATIONS = {
    "is_null": expressions.IsNull,
    "not_null": expressions.NotNull,
    "is_nan": expressions.IsNaN,
    "eq": expressions.EqualTo,
    "lt": expressions.LessThan,
    "gt": expressions.GreaterThan,
    "starts_with": expressions.StartsWith,
}


def predicate(schema: Schema, condition: Condition) -> expressions.BooleanExpression:
    column, operation, *values = condition
    return OPERATIONS[operation](column, *(from_json(schema.find_type(column), value) for value in values))


def rows_of(data: pa.Table, schema: Schema) -> list[dict]:
    return [to_json(schema.as_struct(), row) for row in data.to_pylist()]


class PyIceberg:
    """A Peer on one catalog."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def _load(self, table: str) -> Table:
        return StaticTable.from_metadata(table) if table.endswith(".metadata.json") else self._catalog.load_table(table)

    def create_table(self, table, schema, spec=UNPARTITIONED_PARTITION_SPEC, properties=None):
        self._catalog.create_namespace_if_not_exists(Catalog.namespace_from(table))
        self._catalog.create_table(table, schema, partition_spec=spec, properties=dict(properties or {}))

    def list_tables(self, namespace):
        return sorted(".".join(name) for name in self._catalog.list_tables(namespace))

    def append(self, table, rows):
        loaded = self._load(table)
        schema = loaded.schema()
        loaded.append(pa.Table.from_pylist([from_json(schema.as_struct(), row) for row in rows], schema.as_arrow()))
        return loaded.current_snapshot().snapshot_id

    def scan(self, table, *where, snapshot=None):
        loaded = self._load(table)
        conditions = (predicate(loaded.schema(), condition) for condition in where)
        scan = loaded.scan(reduce(expressions.And, conditions, expressions.AlwaysTrue()), snapshot_id=snapshot)
        return Scan(rows_of(scan.to_arrow(), scan.projection()), len(list(scan.plan_files())))

    def expire_snapshots(self, table):
        self._load(table).maintenance.expire_snapshots().older_than(datetime.now(UTC) + timedelta(days=1)).commit()

    def roll_back(self, table, snapshot):
        self._load(table).manage_snapshots().rollback_to_snapshot(snapshot).commit()
