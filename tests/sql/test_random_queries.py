"""Random queries on random tables give the rows that DuckDB gives, with its optimizer off, on a table of its own."""

import random

import duckdb
import pytest

from support.samples import COLUMNS, PRIMITIVES

ENGINE_TYPES = {column.name: column.sql for column in PRIMITIVES} | {"fixed": "BLOB", "binary": "BLOB"}
MORE_VALUES = {
    "int": [1, 2, 3, 10],
    "long": [1, 2, 3, 10],
    "float": [-0.0, 0.0],
    "double": [-0.0, 0.0],
    "string": ["i", "ICE", "ice", "iceberg calving at sea", "\U0010ffff" * 20],
    "timestamp": ["2024-02-29T00:00:00", "2024-02-28T20:00:00"],
    "timestamptz": ["2024-02-29T00:00:00Z", "2024-02-28T20:00:00Z"],
}
# Constants of other types, which bring casts.
FOREIGN = {
    ("int", "long", "decimal9", "decimal18", "float", "double"): ["0", "1.5", "0.1", "-0.005", "1e10", "3000000000"],
    ("date", "timestamp", "timestamptz"): [
        "DATE '2024-02-29'",
        "TIMESTAMP '2024-02-29 01:00:00'",
        "TIMESTAMPTZ '2024-02-28 20:00:00+00'",
    ],
}
SIGNS = ["=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"]


def literals(name):
    values = COLUMNS[name].values + MORE_VALUES.get(name, [])
    texts = ["'" + str(value).replace("'", "''") + "'" for value in values if "1969-12-31T" not in str(value)]
    return [f"from_hex({text})" if ENGINE_TYPES[name] == "BLOB" else f"{text}::{ENGINE_TYPES[name]}" for text in texts]


def random_leaf(rng, name):
    column = rng.choice(["a", "a", "p.a"])
    foreign = [text for names, texts in FOREIGN.items() if name in names for text in texts]
    x, y, z = (rng.choice([*literals(name) * 3, "NULL"]) for _ in range(3))
    negation = rng.choice(["", "NOT"])
    forms = [
        *[f"{column} {rng.choice(SIGNS)} {x}"] * 3,
        f"{x} {rng.choice(SIGNS)} {column}",
        f"{column} {negation} IN ({x}, {y}, {z})",
        f"{column} {negation} BETWEEN {x} AND {y}",
        f"{rng.choice([column, 'p'])} IS {negation} NULL",
        f"coalesce({column}, {x}) = {y}",
        f"id {rng.choice(SIGNS)} {rng.randrange(100)}",
    ]
    if foreign:
        forms += [f"{column} {rng.choice(SIGNS)} {rng.choice(foreign)}"] * 3
    if name.startswith("timestamp"):
        day, other = (f"DATE '2024-02-{rng.choice([27, 28, 29])}'" for _ in range(2))
        forms += [f"date({column}) {rng.choice(SIGNS)} {day}", f"date({column}) {negation} IN ({day}, {other})"] * 3
    if name == "string":
        pattern = rng.choice(["i%", "ice%", "iceberg calving at s%", "ç%", "%ce", "i_e%", "\U0010ffff%"])
        forms += [f"{column} {negation} LIKE '{pattern}'", f"{column} COLLATE nocase {rng.choice(SIGNS)} {x}"] * 2
    if name in ("float", "double"):
        forms.append(f"{negation} isnan({column})")
    if name == "boolean":
        forms.append(f"{negation} {column}")
    return rng.choice(forms)


def random_predicate(rng, name, depth):
    if depth == 0:
        return random_leaf(rng, name)
    a, b = (random_predicate(rng, name, rng.randrange(depth)) for _ in range(2))
    return rng.choice([f"({a}) AND ({b})", f"({a}) OR ({b})", f"NOT ({a})"])


