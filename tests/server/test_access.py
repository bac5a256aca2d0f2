"""Tokens and grants."""

import base64
import json
import re
from urllib.parse import urlencode

import pytest

from support.calve import ROOT
from support.lake import configure
from support.rest_calls import SCHEMA, Rest, identifier, set_properties, view_version
from support.server import Server, path_of, secret_of, token_of, write_access
from support.waiting import wait_until

RIGHTS = ["none", "read", "write", "admin"]
SPACE = "/v1/namespaces/{namespace}"
TABLE, VIEW = SPACE + "/tables/{table}", SPACE + "/views/{view}"
CHANGE = {"requirements": [], "updates": [set_properties({"k": "v"})]}
OPEN_ROUTES = {"POST /v1/oauth/tokens", "GET /", "GET /ui/{page}"}


def renaming(name):
    return {"source": identifier(name), "destination": identifier("db.new")}


# For each route: the right that it needs in `db`, the status that this gets, and a body.
ROUTES = {
    "GET /v1/config": ("none", 200, None),
    "GET /v1/namespaces": ("read", 200, None),
    "POST /v1/namespaces": ("admin", 200, {"namespace": ["db", "new"]}),
    f"GET {SPACE}": ("read", 200, None),
    f"HEAD {SPACE}": ("read", 204, None),
    f"DELETE {SPACE}": ("admin", 409, None),
    f"POST {SPACE}/properties": ("admin", 200, {"updates": {"k": "v"}}),
    f"GET {SPACE}/tables": ("read", 200, None),
    f"POST {SPACE}/tables": ("write", 200, {"name": "new", "schema": SCHEMA}),
    f"POST {SPACE}/register": ("write", 200, {"name": "new", "metadata-location": "TABLE_FILE"}),
    f"GET {TABLE}": ("read", 200, None),
    f"HEAD {TABLE}": ("read", 204, None),
    f"POST {TABLE}": ("write", 200, CHANGE),
    f"DELETE {TABLE}": ("write", 204, None),
    f"POST {TABLE}/metrics": ("read", 204, {"report-type": "scan-report"}),
    "POST /v1/tables/rename": ("write", 204, renaming("db.t")),
    "POST /v1/transactions/commit": ("write", 204, {"table-changes": [CHANGE | {"identifier": identifier("db.t")}]}),
    f"GET {SPACE}/views": ("read", 200, None),
    f"POST {SPACE}/views": ("write", 200, {"name": "new", "schema": SCHEMA, "view-version": view_version()}),
    f"POST {SPACE}/register-view": ("write", 200, {"name": "new", "metadata-location": "VIEW_FILE"}),
    f"GET {VIEW}": ("read", 200, None),
    f"HEAD {VIEW}": ("read", 204, None),
    f"POST {VIEW}": ("write", 200, CHANGE),
    f"DELETE {VIEW}": ("write", 204, None),
    "POST /v1/views/rename": ("write", 204, renaming("db.v")),
    f"GET /calve{TABLE}/{{page}}": ("read", 200, None),
}


@pytest.fixture
def guarded(calve):
    """Each right has a client of its name, which has it in `db`. All of those are also admins of `db2`."""
    clients = {right: {"admin": ["db2"]} for right in RIGHTS}
    for right in RIGHTS[1:]:
        clients[right].setdefault(right, []).append("db")
    access = write_access(calve, root={"admin": "*"}, inner={"write": "db.inner"}, **clients)
    with Server(calve, "--access", access) as server:
        for space in ("db", "db2"):
            Rest(server, token_of("root")).create_namespace(space).expect(200)
        yield server


def as_client(server, name):
    return Rest(server, token_of(name))


def test_every_route_is_in_the_table_above(guarded):
    source = (ROOT / "src/server/routes/router.cc").read_text()
    declared = [" ".join(route) for route in re.findall(r'\{"([A-Z]+)", "(/[^"]*)",', source)]
    assert sorted(declared) == sorted([*ROUTES, *OPEN_ROUTES])
    assert len(declared) == len(re.findall(r"Entry::k\w+,\s+route::", source))
    offered = as_client(guarded, "none")("GET", "/v1/config").json["endpoints"]
    assert {each.replace("/{prefix}", "") for each in offered} == {
        route for route in ROUTES if " /v1/" in route and route != "GET /v1/config"
    }


