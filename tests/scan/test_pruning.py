"""Pruning never changes a result: random predicates on random tables, against a model that prunes nothing."""

import math
import operator
import random
from collections import Counter
from decimal import Decimal

import pytest

from support.samples import COLUMNS, PRIMITIVES

TIMES = ["year", "month", "day"]
NEAR_1970 = ["1969-11-30T23:59:59", "1969-12-01T00:00:00", "1969-12-31T00:00:00", "1970-01-01T01:00:00"]
MORE_VALUES = {
    "int": [-(2**31) + 1, -11, -10, 9, 10, 11],
    "long": [-(2**63) + 1, -(2**31), -10, 9, 10],
    "float": [-0.0, 0.0],
    "double": [-0.0, 0.0, -1.5],
    "decimal9": ["-0.10", "0.09", "0.10"],
    "date": ["1969-11-30", "1969-12-01", "1970-01-02", "1971-01-01"],
    "timestamp": [time + fraction for time in NEAR_1970 for fraction in (".000000", ".999999")],
    "timestamptz": [time + ".000000+00:00" for time in NEAR_1970],
    "string": ["i", "ic", "ice", "iceberg calving at sea", "icf", "\U0010ffff" * 20],
    "binary": ["7f", "7fff", "ff" * 20],
}
VALUES = {column.name: column.values + MORE_VALUES.get(column.name, []) for column in PRIMITIVES}
COMPARISONS = {
    "=": operator.eq,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def transforms(name):
    terms = [f"`{name}`"]
    if name not in ("boolean", "float", "double"):
        terms.append(f"bucket(3, `{name}`)")
    if name.startswith(("int", "long", "decimal", "string", "binary")):
        terms += [f"truncate({width}, `{name}`)" for width in (2, 10)]
    if name.startswith(("date", "timestamp")):
        terms += [f"{unit}(`{name}`)" for unit in TIMES + ["hour"] * (name != "date")]
    return terms


def rank(name, value):
    """Sorts as SQL does. The text of every other type is in the order of its values."""
    if name in ("float", "double"):
        return (1, 0) if math.isnan(float(value)) else (0, float(value))
    return Decimal(value) if name.startswith("decimal") else value


def literal(value):
    return "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


def random_leaf(rng, name):
    """SQL text, and a function from a row to True, False or None."""
    values = rng.choices(VALUES[name], k=3)
    ranks = [rank(name, value) for value in values]
    sign = rng.choice(list(COMPARISONS))
    tests = [(f"{sign} {literal(values[0])}", lambda cell: COMPARISONS[sign](cell, ranks[0]))] * 4
    tests.append((f"IN ({', '.join(map(literal, values))})", lambda cell: cell in ranks))
    prefix = str(values[0])[: rng.choice([1, 2, 3, 12, 18])].replace("%", "")
    if name == "string":
        tests += [(f"LIKE {literal(prefix + '%')}", lambda cell: cell.startswith(prefix))] * 3
    if rng.random() < 0.1:
        return f"`{name}` IS NULL", lambda row: row[name] is None
    text, test = rng.choice(tests)
    return f"`{name}` {text}", lambda row: None if row[name] is None else test(rank(name, row[name]))


def random_predicate(rng, names, depth):
    if depth == 0:
        return random_leaf(rng, rng.choice(names))
    (a, test_a), (b, test_b) = (random_predicate(rng, names, rng.randrange(depth)) for _ in range(2))
    word = rng.choice(["AND", "OR", "NOT"])
    if word == "NOT":
        return f"NOT ({a})", lambda row: {True: False, False: True, None: None}[test_a(row)]
    pick = min if word == "AND" else max
    return f"({a}) {word} ({b})", lambda row: pick(test_a(row), test_b(row), key=[False, None, True].index)


def write_random_table(rng, driver, table, terms):
    """Values come in runs, so that pages, row groups and files have narrow ranges. Returns the rows."""
    names = list(terms)
    properties = {
        "write.metadata.metrics.default": rng.choice(["full", "truncate(16)", "truncate(2)", "counts", "none"]),
        "write.format.default": rng.choice(["parquet"] * 4 + ["orc", "avro"]),
        "write.parquet.row-group-size-bytes": "1000",
        "write.parquet.page-row-limit": "4",
        **{f"write.parquet.bloom-filter-enabled.column.{name}": "true" for name in names if name != "boolean"},
    }
    schema = ", ".join(["id BIGINT", *(f"`{name}` {COLUMNS[name].sql}" for name in names)])
    partition_by = ", ".join(term for term in terms.values() if term)
    driver.create_table(table, schema=schema, partition_by=partition_by, properties=properties)
    # ORC cannot hold the last second of 1969.
    refused = ("1969-12-31T23:59:59.9",) if properties["write.format.default"] == "orc" else ()
    values = {name: [value for value in VALUES[name] if not str(value).startswith(refused)] for name in names}
    rows = []
    for _ in range(3):
        pools = {name: rng.choices([*values[name], None], k=rng.choice([1, 3, 6])) for name in names}
        start = len(rows)
        for _ in range(rng.choice([1, 5, 15])):
            run = {name: rng.choice(pool) for name, pool in pools.items()}
            rows += [{"id": len(rows) + i, **run} for i in range(rng.randrange(1, 9))]
        driver.append(table, rows=rows[start:])
    return rows


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_pruning_never_changes_a_result(driver, seed):
    rng = random.Random(seed)
    skipped = Counter()
    layouts = [(name, term) for name in VALUES for term in [None, *transforms(name)]]
    for number, (name, term) in enumerate(layouts):
        table, other = f"db.t{number}", rng.choice([column for column in VALUES if column != name])
        rows = write_random_table(rng, driver, table, {name: term, other: None})
        for _ in range(10):
            where, test = random_predicate(rng, [name, name, other], rng.randrange(3))
            expected = [row["id"] for row in rows if test(row)]
            result = driver.scan_ids(table, where=where, inline=True)
            assert (sorted(result["ids"]), result["count"]) == (expected, len(expected)), f"by {term}: {where}"
            skipped.update(result["skipped"])
    assert all(skipped.values()), f"some level never skipped anything: {skipped}"


@pytest.mark.parametrize("inline", [False, True])
def test_a_file_of_many_splits_comes_whole_and_in_order(calve, driver, inline):
    """The noise makes several splits, and the padding more bytes in each than are read ahead."""
    rng = random.Random(1)
    rows = [{"id": i, "noise": rng.randbytes(300).hex()} for i in range(20_000)]
    properties = ["--property", "write.parquet.row-group-size-bytes=500000", "--property", "format-version=3"]
    calve.run("ingest", calve.write("in.jsonl", rows), "db.t", *properties, "--threads", 1)
    driver.alter_columns("db.t", edits=[{"do": "add", "name": "padding", "type": "string", "default": "x" * 4000}])
    result = driver.scan_ids("db.t", columns=["id", "noise", "padding"], inline=inline)
    assert result["ids"] == list(range(len(rows)))
