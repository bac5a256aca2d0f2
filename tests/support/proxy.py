"""Proxies on loopback that record what passes and put faults in its way."""

import contextlib
import http.client
import socket
import ssl
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import urlsplit

# What a rule can do with a request. None lets it pass.
DROP_REQUEST = "drop the request"  # The server never sees it.
DROP_REPLY = "drop the reply"  # The server acts on it.
HANG = "hang"  # Neither is it passed on, nor does the connection end.
BUSY = "503"  # The server never sees it.
BUSY_AFTER = "503 after"  # The server acts on it.

Reply = tuple[int, dict[str, str], bytes]


@dataclass
class Exchange:
    method: str
    path: str  # With the query.
    headers: dict[str, str]  # Names are in lower case.
    body: bytes  # Emptied afterwards if large.
    began: float
    ended: float = 0  # Just before the reply is sent.
    status: int | None = None  # The server's.
    fault: str | Reply | None = None


def longest_chain(exchanges: list[Exchange]) -> list[Exchange]:
    """The most requests of which each began after the one before had ended."""
    chain: list[Exchange] = []
    for each in sorted(exchanges, key=lambda each: each.ended):
        if not chain or each.began >= chain[-1].ended:
            chain.append(each)
    return chain


def first(count: int, fault, when: Callable = lambda _: True) -> Callable:
    """A rule that gives the fault to so many requests for which `when` holds."""
    left = iter(range(count))
    return lambda request: fault if when(request) and next(left, None) is not None else None


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address) -> None:
        """Clients are killed in mid-request."""


class HttpProxy:
    """Stands before an http:// server, and leaves the Host header alone so that signatures hold.

    `rule(exchange)` gives a fault or a (status, headers, body) of its own, and may change the request. `delay` is in
    seconds. Clients may take `url` as the server's, or as that of a proxy.
    """

    def __init__(self, target: str, tls: ssl.SSLContext | None = None) -> None:
        self.rule: Callable[[Exchange], str | Reply | None] = lambda _: None
        self.delay = 0.0
        self.log: list[Exchange] = []
        self._closed = threading.Event()
        proxy, address = self, urlsplit(target).netloc

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def handle(self) -> None:
                with contextlib.closing(http.client.HTTPConnection(address)) as self.upstream:
                    super().handle()

            def relay(self) -> None:
                proxy._relay(self)

            do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = do_PATCH = relay  # noqa: N815

            def log_message(self, *_) -> None:
                pass

        self._server = _Server(("127.0.0.1", 0), Handler)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def _relay(self, client) -> None:
        began = time.monotonic()
        path = client.path if client.path.startswith("/") else "/" + client.path.split("/", 3)[3]
        headers = {name.lower(): value for name, value in client.headers.items()}
        exchange = Exchange(client.command, path, headers, _read_body(client), began)
        self.log.append(exchange)
        fault = exchange.fault = self.rule(exchange)
        time.sleep(self.delay)
        reply = fault if isinstance(fault, tuple) else (503, {}, b"")
        if fault == HANG:
            self._closed.wait()
        elif fault in (None, DROP_REPLY, BUSY_AFTER):
            answer = _forward(client.upstream, exchange)
            exchange.status = answer[0]
            reply = reply if fault else answer
        if len(exchange.body) > 1 << 16:
            exchange.body = b""
        exchange.ended = time.monotonic()
        if fault in (DROP_REQUEST, DROP_REPLY, HANG):
            client.close_connection = True
            return
        status, headers, body = reply
        client.send_response_only(status)
        for name, value in headers.items():
            if name.lower() not in ("content-length", "transfer-encoding", "connection"):
                client.send_header(name, value)
        told = {name.lower(): value for name, value in headers.items()}.get("content-length", 0)
        client.send_header("Content-Length", told if client.command == "HEAD" else len(body))
        client.end_headers()
        if client.command != "HEAD":
            client.wfile.write(body)

    def faults(self) -> int:
        return sum(each.fault is not None for each in self.log)

    def close(self) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_) -> None:
        self.close()


def _read_body(client) -> bytes:
    if client.headers.get("Transfer-Encoding") != "chunked":
        length = int(client.headers.get("Content-Length", 0))
        body = client.rfile.read(length)
        if len(body) < length:
            raise ConnectionError("the client left")
        return body
    body = b""
    while size := int(client.rfile.readline(), 16):
        body += client.rfile.read(size + 2)[:-2]
    client.rfile.readline()
    return body


def _forward(upstream: http.client.HTTPConnection, exchange: Exchange) -> Reply:
    headers = {name: value for name, value in exchange.headers.items() if name not in ("transfer-encoding", "expect")}
    if exchange.body:
        headers["content-length"] = str(len(exchange.body))
    upstream.request(exchange.method, exchange.path, exchange.body or None, headers)
    response = upstream.getresponse()
    reply = response.status, dict(response.getheaders()), response.read()
    if response.status >= 400:  # MinIO may hang up after a refusal without saying so.
        upstream.close()
    return reply


class TcpProxy:
    """Stands before any server on loopback. `rule(data)` sees each piece that a client sends.

    It may give DROP_REQUEST, HANG, or DROP_REPLY, which cuts the connection when the server starts to answer.
    """

    def __init__(self, port: int, own_port: int = 0) -> None:
        self.rule: Callable[[bytes], str | None] = lambda _: None
        self.delay = 0.0
        self.log: list[tuple[bytes, str | None]] = []
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", own_port))
        self._sockets: list[socket.socket] = []
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                try:
                    server = socket.create_connection(self._target)
                except OSError:
                    client.close()
                    continue
                self._sockets += [client, server]
                muted = threading.Event()
                for each in (client, server):
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                for pump in (self._requests, self._replies):
                    threading.Thread(target=pump, args=(client, server, muted), daemon=True).start()

    def _requests(self, client: socket.socket, server: socket.socket, muted: threading.Event) -> None:
        with contextlib.suppress(OSError):
            while data := client.recv(1 << 16):
                fault = self.rule(data)
                self.log.append((data, fault))
                if fault == HANG:
                    while client.recv(1 << 16):
                        pass
                if fault in (HANG, DROP_REQUEST):
                    break
                if fault == DROP_REPLY:
                    muted.set()
                time.sleep(self.delay)
                server.sendall(data)
        _cut(client, server)

    def _replies(self, client: socket.socket, server: socket.socket, muted: threading.Event) -> None:
        with contextlib.suppress(OSError):
            while (data := server.recv(1 << 16)) and not muted.is_set():
                client.sendall(data)
        _cut(client, server)

    def faults(self) -> int:
        return sum(fault is not None for _, fault in self.log)

    def cut(self) -> None:
        """Ends every connection, as a restart of the server would."""
        _cut(*self._sockets)

    def close(self) -> None:
        _cut(self._listener, *self._sockets)
        for each in (self._listener, *self._sockets):
            each.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_) -> None:
        self.close()


def _cut(*sockets: socket.socket) -> None:
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
