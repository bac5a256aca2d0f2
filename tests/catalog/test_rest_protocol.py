"""The REST protocol: configuration, statuses and lost replies, with Iceberg Java's server code behind a gateway."""

import json
import uuid

import pytest

from support.catalog_faults import is_table_commit
from support.damage import findings
from support.driver import DriverError
from support.http_catalogs import forward, json_reply
from support.lake import configure
from support.proxy import BUSY_AFTER, DROP_REPLY, DROP_REQUEST, HANG, first
from support.rest_gateway import refusal


@pytest.fixture
def through(gateway, rest_lake, connect):
    """Connects through the gateway, with more properties."""
    return lambda more=None: connect(rest_lake.properties | {"uri": gateway.url} | (more or {}))


@pytest.fixture
def table(rest_lake, connect):
    name, direct = f"{rest_lake.space}.t", connect(rest_lake.properties)
    direct.create_namespace(rest_lake.space)
    assert direct.swap(name, create=True)["outcome"] == "applied"
    return name


def commits(gateway):
    return [each for each in gateway.log if each.method == "POST"]


def test_overrides_beat_the_users_properties_which_beat_defaults(gateway, through, table):
    defaults = {"header.X-A": "default", "header.X-B": "default", "prefix": "unused"}
    gateway.config = {"defaults": defaults, "overrides": {"header.X-C": "override", "prefix": "a/b%7Cc"}}
    assert through({"header.X-B": "user", "header.X-C": "user", "warehouse": "w h&"}).load_table(table)
    config, load = gateway.log
    assert config.path == "/v1/config?warehouse=w%20h%26"
    assert [load.headers[f"x-{letter}"] for letter in "abc"] == ["default", "user", "override"]


def test_a_listing_follows_its_pages(gateway, through, table, rest_lake):
    catalog = through({"rest-page-size": "2"})
    for name in "edcb":
        catalog.swap(f"{rest_lake.space}.{name}", create=True)
    assert catalog.list_tables(rest_lake.space) == list("bcdet")
    assert sum("pageToken=" in each.path for each in gateway.log) == 3

    gateway.fault = lambda _: json_reply(200, {"identifiers": [], "next-page-token": "same"})
    with pytest.raises(DriverError, match="go in a circle"):
        catalog.list_tables(rest_lake.space)


def test_levels_are_joined_by_the_usual_separator_unless_the_server_names_one(gateway, through):
    with pytest.raises(DriverError, match=r"^usage: .* the namespace 'a\.b' for several"):
        through().list_tables(["a.b"])
    gateway.rule = lambda request: json_reply(200, {})
    assert through().list_tables(["a.b", "c d"]) == []
    assert gateway.log[-1].path == "/v1/namespaces/a.b%1Fc%20d/tables?pageToken="


@pytest.mark.parametrize(("endpoints", "many"), [(None, True), (["GET /v1/{prefix}/namespaces"], False)])
def test_what_the_server_does_not_offer_is_not_asked_for(gateway, through, table, rest_lake, endpoints, many):
    gateway.config = {"endpoints": endpoints}
    catalog = through()
    assert (catalog.list_views(rest_lake.space), catalog.load_view(table)) == ([], None)
    assert catalog.commits_many_tables([]) == many
    with pytest.raises(DriverError, match="has no views"):
        catalog.put_view(table + "v", sql="SELECT 1")
    assert not any("views" in each.path for each in gateway.log)


def test_an_unchanged_table_is_not_sent_again(gateway, through, table):
    catalog = through()
    committed = catalog.swap(table, set={"a": "1"})
    assert catalog.load_table(table, known=True)["file"] == committed["file"]
    assert gateway.log[-1].status == 304
    later = through().swap(table, set={"a": "2"})
    assert catalog.load_table(table, known=True)["file"] == later["file"]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        *((refusal(status, "Any"), "unknown") for status in (408, 500, 502, 503, 504)),
        (DROP_REPLY, "unknown"),
        (DROP_REQUEST, "unknown"),
        (HANG, "unknown"),
        ((200, {}, b"<html>"), "unknown"),
        ((202, {}, b""), "unknown"),
        (refusal(404, "NotFoundException"), "unknown"),
        (refusal(409, "CommitFailedException"), "rejected"),
        (refusal(400, "BadRequestException"), "invalid"),
        (refusal(401, "NotAuthorizedException"), "io"),
        (refusal(403, "ForbiddenException"), "io"),
        (refusal(404, "NoSuchTableException"), "not_found"),
        ((404, {}, b"no route"), "io"),
    ],
)
def test_a_commit_is_sent_once_and_judged_by_its_reply(gateway, through, table, fault, expected):
    catalog = through({"rest.client.socket-timeout-ms": "3000"} if fault == HANG else {})
    gateway.fault = first(1, fault, is_table_commit)
    try:
        outcome = catalog.swap(table, set={"a": "1"})["outcome"]
    except DriverError as error:
        outcome = error.kind
    assert (outcome, len(commits(gateway))) == (expected, 1)


