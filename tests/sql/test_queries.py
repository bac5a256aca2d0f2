"""Queries on tables and under conditions that a script cannot set up."""

import json
import os
import signal
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.samples import NESTED, PRIMITIVES, ingest_sample
from support.sql import Connection, SqlError
from support.table_builder import TableBuilder, column
from support.v3_samples import V3, V3_VALUES, rows_with, schema_with
from support.waiting import wait_until

ID = column(1, "id", "long")


def in_order(rows):
    return sorted(rows, key=json.dumps)


def register(sql, metadata, name="t"):
    sql(f"CALL system.register_table(table => 'default.{name}', metadata_file => '{metadata}')")


@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])
def test_every_type_reads_as_it_scans_and_is_written_back(calve, sql, file_format):
    columns = [c for c in PRIMITIVES + NESTED if file_format != "orc" or not c.name.startswith("timestamp")]
    rows = ingest_sample(calve, "db.t", columns, "--property", f"write.format.default={file_format}")
    assert sql("FROM db.t") == rows
    assert sql("FROM db.t WHERE id % 3 = 1") == rows[1::3]
    assert sql("FROM db.t ORDER BY id DESC") == rows[::-1]
    sql("CREATE TABLE db.copy AS FROM db.t")
    assert calve.rows("db.copy") == rows


def test_the_types_of_version_3_read_as_they_scan(calve, driver, sql):
    for number, (kind, values) in enumerate(V3_VALUES.items()):
        table = f"db.t{number}"
        driver.create_table(table, schema=schema_with(kind), properties=V3)
        driver.append(table, rows=rows_with(values))
        rows = calve.rows(table)
        assert sql(f"FROM {table} WHERE id % 2 = 0") == rows[::2], kind
        assert sql(f"FROM {table} ORDER BY id DESC") == rows[::-1], kind
        assert sql(f"FROM {table} WHERE v IS NULL") == [row for row in rows if row["v"] is None], kind


def test_tables_of_other_engines_read_as_they_scan(calve, shared):
    """tests/scan holds those scans to the expected rows."""
    calve.folder = shared / "tables"  # The tables' own paths are relative.
    sql = Connection(calve, "--warehouse", calve.warehouse)
    cases = [json.loads(line) for line in (calve.folder / "expected.jsonl").read_text().splitlines()]
    assert cases
    for number, case in enumerate(cases):
        register(sql, case["metadata"], f"t{number}")
        rows = calve.rows(case["metadata"])
        assert in_order(sql(f"FROM t{number} ORDER BY ALL")) == in_order(rows), case["metadata"]
        assert sql.value(f"SELECT count(*) FROM t{number}") == len(case["rows"]), case["metadata"]


def test_each_kind_of_delete_applies_before_filters_and_counts(sql, tmp_path):
    table = TableBuilder(tmp_path, [ID, column(2, "name", "string"), column(3, "price", "decimal(9, 2)")])
    files = [table.data(1, [{"id": i, "name": f"n{i % 2}"} for i in range(first, first + 4)]) for first in (0, 4, 8)]
    table.positions(2, (files[0], 1))
    table.vector(2, files[1], [2])
    table.equalities(2, [1, 2], [{"id": 8, "name": "n0"}, {"id": 9, "name": "n0"}])
    register(sql, table.build())
    assert sql.value("SELECT count(*) FROM t") == 9
    assert sql.value("SELECT list(id ORDER BY id) FROM t WHERE name = 'n0'") == [0, 2, 4, 10]
    assert sql.value("SELECT list(_pos ORDER BY id) FROM t WHERE id > 4 AND price IS NULL") == [1, 3, 1, 2, 3]


def test_columns_that_differ_only_by_case_are_both_read(sql, tmp_path):
    table = TableBuilder(tmp_path, [ID, column(2, "ID", "long"), column(3, "_pos", "string")])
    table.data(1, [{"id": 1, "ID": 2, "_pos": "own"}])
    register(sql, table.build())
    assert sql("FROM t WHERE ID_1 = 2 AND id = 1") == [{"id": 1, "ID_1": 2, "_pos": "own"}]


@pytest.mark.parametrize(
    ("stray", "cause"), [(2**40, "outside the bounds"), (0, "outside the bounds"), (None, "a null")]
)
def test_rows_that_contradict_their_metrics_are_an_error_and_not_a_wrong_group(sql, tmp_path, stray, cause):
    table = TableBuilder(tmp_path, [ID])
    bounds = {"lower_bounds": {1: struct.pack("<q", 1)}, "upper_bounds": {1: struct.pack("<q", 2)}}
    file = table.data(1, [{"id": 1}, {"id": stray}], value_counts={1: 2}, null_value_counts={1: 0}, **bounds)
    register(sql, table.build())
    with pytest.raises(SqlError, match=f"{file}: column 'id' holds .*{cause}"):
        sql("SELECT id, count(*) FROM t GROUP BY id")
    sql("CALL system.rewrite_data_files(table => 'default.t', options => map('rewrite-all', 'true'))")
    assert in_order(sql("SELECT id FROM t GROUP BY id")) == in_order([{"id": 1}, {"id": stray}])


