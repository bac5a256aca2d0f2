"""Usage, the choice of catalog, and the commands that show or drop a table."""

import re

import pyarrow as pa
import pytest

from support.calve import ROOT


@pytest.fixture
def events(calve):
    rows = pa.table({"id": [1, 2], "kind": ["a", "b"]})
    calve.catalog.create_namespace("demo")
    table = calve.catalog.create_table("demo.events", rows.schema, properties={"my.token": "hush"})
    with table.update_spec() as spec:
        spec.add_identity("kind")
    table.append(rows)
    table.append(rows)
    return table


@pytest.fixture
def load(calve):
    """Loads three rows into a table."""
    source = calve.write("in.jsonl", [{"id": i, "ts": f"2026-01-0{i + 1}T00:00:00Z"} for i in range(3)])
    return lambda table, *flags, **options: calve.run("ingest", source, table, *flags, **options)


def tables(calve, *flags):
    return [row["name"] for row in calve.json("list", *flags) if row["type"] == "table"]


def config(calve, *names):
    entries = (f"  {name}:\n    type: hadoop\n    warehouse: {calve.folder}/{name}_folder\n" for name in names)
    return "catalog:\n" + "".join(entries)


def namespaces(calve, *args, env=None):
    return [line.split()[0] for line in calve.run("list", *args, env=env).stdout.splitlines()[2:]]


@pytest.mark.parametrize("command", ["ingest", "scan", "list", "describe", "history", "drop", "stream"])
def test_help_has_examples(calve, command):
    assert f"Examples:\n  calve {command}" in calve.run(command, "--help").stdout
    assert command in calve.run("--help").stdout


def test_version(calve):
    assert calve.run("--version").stdout.startswith("calve 0.")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "a command is required"),
        ("scna a.b", "unknown command 'scna'"),
        ("scan", "TABLE is required"),
        ("scan a.b --pasword=hush", "unknown flag '--pasword'."),
        ("scan a.b list", "unexpected argument 'list'"),
        ("scan a.b --limit -1", "--limit takes a whole number"),
        ("scan events", "NAMESPACE.NAME"),
        ("list --output csv", "table, json"),
        ("list --threads 0", "--threads"),
        ("list --max-block-size lots", "--max-block-size"),
        ("list --warehouse a --catalog b", "not both"),
        ("list --config none.yaml", "none.yaml"),
        ("list --catalog none", "no catalog 'none'"),
    ],
)
def test_wrong_usage_is_one_line_and_status_2(calve, line, message):
    result = calve.run(*line.split(), status=2)
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_looking_creates_no_warehouse(calve):
    assert calve.json("list") == []
    for command in ("scan", "describe", "history", "drop"):
        assert "no table demo.events" in calve.run(command, "demo.events", status=1).stderr
    assert not calve.warehouse.exists()


def test_list_describe_history_and_drop(calve, events):
    assert calve.json("list") == [{"name": "demo", "type": "namespace"}, {"name": "demo.events", "type": "table"}]
    [facts] = calve.json("describe", "demo.events")
    assert (facts["partitioning"], facts["total_records"]) == ("kind", 4)
    assert [(column["name"], column["type"]) for column in facts["columns"]] == [("id", "long"), ("kind", "string")]
    assert facts["properties"]["my.token"] == "***"
    assert events.metadata_location in calve.run("describe", "demo.events").stdout
    history = calve.json("history", "demo.events")
    assert [row["snapshot_id"] for row in history] == [snapshot.snapshot_id for snapshot in events.snapshots()]
    assert [(row["total_records"], row["refs"]) for row in history] == [(2, []), (4, ["main"])]
    calve.run("drop", "demo.events")
    assert calve.catalog.list_tables("demo") == []


def test_reading_commands_take_paths(calve, events):
    assert calve.count("warehouse/demo/events") == 4
    assert calve.count(events.metadata.metadata_log[-1].metadata_file) == 2


