"""PostgreSQL through real Debezium and Kafka: the table ends up equal to the database."""

import random
import subprocess
import uuid
from contextlib import ExitStack, closing

import pytest

from support.debezium import JSON_CONVERTER, Debezium
from support.postgres import Postgres
from support.waiting import wait_until

STAMP = """to_char({}, 'YYYY-MM-DD"T"HH24:MI:SS.US')"""

# The type in PostgreSQL, a random value, how to print it as Calve does, and the type for --schema.
COLUMNS = {
    "small": ("smallint", "random(-30000, 30000)", "{}", None),
    "grows": ("int", "random(0, 1000)", "{}", None),
    "flag": ("boolean", "random() < 0.5", "{}", None),
    "ratio": ("float8", "random() - 0.5", "{}", None),
    "price": ("numeric(12, 2)", "random(-99999.99, 99999.99)", "{}::text", "DECIMAL(12, 2)"),
    "free": ("numeric", "random(-1e45, 1e45) + 0.125", "{}::text", "STRING"),
    "day": ("date", "date '1900-01-01' + random(0, 70000)", "{}", "DATE"),
    "clock": ("time", "time '00:00' + random() * interval '23 hours'", "to_char({}, 'HH24:MI:SS.US')", "TIME"),
    "micro": ("timestamp", "timestamp '1950-01-01' + random() * interval '40000 days'", STAMP, "TIMESTAMP"),
    "milli": ("timestamp(3)", "timestamp '2000-01-01' + random() * interval '9000 days'", STAMP, "TIMESTAMP"),
    "zoned": ("timestamptz", "timestamptz '2020-01-01' + random() * interval '900 days'", STAMP + " || '+00:00'", None),
    "token": ("uuid", "md5(random()::text)::uuid", "{}", "UUID"),
    "name": ("varchar(40)", """'é"\\' || md5(random()::text)""", "{}", None),
    "dropped": ("text", "NULL", None, None),
    # These are too large for a row, so an update that leaves them alone does not carry them.
    "body": ("text", "noise(200)", "{}", None),
    "blob": ("bytea", "decode(noise(300), 'hex')", "encode({}, 'hex')", "BINARY"),
    "doc": ("jsonb", "jsonb_build_object('a', noise(200))", "{}::text", None),
    "numbers": ("int[]", "array(SELECT random(0, 2000000000) FROM generate_series(1, 900))", "{}", None),
    "words": ("text[]", "ARRAY[noise(100), noise(100)]", "{}", None),
    "tokens": ("uuid[]", "array(SELECT md5(random()::text)::uuid FROM generate_series(1, 250))", "{}", None),
}
SETUP = f"""
CREATE FUNCTION noise(n int) RETURNS text VOLATILE RETURN
  (SELECT string_agg(md5(random()::text), '') FROM generate_series(1, n));
CREATE TABLE items (region text, id bigint, {", ".join(f"{name} {c[0]}" for name, c in COLUMNS.items())},
  PRIMARY KEY (region, id));
CREATE SEQUENCE ids;
"""


def random_writes(rng, columns, count):
    def value(name):
        return "NULL" if rng.random() < 0.1 else columns[name][1]

    one_row = "id = (SELECT id FROM items ORDER BY random() LIMIT 1)"
    statements = [f"SELECT setseed({rng.random()})"]
    for _ in range(count):
        changes = ", ".join(f"{name} = {value(name)}" for name in rng.sample(list(columns), 3))
        insert = (
            f"INSERT INTO items (region, id, {', '.join(columns)}) "
            f"VALUES ('{rng.choice('ns')}', nextval('ids'), {', '.join(map(value, columns))})"
        )
        choices = {
            insert: 3,
            f"UPDATE items SET {changes} WHERE {one_row}": 5,
            f"UPDATE items SET id = nextval('ids'), {changes} WHERE {one_row}": 2,
            f"DELETE FROM items WHERE {one_row}": 1,
        }
        statements += rng.choices(list(choices), list(choices.values()))
    return ";\n".join(statements) + ";"


