"""What services add to the REST protocol's reference server, as a layer before it."""

import json
import time
import uuid
from collections.abc import Callable
from urllib.parse import parse_qsl

from support.http_catalogs import forward, json_reply
from support.proxy import Exchange, HttpProxy, Reply

CLIENT = "ingest"
CLIENT_SECRET = "s3cr3t&=: +value"


def refusal(status: int, kind: str, message: str = "", **headers: str) -> Reply:
    return json_reply(status, {"error": {"code": status, "type": kind, "message": message}}, **headers)


class Gateway(HttpProxy):
    """Each attribute turns one behaviour on."""

    def __init__(self, server: str) -> None:
        super().__init__(server)
        self.server = server
        self.config: dict = {}  # Laid over the server's. A prefix in it is required in paths.
        self.admits: Callable[[Exchange], bool] = lambda _: True
        self.fault: Callable[[Exchange], str | Reply | None] = lambda _: None
        self.vend: Callable[[], dict] | None = None  # Members to add to a table's result.
        self.token_seconds = 3600
        self.tokens: dict[str, float] = {}  # Those issued, with the time at which each expires.
        self.rule = self._answer

    def has_live_token(self, request: Exchange, header: str = "authorization") -> bool:
        return self.tokens.get(request.headers.get(header, "").removeprefix("Bearer "), 0) > time.monotonic()

    def issue_token(self, request: Exchange) -> Reply:
        form = dict(parse_qsl(request.body.decode()))
        if form["grant_type"].endswith(":token-exchange"):
            known = form["subject_token"] in self.tokens
        else:
            known = (form.get("client_id"), form["client_secret"]) == (CLIENT, CLIENT_SECRET)
        if not known:
            return json_reply(401, {"error": "invalid_client", "error_description": f"not {form.get('client_secret')}"})
        token = f"token-{uuid.uuid4()}"
        self.tokens[token] = time.monotonic() + self.token_seconds
        return json_reply(200, {"access_token": token, "token_type": "bearer", "expires_in": self.token_seconds})

    def _answer(self, request: Exchange) -> str | Reply | None:
        if request.path.endswith("/tokens"):
            return self.issue_token(request)
        if not self.admits(request):
            return refusal(401, "NotAuthorizedException", f"{request.headers.get('authorization')} is not valid")
        if request.path.startswith("/v1/config"):
            config = json.loads(forward(self.server, request)[2])
            overrides = config["overrides"] | self.config.get("overrides", {})
            return json_reply(200, config | self.config | {"overrides": overrides})
        if prefix := self.config.get("overrides", {}).get("prefix"):
            if not request.path.startswith(f"/v1/{prefix}/"):
                return refusal(400, "BadRequestException", "no such route")
            request.path = request.path.replace(f"/{prefix}/", "/", 1)
        if fault := self.fault(request):
            return fault
        if self.vend and request.headers.get("x-iceberg-access-delegation") == "vended-credentials":
            if request.path.endswith("/credentials"):
                return json_reply(200, self.vend())
            status, headers, body = forward(self.server, request)
            return status, headers, json.dumps(json.loads(body) | self.vend()).encode() if status == 200 else body
        return None
