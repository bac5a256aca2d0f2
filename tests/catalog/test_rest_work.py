"""All that Calve does to a table, where the server and not Calve applies the updates."""

import pytest

from support.catalog_faults import is_table_commit
from support.damage import findings
from support.encryption import ENCRYPT, SECRET, install_key_file, secret_rows
from support.lake import configure
from support.peer import by_id
from support.proxy import first


@pytest.fixture
def table(calve, rest_lake):
    configure(calve, rest_lake.properties)
    return f"{rest_lake.space}.t"


@pytest.fixture
def library(connect, rest_lake):
    return connect(rest_lake.properties)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_stream_with_upkeep(calve, rest_lake, library, table, version):
    rows = [{"id": i, "part": i % 2} | ({"later": "x"} if i > 4 else {}) for i in range(10)]
    flags = ("--checkpoint-rows", 2, "--partition-by", "part", "--on-error", "dead-letter")
    properties = ("--property", f"format-version={version}", "--property", "calve.history.file-grace-ms=0")
    calve.write("in.jsonl", rows[:8])
    calve.write("in.jsonl", "not json\n", append=True)
    calve.run("ingest", "in.jsonl", table, *flags, *properties)
    calve.run("maintain", table, "--min-input-files", 2)
    assert library.expire(table, retain_last=1, older_than_ms=2**60)["deleted"] > 0

    calve.run("ingest", calve.write("in.jsonl", rows[8:], append=True), table, *flags)
    expected = [{"later": None} | row for row in rows]
    assert by_id(calve.rows(table)) == by_id(rest_lake.open_peer().scan(table).rows) == expected
    assert calve.count(f"{table}_dead_letters") == 1
    assert calve.count(f"{table}.snapshots") == 2
    assert not findings(calve, table)


@pytest.mark.parametrize("version", [2, 3])
def test_a_keyed_table(calve, rest_lake, table, version):
    calve.write("in.jsonl", [{"id": i % 3, "v": i} for i in range(8)])
    calve.run(
        "ingest", "in.jsonl", table, "--key", "id", "--checkpoint-rows", 2, "--property", f"format-version={version}"
    )
    expected = [{"id": 0, "v": 6}, {"id": 1, "v": 7}, {"id": 2, "v": 5}]
    assert by_id(rest_lake.open_peer().scan(table).rows) == expected
    calve.run("maintain", table, "--rewrite-all")
    assert by_id(calve.rows(table)) == expected
    assert rest_lake.open_peer()._load(table).metadata.statistics
    assert not findings(calve, table)


def test_an_encrypted_table(calve, rest_bucket, rest_lake, table):
    install_key_file(calve)
    calve.run("ingest", calve.write("in.jsonl", secret_rows(range(4))), table, "--checkpoint-rows", 2, *ENCRYPT)
    calve.run("maintain", table, "--rewrite-all")
    assert by_id(calve.rows(table)) == secret_rows(range(4))
    assert not findings(calve, table)
    files = [rest_bucket.get(key) for key in rest_bucket.keys(rest_lake.space)]
    assert any(b'"encryption-keys"' in file for file in files)
    assert not any(SECRET.encode() in file for file in files)


def test_a_definition_can_go_back_to_an_earlier_one(calve, library, table):
    library.create_table(table, schema="id BIGINT, a STRING")
    for old, new in (("a", "b"), ("b", "a")):
        library.alter_columns(table, edits=[{"do": "rename", "path": old, "name": new}])
    for terms in ("bucket(4, id)", "", "bucket(4, id)"):
        library.set_partitioning(table, partition_by=terms)
    for terms in ([["a", True, True]], [], [["a", True, True]]):
        library.set_sort_order(table, terms=terms)
    library.update_properties(table, set={"x": "1", "y": "2"})
    library.update_properties(table, remove=["x"])
    library.upgrade(table, version=3)
    library.append(table, rows=[{"id": 1, "a": "x"}])
    assert calve.rows(table) == [{"id": 1, "a": "x"}]
    assert [row["spec_id"] for row in calve.rows(f"{table}.files")] == [1]
    assert library.load_table(table)["properties"].keys() & {"x", "y"} == {"y"}


def test_expiry_spares_the_snapshot_to_which_a_tag_moves_meanwhile(calve, gateway, rest_lake, connect, library, table):
    calve.run("ingest", calve.write("in.jsonl", [{"id": i} for i in range(3)]), table, "--checkpoint-rows", 1)
    oldest, middle, newest = (row["snapshot_id"] for row in calve.rows(f"{table}.history"))
    library.create_ref(table, ref="audit", snapshot=newest, tag=True)
    is_first = first(1, True, is_table_commit)

    def move_the_tag(request):
        if is_first(request):
            library.move_ref(table, ref="audit", snapshot=oldest, tag=True)

    gateway.fault = move_the_tag
    result = connect(rest_lake.properties | {"uri": gateway.url}).expire(table, retain_last=1, older_than_ms=2**60)
    assert result["expired"] == [middle]
    assert calve.rows(table, "--ref", "audit") == [{"id": 0}]
    library.drop_ref(table, ref="audit")
    assert [row["name"] for row in calve.rows(f"{table}.refs")] == ["main"]


def test_a_view_can_go_back_to_an_earlier_version(library, rest_lake):
    view = f"{rest_lake.space}.v"
    library.create_namespace(rest_lake.space)
    library.put_view(view, sql="SELECT 1")
    for sql in ("SELECT 2", "SELECT 3", "SELECT 2"):
        library.load_view(view)
        library.put_view(view, sql=sql, replace=True)
        assert library.load_view(view)["sql"] == sql


def test_sql_takes_a_property_off_a_view(sql, rest_lake):
    options = ", ".join(f"'{key}' = '{value}'" for key, value in rest_lake.properties.items())
    sql(f"""
        CREATE CATALOG r WITH ({options}); CREATE DATABASE r.{rest_lake.space}; USE r.{rest_lake.space};
        CREATE VIEW v WITH ('a' = '1', 'b' = '2') AS SELECT 1 AS n; ALTER VIEW v RESET ('a')
    """)
    assert sql("SHOW TBLPROPERTIES v ('a', 'b')") == [{"key": "b", "value": "2"}]
