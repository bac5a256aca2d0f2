"""Tables that SQL statements have changed, against a model and as the peers read them."""

import random

import pytest

from support.peer import by_id
from support.random_dml import Model, create_table
from support.samples import NESTED, PRIMITIVES, ingest_sample
from support.sql import Connection
from support.table_files import TableFiles
from support.v3_samples import V3, V3_VALUES, rows_with, schema_with

COPY, MERGE = "copy-on-write", "merge-on-read"


@pytest.mark.parametrize(
    ("seed", "version", "mode", "file_format"),
    [
        (1, 1, MERGE, "parquet"),
        (2, 2, COPY, "parquet"),
        (3, 2, MERGE, "parquet"),
        (4, 3, COPY, "parquet"),
        (5, 3, MERGE, "parquet"),
        (6, 2, MERGE, "avro"),
        (7, 3, COPY, "orc"),
    ],
)
def test_random_statements_leave_the_rows_of_a_model(calve, java, pyiceberg, seed, version, mode, file_format):
    sql, model, chance = Connection(calve), Model(seed), random.Random(seed)
    sql(f"CREATE DATABASE db; {create_table('db.t', version, mode, file_format)}")
    row_ids = {}
    for _ in range(14):
        ending, before = chance.choice([None, None, "COMMIT", "COMMIT", "ROLLBACK"]), dict(model.table)
        if ending:
            sql("BEGIN")
        for _ in range(3 if ending else 1):
            sql(statement := model.step())
            assert sql("SELECT * FROM db.t ORDER BY id") == model.rows, statement
        if ending:
            sql(ending)
        if ending == "ROLLBACK":
            model.table = before
        assert sql("SELECT * FROM db.t ORDER BY id") == model.rows
        if version == 3:
            for row in sql("SELECT id, _row_id FROM db.t"):
                assert row_ids.setdefault(row["id"], row["_row_id"]) == row["_row_id"]
    assert len(set(row_ids.values()) - {None}) == len(row_ids)
    assert by_id(java.scan("db.t").rows) == model.rows
    if file_format == "parquet":
        assert by_id(pyiceberg.scan("db.t").rows) == model.rows
    calve.run("check", "db.t", "--deep")
    files = TableFiles(calve)
    assert files.stored() == files.reached()
    summaries = [snapshot["summary"] for snapshot in files.metadata["snapshots"]]
    assert any("added-delete-files" in summary for summary in summaries) == (mode == MERGE and version > 1)


def test_statements_carry_every_type_unchanged(calve, java):
    rows = ingest_sample(calve, "db.t", PRIMITIVES + NESTED)
    Connection(calve)(
        "USE db; UPDATE t SET id = id + 100; INSERT INTO t SELECT * REPLACE (id - 100 AS id) FROM t;"
        "MERGE INTO t USING t AS s ON t.id = s.id + 100 WHEN MATCHED AND s.id >= 0 THEN UPDATE SET *"
    )
    twice = [row for row in rows for _ in range(2)]
    assert by_id(calve.rows("db.t")) == twice
    assert by_id(java.scan("db.t").rows) == twice


@pytest.mark.parametrize("kind", V3_VALUES)
def test_an_update_carries_the_types_of_version_3_unchanged(calve, driver, kind):
    driver.create_table("db.t", schema=schema_with(kind), properties=V3)
    driver.append("db.t", rows=rows_with(V3_VALUES[kind]))
    before = by_id(calve.rows("db.t"))
    calve.run("sql", "-c", "UPDATE db.t SET id = id + 100")
    assert by_id(calve.rows("db.t")) == [{**row, "id": row["id"] + 100} for row in before]


@pytest.mark.parametrize("mode", [COPY, MERGE])
def test_rows_that_another_engine_deleted_by_equality_stay_deleted(calve, java, mode):
    sql = Connection(calve)
    sql(f"CREATE DATABASE db; {create_table('db.t', 2, mode)}; INSERT INTO db.t SELECT range, 'a', 0 FROM range(4)")
    java.delete_by_equality("db.t", ["id"], [{"id": 0}])
    sql("UPDATE db.t SET n = 1 WHERE id < 2; BEGIN; UPDATE db.t SET n = 2 WHERE id = 2")
    java.delete_by_equality("db.t", ["id"], [{"id": 2}])
    assert "rolled back" in sql.ask("COMMIT").errors[0]
    assert [(row["id"], row["n"]) for row in by_id(java.scan("db.t").rows)] == [(1, 1), (3, 0)]


def test_columns_that_differ_only_in_case_are_not_mixed_up(calve, java):
    fields = [{"id": at, "name": name, "type": "long", "required": False} for at, name in enumerate("aAn", start=1)]
    java.create_table("db.t", {"type": "struct", "fields": fields})
    sql = Connection(calve)
    sql("INSERT INTO db.t VALUES (1, 2, 3)")
    assert "cannot tell 'a' from 'A'" in sql.ask("UPDATE db.t SET n = 4").errors[0]
    assert calve.rows("db.t") == [{"a": 1, "A": 2, "n": 3}]