def test_a_missing_file_is_named_and_the_session_goes_on(sql, tmp_path):
    table = TableBuilder(tmp_path, [ID])
    file = table.data(1, [{"id": 1}])
    register(sql, table.build())
    file.unlink()
    with pytest.raises(SqlError, match=str(file)):
        sql("FROM t")
    assert sql.value("SELECT count(*) FROM t") == 1


def test_a_statement_reads_one_snapshot_of_a_table_under_all_its_names(calve, sql):
    """Binding the pipe between two uses of the table waits for a writer, who commits first."""
    sql("CREATE TABLE t AS SELECT 1 AS id; CREATE VIEW v AS SELECT id FROM t")
    os.mkfifo(pipe := calve.folder / "pipe")
    names = ["t", "read_csv('pipe')", "T", "v", "default.t.branch_main", "t.snapshots"]
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(sql, " UNION ALL ".join(f"SELECT count(*) AS n FROM {name}" for name in names))
        with pipe.open("w") as writer:
            calve.run("sql", "-c", "INSERT INTO t VALUES (2)")
            writer.write("n\n1\n")
        assert answer.result() == [{"n": 1}] * len(names)
    assert sql.value("SELECT count(*) FROM t") == 2


def test_many_row_groups_come_whole_and_in_order(calve):
    """The text leaves its dictionary part of the way through, and the decimals are stored in each width."""
    sql = Connection(calve, "--threads", 4)
    rows = """SELECT i, nullif('s' || (i % 5), 's0') AS word, if(i < 100000, 'same', md5(i::STRING)) AS s,
        nullif(i % 100, 7)::DECIMAL(4, 1) AS d4, i::DECIMAL(9, 1) AS d9, i::DECIMAL(18, 2) AS d18,
        i::DECIMAL(30, 2) AS d30
        FROM range(300000) r(i)"""
    sql(
        "CREATE TABLE t WITH ('write.parquet.row-group-size-bytes' = '1000000', 'write.delete.mode' = 'merge-on-read',"
        f" 'write.parquet.compression-codec' = 'none') AS {rows}; DELETE FROM t WHERE i % 1000 = 1"
    )
    for where in ["true", "word = 's3'", "i BETWEEN 90000 AND 250000 AND (d4 < 5 OR d4 > 95)", "s LIKE 'a%'"]:
        expected = sql.value(f"SELECT sum(hash(t) % 1000) FROM ({rows}) t WHERE i % 1000 <> 1 AND {where}")
        assert sql.value(f"SELECT sum(hash(t) % 1000) FROM t WHERE {where}") == expected, where
    assert sql("SELECT _file, _pos FROM t WHERE i % 997 = 0") == calve.rows(
        "default.t", "--columns", "_file,_pos", "--where", f"i IN {tuple(range(0, 300000, 997))}"
    )


def test_a_query_spills_past_its_memory_limit_and_cleans_up(calve):
    (spill := calve.folder / "spill").mkdir()
    sql = Connection(calve, "--memory-limit", "64MiB", "--threads", 1, "--spill-dir", spill)
    sql("CREATE TABLE t AS SELECT i FROM range(1000) r(i)")
    wide = "SELECT a.i * 1000 + b.i AS n, repeat('x', 100) || n AS s FROM t a, t b"
    assert sql.value(f"SELECT max(s)[101:] FROM ({wide} ORDER BY n OFFSET 999999)") == "999999"
    assert list(spill.iterdir())
    with pytest.raises(SqlError, match=r"out of memory.*--memory-limit"):
        sql(f"SELECT len(list(s)) FROM ({wide})")
    assert sql.value("SELECT max(i) FROM t") == 999
    sql.close()
    assert not list(spill.iterdir())


def test_a_signal_ends_a_query_that_has_spilled_and_leaves_no_file(calve):
    (spill := calve.folder / "spill").mkdir()
    calve.run("sql", "-c", "CREATE TABLE t AS SELECT i FROM range(100000) r(i)")
    query = "SELECT repeat('x', 100) || (a.i + b.i) AS s FROM t a, t b ORDER BY s"
    process = calve.start("sql", "--memory-limit", "64MiB", "--threads", 1, "--spill-dir", spill, "-c", query)
    wait_until(lambda: list(spill.iterdir()))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 128 + signal.SIGINT
    assert not list(spill.iterdir())
