"""`calve sql` with a script: its input, output, errors, exit status and signals."""

import io
import random
import signal
import subprocess

import pyarrow.parquet
import pytest

from support.calve import HANG_SECONDS

ENDLESS = "SELECT count(*) FROM range(1000000000000000)"


def test_a_script_comes_as_text_a_file_or_standard_input(calve):
    script = "\ufeff-- first\r\nSELECT 1 AS a;;\r\nSELECT\r\n'é;' AS b -- no semicolon"
    for result in (
        calve.run("sql", "--output", "csv", "-c", script),
        calve.run("sql", "--output", "csv", calve.write("a.sql", script)),
        calve.run("sql", "--output", "csv", "/dev/stdin", stdin=script),
        calve.run("sql", "--output", "csv", stdin=script),
    ):
        assert (result.stdout, result.stderr) == ("a\r\n1\r\nb\r\né;\r\n", "")
    assert "none.sql" in calve.run("sql", "none.sql", status=1).stderr
    calve.run("sql", "a.sql", "-c", "SELECT 1", status=2)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_a_script_may_be_saved_by_any_editor(calve, encoding, line_end):
    script = line_end.join(["-- größe", "SELECT '😀é' AS s;", "SELECT", " nope;", ""]).encode(encoding)
    for result in (
        calve.run("sql", "--output", "json", calve.write("a.sql", script).name, status=2),
        calve.run("sql", "--output", "json", stdin=script, status=2),
    ):
        assert result.stdout == '{"s":"😀é"}\n'
        assert "a.sql:4:2:" in result.stderr or "line 4, column 2:" in result.stderr
        assert result.stderr.endswith("\n   nope\n   ^\n")


def test_no_break_spaces_and_inner_byte_order_marks_are_spaces_outside_quotes(calve):
    script = "CREATE~TABLE~t~(n~INT,~s~STRING);\n\ufeffINSERT INTO t SELECT~1~AS~n,~'a~b';~FROM~t~".replace("~", "\xa0")
    assert calve.json("sql", "-c", script) == [{"n": 1, "s": "a\xa0b"}]


def test_remarks_stay_out_of_the_results(calve):
    result = calve.run("sql", "-c", "CREATE TABLE t (n INT); INSERT INTO t VALUES (7); FROM t", "--output", "json")
    assert result.stdout == '{"n":7}\n'
    assert "1 row" in result.stderr


def test_binary_output_holds_one_result(calve):
    data = calve.run("sql", "-c", "SELECT 1 AS n", "--output", "parquet", text=False).stdout
    assert pyarrow.parquet.read_table(io.BytesIO(data)).to_pylist() == [{"n": 1}]
    result = calve.run("sql", "-c", "SELECT 1; SELECT 2", "--output", "parquet", text=False, status=2)
    assert "holds one result" in result.stderr


def test_a_script_stops_at_its_first_error_unless_told_to_go_on(calve):
    script = "CREATE TABLE a (n INT); DROP TABLE none; CREATE TABLE b (n INT); SHOW TABLES"
    calve.run("sql", "-c", script, status=1)
    assert calve.json("sql", "-c", "SHOW TABLES") == [{"table name": "a"}]
    result = calve.run("sql", "-c", script, "--keep-going", "--output", "csv", status=1)
    assert result.stdout.splitlines()[1:] == ["a", "b"]


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("SELECT MAP['é', 1L], `nope` FROM (SELECT 1 AS `a b`)", "`nope`"),
        ("SELECT CAST(NULL AS ARRAY<STRING>), nvl(1, 2) FROM FROM x", "FROM x"),
        ("SELECT 1; CREATE TABLE t (é INT, b STRNG)", "STRNG"),
        ("ALTER TABLE none ADD x INT", "none"),
        ("SELECT 'open", "'open"),
        ("SELECT 1 /* open", "/* open"),
    ],
)
def test_an_error_points_at_the_place_in_what_was_written(calve, line, fault):
    calve.write("job.sql", f"-- a job\nSELECT\n1;\n{line}")
    lines = calve.run("sql", "job.sql", status=None).stderr.splitlines()
    assert lines[0].startswith(f"error: job.sql:4:{line.index(fault) + 1}: ")
    caret = next(i for i, text in enumerate(lines) if text.strip() == "^")
    assert lines[caret - 1][lines[caret].index("^") :].startswith(fault)


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE CATALOG c WITH ('s3.secret-access-key' = 'hunter2', 'typo' = '')",
        "CREATE CATALOG c WITH ('token' = 'hunter2' 'uri' = 'x')",
        "CREATE CATALOG c WITH ('token' 'hunter2', 'a')",
        "CREATE CATALOG c WITH ('token' = hunter2)",
        "CREATE CATALOG c WITH ('token' = 'it's hunter2')",
        "CREATE CATALOG c WITH ('token' = 'hunter2",
        "CREATE CATALOG c WITH ('token = 'hunter2')",
        'CREATE CATALOG c WITH (jdbc.password = "hunter2")',
        "CREATE CATALOG c WITH ('uri' = 'mysql://me:hunter2@db/x', 'typo' = '')",
        "CREATE CATALOG c WITH ('token' =\n'hunter2' x)",
        "CREATE CATALGO c WITH ('token' = 'hunter2')",
        "SELECT * FROM t /*+ OPTIONS('password' = 'hunter2') */",
        "SET 'my.password' = 'hunter2'",
        "SET my.password=hunter2",
        "SET fs.s3a.access.key=hunter2",
        "CREATE TABLE k (s STRING COMMENT 'it's') WITH ('password' = 'hunter2')",
        "CREATE TABLE k (s STRING COMMENT 'it's') WITH ('url' = 'x://me:hunter2@db')",
        "CREATE TABLE t (n INT) WITH ('connector' = 'iceberg', 'credential' = 'hunter2')",
        "CREATE SECRET (TYPE s3, SECRET 'hunter2')",
    ],
)
def test_an_error_shows_no_secret(calve, statement):
    error = calve.run("sql", "-c", statement, status=2).stderr
    assert "^" in error
    assert "hunter" not in error