@pytest.mark.parametrize("route", ROUTES)
def test_a_route_needs_a_token_and_its_right(guarded, calve, route):
    needed, status, body = ROUTES[route]
    root = as_client(guarded, "root")
    files = {"TABLE_FILE": root.create("db.t"), "VIEW_FILE": root.create_view("db.v")}
    method, path = route.format(namespace="db", table="t", view="v", page="overview").split()
    path += "?parent=db" if route == "GET /v1/namespaces" else ""
    body = body and json.dumps(body)
    for word, reply in files.items():
        body = body and body.replace(word, reply.expect(200).json["metadata-location"])

    def stored():
        return {file: file.read_bytes() for file in calve.warehouse.rglob("*") if file.is_file()}

    before = stored()
    for token in (None, "wrong-wrong-wrong-wrong", token_of("root")[:-1], secret_of("root")):
        assert guarded.request(method, path, body, token=token).expect(401).headers["WWW-Authenticate"] == "Bearer"
    for weaker in RIGHTS[: RIGHTS.index(needed)]:
        reply = as_client(guarded, weaker)(method, path, body).expect(403)
        if method != "HEAD":
            reply.expect(403, "ForbiddenException", f"needs the {needed} grant")
    assert stored() == before
    as_client(guarded, needed)(method, path, body).expect(status)


def test_the_page_needs_no_token_and_an_unknown_path_does(guarded):
    page = guarded.request("GET", "/").expect(200)
    assert page.headers["Content-Type"].startswith("text/html")
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    assert page.headers["X-Content-Type-Options"] == "nosniff"
    guarded.request("GET", "/ui/main.js").expect(200)
    guarded.request("GET", "/ui/..%2Faccess.yaml").expect(404)
    guarded.request("GET", "/v1/anything").expect(401)


def test_a_grant_covers_inner_namespaces_and_shows_only_the_way_to_them(guarded):
    root, inner = as_client(guarded, "root"), as_client(guarded, "inner")
    for space in ("db.inner", "db.inner.most", "db.innermost"):
        root.create_namespace(space).expect(200)
    assert inner("GET", "/v1/namespaces").json["namespaces"] == [["db"]]
    assert inner("GET", "/v1/namespaces?parent=db").json["namespaces"] == [["db", "inner"]]
    inner.create("db.inner.most.t").expect(200)
    inner.create("db.innermost.t").expect(403)
    inner("GET", "/v1/namespaces/db/tables").expect(403)
    inner("GET", path_of("nowhere.t")).expect(403)  # As for one that exists.
    as_client(guarded, "read").load("db.inner.most.t")


def test_a_change_across_namespaces_needs_the_right_in_each(guarded):
    root, reader = as_client(guarded, "root"), as_client(guarded, "read")
    for name in ("db.t", "db2.t"):
        root.create(name).expect(200)
    reader.rename("db2.t", "db.u").expect(403, message="write grant on the namespace 'db'")
    reader.rename("db.t", "db2.u").expect(403, message="write grant on the namespace 'db'")
    reader.transact({"db2.t": CHANGE, "db.t": CHANGE}).expect(403)
    assert "k" not in root.load("db2.t")["metadata"]["properties"]


def test_a_table_moves_only_among_namespaces_with_the_same_writers(guarded):
    root = as_client(guarded, "root")
    root.create_namespace("db.twin").expect(200)
    root.create("db.t").expect(200)
    root.rename("db.t", "db2.t").expect(403, message="its files would stay")
    root.rename("db.t", "db.twin.t").expect(204)
    as_client(guarded, "write").commit("db.twin.t", set_properties({"k": "v"})).expect(200)


def ask_for_token(server, headers=None, **form):
    headers = {"Content-Type": "application/x-www-form-urlencoded"} | (headers or {})
    return server.request("POST", "/v1/oauth/tokens", urlencode(form), headers=headers)


def test_client_credentials_give_a_token_with_the_clients_grants(guarded):
    grant = {"grant_type": "client_credentials"}
    basic = {"Authorization": "Basic " + base64.b64encode(f"read:{secret_of('read')}".encode()).decode()}
    for reply in (
        ask_for_token(guarded, client_id="read", client_secret=secret_of("read"), **grant),
        ask_for_token(guarded, client_secret=secret_of("read"), **grant),
        ask_for_token(guarded, basic, **grant),
    ):
        assert reply.expect(200).json["expires_in"] == 3600
        client = Rest(guarded, reply.json["access_token"])
        client("GET", "/v1/namespaces/db").expect(200)
        client.create("db.t").expect(403)
    for wrong in ({"client_id": "root", "client_secret": secret_of("read")}, {"client_secret": token_of("read")}, {}):
        assert ask_for_token(guarded, **wrong, **grant).expect(401).json["error"] == "invalid_client"
    assert ask_for_token(guarded, grant_type="password").expect(400).json["error"] == "unsupported_grant_type"
    ask_for_token(guarded, client_secret="x" * 100_000, **grant).expect(413, message="64")

    mark, _, expiry, signature = client.token.split("-")
    for altered in ([mark, b"root".hex(), expiry, signature], [mark, b"read".hex(), expiry + "0", signature]):
        guarded.request("GET", "/v1/config", token="-".join(altered)).expect(401)


