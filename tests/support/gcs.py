"""Google Cloud Storage on loopback: gcp-storage-emulator, with what it lacks and Calve relies on laid over it.

Preconditions, pages, empty uploads, the headers of a download and the check of tokens are ours, written from
Google's reference for the JSON API. They show that Calve does what we read there, and not that Google agrees.
"""

import json
import threading
import uuid
from datetime import datetime
from email.utils import formatdate
from functools import partial
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from urllib.parse import unquote, urlparse

from gcp_storage_emulator import server
from gcp_storage_emulator.exceptions import NotFound
from gcp_storage_emulator.handlers import buckets, objects
from gcp_storage_emulator.storage import Storage

TOKEN = "ya29.token-of-the-tests"
PAGE = 200


class Handler(server.RequestHandler):
    def __init__(self, gcs, *args) -> None:
        self.gcs = gcs
        super().__init__(gcs.storage, *args)

    def serve(self) -> None:
        request, response = server.Request(self, self.command), server.Response(self)
        with self.gcs.lock:
            self.gcs.requests.append(f"{self.command} {self.path}")
            if self.answer(request, response):
                response.close()
            else:
                server.Router(self).handle(self.command)

    do_GET = do_POST = do_PUT = do_DELETE = serve  # noqa: N815

    def end_headers(self) -> None:
        bucket, _, name = urlparse(self.path).path.partition("/download/storage/v1/b/")[2].partition("/o/")
        if name and self.exists(bucket, unquote(name)):
            facts = self.storage.get_file_obj(bucket, unquote(name))
            self.send_header("x-goog-generation", facts["generation"])
            self.send_header(
                "Last-Modified", formatdate(datetime.fromisoformat(facts["updated"]).timestamp(), usegmt=True)
            )
        super().end_headers()

    def answer(self, request, response) -> bool:
        """False leaves the request to the emulator."""
        query = {name: values[0] for name, values in request.query.items()}
        bucket = request.path.partition("/b/")[2].partition("/")[0]
        if self.headers.get("Authorization", "").removeprefix("Bearer ") not in self.gcs.tokens:
            return self.refuse(request, response, HTTPStatus.UNAUTHORIZED, "Invalid Credentials")
        if bucket and bucket not in self.storage.buckets:
            return self.refuse(request, response, HTTPStatus.NOT_FOUND, "The specified bucket does not exist.")
        if query.get("ifGenerationMatch") == "0" and self.exists(bucket, query["name"]):
            return self.refuse(request, response, HTTPStatus.PRECONDITION_FAILED, "A pre-condition did not hold.")
        if query.get("uploadType") == "media" and self.headers.get("Content-Length") == "0":
            request._data, request._parsed_params, request._match = b"", {"bucket_name": bucket}, True
            objects.insert(request, response, self.storage)
            return True
        if self.command == "GET" and request.path.endswith(f"/b/{bucket}/o") and "delimiter" in query:
            items, prefixes = self.storage.get_file_list(bucket, query.get("prefix"), query["delimiter"])
            entries = {item["name"]: item for item in items} | dict.fromkeys(prefixes)
            left = sorted(name for name in entries if name > query.get("pageToken", ""))
            names = left[: min(PAGE, int(query.get("maxResults", PAGE)))]
            page = {"items": [entries[name] for name in names if entries[name]]}
            page["prefixes"] = [name for name in names if not entries[name]]
            response.json(page | ({"nextPageToken": names[-1]} if names != left else {}))
            return True
        return False

    def exists(self, bucket: str, name: str) -> bool:
        try:
            return bool(self.storage.get_file_obj(bucket, name))
        except NotFound:
            return False

    def refuse(self, request, response, status: HTTPStatus, message: str) -> bool:
        self.rfile.read(int(request.get_header("Content-Length", 0)))
        response.status = status
        response.write_file(json.dumps({"error": {"code": status, "message": message}}), "application/json")
        return True


class Gcs:
    def __init__(self) -> None:
        self.storage = Storage(use_memory_fs=True)
        self.lock = threading.Lock()
        self.tokens = {TOKEN}
        self.requests: list[str] = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, self))
        self._server.socket.listen(128)
        self._server.handle_error = lambda *_: None  # Tests kill clients.
        threading.Thread(target=self._server.serve_forever, daemon=True).start()
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"
        # Without a credential, a client would ask the machine's metadata address for one.
        self.properties = {
            "gcs.service.host": self.endpoint,
            "gcs.oauth2.token": TOKEN,
            "gcs.oauth2.token-expires-at": "4102444800000",
        }

    def new_bucket(self) -> str:
        """Its location."""
        name = uuid.uuid4().hex
        with self.lock:
            buckets.create_bucket(name, self.storage)
        return f"gs://{name}"

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()
