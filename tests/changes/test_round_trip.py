"""What `calve changes` gives in Debezium's form loads back as an equal table."""

from support.changes import bag
from support.samples import COLUMNS, sample_rows
from support.v3_samples import V3, V3_VALUES


def types_of(calve, table):
    [described] = calve.json("describe", table)
    return [(column["name"], column["type"]) for column in described["columns"]]


def test_every_type_through_kafka(calve, driver, kafka):
    columns, topic = list(COLUMNS.values()), kafka.topic(2)
    schema = ", ".join(["id BIGINT NOT NULL", *(f"`{column.name}` {column.sql}" for column in columns)])
    driver.create_table("db.t", schema=schema)
    driver.alter_columns("db.t", edits=[{"do": "identify", "paths": ["id"]}])
    calve.run("ingest", calve.write("rows.jsonl", sample_rows(columns) + sample_rows(columns, 100)), "db.t")

    def carry_over():
        calve.run("changes", "db.t", "--publish", kafka.url(topic))
        calve.run("ingest", kafka.url(topic), "db.copy", "--format", "debezium")
        assert unordered(calve.rows("db.copy")) == unordered(calve.rows("db.t"))
        assert types_of(calve, "db.copy") == types_of(calve, "db.t")

    carry_over()
    driver.update_where("db.t", where="id < 100", values={"string": "changed"})
    driver.delete_where("db.t", where="id > 102")
    carry_over()


def unordered(rows):
    """A map's entries have no order."""
    return bag(row | {"pairs": row["pairs"] and sorted(row["pairs"], key=str)} for row in rows)


def test_types_of_version_3_through_a_file(calve, driver):
    kinds = {f"c{number}": kind for number, kind in enumerate(V3_VALUES) if kind != "unknown"}
    fields = [{"name": "id", "type": "long", "required": True}]
    fields += [{"name": name, "type": kind, "required": False} for name, kind in kinds.items()]
    schema = {"type": "struct", "fields": [field | {"id": n + 1} for n, field in enumerate(fields)]}
    driver.create_table("db.t", schema=schema, properties=V3)
    rows = [{"id": n} | {name: [*V3_VALUES[kind], *[None] * 9][n] for name, kind in kinds.items()} for n in range(9)]
    driver.append("db.t", rows=rows)
    events = calve.write("events.jsonl", calve.run("changes", "db.t", "--output", "debezium").stdout)
    calve.run("ingest", events, "db.copy", "--format", "debezium", "--key", "id", "--property", "format-version=3")
    assert bag(calve.rows("db.copy")) == bag(rows)
    assert types_of(calve, "db.copy") == types_of(calve, "db.t")
