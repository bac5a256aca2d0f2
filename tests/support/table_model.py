"""What a table should hold, in plain Python, and random rows and predicates for it."""

import operator
from dataclasses import dataclass, field
from decimal import Decimal
from random import Random
from typing import Any

from pyiceberg import types
from pyiceberg.schema import Schema

from support.calve import Row

# A column is known by the name that it had at first. `serial` is unique, and no step changes, renames or drops it.
SCHEMA = Schema(
    types.NestedField(1, "serial", types.LongType(), required=True),
    types.NestedField(2, "id", types.IntegerType(), required=True),
    types.NestedField(3, "tag", types.StringType(), required=True),
    types.NestedField(4, "state", types.StringType()),
    types.NestedField(5, "seen", types.TimestampType()),
    types.NestedField(6, "amount", types.DecimalType(9, 2)),
    types.NestedField(7, "score", types.FloatType()),
    types.NestedField(8, "notes", types.ListType(10, types.StringType(), element_required=False)),
    types.NestedField(9, "point", types.StructType(types.NestedField(11, "x", types.IntegerType()))),
)
REQUIRED = ("serial", "id", "tag")
COMPARISONS = {"eq": ("=", operator.eq), "lt": ("<", operator.lt), "gt": (">", operator.gt)}


def random_value(random: Random, column: str) -> Any:
    if column not in REQUIRED and random.random() < 0.2:
        return None
    values = {
        "id": random.randrange(-5, 35),
        "tag": random.choice(["", "a", "ab", "b", "a tag that is longer than any bound"]),
        "state": random.choice(["new", "paid", "sent"]),
        "seen": f"2024-{random.randint(1, 2):02}-0{random.randint(1, 2)}T0{random.randint(0, 9)}:00:00.000001",
        "amount": f"{Decimal(random.randrange(-999, 9999)).scaleb(-2):.2f}",
        "score": random.randrange(-40, 40) / 4,
        "notes": [random.choice(["x", "y", None]) for _ in range(random.randrange(3))],
        "point": {"x": random.randrange(9)},
    }
    return values.get(column, random.randrange(100))


@dataclass(frozen=True)
class Condition:
    column: str
    operation: str
    value: Any

    def matches(self, row: Row) -> bool:
        cell = row.get(self.column)
        if self.operation == "is_null":
            return cell is None
        ordered = Decimal if self.column == "amount" else lambda value: value
        return cell is not None and COMPARISONS[self.operation][1](ordered(cell), ordered(self.value))

    def sql(self, names: dict[str, str]) -> str:
        if self.operation == "is_null":
            return f"{names[self.column]} IS NULL"
        literal = f"'{self.value}'" if self.column in ("tag", "state", "seen") else self.value
        return f"{names[self.column]} {COMPARISONS[self.operation][0]} {literal}"

    def for_java(self, names: dict[str, str]) -> list[tuple]:
        """Java's evaluator puts null below every value, where SQL passes over it."""
        name = names[self.column]
        return (
            [(name, "is_null")]
            if self.operation == "is_null"
            else [(name, "not_null"), (name, self.operation, self.value)]
        )


def random_condition(random: Random) -> Condition:
    column = random.choice(["id", "id", "tag", "state", "state", "seen", "amount"])
    value = random_value(random, column)
    return Condition(column, "is_null" if value is None else random.choice(["eq", "eq", "lt", "gt"]), value)


@dataclass
class Lineage:
    row_ids: set[int | None] = field(default_factory=lambda: {None})  # It has one of these. None is any not yet seen.
    updated: int | None = None  # None until the table has been seen to give it a number.
    changed: bool = True  # Since the table was last looked at.


@dataclass
class Model:
    names: dict[str, str] = field(default_factory=lambda: {column.name: column.name for column in SCHEMA.fields})
    rows: dict[int, Row] = field(default_factory=dict)  # Both by serial.
    lineage: dict[int, Lineage] = field(default_factory=dict)

    def shown(self, rows: list[Row]) -> list[Row]:
        """Under the present names of the present columns."""
        return [{name: row.get(column) for column, name in self.names.items()} for row in rows]

    def expected(self, condition: Condition | None = None) -> list[Row]:
        return self.shown([row for _, row in sorted(self.rows.items()) if not condition or condition.matches(row)])

    def append(self, rows: list[Row]) -> None:
        for row in rows:
            self.rows[row["serial"]] = dict(row)
            self.lineage[row["serial"]] = Lineage()

    def delete(self, matches) -> set[int | None]:
        """Returns the ids of the rows."""
        row_ids = set()
        for serial in [serial for serial, row in self.rows.items() if matches(row)]:
            del self.rows[serial]
            row_ids |= self.lineage.pop(serial).row_ids
        return row_ids

    def update(self, condition: Condition, values: Row) -> None:
        for serial, row in self.rows.items():
            if condition.matches(row):
                row.update(values)
                self.lineage[serial].changed = True

    def delete_key(self, key: list[str], like: Row) -> set[int | None]:
        return self.delete(lambda row: all(row[column] == like[column] for column in key))

    def upsert(self, key: list[str], rows: list[Row], *, keeps_ids: bool) -> None:
        for row in rows:
            row_ids = self.delete_key(key, row)
            self.append([row])
            self.lineage[row["serial"]].row_ids = row_ids if keeps_ids and row_ids else {None}
