"""Spark, with vectorized reads, on what Calve writes by default."""

import json
import subprocess
import sys
from contextlib import closing

import pyarrow.parquet as pq
import pytest

from support.calve import ROOT
from support.driver import Driver
from support.peer import by_id
from support.random_dml import Model, create_table
from support.samples import COLUMNS, NESTED, PRIMITIVES, ingest_sample, sample_rows, sample_schema
from support.spark import Spark
from support.sql import Connection, SqlError
from support.v3_samples import DOCUMENTS, POINTS, V3, V3_VALUES, rows_with, schema_with

pytestmark = pytest.mark.slow
each_version = pytest.mark.parametrize("version", ["--property=format-version=2", "--property=format-version=3"])

FLAT = [column for column in PRIMITIVES if column.name != "time"]
SHAPES = ["geometry(EPSG:3857)", "geometry(SRID:0)", "geometry(EPSG:4326)", "geography(OGC:CRS84, karney)"]
KINDS = {"time": COLUMNS["time"].values, **V3_VALUES, **dict.fromkeys(SHAPES, POINTS)}


@pytest.fixture
def spark(spark_session, calve):
    return Spark(spark_session, calve.warehouse)


@each_version
def test_reads_the_events_workload(calve, spark, version):
    generate = [sys.executable, ROOT / "bench/generate.py", "events", "100000"]
    events = calve.write("events.jsonl", subprocess.run(generate, capture_output=True, check=True).stdout)
    # Its first rows repeat, so the column starts with a dictionary, which the later ones overflow.
    lines = events.read_text().splitlines()
    notes = (f'{line[:-1]},"note":"{max(n, 30_000):064}"}}\n' for n, line in enumerate(lines))
    calve.run("ingest", calve.write("noted.jsonl", "".join(notes)), "db.t", version, "--threads=1")

    [file] = calve.warehouse.rglob("*.parquet")
    note = pq.ParquetFile(file).metadata.row_group(0).column(12)
    assert "RLE_DICTIONARY" in note.encodings
    assert note.total_uncompressed_size > 60_000 * 64  # Twice what a dictionary may hold.
    assert spark.is_vectorized("SELECT * FROM db.t")
    assert spark.rows("db.t", calve.pyiceberg("db.t").schema()) == calve.rows("db.t")
    assert spark.sql("SELECT count(*) AS n FROM db.t WHERE event_id >= 99990") == [{"n": 10}]


@each_version
@pytest.mark.parametrize("copies", [1, 50], ids=["plain", "dictionary"])
def test_reads_every_type_that_it_has(calve, spark, version, copies):
    rows = [row for row in sample_rows(FLAT) if copies > 1 or row["id"] < 2] * copies
    ingest_sample(calve, "db.t", FLAT, version, rows=rows)
    assert spark.is_vectorized("SELECT * FROM db.t")
    assert by_id(spark.rows("db.t", sample_schema(FLAT))) == by_id(rows)


@each_version
def test_reads_nested_columns(calve, spark, version):
    rows = ingest_sample(calve, "db.t", NESTED, version)
    assert spark.rows("db.t", sample_schema(NESTED)) == rows


@each_version
def test_reads_and_prunes_partitions(calve, spark, version):
    partitions = "--partition-by=day(timestamptz), bucket(4, long), truncate(2, string), decimal9, boolean"
    rows = ingest_sample(calve, "db.t", FLAT, version, partitions)
    assert by_id(spark.rows("db.t", sample_schema(FLAT))) == rows
    where = "timestamptz > '2024-01-01' AND long = 9007199254740993 AND string LIKE 'çan%' AND decimal9 = 1.28"
    assert spark.sql(f"SELECT id FROM db.t WHERE {where}") == [{"id": 3}]


