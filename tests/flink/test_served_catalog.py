import pytest

from support.server import Server, token_of, write_access

pytestmark = pytest.mark.slow


def test_flink_shares_a_table_through_calve_serve(flink, calve):
    with Server(calve, "--access", write_access(calve, job={"admin": "db"})) as server:
        options = f"'type'='calve', 'catalog-type'='rest', 'uri'='{server.url}', 'token'='{token_of('job')}'"
        flink.run(f"CREATE CATALOG served WITH ({options})")
        flink.run("CREATE DATABASE served.db")
        flink.run("CREATE TABLE served.db.t (id BIGINT)")
        flink.run("INSERT INTO served.db.t VALUES (1), (2)")
        calve.run("ingest", calve.write("in.jsonl", [{"id": 3}]), "db.t")

        assert sorted(flink.run("SELECT id FROM served.db.t")) == [(1,), (2,), (3,)]
        assert sorted(row["id"] for row in calve.rows("db.t")) == [1, 2, 3]
