"""The routes' answers, where the compatibility kit does not look."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pyarrow as pa
import pytest

from support.lake import configure
from support.rest_calls import SCHEMA, Rest, add_snapshot, main_at, set_properties, view_version
from support.server import Server, path_of


def pages(rest, path, member, size):
    found, token = [], ""
    while token is not None:
        page = rest("GET", f"{path}{'&' if '?' in path else '?'}pageSize={size}&pageToken={token}").expect(200).json
        found.append([item[-1] if member == "namespaces" else item["name"] for item in page[member]])
        token = page["next-page-token"]
    return found


def test_lists_come_in_pages(rest):
    for name in ("a", "b c", "d+e", "f&g", "é"):
        rest.create(f"db.t{name}").expect(200)
        rest.create_view(f"db.v{name}").expect(200)
        rest.create_namespace(f"db.n{name}").expect(200)
    for path, member, start in [
        ("/v1/namespaces/db/tables", "identifiers", "t"),
        ("/v1/namespaces/db/views", "identifiers", "v"),
        ("/v1/namespaces?parent=db", "namespaces", "n"),
    ]:
        a, b, c, d, e = (start + name for name in ("a", "b c", "d+e", "f&g", "é"))
        assert pages(rest, path, member, 2) == [[a, b], [c, d], [e]]
        assert pages(rest, path, member, 5) == [[a, b, c, d, e]]
        assert len(rest("GET", path).json[member]) == 5
    assert rest.load("db.td+e")["metadata"]["location"].endswith("/db/td+e")
    rest("HEAD", "/v1/namespaces/db/tables/tb+c").expect(204)  # As Java's client spells a space.


def test_a_drop_between_pages_skips_nothing(rest):
    for name in "abcd":
        rest.create(f"db.{name}").expect(200)
    token = rest("GET", "/v1/namespaces/db/tables?pageSize=2").json["next-page-token"]
    rest("DELETE", path_of("db.a")).expect(204)
    rest("DELETE", path_of("db.b")).expect(204)
    page = rest("GET", f"/v1/namespaces/db/tables?pageSize=2&pageToken={token}").json
    assert [item["name"] for item in page["identifiers"]] == ["c", "d"]


@pytest.mark.parametrize(
    ("method", "path", "body", "status", "message"),
    [
        ("GET", "/v1/namespaces?pageSize=0", None, 400, "pageSize must be"),
        ("GET", "/v1/namespaces?pageToken=zz", None, 400, "pageToken is not"),
        ("GET", "/v1/namespaces?parent=nothing", None, 404, "Namespace does not exist: nothing"),
        ("GET", "/v1/namespaces/%FF", None, 400, "not UTF-8"),
        ("GET", "/v1/namespaces/db/tables/t?snapshots=some", None, 400, "all or refs"),
        ("DELETE", "/v1/namespaces/db/tables/t?purgeRequested=yes", None, 400, "true or false"),
        ("DELETE", "/v1/namespaces/db", None, 409, "is not empty"),
        ("GET", "/v2/config", None, 404, "no route"),
        ("PUT", "/v1/config", "x", 405, "no route PUT"),
        ("POST", "/v1/namespaces", "{", 400, "the request's body: not valid JSON"),
        ("POST", "/v1/namespaces", None, 400, "not valid JSON"),
        ("POST", "/v1/namespaces", "[" * 100_000, 400, "the request's body"),
        ("POST", "/v1/namespaces", {"namespace": []}, 400, "at least one level"),
        ("POST", "/v1/namespaces/db/properties", {"updates": {"a": "b"}, "removals": ["a"]}, 422, "set and removed"),
        ("POST", "/v1/namespaces/db/tables", {"name": "u"}, 400, "schema"),
        ("POST", "/v1/namespaces/db/tables/t", {"requirements": [], "updates": [{"action": "x"}]}, 400, "updates[0]"),
        ("POST", "/v1/namespaces/db/tables/t", {"requirements": [{"type": "x"}], "updates": []}, 400, "requirement"),
        ("POST", "/v1/namespaces/db/tables/t", {"identifier": {"namespace": ["db"], "name": "u"}}, 400, "the path"),
        ("POST", "/v1/namespaces/db/tables/u", {"requirements": [], "updates": []}, 404, "Table does not exist"),
        ("POST", "/v1/namespaces/db/tables/u/metrics", {"report-type": "scan-report"}, 404, "Table does not exist"),
        ("POST", "/v1/oauth/tokens", "grant_type=client_credentials", 400, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_its_fault(rest, method, path, body, status, message):
    rest.create("db.t").expect(200)
    rest(method, path, body).expect(status, message=message or "")
    assert rest.load("db.t")["metadata"]["metadata-log"] == []


def test_a_new_table_gets_fresh_field_ids(rest):
    inner = {"type": "struct", "fields": [{"id": 7, "name": "x", "type": "int", "required": False}]}
    fields = [
        {"id": 9, "name": "s", "type": inner, "required": False},
        {"id": 0, "name": "k", "type": "long", "required": True},
    ]
    table = rest.create(
        "db.t",
        schema={"type": "struct", "fields": fields, "identifier-field-ids": [0]},
        partition_spec={"fields": [{"source-id": 7, "field-id": 1234, "name": "x", "transform": "identity"}]},
        write_order={
            "order-id": 5,
            "fields": [{"source-id": 0, "transform": "identity", "direction": "asc", "null-order": "nulls-last"}],
        },
    ).json["metadata"]
    (schema,) = table["schemas"]
    assert [field["id"] for field in schema["fields"]] == [1, 2]
    assert schema["identifier-field-ids"] == [2]
    assert [(field["source-id"], field["field-id"]) for field in table["partition-specs"][0]["fields"]] == [(3, 1000)]
    assert table["sort-orders"][0]["fields"][0]["source-id"] == 2
    stray = {"fields": [{"source-id": 4, "name": "x", "transform": "identity"}]}
    rest.create("db.u", partition_spec=stray).expect(400, message="no field with the id 4")


def test_a_staged_table_does_not_exist_yet(rest, calve):
    staged = rest.create("db.t", stage_create=True).expect(200).json
    assert "metadata-location" not in staged
    rest("HEAD", path_of("db.t")).expect(404)
    assert not (calve.warehouse / "db").exists()


def test_a_load_can_be_conditional_and_short(rest):
    home = rest.create("db.t").json["metadata"]["location"]
    tag = rest("GET", path_of("db.t")).headers["ETag"]
    assert rest("GET", path_of("db.t"), headers={"If-None-Match": tag}).expect(304).body == b""
    rest.commit("db.t", *add_snapshot(f"{home}/1.avro"), *add_snapshot(f"{home}/2.avro", 2, 1)).expect(200)
    whole = rest("GET", path_of("db.t"), headers={"If-None-Match": tag}).expect(200)
    short = rest("GET", path_of("db.t") + "?snapshots=refs", headers={"If-None-Match": whole.headers["ETag"]})
    assert [[each["snapshot-id"] for each in reply.json["metadata"]["snapshots"]] for reply in (whole, short)] == [
        [1, 2],
        [2],
    ]


def test_a_commit_that_is_sent_again_is_rejected(rest):
    home = rest.create("db.t").json["metadata"]["location"]
    updates = add_snapshot(f"{home}/1.avro")
    body = {"requirements": [main_at(None)], "updates": updates}
    rest("POST", path_of("db.t"), body, {"Range": "bytes=900000-"}).expect(200)  # No header may hide a success.
    rest("POST", path_of("db.t"), body).expect(409, "CommitFailedException", "has been created")
    assert len(rest.load("db.t")["metadata"]["snapshots"]) == 1


def test_a_replacement_that_was_overtaken_gets_new_sequence_numbers(calve, server, rest):
    def load(name, ids):
        calve.run("ingest", calve.write(f"{name}.jsonl", [{"id": each} for each in ids]), "db.t")

    rest.create("db.t").expect(200)
    table = server.pyiceberg().load_table("db.t")
    replacement = table.transaction()
    for each in (10, 20):
        replacement.append(pa.table({"id": [each]}))
    updates = [json.loads(update.model_dump_json()) for update in replacement._updates]
    load("a", [1])
    load("b", [2])

    rest.commit("db.t", *updates[2:]).expect(409, message="sequence number 2")  # It has a parent.
    rest.commit("db.t", *updates, requirements=[main_at(None)]).expect(409)  # An append to the empty table.
    rest.commit("db.t", updates[0]).expect(409)  # Only staged.
    replaced = rest.commit("db.t", *updates).expect(200).json["metadata"]
    assert [each["sequence-number"] for each in replaced["snapshots"]] == [1, 2, 3, 4]
    calve.run("sql", "-c", "INSERT INTO db.t VALUES (30); DELETE FROM db.t WHERE id = 20")
    calve.run("check", "db.t", "--deep")
    assert sorted(calve.pyiceberg("db.t").scan().to_arrow()["id"].to_pylist()) == [10, 30]


def test_partition_statistics_come_and_go(rest):
    home = rest.create("db.t").json["metadata"]["location"]
    file = {"snapshot-id": 1, "statistics-path": f"{home}/s.parquet", "file-size-in-bytes": 5}
    put = {"action": "set-partition-statistics", "partition-statistics": file}
    rest.commit("db.t", *add_snapshot(f"{home}/1.avro"), put, put).expect(200)
    stored = Path(rest.load("db.t")["metadata-location"].removeprefix("file://"))
    assert json.loads(stored.read_text())["partition-statistics"] == [file]
    rest.commit("db.t", {"action": "remove-partition-statistics", "snapshot-id": 1}).expect(200)
    assert rest.load("db.t")["metadata"]["partition-statistics"] == []
    rest.commit("db.t", {"action": "remove-schemas", "schema-ids": [0]}).expect(400, message="the current one")
    rest.commit("db.t", {"action": "remove-partition-specs", "spec-ids": [0]}).expect(400, message="the default one")


def test_a_transaction_changes_all_of_its_tables_or_none(rest):
    for name in ("db.a", "db.b"):
        rest.create(name).expect(200)

    def values():
        return [rest.load(name)["metadata"]["properties"].get("k") for name in ("db.a", "db.b")]

    change = {"updates": [set_properties({"k": "1"})]}
    rest.transact({"db.a": change, "db.b": change | {"requirements": [main_at(5)]}}).expect(409, message="db.b")
    rest.transact({"db.a": change, "db.c": change}).expect(404, "NoSuchTableException")
    rest.transact({"db.a": change, "db.b": {"updates": [set_properties({"uuid": "x"})]}}).expect(400)
    assert values() == [None, None]
    rest.transact({"db.a": change, "db.b": change}).expect(204)
    assert values() == ["1", "1"]


def test_a_view_can_go_back_to_an_earlier_version(rest):
    uuid = rest.create_view("db.v").json["metadata"]["view-uuid"]
    add = {"action": "add-view-version", "view-version": view_version("SELECT 2 AS id")}

    def select(number):
        return {"action": "set-current-view-version", "view-version-id": number}

    rest.commit("db.v", add, collection="views").expect(400, message="must make it current")
    assert rest.commit("db.v", add, select(-1), collection="views").json["metadata"]["current-version-id"] == 2
    other = [{"type": "assert-view-uuid", "uuid": uuid[::-1]}]
    rest.commit("db.v", select(1), requirements=other, collection="views").expect(409, "CommitFailedException")
    view = rest.commit("db.v", select(1), collection="views").json["metadata"]
    assert [entry["version-id"] for entry in view["version-log"]] == [1, 2, 1]


def test_register_does_not_replace_a_table(rest):
    file = rest.create("db.t").json["metadata-location"]
    rest.register("db.t", file, overwrite=True).expect(406, message="Drop db.t first")
    rest.register("db.u", file + ".gone").expect(404, "NotFoundException")
    assert rest.register("db.u", file, overwrite=True).expect(200).json["metadata-location"] == file


def test_a_damaged_table_is_not_said_to_be_absent_and_can_be_dropped(calve, rest):
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t")
    Path(calve.pyiceberg("db.t").metadata_location.removeprefix("file://")).unlink()
    rest("GET", path_of("db.t")).expect(500, message="is missing")
    rest("DELETE", path_of("db.t")).expect(204)


def test_a_catalog_that_cannot_be_written_fails_the_commit_cleanly(calve):
    uri = f"sqlite:///{calve.warehouse}/catalog.db"
    configure(calve, {"uri": uri, "warehouse": str(calve.warehouse), "jdbc.busy_timeout": "50"})
    with Server(calve) as server:
        rest = Rest(server)
        rest.create_namespace("db").expect(200)
        rest.create("db.t").expect(200)
        with closing(sqlite3.connect(calve.warehouse / "catalog.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            rest.commit("db.t", set_properties({"k": "1"})).expect(503, "ServiceUnavailableException")
        assert "k" not in rest.load("db.t")["metadata"]["properties"]


def test_a_hadoop_catalog_offers_only_what_it_has(calve):
    configure(calve, {"type": "hadoop", "warehouse": str(calve.warehouse)})
    with Server(calve) as server:
        rest = Rest(server)
        endpoints = rest("GET", "/v1/config").json["endpoints"]
        assert "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}" in endpoints
        assert [each for each in endpoints if "view" in each or "transactions" in each] == []
        assert rest.create_namespace("db", owner="spark").expect(200).json["properties"] == {}
        rest.create("db.t", schema=SCHEMA).expect(200)
        rest.create_view("db.v").expect(406, "UnsupportedOperationException")
        rest.transact({"db.t": {"updates": []}}).expect(406)
        rest.rename("db.t", "db.u").expect(400, message="a table's name is its folder")


def test_a_namespace_whose_properties_are_refused_is_not_left_behind(rest):
    rest.create_namespace("other", exists="no").expect(400, message="for itself")
    rest("HEAD", "/v1/namespaces/other").expect(404)
