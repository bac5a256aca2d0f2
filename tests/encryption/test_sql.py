"""SQL on encrypted tables."""

import pytest

from support.encryption import ENCRYPTED, MASTER_KEY, SECRET, assert_nothing_in_the_clear, secret_rows
from support.sql import Connection
from support.table_files import TableFiles

OPTIONS = ", ".join(f"'{key}' = '{value}'" for key, value in ENCRYPTED.items())


def rows_query(start, end):
    return f"SELECT range id, '{SECRET}-' || range AS name, '{SECRET}-p' || range % 3 part FROM range({start}, {end})"


@pytest.mark.parametrize(("mode", "file_format"), [("copy-on-write", "avro"), ("merge-on-read", "parquet")])
def test_every_statement_and_procedure(calve, mode, file_format):
    modes = "".join(f", 'write.{command}.mode' = '{mode}'" for command in ("delete", "update", "merge"))
    sql = Connection(calve)
    sql(f"""
        CREATE DATABASE db; USE db;
        CREATE TABLE t PARTITIONED BY (part) WITH ({OPTIONS}{modes}, 'write.format.default' = '{file_format}')
          AS {rows_query(0, 3)};
        CREATE OR REPLACE TABLE t PARTITIONED BY (part) AS {rows_query(0, 6)};
        INSERT OVERWRITE t {rows_query(0, 12)};
        BEGIN;
        INSERT INTO t {rows_query(12, 24)};
        UPDATE t SET name = name || '!' WHERE id % 4 = 0;
        DELETE FROM t WHERE id IN (1, 13);
    """)
    assert_nothing_in_the_clear(calve.warehouse)
    sql(f"""
        COMMIT;
        MERGE INTO t USING ({rows_query(0, 30)}) s ON t.id = s.id
        WHEN MATCHED AND t.name <> s.name THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
        CREATE TABLE twin LIKE t;
        INSERT INTO twin FROM t;
    """)
    rows = secret_rows(range(30))
    assert sql("FROM twin ORDER BY id") == rows
    assert sql(f"FROM t WHERE name = '{SECRET}-7'") == [rows[7]]
    assert_nothing_in_the_clear(calve.warehouse)
    for listing in ("files", "data_files"):
        assert sql.value(f"SELECT count(key_metadata) FROM t.{listing}") == 0

    assert "is encrypted" in sql.ask("CALL system.compute_table_stats('t')").errors[0]
    assert "ORC" in sql.ask("INSERT INTO t /*+ OPTIONS('write-format' = 'orc') */ FROM t").errors[0]
    sql("""
        CALL system.rewrite_position_delete_files('t', map('rewrite-all', 'true'));
        CALL system.rewrite_data_files('t', 'sort', 'name', map('rewrite-all', 'true'));
        CALL system.rewrite_manifests('t');
        CALL system.expire_snapshots('t', now() + INTERVAL 1 DAY, 1);
    """)
    TableFiles(calve).age()
    assert sql("CALL system.remove_orphan_files('t', now() - INTERVAL 2 DAY)") == []
    assert sql("FROM t ORDER BY id") == rows
    calve.run("check", "db.t", "--deep")
    assert_nothing_in_the_clear(calve.warehouse)


def test_streaming_statements_and_their_dead_letters(calve):
    calve.write("in.jsonl", [*secret_rows(range(9)), {"id": f"{SECRET}-bad"}])
    sql = Connection(calve)
    sql(f"""
        CREATE DATABASE db; USE db;
        SET 'execution.runtime-mode' = 'batch'; SET 'table.exec.on-error' = 'dead-letter';
        CREATE TABLE lines (id BIGINT, name STRING, part STRING)
          WITH ('connector' = 'filesystem', 'path' = 'in.jsonl', 'format' = 'json');
        CREATE TABLE t (id BIGINT, name STRING, part STRING) WITH ({OPTIONS});
        CREATE TABLE counts (part STRING, n BIGINT, PRIMARY KEY (part) NOT ENFORCED) WITH ({OPTIONS});
    """)
    count = "INSERT INTO counts SELECT part, count(*) FROM t /*+ OPTIONS('streaming' = 'true') */ GROUP BY part"
    sql(f"INSERT INTO t SELECT * FROM lines; {count}; DELETE FROM t WHERE id < 2; {count}")
    assert [row["n"] for row in sql("SELECT n FROM counts ORDER BY part")] == [2, 2, 3]
    assert calve.count("db.t_dead_letters") == 1
    assert_nothing_in_the_clear(calve.warehouse)


def test_a_wrong_key_stops_every_statement(calve, key_file):
    calve.run("sql", "-c", f"CREATE DATABASE db; CREATE TABLE db.t WITH ({OPTIONS}) AS {rows_query(0, 3)}")
    before = TableFiles(calve).everything()
    key_file.write_text(f"main={MASTER_KEY[::-1]}")
    sql = Connection(calve)
    for statement in ("FROM db.t", f"INSERT INTO db.t {rows_query(3, 4)}", "UPDATE db.t SET id = 1", "TRUNCATE db.t"):
        (error,) = sql.ask(statement).errors
        assert "is not the one that the table was encrypted with" in error
        assert MASTER_KEY[::-1][:16] not in error
    assert TableFiles(calve).everything() == before
