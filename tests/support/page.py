"""Plain requests for the web page's files and views."""

import http.client
import json
from contextlib import closing
from typing import Any
from urllib.parse import urlencode, urlsplit

from support.calve import HANG_SECONDS


def fetch(url: str) -> tuple[int, str, bytes]:
    """The status, the media type and the body."""
    address = urlsplit(url)
    with closing(http.client.HTTPConnection(address.netloc, timeout=HANG_SECONDS)) as connection:
        connection.request("GET", address._replace(scheme="", netloc="").geturl())
        response = connection.getresponse()
        return response.status, response.headers.get_content_type(), response.read()


def _view(origin: str, view: str, table: str = "t", **parameters: object) -> tuple[int, Any]:
    status, _, body = fetch(f"{origin}/calve/v1/namespaces/db/tables/{table}/{view}?{urlencode(parameters)}")
    return status, json.loads(body)


def ask(origin: str, view: str, **parameters) -> Any:
    """A view of the table db.t, or of another `table` in that namespace."""
    status, answer = _view(origin, view, **parameters)
    assert status == 200, answer
    return answer


def refusal(origin: str, view: str, **parameters) -> tuple[int, str]:
    """The status and the message of a view that fails."""
    status, answer = _view(origin, view, **parameters)
    return status, answer["error"]["message"]