def test_flags_beat_the_environment_which_beats_config_files(calve, events):
    for name in ("default", "prod"):
        (calve.folder / f"{name}_folder" / f"in_{name}").mkdir(parents=True)
    (calve.home / ".pyiceberg.yaml").write_text(config(calve, "default", "prod"))
    embedded = ["demo", "demo.events"]
    assert namespaces(calve) == embedded
    assert namespaces(calve, "--catalog", "prod") == ["in_prod"]

    calve.write("../home/.config/calve/calve.yaml", config(calve, "default"))
    assert namespaces(calve) == ["in_default"]
    assert namespaces(calve, env={"CALVE_WAREHOUSE": "warehouse"}) == embedded
    assert namespaces(calve, env={"CALVE_CATALOG": "prod"}) == ["in_prod"]
    assert namespaces(calve, "--warehouse", "warehouse", env={"CALVE_CATALOG": "prod"}) == embedded

    calve.write("calve.yaml", config(calve, "prod"))
    assert "no catalog named 'default'" in calve.run("list", status=2).stderr

    calve.write("other.yaml", "catalog: {default: {uri: 'sqlite:///warehouse/catalog.db'}}")
    assert calve.run("--config", "other.yaml", "scan", "demo.events", "--count").stdout == "4\n"


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{type: glue}", "no AWS region is set"),
        ("{type: sqll}", "'sqll' is not a type"),
        ("{type: sql, uri: 'oracle://me:hush@127.0.0.1/db'}", "not 'oracle'"),
        ("{type: hadoop}", "no `warehouse`"),
        ("{token: 'hush", "not valid YAML"),
        ("&loop {inner: *loop}", "nested too deeply"),
        ("hush", "expected the shape"),
    ],
)
def test_a_bad_catalog_is_refused_without_its_secrets(calve, entry, message):
    calve.write("calve.yaml", f"catalog:\n  default: {entry}\n")
    error = calve.run("list", status=2).stderr
    assert message in error
    assert "hush" not in error


def test_the_example_loads_and_shows(calve):
    example = ROOT / "examples/events.jsonl"
    assert calve.run("ingest", example, "demo.events").stdout == ""
    assert calve.count("demo.events") == len(example.read_bytes().splitlines())
    assert "event_id" in calve.run("scan", "demo.events").stdout


def test_list_descends_into_namespaces(calve, load):
    assert calve.json("list") == []
    for table in ("shop.orders", "shop.eu.orders", "web.clicks"):
        load(table)
    assert [(row["name"], row["type"]) for row in calve.json("list", "shop")] == [
        ("shop.orders", "table"),
        ("shop.eu", "namespace"),
        ("shop.eu.orders", "table"),
    ]
    assert tables(calve) == ["shop.orders", "shop.eu.orders", "web.clicks"]
    assert "web.clicks" in calve.run("list").stdout
    assert "nope" in calve.run("list", "nope", status=1).stderr


def test_describe_agrees_with_pyiceberg(calve, load):
    load("db.t", "--schema", "id INT NOT NULL", "--partition-by", "day(ts)", "--property", "owner=ada")
    [facts] = calve.json("describe", "db.t")
    table = calve.pyiceberg("db.t")
    assert [(column["name"], column["type"], column["required"]) for column in facts["columns"]] == [
        ("id", "int", True),
        ("ts", "timestamptz", False),
    ]
    expected = {
        "uuid": str(table.metadata.table_uuid),
        "location": table.location(),
        "metadata_location": table.metadata_location,
        "snapshot_id": table.current_snapshot().snapshot_id,
        "format_version": 2,
        "partitioning": "day(ts)",
        "total_records": 3,
        "data_files": 3,
    }
    assert {name: facts[name] for name in expected} == expected
    assert facts["properties"]["owner"] == "ada"
    text = calve.run("describe", "db.t").stdout
    assert all(word in text for word in ("timestamptz", "day(ts)", "ada", table.location()))


def test_history_is_oldest_first(calve, load):
    load("db.t", "--checkpoint-rows", "2")
    first, second = (snapshot.snapshot_id for snapshot in calve.pyiceberg("db.t").snapshots())
    shown = ("snapshot_id", "parent_id", "operation", "added_records", "total_records", "refs")
    history = calve.json("history", "db.t")
    assert [[row[name] for name in shown] for row in history] == [
        [first, None, "append", 2, 2, []],
        [second, first, "append", 1, 3, ["main"]],
    ]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}\+00:00", history[0]["committed_at"])
    assert re.search(f"{first}.*\n.*{second}", calve.run("history", "db.t").stdout)


def test_drop_keeps_the_data_files(calve, load):
    load("db.t")
    files = set(calve.warehouse.rglob("*.parquet"))
    calve.run("drop", "db.t")
    assert tables(calve) == []
    assert set(calve.warehouse.rglob("*.parquet")) == files != set()
    load("db.t")  # A new table, with no memory of the old one's progress.
    assert calve.count("db.t") == 3


def test_purge_deletes_the_tables_files_and_no_others(calve, load):
    load("db.t")
    load("db.t2")
    calve.run("drop", "db.t", "--purge")
    assert [path for path in (calve.warehouse / "db/t").rglob("*") if path.is_file()] == []
    assert tables(calve) == ["db.t2"]
    assert len(calve.rows("db.t2")) == 3
