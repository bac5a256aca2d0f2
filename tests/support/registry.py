"""A schema registry on loopback, with the part of Confluent's API that a consumer uses, and messages framed for it."""

import base64
import io
import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import fastavro


def frame(schema_id: int, payload: bytes) -> bytes:
    return b"\0" + schema_id.to_bytes(4, "big") + payload


class Registry:
    """Set `fault` to a status and a body to have every request answered so, or to "drop" to have it hang up."""

    def __init__(self, *, credentials: str | None = None, tls: ssl.SSLContext | None = None) -> None:
        self.credentials = credentials
        self.fault: tuple[int, str] | str | None = None
        self.requests: list[str] = []
        self._entries: list[dict] = []
        self._subjects: dict[str, list[int]] = {}
        self._parsed: dict[int, object] = {}
        self._named: dict = {}
        registry = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                answer = registry._answer(self.path, self.headers.get("Authorization"))
                registry.requests.append(self.path)
                if answer == "drop":
                    return
                status, body = answer[0], answer[1].encode()
                self.send_response(status)
                self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: object) -> None:
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self) -> "Registry":
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def register(self, schema: object, *, subject: str = "s", references: dict | None = None, kind: str = "") -> int:
        """Returns the id. `references` gives the subject of each type that the schema names and does not define."""
        entry: dict = {"schema": json.dumps(schema)} | ({"schemaType": kind} if kind else {})
        if references:
            entry["references"] = [
                {"name": name, "subject": other, "version": len(self._subjects[other])}
                for name, other in references.items()
            ]
        self._entries.append(entry)
        schema_id = len(self._entries)
        self._subjects.setdefault(subject, []).append(schema_id)
        if not kind:
            self._parsed[schema_id] = fastavro.parse_schema(schema, self._named)
        return schema_id

    def encode(self, schema_id: int, value: object) -> bytes:
        payload = io.BytesIO()
        fastavro.schemaless_writer(payload, self._parsed[schema_id], value)
        return frame(schema_id, payload.getvalue())

    def _answer(self, path: str, authorization: str | None) -> tuple[int, str] | str:
        def refusal(status: int, code: int) -> tuple[int, str]:
            return status, json.dumps({"error_code": code, "message": "refused"})

        if self.fault:
            return self.fault
        if self.credentials and authorization != "Basic " + base64.b64encode(self.credentials.encode()).decode():
            return refusal(401, 401)
        if match := re.fullmatch(r"/schemas/ids/(\d+)", path):
            known = 1 <= int(match[1]) <= len(self._entries)
            return (200, json.dumps(self._entries[int(match[1]) - 1])) if known else refusal(404, 40403)
        if match := re.fullmatch(r"/subjects/([^/]+)/versions/(\d+)(\?deleted=true)?", path):
            subject, version = unquote(match[1]), int(match[2])
            if subject not in self._subjects:
                return refusal(404, 40401)
            schema_id = self._subjects[subject][version - 1]
            return 200, json.dumps(
                self._entries[schema_id - 1] | {"subject": subject, "version": version, "id": schema_id}
            )
        return refusal(404, 404)