@pytest.mark.slow
def test_table_equals_the_database(calve, kafka, pyiceberg, java, tmp_path):
    rng = random.Random(5)
    columns = dict(COLUMNS)
    typed, bare = (f"{kind}_{uuid.uuid4().hex[:8]}" for kind in ("typed", "bare"))
    no_schemas = {f"{part}.converter": JSON_CONVERTER for part in ("key", "value")}
    no_schemas |= {f"{part}.converter.schemas.enable": "false" for part in ("key", "value")}
    declared = ", ".join(f"{name} {column[3]}" for name, column in COLUMNS.items() if column[3])
    flags = {
        typed: [],
        bare: ["--schema", declared, "--time-unit", "micro=us,clock=us", "--decimal-encoding", "base64"],
    }
    topics = {prefix: kafka.topic(name=f"{prefix}.public.items") for prefix in flags}

    def command(prefix):
        return ["ingest", kafka.url(topics[prefix]), f"db.{prefix}", "--checkpoint-rows", 7, *flags[prefix]]

    def follow(prefix):
        with (tmp_path / "calve.log").open("a") as log:
            options = ["--follow", "--checkpoint-interval", "200ms"]
            return calve.start(*command(prefix), *options, stdout=subprocess.DEVNULL, stderr=log)

    def commits(prefix):
        return len(calve.run("history", f"db.{prefix}", "--output", "json", status=None).stdout.splitlines())

    with ExitStack() as stack:
        postgres = stack.enter_context(closing(Postgres()))
        postgres.run(SETUP + random_writes(rng, columns, 30))
        debezium = stack.enter_context(closing(Debezium(tmp_path, kafka, postgres, {typed: {}, bare: no_schemas})))

        def wait_for(condition):
            wait_until(lambda: debezium.check() or condition())

        wait_for(lambda: all(kafka.end_offset(topic) > 0 for topic in topics.values()))
        for step in range(6):
            before = {prefix: commits(prefix) for prefix in flags}
            running = {prefix: follow(prefix) for prefix in flags}
            postgres.run(random_writes(rng, columns, 25))
            if step == 1:
                postgres.run("TRUNCATE items")
            if step == 2:
                columns["added"] = ("text", "md5(random()::text)", "{}", None)
                postgres.run("ALTER TABLE items ADD COLUMN added text, DROP COLUMN dropped")
                del columns["dropped"]
            if step == 3:
                columns["grows"] = ("bigint", "random(0, 9000000000000)", "{}", None)
                postgres.run("ALTER TABLE items ALTER COLUMN grows TYPE bigint")
            postgres.run(random_writes(rng, columns, 25))
            for prefix, process in running.items():
                goal = before[prefix] + rng.randint(2, 6)
                wait_for(lambda p=prefix, g=goal, c=process: c.poll() is not None or commits(p) >= g)
                assert process.poll() is None, (tmp_path / "calve.log").read_text()
                process.kill()
                process.wait()
        postgres.run("INSERT INTO items (region, id) VALUES ('the end', 0)")
        wait_for(lambda: all(b"the end" in kafka.consume(topic)[-1].key() for topic in topics.values()))
        printed = ", ".join(f"{column[2].format(name)} AS {name}" for name, column in columns.items())
        expected = postgres.rows(f"SELECT region, id, {printed} FROM items ORDER BY id")

    messages = kafka.consume(topics[bare])
    with_placeholder = [message for message in messages if b"__debezium_unavailable_value" in (message.value() or b"")]
    assert any("__debezium.oldkey" in dict(message.headers() or []) for message in with_placeholder)
    assert len(expected) > 20
    for prefix in flags:
        calve.run(*command(prefix))
        assert calve.pyiceberg(f"db.{prefix}").schema().identifier_field_names() == {"region", "id"}
        for peer in (pyiceberg, java):
            rows = sorted(peer.scan(f"db.{prefix}").rows, key=lambda row: row["id"])
            assert [row.pop("dropped", None) for row in rows] == [None] * len(expected)
            for row, wanted in zip(rows, expected, strict=True):
                assert row == wanted