def test_reads_our_variants(driver, spark):
    driver.create_table("db.t", schema=schema_with("variant"), properties=V3)
    driver.append("db.t", rows=rows_with(DOCUMENTS))
    texts = [row["v"] for row in spark.sql("SELECT to_json(v) AS v FROM db.t")]
    assert [text and json.loads(text) for text in texts] == [*DOCUMENTS, None]
    found = spark.sql("SELECT variant_get(v, '$.key299', 'int') AS n FROM db.t WHERE id = 3")
    assert found == [{"n": 299}]


@pytest.mark.parametrize("kind", KINDS)
def test_a_warning_comes_exactly_where_spark_fails(capfd, calve, spark, kind):
    rows = rows_with(KINDS[kind])
    with closing(Driver(calve)) as driver:  # Started here, so that its standard error is captured.
        driver.create_table("db.t", schema=schema_with(kind), properties=V3)
        driver.append("db.t", rows=rows)
    if "column 'v' of db.t" in capfd.readouterr().err:
        with pytest.raises(Exception, match=r"Spark does not support|unsupported type to Spark|ST_INVALID_CRS_VALUE"):
            spark.collect("SELECT v FROM db.t")
    else:
        cells = [row.v for row in spark.collect("SELECT v FROM db.t")]
        assert [cell is None for cell in cells] == [row["v"] is None for row in rows]
        if kind.startswith("geo"):
            assert [cell.getBytes().hex() for cell in cells[:-1]] == POINTS


@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
@pytest.mark.parametrize("version", [2, 3])
def test_takes_turns_with_our_statements(calve, spark, version, mode):
    """Each engine runs each kind of statement on what the other has left, and both read every result."""
    sql, model = Connection(calve), Model(seed=version + len(mode))
    sql(f"CREATE DATABASE db; {create_table('db.t', version, mode)}")
    query, row_ids = f"SELECT id, part, n{', _row_id' * (version == 3)} FROM db.t ORDER BY id", {}
    for step in (model.insert, model.update, model.delete, model.merge, model.overwrite):
        for run in (sql, spark.collect):
            run(statement := step())
            rows = spark.sql(query)
            assert sql(query) == rows, statement
            for row in rows:
                row_id = row.pop("_row_id", None)
                assert row_ids.setdefault(row["id"], row_id) == row_id, statement
            assert rows == model.rows, statement
    calve.run("check", "db.t", "--deep")


def test_exchanges_views(spark, sql):
    sql("""
        CREATE DATABASE db; USE db; CREATE TABLE t (id INT, s STRING, a ARRAY<INT>, m MAP<STRING, INT>);
        INSERT INTO t VALUES (1, 'a_b', ARRAY[5, 6], MAP['k', 7]), (2, 'axb', NULL, NULL), (3, NULL, NULL, NULL);
        CREATE VIEW ours (n COMMENT 'the id', label) AS SELECT `id` + 1, nvl(s, '?') FROM t WHERE id <> 2
    """)
    rows = [{"n": 2, "label": "a_b"}, {"n": 4, "label": "?"}]
    assert spark.sql("SELECT * FROM db.ours ORDER BY n") == sql("SELECT * FROM ours ORDER BY n") == rows

    spark.collect("USE db")
    spark.collect(r"""
        CREATE VIEW theirs AS SELECT `id`, "s" AS quoted, 'it\'s\t\u00e9\101\\\uD83D\uDE00' AS escaped, -- it's "so"
          r'\d' AS raw, m["k"] AS k FROM t WHERE s LIKE 'a\_b'
    """)
    rows = [{"id": 1, "quoted": "s", "escaped": "it's\téA\\😀", "raw": "\\d", "k": 7}]
    assert sql("SELECT * FROM theirs") == spark.sql("SELECT * FROM theirs") == rows
    sql("ALTER VIEW theirs SET ('a' = '1'); ALTER VIEW theirs RESET ('a'); ALTER VIEW theirs RENAME TO moved")
    assert spark.sql("SELECT * FROM moved") == rows

    spark.collect("CREATE VIEW second AS SELECT a[1] AS x FROM t")
    with pytest.raises(SqlError, match="Spark counts an array's elements from 0"):
        sql("SELECT * FROM second")
