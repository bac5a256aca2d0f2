"""The language of --where, and --explain."""

import pytest

from support.driver import DriverError
from support.samples import COLUMNS, ingest_sample

SCHEMA = (
    "id BIGINT, n INT, x FLOAT, price DECIMAL(5, 2), day DATE, t TIME, ts TIMESTAMP, s STRING, u UUID, raw FIXED(2),"
    " ok BOOLEAN, `odd name` ROW<a INT>, tags ARRAY<INT>"
)
UUID = "123e4567-e89b-12d3-a456-426614174000"
ROWS = [
    {"id": 0},
    {"id": 1, "n": -3, "x": -0.0, "price": "-0.01", "day": "1969-12-31", "s": "it's", "ok": False, "raw": "00ff"},
    {"id": 2, "n": 2, "x": 0.1, "price": "1.50", "day": "2024-02-29", "s": "a_b", "ok": True, "raw": "0100", "u": UUID},
    {"id": 3, "n": 3, "x": "NaN", "s": "axb", "odd name": {"a": 1}, "tags": [], "t": "12:00", "ts": "2024-01-01 10:00"},
]
MATCHES = {
    "n < 2.5": [1, 2],
    "2.5 < n": [3],
    "n >= -2.5": [2, 3],
    "n = 2.5": [],
    "n != 2.5": [1, 2, 3],
    "n = 20e-1 OR n = '3'": [2, 3],
    "n < 99999999999999999999999999999999999999999999 AND n > -1e999": [1, 2, 3],
    "n > 3000000000 OR n <= -3000000000": [],
    "n IN (2, 2.5, NULL, 3000000000)": [2],
    "n NOT IN (2, 2.5)": [1, 3],
    "n NOT IN (2, NULL)": [],
    "n = NULL OR NOT n <> NULL OR NULL": [],
    "NOT (n > 2 AND NULL)": [1, 2],
    "n NOT BETWEEN 0 AND 2": [1, 3],
    "NOT n BETWEEN NULL AND 2": [3],
    "id = 0 OR id = 1 AND n = 2": [0],
    "not NOT N is null": [0],
    "1 = 1 AND NOT 2 < 1.5 AND true": [0, 1, 2, 3],
    "x = 0": [1],
    "x = .1": [2],
    "x < 1e39 AND x > -1e-99": [1, 2],
    "x > 'Infinity'": [3],
    "NOT isnan(x)": [1, 2],
    "price > -0.011 AND price < 1.501": [1, 2],
    "price <= DECIMAL '-0.001'": [1],
    "price = '1.5' AND price < 1000": [2],
    "day < TIMESTAMP '1969-12-31 00:00:01'": [1],
    "day = DATE '2024-02-29'": [2],
    "t < TIME '12:00:00.0000001' AND ts < '2024-01-01T10:00:00.000000001' AND ts > DATE '2024-01-01'": [3],
    "s = 'it''s'": [1],
    "s LIKE 'a%'": [2, 3],
    "s NOT LIKE 'a!_%' ESCAPE '!'": [1, 3],
    "s LIKE 'axb' OR s NOT LIKE '%'": [3],
    f"u = '{UUID}' AND u = UUID '{UUID.upper()}'": [2],
    "raw < X'01'": [1],
    "raw > '00ff00'": [2],
    "ok": [2],
    "NOT ok": [1],
    "ok IS NOT TRUE": [0, 1, 3],
    '"odd name".a = 1 AND `odd name` IS NOT NULL': [3],
    "tags IS NULL": [0, 1, 2],
}
FAULTS = {
    "": "expected a column",
    "nope = 1": "no column",
    "n = 'two'": "type int",
    "n = 1x": "type int",
    "s = 1": "type string",
    "day = TIME '10:00'": "type date",
    "ts = '2024-01-01T00:00Z'": "type timestamp",
    "n = id": "not another column",
    "n": "expected a comparison",
    "n = 1 n": "character 7",
    "(n = 1": "at the end",
    "s LIKE '%b'": "prefix%",
    "s LIKE 'a_'": "prefix%",
    "n LIKE '1%'": "takes a string",
    "isnan(n)": "float or double",
    "lower(s) = 'a'": "only function",
    "tags.element = 1": "inside a list",
    "tags = 1": "IS NULL",
    "(" * 100_000: "--max-nesting",
}


@pytest.fixture
def table(calve):
    calve.run("ingest", calve.write("in.jsonl", ROWS), "db.t", "--schema", SCHEMA)
    return "db.t"


def test_each_predicate_and_its_printed_form_give_their_rows(driver, table):
    results = {where: driver.scan_ids(table, where=where) for where in MATCHES}
    assert {where: result["ids"] for where, result in results.items()} == MATCHES
    printed = {where: driver.scan_ids(table, where=result["filter"])["ids"] for where, result in results.items()}
    assert printed == MATCHES


def test_faults_are_usage_errors_that_say_why(driver, table):
    for where, message in FAULTS.items():
        with pytest.raises(DriverError, match=f"^usage: .*{message}"):
            driver.scan_ids(table, where=where)


def test_long_chains_need_no_depth(driver, table):
    assert driver.scan_ids(table, where=" OR ".join(f"n = {i}" for i in range(3, 20_000)))["ids"] == [3]
    assert driver.scan_ids(table, where="NOT " * 100_001 + "n = 3")["ids"] == [1, 2]


@pytest.mark.parametrize("kept", [(0, 2, 3, 7), (1, 4, 5, 6)])
def test_kept_rows_of_every_type_are_unchanged(calve, kept):
    rows = ingest_sample(calve, "db.t", list(COLUMNS.values()))
    assert calve.rows("db.t", "--where", f"id IN {kept}") == [rows[i] for i in kept]


def test_explain_shows_what_each_level_skips(calve):
    for commit in range(3):
        rows = [{"id": commit * 100 + i, "part": commit // 2 * 10 + i % 2} for i in range(10)]
        calve.run("ingest", calve.write(f"{commit}.jsonl", rows), "db.t", "--partition-by", "part")
    flags = ["scan", "db.t", "--where", "part = 1 AND NOT id > 5", "--explain"]
    levels = [list(level.values()) for level in calve.json(*flags)]
    assert levels[:4] == [
        ["manifests", "manifest list", 3, 1, 2],
        ["files", "manifest list", 6, 2, 4],
        ["files", "partition", 4, 2, 2],
        ["files", "metrics", 2, 1, 1],
    ]
    assert levels[-1][2:] == [5, 2, 3]
    assert "part = 1 AND id <= 5" in calve.run(*flags).stdout
    assert calve.rows("db.t", "--where", "part = 1", "--limit", 2, "--columns", "id") == [{"id": 1}, {"id": 3}]