def test_a_token_can_be_renewed_until_it_expires_or_the_secret_changes(calve):
    access = calve.write("access.yaml", "token-lifetime: ${LIFE}\nclients:\n  a:\n    secret: ${SECRET}\n")
    exchange = {"grant_type": "urn:ietf:params:oauth:grant-type:token-exchange"}

    def serve(life, secret):
        return Server(calve, "--access", access, env={"LIFE": life, "SECRET": secret})

    def token_from(server):
        return ask_for_token(server, grant_type="client_credentials", client_secret=secret_of("a")).json["access_token"]

    with serve("1h", secret_of("a")) as server:
        lasting = ask_for_token(server, subject_token=token_from(server), **exchange).expect(200).json["access_token"]
    with serve("1s", secret_of("a")) as server:
        server.request("GET", "/v1/config", token=lasting).expect(200)
        brief = token_from(server)
        wait_until(lambda: server.request("GET", "/v1/config", token=brief).status == 401)
        ask_for_token(server, subject_token=brief, **exchange).expect(401)
        server.request("GET", "/v1/config", headers={"Authorization": "Bearer "}).expect(401)
    with serve("1h", secret_of("b")) as server:
        server.request("GET", "/v1/config", token=lasting).expect(401)


def test_no_secret_is_logged_or_answered(calve, minio, bucket):
    properties = {"uri": f"sqlite:///{calve.folder}/state/catalog.db", "warehouse": f"{bucket.url}/warehouse"}
    access = write_access(calve, root={"admin": "*"})
    stored = bucket.properties()["s3.secret-access-key"]
    for key, status in ((stored, 200), ("not-the-stores-secret", 500)):
        configure(calve, properties | bucket.properties() | {"s3.secret-access-key": key})
        with Server(calve, "--access", access) as server:
            root = as_client(server, "root")
            replies = [
                root("GET", "/v1/config"),
                root.create_namespace("db"),
                root.create(f"db.t{status}").expect(status),
                root("GET", path_of("db.t200"), headers={"X-Iceberg-Access-Delegation": "vended-credentials"}),
                root.create("db.u", location="s3://user:hunter2-hunter2@elsewhere/t"),
                server.request("GET", "/v1/config", token=token_of("root") + "x").expect(401),
                ask_for_token(server, grant_type="client_credentials", client_id="x", client_secret=secret_of("root")),
            ]
        shown = server.log + "".join(f"{reply.headers}{reply.body}" for reply in replies)
        assert ("failed with 500" in shown) == (status == 500)
        assert [each for each in (key, token_of("root"), secret_of("root"), "hunter2") if each in shown] == []


SECRET = "hunter2-hunter2-hunter2"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must list at least one client"),
        ("clients:\n", "line 1: under `clients:`"),
        (f"{SECRET}: x\n", "line 1: expected `clients:`"),
        (f"clients:\n  a:\n    token:{SECRET}\n", "line 2: a client needs settings"),
        (f"clients:\n  a:\n    tokn: {SECRET}\n", "line 3: a client's settings are"),
        ("clients:\n  a:\n    read: db\n", "line 2: this client needs a `token` or a `secret`"),
        ("clients:\n  a:\n    token: hunter2\n", "line 3: a token or secret needs at least 16"),
        ("clients:\n  a:\n    token: ${UNSET}\n", "line 3: the variable UNSET is not set"),
        (f"clients:\n  a:\n    token: {SECRET}\n  b:\n    secret: {SECRET}\n", "line 5: this token or secret is used"),
        (f"clients:\n  a:\n    token: {SECRET}\n  a:\n    token: x{SECRET}\n", "line 4: this key is given twice"),
        (f"clients:\n  a:\n    token: {SECRET}\n    read: a, b\n", "line 4: expected a namespace"),
        (f"clients:\n  a:\n    token: {SECRET}\n    read: db.*\n", "line 4: expected a namespace"),
        (f"clients:\n  a:\n    token: {SECRET}\n    read: ''\n", "line 4: expected a namespace"),
        (f"clients:\n  a:\n    token: {SECRET}\n    read: [“db”]\n", "line 4: expected a namespace"),
        (f"clients:\n  a:\n    token: {SECRET}\n    read: *\n", "need quotes"),
        (f"token-lifetime: 0s\nclients:\n  a:\n    token: {SECRET}\n", "line 1: token-lifetime takes"),
    ],
)
def test_a_fault_in_the_access_file_is_placed_and_shows_no_secret(calve, text, message):
    error = calve.run("serve", "--port", 0, "--access", calve.write("access.yaml", text), status=2).stderr
    assert message in error
    assert "hunter2" not in error
