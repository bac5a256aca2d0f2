"""What Azure and GCS are put through beside the storage contract, and a mock of their token services."""

import json
import multiprocessing
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from pyiceberg.catalog import load_catalog

from support.calve import HANG_SECONDS, Row
from support.certificates import server_context
from support.encryption import ENCRYPT, install_key_file, secret_rows
from support.kill_and_resume import kill_and_resume
from support.peer import by_id
from support.python_peer import PyIceberg
from support.storage_contract import StorageContract


def scan_and_append(properties: dict[str, str], rows: list[Row]) -> list[Row]:
    peer = PyIceberg(load_catalog("default", **properties))
    found = by_id(peer.scan("db.t").rows)
    peer.append("db.t", rows)
    return found


class CloudContract(StorageContract):
    @pytest.mark.parametrize("kind", [pytest.param("sql", marks=pytest.mark.slow), "hadoop"])
    def test_kill_and_resume(self, store, calve, kind):
        assert kill_and_resume(calve, "db.t", store.configure(calve, kind), kills=2) > 0

    def test_pyiceberg_shares_a_table(self, store, calve):
        properties = store.configure(calve) | {"py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO"}
        rows = secret_rows(range(6))
        calve.run(
            "ingest", calve.write("in.jsonl", rows[:4] + rows[:1]), "db.t", "--key", "id", "--partition-by", "part"
        )
        # Arrow waits for the store while it holds Python's lock, which an emulator in this process needs.
        with multiprocessing.get_context("spawn").Pool(1) as other:
            assert other.apply_async(scan_and_append, (properties, rows[4:])).get(HANG_SECONDS) == rows[:4]
        assert by_id(calve.rows("db.t")) == rows

    def test_an_encrypted_table(self, store, calve):
        store.configure(calve, **{"encryption.key-file": str(install_key_file(calve))})
        del calve.env["CALVE_KEY_FILE"]
        rows = secret_rows(range(4))
        calve.run("ingest", calve.write("in.jsonl", rows + rows[:1]), "db.t", "--key", "id", *ENCRYPT)
        assert by_id(calve.rows("db.t")) == rows
        files = store.names("warehouse/db/t/data")
        assert sorted(store.read(name)[:4] for name in files) == [b"AGS1", b"PARE"]


class TokenServer:
    """Answers every GET and POST with a new OAuth2 token, and every HEAD as a store does for an empty file."""

    def __init__(self, folder: Path, *, tls: bool = False, on_token=lambda _: None) -> None:
        self.requests = []  # The path, form and headers of each.
        self.tokens = []
        self.seconds = 3600
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self) -> None:
                form = dict(parse_qsl(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()))
                outer.requests.append((self.path, form, self.headers))
                body = b""
                if self.command != "HEAD":
                    token = uuid.uuid4().hex
                    outer.tokens.append(token)
                    on_token(token)
                    body = json.dumps({"access_token": token, "expires_in": outer.seconds}).encode()
                self.send_response(200)
                self.send_header("Last-Modified", self.date_time_string())
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_HEAD = answer  # noqa: N815

            def log_message(self, *_) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http{'s' * tls}://127.0.0.1:{self._server.server_port}"
        if tls:
            self.ca_file, context = server_context(folder)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
