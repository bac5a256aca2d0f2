"""Starting and stopping, TLS, browsers, and the size of requests."""

import http.client
import json
import signal
import socket
import ssl
from contextlib import ExitStack, closing, suppress

import pytest

from support.calve import HANG_SECONDS
from support.certificates import self_signed
from support.lake import configure
from support.rest_calls import Rest, set_properties
from support.server import Server, path_of, secret_of, write_access


@pytest.mark.parametrize("by", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_it_though_a_connection_is_open(calve, by):
    server = Server(calve)
    assert server.url == f"http://127.0.0.1:{server.port}"
    idle = server.connect()
    idle.request("GET", "/v1/config")
    assert idle.getresponse().read()
    server.stop(by)
    idle.close()
    assert server.log.splitlines()[-1].endswith("stopped")


def test_a_commit_under_way_is_finished_before_it_stops(calve):
    server = Server(calve)
    Rest(server).create_namespace("db")
    Rest(server).create("db.t").expect(200)
    body = json.dumps({"requirements": [], "updates": [set_properties({"k": "v"})]}).encode()
    connection = server.connect()
    connection.request("POST", path_of("db.t"), headers={"Content-Length": len(body), "Expect": "100-continue"})
    assert connection.sock.recv(12, 2) == b"HTTP/1.1 100"  # Only peeked at.
    server.process.terminate()
    connection.send(body)
    assert connection.getresponse().status == 200
    connection.close()
    assert server.process.wait(HANG_SECONDS) == 0
    assert calve.pyiceberg("db.t").properties["k"] == "v"


def test_two_servers_do_not_share_a_port(calve, server):
    assert "Address already in use. Choose another --port" in calve.run("serve", "--port", server.port, status=1).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--host", "0.0.0.0"], "Say who may with --access"),
        (["--host", "::"], "Say who may with --access"),
        (["--host", ""], "--host: it is empty"),
        (["--access", ""], "--access: it is empty"),
        (["--tls-cert", "a.crt"], "--tls-key"),
        (["--tls-cert", "a.crt", "--tls-key", "b.key"], "are not a certificate and its key"),
        (["--tls-cert", "a.crt", "--tls-key", "none.key"], "cannot read 'none.key'"),
    ],
)
def test_unsafe_flags_are_refused(calve, flags, message):
    for name in "ab":
        self_signed(calve.folder, name)
    assert message in calve.run("serve", "--port", 0, *flags, status=2).stderr


def test_a_catalog_without_a_warehouse_needs_a_location(calve):
    configure(calve, {"type": "rest", "uri": calve.nowhere, "warehouse": "production"})
    assert "--allow-location" in calve.run("serve", "--port", 0, status=2).stderr


def test_tls(calve):
    certificate, key = self_signed(calve.folder, "server", "127.0.0.1")
    flags = ("--tls-cert", certificate, "--tls-key", key, "--access", write_access(calve, etl={"admin": "*"}))
    with Server(calve, *flags, authority=certificate) as server:
        assert server.url.startswith("https://")
        client = {"uri": server.url, "credential": f"etl:{secret_of('etl')}", "ssl.cabundle": str(certificate)}
        config = configure(calve, client, "client.yaml")
        calve.run("--config", config, "ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t")
        assert calve.rows("db.t") == [{"id": 1}]
        server.request("GET", "/v1/config", headers={"Origin": server.url}).expect(401)
        server.request("GET", "/v1/config", headers={"Origin": server.url.replace("https", "http")}).expect(403)

        plain = http.client.HTTPConnection("127.0.0.1", server.port)
        plain.request("GET", "/")
        with pytest.raises((ConnectionError, http.client.BadStatusLine)):
            plain.getresponse()
        plain.close()
        with pytest.raises(ssl.SSLCertVerificationError):
            http.client.HTTPSConnection("127.0.0.1", server.port).connect()


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "http://127.0.0.1:{port}.other.test"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "rebound.test:{port}", "Origin": "http://rebound.test:{port}", "Sec-Fetch-Site": "same-origin"},
        {"Host": "127.0.0.1.rebound.test:{port}"},
        {"Host": "localhost.rebound.test"},
    ],
    ids=str,
)
def test_a_page_of_another_origin_cannot_call_it(rest, server, headers):
    headers = {name: value.format(port=server.port) for name, value in headers.items()}
    for method, body in (("POST", '{"namespace": ["new"]}'), ("GET", None), ("OPTIONS", None)):
        reply = rest(method, "/v1/namespaces", body, headers | {"Content-Type": "text/plain"})
        assert "Access-Control-Allow-Origin" not in reply.expect(403, "ForbiddenException").headers
    assert rest("GET", "/v1/namespaces").json["namespaces"] == [["db"]]


