"""Engines that share tables through the server."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from pyiceberg.exceptions import ForbiddenError
from pyiceberg.types import StringType

from support.catalog_faults import HttpFaults
from support.lake import configure
from support.rest_calls import Rest, add_snapshot, main_at, set_properties
from support.server import Server, path_of, secret_of, token_of, write_access
from support.waiting import wait_until

ROWS = pa.table({"id": [1, 2, 3]})


def ids(rows):
    return sorted(row["id"] for row in rows)


@pytest.mark.parametrize("kind", ["sql", "hadoop", "rest"])
def test_pyiceberg_and_calve_share_a_table(calve, kind):
    if kind == "hadoop":
        configure(calve, {"type": "hadoop", "warehouse": str(calve.warehouse)})
    if kind == "rest":
        configure(calve, {"uri": Server(calve).url, "warehouse": str(calve.warehouse)})
    access = write_access(calve, etl={"admin": "db"}, bi={"read": "db"})
    with Server(calve, "--access", access) as server:
        catalog = server.pyiceberg(
            credential=f"etl:{secret_of('etl')}", **{"oauth2-server-uri": server.url + "/v1/oauth/tokens"}
        )
        catalog.create_namespace("db")
        with catalog.create_table_transaction("db.t", ROWS.schema) as creation:
            creation.append(ROWS)
        table = catalog.load_table("db.t")
        table.update_schema().add_column("note", StringType()).commit()
        table.delete("id = 2")

        client = configure(calve, {"uri": server.url, "token": token_of("etl")}, "client.yaml")
        calve.run("--config", client, "ingest", calve.write("served.jsonl", [{"id": 4, "note": "served"}]), "db.t")
        calve.run("ingest", calve.write("direct.jsonl", [{"id": 5}]), "db.t")  # Behind the server's back.
        calve.run("--config", client, "ingest", "direct.jsonl", "db.own")

        reader = server.pyiceberg(token=token_of("bi"))
        assert reader.list_tables("db") == [("db", "own"), ("db", "t")]
        assert ids(reader.load_table("db.t").scan().to_arrow().to_pylist()) == [1, 3, 4, 5]
        assert ids(calve.rows("db.t", "--config", client)) == [1, 3, 4, 5]
        with pytest.raises(ForbiddenError):
            reader.drop_table("db.t")
        if kind != "hadoop":
            calve.run("--config", client, "sql", "-c", "CREATE VIEW db.v AS SELECT max(id) AS id FROM db.t")
            assert calve.json("sql", "-c", "SELECT * FROM db.v") == [{"id": 5}]
        catalog.purge_table("db.own")
        assert not (calve.warehouse / "db/own").exists()


@pytest.mark.parametrize("applied", [True, False])
def test_a_commit_in_doubt_is_answered_as_unknown(calve, server, rest, applied):
    """The served catalog is another server, behind a proxy that cuts the connection."""
    rest.create("db.t").expect(200)
    faults = HttpFaults(server.url, lambda url: {"uri": url, "warehouse": str(calve.warehouse)})
    with Server(calve, "--config", configure(calve, faults.properties, "outer.yaml")) as outer:
        faults.lose_commit(applied=applied)
        Rest(outer).commit("db.t", set_properties({"k": "v"})).expect(500, "CommitStateUnknownException")
    faults.close()
    assert faults.fired == 1
    assert len(rest.load("db.t")["metadata"]["metadata-log"]) == int(applied)


def commit_in_turn(server, client, is_done):
    """Adds snapshots as an engine does: on a rejection, it loads the table and tries again. Gives those applied."""
    connection, applied = server.connect(), []

    def send(method, path, body=None):
        connection.request(method, path, body and json.dumps(body))
        response = connection.getresponse()
        return response.status, json.loads(response.read())

    while not is_done(applied):
        table = send("GET", path_of("db.t") + "?snapshots=refs")[1]["metadata"]
        head = table["refs"].get("main", {}).get("snapshot-id")
        name = f"{table['location']}/metadata/{client}-{len(applied)}.avro"
        updates = add_snapshot(name, table["last-sequence-number"] + 1, head)
        status, answer = send("POST", path_of("db.t"), {"requirements": [main_at(head)], "updates": updates})
        assert status in (200, 409), answer
        applied += [name] * (status == 200)
    connection.close()
    return applied


def check_rivals(calve, is_done):
    """16 clients, half of them through a second server on the same catalog."""
    with Server(calve) as one, Server(calve) as other, ThreadPoolExecutor(16) as pool:
        Rest(one).create_namespace("db").expect(200)
        Rest(one).create("db.t", properties={"write.metadata.delete-after-commit.enabled": "true"}).expect(200)
        applied = list(pool.map(lambda client: commit_in_turn((one, other)[client % 2], client, is_done), range(16)))
    snapshots = calve.pyiceberg("db.t").snapshots()
    assert sorted(each.manifest_list for each in snapshots) == sorted(name for names in applied for name in names)
    assert [each.parent_snapshot_id for each in snapshots] == [None, *(each.snapshot_id for each in snapshots[:-1])]
    assert all(applied)
    print(f"{len(snapshots)} commits")


def test_rivals_lose_no_commit(calve):
    check_rivals(calve, lambda applied: len(applied) == 3)


@pytest.mark.slow
def test_rivals_lose_no_commit_in_a_minute(calve):
    end = time.monotonic() + 60
    check_rivals(calve, lambda applied: applied and time.monotonic() > end)


def test_commits_that_do_not_conflict_are_all_applied(calve, server, rest):
    rest.create("db.t").expect(200)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda n: rest.commit("db.t", set_properties({f"k{n}": "v"})).expect(200), range(64)))
    assert {f"k{n}" for n in range(64)} <= set(calve.pyiceberg("db.t").properties)


def test_it_maintains_the_tables_that_ask_for_it(calve):
    calve.catalog.create_namespace("db")
    for name, wanted in (("db.before", "true"), ("db.alone", "false")):
        table = calve.catalog.create_table(name, ROWS.schema, properties={"calve.upkeep.enabled": wanted})
        for _ in range(16):
            table.append(ROWS)

    def files(name):
        return len(list(calve.pyiceberg(name).scan().plan_files()))

    with Server(calve, "--maintain", "--access", write_access(calve, etl={"write": "db"})) as server:
        wait_until(lambda: files("db.before") < 16)
        server.pyiceberg(token=token_of("etl")).create_table("db.new", ROWS.schema)
        client = configure(calve, {"uri": server.url, "token": token_of("etl")}, "client.yaml")
        # The first round may come while there are too few files, and the next is due 16 commits after it.
        calve.run("--config", client, "sql", "-c", "INSERT INTO db.new VALUES (1), (2), (3);" * 40)
        wait_until(lambda: files("db.new") < 40)
    assert "warning" not in server.log
    assert files("db.alone") == 16
    assert (calve.count("db.before"), calve.count("db.new")) == (48, 120)


@pytest.mark.slow
def test_spark_creates_writes_and_reads(calve, spark_session):
    with Server(calve, "--access", write_access(calve, spark={"admin": "*"})) as server:
        spark = spark_session.spark.newSession()
        spark.conf.set("spark.sql.catalog.lake", "org.apache.iceberg.spark.SparkCatalog")
        settings = {"type": "rest", "uri": server.url, "credential": f"spark:{secret_of('spark')}"}
        for key, value in (settings | {"cache-enabled": "false"}).items():
            spark.conf.set(f"spark.sql.catalog.lake.{key}", value)

        def rows(query):
            return [row.asDict() for row in spark.sql(query).collect()]

        rows("CREATE NAMESPACE lake.db")
        rows("CREATE TABLE lake.db.t (id BIGINT, kind STRING) PARTITIONED BY (kind)")
        rows("INSERT INTO lake.db.t VALUES (1, 'a'), (2, 'a/../b'), (3, 'c')")
        calve.run("ingest", calve.write("in.jsonl", [{"id": 4, "kind": "c"}]), "db.t")
        rows("DELETE FROM lake.db.t WHERE id = 3")
        rows("ALTER TABLE lake.db.t ADD COLUMN note STRING")
        assert ids(rows("SELECT id FROM lake.db.t")) == ids(calve.rows("db.t")) == [1, 2, 4]

        rows("CREATE TABLE lake.db.staged AS SELECT id FROM lake.db.t")
        rows("REPLACE TABLE lake.db.staged AS SELECT id * 10 AS id FROM lake.db.t")
        rows("ALTER TABLE lake.db.staged RENAME TO db.copy")
        rows("CREATE VIEW lake.db.v AS SELECT id FROM lake.db.copy WHERE id > 10")
        assert ids(rows("SELECT * FROM lake.db.v")) == [20, 40]
        assert ids(calve.rows("db.copy")) == [10, 20, 40]

        rows("CALL lake.system.compute_partition_stats('db.t')")
        assert len(calve.pyiceberg("db.t").metadata.partition_statistics) == 1
        rows("CALL lake.system.expire_snapshots('db.t', TIMESTAMP '2100-01-01 00:00:00')")
        assert len(calve.pyiceberg("db.t").snapshots()) == 1
        calve.run("check", "db.t", "--deep")