def test_a_commit_is_sent_again_when_the_server_asks(gateway, through, table):
    replies = [refusal(429, "SlowDown"), refusal(503, "Busy", **{"Retry-After": "0"})]
    gateway.fault = lambda request: replies.pop() if replies and is_table_commit(request) else None
    assert through().swap(table, set={"a": "1"})["outcome"] == "applied"
    assert len(commits(gateway)) == 3


def test_a_conflict_after_a_doubtful_sending_is_no_rejection(gateway, through, rest_lake, table):
    def land_then_ask_again(request):
        if is_table_commit(request) and len([each for each in gateway.log if is_table_commit(each)]) == 1:
            assert forward(gateway.server, request)[0] == 200
            return refusal(503, "Busy", **{"Retry-After": "0"})
        return None

    gateway.fault = land_then_ask_again
    assert through().swap(table + "2", create=True)["outcome"] == "unknown"
    assert 409 in [each.status for each in gateway.log]


def test_an_idempotency_key_lets_a_lost_reply_be_asked_for_again(gateway, through, table):
    gateway.config = {"idempotency-key-lifetime": "PT30M"}
    gateway.fault = first(1, DROP_REPLY, is_table_commit)
    catalog = through()
    assert catalog.swap(table + "2", create=True)["outcome"] == "applied"
    assert catalog.swap(table, set={"a": "1"})["outcome"] == "applied"
    lost, again, other = (each.headers["idempotency-key"] for each in gateway.log if is_table_commit(each))
    assert lost == again != other
    assert uuid.UUID(lost).version == 7


@pytest.mark.parametrize("fault", [DROP_REPLY, DROP_REQUEST])
def test_a_drop_or_rename_without_a_reply_is_looked_up(gateway, through, table, fault):
    catalog = through()
    gateway.fault = lambda request: fault if request.method != "GET" else None
    for change in (lambda: catalog.rename_table(table, to=table + "2"), lambda: catalog.drop_table(table + "2")):
        if fault == DROP_REPLY:
            change()
        else:
            with pytest.raises(DriverError, match="cannot tell whether"):
                change()
            break
    assert (catalog.load_table(table) is None) == (fault == DROP_REPLY)
    assert catalog.load_table(table + "2") is None


@pytest.mark.parametrize("reply", [refusal(404, "NotFoundException", "no file"), (404, {}, b"<html>")])
def test_only_the_catalogs_word_makes_a_table_absent(gateway, through, table, reply):
    gateway.fault = lambda _: reply
    with pytest.raises(DriverError, match=r"^io: GET .* 404"):
        through().load_table(table)


def test_a_creation_that_landed_behind_a_503_reads_in_full(calve, gateway, rest_lake):
    table = f"{rest_lake.space}.t"
    configure(calve, rest_lake.properties | {"uri": gateway.url})
    gateway.fault = first(1, BUSY_AFTER, is_table_commit)
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), table)
    assert [each.status for each in gateway.log if is_table_commit(each)] == [200]
    assert calve.rows(table) == [{"id": 1}]
    assert not findings(calve, table)


def test_a_new_table_takes_the_place_uuid_and_defaults_that_the_server_stages(calve, gateway, rest_lake, connect):
    table, direct, staged = f"{rest_lake.space}.t", connect(rest_lake.properties), []

    def stage(request):
        if b'"stage-create":true' not in request.body:
            return None
        if [rest_lake.space] not in direct.list_namespaces([]):
            return refusal(404, "NoSuchNamespaceException")
        result = json.loads(forward(gateway.server, request)[2])
        result["metadata"]["location"] += "-chosen"
        result["metadata"]["properties"] |= {"owner": "server", "a": "server"}
        staged.append(result["metadata"])
        return json_reply(200, result)

    gateway.fault = stage
    configure(calve, rest_lake.properties | {"uri": gateway.url})
    command = ("ingest", calve.write("in.jsonl", [{"id": 1}]), table, "--property", "a=user")
    calve.run(*command, "--dry-run")
    assert [rest_lake.space] not in direct.list_namespaces([])
    calve.run(*command)
    (chosen,), created = staged, direct.load_table(table)
    assert (created["uuid"], created["location"]) == (chosen["table-uuid"], chosen["location"])
    assert (created["properties"]["owner"], created["properties"]["a"]) == ("server", "user")
    assert calve.rows(f"{table}.files")[0]["file_path"].startswith(chosen["location"] + "/")


def test_a_writer_needs_no_right_to_create(calve, gateway, rest_lake, table):
    gateway.fault = lambda request: (
        refusal(403, "ForbiddenException") if request.method == "POST" and not is_table_commit(request) else None
    )
    configure(calve, rest_lake.properties | {"uri": gateway.url})
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), table)
    assert gateway.faults() == 1  # Its own answer to /v1/config.
    assert "403" in calve.run("ingest", "in.jsonl", table + "2", status=1).stderr