@pytest.mark.parametrize("header", ["Origin: http://other.test", "Cookie: " + "x" * 9000], ids=["refused", "malformed"])
def test_the_body_of_a_refused_request_is_not_taken_for_the_next(rest, server, header):
    hidden = b"DELETE /v1/namespaces/db HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
    head = f"POST /v1/namespaces HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(hidden)}\r\n{header}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", server.port), HANG_SECONDS) as connection:
        connection.sendall(head.encode())
        response = http.client.HTTPResponse(connection)
        response.begin()
        assert response.status in (400, 403)
        response.read()
        with suppress(ConnectionError):
            connection.sendall(hidden)
            connection.settimeout(1)
            with suppress(TimeoutError):
                assert connection.recv(100) == b""
    rest("HEAD", "/v1/namespaces/db").expect(204)


def test_a_connection_goes_on_after_a_delete_without_a_length(rest, server):
    with closing(server.connect()) as connection:
        for method, status in (("DELETE", 204), ("GET", 404)):
            connection.request(method, "/v1/namespaces/db")
            response = connection.getresponse()
            assert response.status == status, response.read()
            response.read()


def test_the_longest_addresses_are_answered(rest):
    rest.create("db.t").expect(200)
    rest("POST", "/v1/" + "a" * 8100, {}).expect(404)
    rest("GET", f"/calve{path_of('db.t')}/rows?where={'(' * 8000}").expect(400)
    rest("GET", "/v1/" + "a" * 9000).expect(414)


def test_its_own_page_and_names_pass(calve):
    with Server(calve, "--allow-host", "Catalog.test") as server:
        for name in ("127.0.0.1", "localhost", "[::1]", "catalog.TEST"):
            host = f"{name}:{server.port}"
            headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
            server.request("GET", "/v1/namespaces", headers=headers).expect(200)
        server.request("GET", "/", headers={"Sec-Fetch-Site": "cross-site"}).expect(200)  # A link to it.
        server.request("GET", "/", headers={"Host": "other.test"}).expect(403, message="--allow-host")


def padded(name, size):
    return json.dumps({"namespace": [name]}).encode().ljust(size)


def test_a_body_is_limited_to_64_mib(calve, rest):
    rest("POST", "/v1/namespaces", padded("fits", 64 << 20)).expect(200)
    refusal = rest("POST", "/v1/namespaces", padded("over", (64 << 20) + 1)).expect(413, message="--max-body-size")
    assert "64" in refusal.json["error"]["message"]
    with Server(calve, "--max-body-size", "65MiB") as raised:
        raised.request("POST", "/v1/namespaces", padded("over", (64 << 20) + 1)).expect(200)


def test_a_body_in_chunks_is_limited_too(calve):
    with Server(calve, "--max-body-size", "1KiB") as server:
        server.request("POST", "/v1/namespaces", iter([padded("a", 1000), b" " * 24])).expect(200)
        server.request("POST", "/v1/namespaces", iter([padded("b", 1000), b" " * 25])).expect(413)


def test_a_burst_of_connections_is_answered_while_all_stay_open(calve):
    """They wait while the server is paused, so it accepts them faster than its idle threads wake."""
    for _ in range(10):
        with Server(calve) as server, ExitStack() as stack:
            server.process.send_signal(signal.SIGSTOP)
            connections = [stack.enter_context(closing(server.connect())) for _ in range(24)]
            for connection in connections:
                connection.request("GET", "/v1/config")
                connection.sock.settimeout(10)  # Less than an idle connection may keep its thread.
            server.process.send_signal(signal.SIGCONT)
            assert [connection.getresponse().status for connection in connections] == [200] * 24
