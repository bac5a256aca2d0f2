"""`calve serve` on loopback, and plain requests to it."""

import http.client
import itertools
import json
import signal
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlsplit

from pyiceberg.catalog.rest import RestCatalog

from support.calve import HANG_SECONDS, Calve

_numbers = itertools.count()


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    def expect(self, status: int, type: str | None = None, message: str = "") -> Self:
        """Asserts the status and, for an error, its type and a part of its message."""
        assert self.status == status, self.body
        if type or message:
            error = self.json["error"]
            assert error["code"] == status
            assert type in (None, error["type"]), error
            assert message in error["message"], error
        return self


def path_of(name: str, collection: str = "tables") -> str:
    """The path of the table, or view, "a.b.name"."""
    *space, last = (quote(part, safe="") for part in name.split("."))
    return f"/v1/namespaces/{'%1F'.join(space)}/{collection}/{last}"


def token_of(client: str) -> str:
    return f"token-of-{client}-0123456789"


def secret_of(client: str) -> str:
    return f"secret-of-{client}-0123456789"


def write_access(calve: Calve, **clients: dict) -> Path:
    """An access file in which each client has the given grants, its token_of() and its secret_of()."""
    entries = {name: {"token": token_of(name), "secret": secret_of(name), **rest} for name, rest in clients.items()}
    return calve.write("access.yaml", json.dumps({"clients": entries}))


class Server:
    """Serves the machine's catalog on a free port. It is killed at the end of the test if it has not been stopped."""

    def __init__(self, calve: Calve, *args: object, env: dict | None = None, authority: Path | None = None) -> None:
        self._log = calve.home / f"serve-{next(_numbers)}.log"
        self._tls = ssl.create_default_context(cafile=authority) if authority else None
        with self._log.open("w") as log:
            self.process: subprocess.Popen[str] = calve.start("serve", "--port", 0, *args, stderr=log, env=env)
        self.url = self.process.stdout.readline().strip()
        assert self.url, self.log
        self.port = urlsplit(self.url).port

    @property
    def log(self) -> str:
        return self._log.read_text()

    def connect(self) -> http.client.HTTPConnection:
        if self._tls:
            return http.client.HTTPSConnection("127.0.0.1", self.port, timeout=HANG_SECONDS, context=self._tls)
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=HANG_SECONDS)

    def request(
        self, method: str, path: str, body: object = None, *, token: str | None = None, headers: dict | None = None
    ) -> Reply:
        """A `body` that is a dict is sent as JSON."""
        headers = dict(headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | headers
        connection = self.connect()
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def pyiceberg(self, **properties: str) -> RestCatalog:
        return RestCatalog("served", uri=self.url, **properties)

    def stop(self, by: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(by)
        assert self.process.wait(HANG_SECONDS) == 0, self.log

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
