"""`calve serve` over each back end."""

from support.lake import configure
from support.server import Server


def test_clients_share_a_table_through_the_server(calve, lake, request):
    table = f"{lake.space}.t"
    storage = {key: value for key, value in lake.properties.items() if key.startswith(("s3.", "hdfs."))}
    configure(calve, lake.properties)
    # A REST catalog does not say where its tables lie.
    flags = [] if "warehouse" in lake.properties else ["--allow-location", request.getfixturevalue("rest_bucket").url]
    with Server(calve, *flags) as server:
        client = ["--config", configure(calve, {"uri": server.url, **storage}, "client.yaml")]
        calve.run(*client, "ingest", calve.write("served.jsonl", [{"id": 1}, {"id": 2}]), table)
        calve.run("ingest", calve.write("direct.jsonl", [{"id": 3}]), table)
        calve.run(*client, "sql", "-c", f"DELETE FROM {table} WHERE id = 2")

        for way in (client, []):
            assert sorted(row["id"] for row in calve.rows(table, *way)) == [1, 3]
        assert server.pyiceberg().list_tables(lake.space) == [(lake.space, "t")]
        calve.run(*client, "drop", table)
        assert server.pyiceberg().list_tables(lake.space) == []