def test_bad_bytes_and_deep_nesting_are_refused(calve, sql):
    assert "not valid UTF-8" in calve.run("sql", stdin=b"SELECT '\xff'", status=2).stderr
    assert "NUL byte" in calve.run("sql", stdin=b"SELECT 1 \0 WHERE false", status=2).stderr
    assert "--max-nesting" in sql.ask("SELECT " + "array(" * 5000 + ")" * 5000).errors[0]
    assert "--max-nesting" in sql.ask("SELECT NULL::" + "ARRAY<" * 5000).errors[0]
    assert "nested too deeply" in sql.ask("SELECT " + "pmod(1, " * 40 + "1" + ")" * 40).errors[0]


def test_no_jumble_of_words_ends_the_process(sql):
    seeds = [
        "CREATE TABLE IF NOT EXISTS x ( a ARRAY < INT > NOT NULL , b AS a , PRIMARY KEY ( a ) NOT ENFORCED ) LIKE t",
        "ALTER TABLE t ADD ( a ROW < b INT > DEFAULT - 1 AFTER id , c . d INT FIRST )",
        "ALTER TABLE t REPLACE PARTITION FIELD id WITH bucket ( 4 , id ) AS b",
        "ALTER TABLE t CREATE OR REPLACE BRANCH b AS OF VERSION 1 RETAIN 1 DAYS WITH SNAPSHOT RETENTION 2 SNAPSHOTS",
        "SELECT MAP [ 'a' , struct ( 1L AS a , ) ] , CAST ( X'00' AS MAP < INT , ROW ( a BYTES ) > ) FROM a . b . t",
        "SELECT date_format ( FLOOR ( id TO DAY ) , 'yy' ) FROM t /*+ OPTIONS('tag'='a') */ VERSION AS OF - 1 u ( a )",
        "SELECT * FROM TABLE ( TUMBLE ( TABLE t , DESCRIPTOR ( id ) , INTERVAL '1' DAY ) )",
        "SHOW COLUMNS FROM t IN default NOT ILIKE '%'",
        "CREATE OR REPLACE VIEW v ( a COMMENT 'b' ) WITH ( 'k' = 'v' ) AS SELECT 1",
    ]
    statements = [seed.replace("/*+ O", "/*+O").replace(" */", "*/").split() for seed in seeds]
    words = [word for statement in statements for word in statement]
    dice = random.Random(1)
    jumbles = []
    for _ in range(600):
        statement = list(dice.choice(statements))
        for _ in range(dice.randint(1, 3)):
            at = dice.randrange(len(statement) + 1)
            statement[at : at + dice.choice((0, 1, 1, 3, 99))] = dice.sample(words, dice.randint(0, 1))
        jumbles.append(" ".join(statement))
    sql("CREATE TABLE t (id INT)")
    errors = [error for jumble in jumbles for error in sql.ask(jumble).errors]
    assert len(errors) > 400
    assert [error for error in errors if "INTERNAL" in error or "^" not in error] == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_statement_and_the_script(calve, number):
    process = calve.start(
        "sql", "-c", f"SELECT 1; {ENDLESS}; CREATE TABLE t (n INT)", "--output", "json", "--keep-going"
    )
    process.stdout.readline()
    process.send_signal(number)
    assert process.wait(HANG_SECONDS) == 128 + number
    assert calve.json("sql", "-c", "SHOW TABLES") == []


def test_a_signal_ends_the_wait_for_input(calve):
    process = calve.start("sql", "--output", "json", stdin=subprocess.PIPE)
    process.stdin.write("SHOW CATALOGS;\nCREATE TABLE t (n INT)")
    process.stdin.flush()
    process.stdout.readline()
    process.terminate()
    assert process.wait(HANG_SECONDS) == 128 + signal.SIGTERM
    assert calve.json("sql", "-c", "SHOW TABLES") == []


def test_a_closed_pipe_ends_it_quietly(calve):
    process = calve.start("sql", "-c", "FROM range(1000000000000)", "--output", "csv")
    process.stdout.readline()
    process.stdout.close()
    assert (process.wait(HANG_SECONDS), process.stderr.read()) == (0, "")


def test_a_closed_pipe_does_not_hide_statements_that_never_ran(calve):
    process = calve.start("sql", "-c", "FROM range(1000000000000); CREATE TABLE t (n INT)", "--output", "csv")
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(HANG_SECONDS) == 1
    assert "the rest of the script did not run" in process.stderr.read()
    assert calve.json("sql", "-c", "SHOW TABLES") == []
