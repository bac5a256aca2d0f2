"""Proxies that fail, in front of a catalog's server."""

import random
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

from support.http_catalogs import forward, glue_action
from support.proxy import BUSY, BUSY_AFTER, DROP_REPLY, DROP_REQUEST, Exchange, HttpProxy, TcpProxy, first


def is_table_commit(request: Exchange) -> bool:
    """In REST, Nessie, Glue, or a Hadoop catalog on S3."""
    if request.method == "PUT":
        return "if-none-match" in request.headers and request.path.endswith(".metadata.json")
    return request.method == "POST" and (
        b'"requirements"' in request.body
        or request.path.endswith("/history/commit")
        or glue_action(request) in ("CreateTable", "UpdateTable")
    )


class Faults:
    proxy: HttpProxy | TcpProxy
    properties: dict[str, str]  # The catalog's, leading through the proxy.
    kinds: tuple[str, ...]
    background: float  # How often a request that is no commit fails.
    repeated = 0

    def is_commit(self, request) -> bool:
        raise NotImplementedError

    def deliver(self, request) -> None:
        """Sends it to the server, and waits for the answer."""
        raise NotImplementedError

    @property
    def fired(self) -> int:
        return self.proxy.faults() + self.repeated

    def lose_commit(self, *, applied: bool) -> None:
        """Cuts the connection of the next commit: after the server has it, or before."""
        self.proxy.rule = first(1, DROP_REPLY if applied else DROP_REQUEST, self.is_commit)

    def repeat_commits(self, between: Callable[[], object] = lambda: None) -> None:
        """Sends each commit twice and gives the second answer, as a load balancer that retries does."""

        def rule(request) -> None:
            if self.is_commit(request):
                self.deliver(request)
                between()
                self.repeated += 1

        self.proxy.rule = rule

    def disturb(self, seed: int) -> None:
        """From now on, fails a request or drops a reply now and then."""
        chance = random.Random(seed)
        self.proxy.rule = lambda request: (
            chance.choice(self.kinds)
            if chance.random() < (0.35 if self.is_commit(request) else self.background)
            else None
        )

    def close(self) -> None:
        self.proxy.close()


class HttpFaults(Faults):
    kinds, background = (DROP_REPLY, BUSY_AFTER, DROP_REQUEST, BUSY), 0.05
    is_commit = staticmethod(is_table_commit)

    def __init__(self, url: str, properties: Callable[[str], dict[str, str]]) -> None:
        """`properties` gives those for an address."""
        self._url, self.proxy = url, HttpProxy(url)
        self.properties = properties(self.proxy.url + urlsplit(url).path)

    def deliver(self, request: Exchange) -> None:
        forward(self._url, request)


class TcpFaults(Faults):
    kinds, background = (DROP_REPLY, DROP_REQUEST), 0.02

    def __init__(self, port: int, properties: Callable[[int], dict[str, str]], *commits: bytes) -> None:
        """`properties` gives those for a port. One of `commits` is found in the request that makes a commit count."""
        self._port, self._commits, self.proxy = port, commits, TcpProxy(port)
        self.properties = properties(self.proxy.port)

    def is_commit(self, request: bytes) -> bool:
        return any(commit in request for commit in self._commits)

    def deliver(self, request: bytes) -> None:
        """For a protocol whose requests stand alone."""
        with socket.create_connection(("127.0.0.1", self._port)) as server:
            server.sendall(request)
            assert server.recv(1)