def random_query(rng, name):
    """Its one column is a whole number, and the order of its rows does not matter."""
    where, other = (random_predicate(rng, name, rng.randrange(3)) for _ in range(2))
    order = f"{rng.choice(['ASC', 'DESC'])} NULLS {rng.choice(['FIRST', 'LAST'])}"
    few = f"(FROM t WHERE id % 17 = {rng.randrange(17)} AND ({other}))"
    join, sign = rng.choice(["INNER", "LEFT", "RIGHT", "SEMI", "ANTI"]), rng.choice([*SIGNS, "=", "=", "="])
    return rng.choice(
        [
            *[f"SELECT id FROM t WHERE {where}"] * 4,
            f"SELECT count(*) FROM t WHERE {where}",
            f"SELECT min(id) * 1000 + count(a) FROM t WHERE {where} GROUP BY a",
            f"SELECT id FROM t ORDER BY a {order}, id LIMIT {rng.randrange(1, 9)}",
            f"SELECT coalesce(t.id, -1) FROM t {join} JOIN {few} f ON t.a {sign} f.a",
            f"SELECT x.id FROM (FROM t ORDER BY id LIMIT 30) x JOIN {few} f ON x.a = f.a",
        ]
    )


def random_layout(rng, name):
    terms = [None, "a", "bucket(3, id)"]
    terms += ["bucket(3, a)"] * (name not in ("boolean", "float", "double"))
    terms += ["truncate(2, a)"] * name.startswith(("decimal", "string", "binary"))
    terms += ["day(a)", "year(a)"] * name.startswith(("date", "timestamp"))
    properties = {
        "format-version": rng.choice("23"),
        "write.delete.mode": "merge-on-read",
        "write.metadata.metrics.default": rng.choice(["full", "full", "truncate(2)", "counts", "none"]),
        "write.format.default": rng.choice(["parquet"] * 4 + ["orc", "avro"]),
        "write.parquet.row-group-size-bytes": "1000",
        "write.parquet.page-row-limit": "4",
        "write.parquet.bloom-filter-enabled.column.a": "true",
    }
    term, options = rng.choice(terms), ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
    return (f"PARTITIONED BY ({term})" if term else "") + f" WITH ({options})"


def random_changes(rng, name):
    """Values come in runs, so that pages, row groups and files have narrow ranges."""
    count = 0
    for _ in range(3):
        pool, rows = rng.choices([*literals(name), "NULL"], k=rng.choice([1, 3, 6])), []
        for value in rng.choices(pool, k=rng.choice([1, 5, 12])):
            struct = rng.choice([f"row({value}, 1)"] * 4 + ["NULL"])
            rows += [f"({(count := count + 1)}, {value}, {struct})" for _ in range(rng.randrange(1, 7))]
        yield f"INSERT INTO t VALUES {', '.join(rows)}"
    if rng.random() < 0.5:
        yield "DELETE FROM t WHERE id % 5 = 0"


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3))])
def test_no_filter_or_statistic_changes_a_result(sql, seed):
    rng = random.Random(seed)
    model = duckdb.connect(config={"autoinstall_known_extensions": False, "autoload_known_extensions": False})
    model.execute("PRAGMA disable_optimizer")
    rows_seen = 0
    for name, engine_type in ENGINE_TYPES.items():
        stored, layout = COLUMNS[name].sql, random_layout(rng, name)
        sql(f"DROP TABLE IF EXISTS t; CREATE TABLE t (id BIGINT, a {stored}, p ROW<a {stored}, n INT>) {layout}")
        model.execute(f"CREATE OR REPLACE TABLE t (id BIGINT, a {engine_type}, p STRUCT(a {engine_type}, n INT))")
        zone = rng.choice(["UTC", "Asia/Kolkata"])
        for change in [f"SET TimeZone = '{zone}'", *random_changes(rng, name)]:
            sql(change)
            model.execute(change)
        for _ in range(25):
            query = random_query(rng, name)
            expected = sorted(number for (number,) in model.execute(query).fetchall())
            assert sorted(number for row in sql(query) for number in row.values()) == expected, (query, layout, zone)
            rows_seen += len(expected)
    assert rows_seen > 1000
