"""The servers of the catalogs that speak HTTP, on loopback."""

import http.client
import json
import select
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from support.calve import HANG_SECONDS, ROOT
from support.installs import install
from support.processes import free_ports
from support.proxy import Exchange, HttpProxy, Reply
from support.waiting import wait_for_port

GLUE_KEY = "glue-key"
GLUE_SECRET = "glue-secret-value"


class JavaServer:
    """Runs the one Java source file of a folder in tests/interop, with the jars that its pom names."""

    def __init__(self, project: str, folder: Path, *arguments: str) -> None:
        (source,) = (ROOT / "tests/interop" / project).glob("*.java")
        self.jars = install(source.with_name("pom.xml"))
        options = ["-Djdk.net.hosts.file=/etc/hosts", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx512m"]
        with (folder / "log").open("wb") as log:
            self._process = subprocess.Popen(
                ["java", *options, "-cp", f"{self.jars}/*", source, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                encoding="utf-8",
            )
        if not select.select([self._process.stdout], [], [], 3 * HANG_SECONDS)[0]:
            self._process.kill()
        self.url = self._process.stdout.readline().strip()
        assert self.url.startswith("http://127.0.0.1:"), self.url + (folder / "log").read_text()

    def close(self) -> None:
        with self._process:
            self._process.kill()


def forward(url: str, request: Exchange) -> Reply:
    """For a proxy's rule that needs to see the answer."""
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    try:
        headers = {name: value for name, value in request.headers.items() if name != "content-length"}
        connection.request(request.method, request.path, request.body or None, headers)
        response = connection.getresponse()
        return response.status, dict(response.getheaders()), response.read()
    finally:
        connection.close()


def json_reply(status: int, body: dict, **headers: str) -> Reply:
    return status, {"Content-Type": "application/json", **headers}, json.dumps(body).encode()


def is_signed(request: Exchange, key: str, secret: str, service: str, region: str) -> bool:
    """Whether botocore makes the same Signature Version 4 for the request."""
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    given = request.headers.get("authorization", "")
    if f"Credential={key}/" not in given:
        return False
    names = given.split("SignedHeaders=")[1].split(",")[0].split(";")
    ours = AWSRequest(request.method, f"http://{request.headers['host']}{request.path}", data=request.body)
    for name in names:
        ours.headers[name] = request.headers[name]
    ours.context["timestamp"] = request.headers["x-amz-date"]
    signer = SigV4Auth(Credentials(key, secret), service, region)
    if request.headers.get("x-amz-content-sha256", signer.payload(ours)) != signer.payload(ours):
        return False
    return given.endswith("=" + signer.signature(signer.string_to_sign(ours, signer.canonical_request(ours)), ours))


def glue_action(request: Exchange) -> str:
    return request.headers.get("x-amz-target", "").removeprefix("AWSGlue.")


class Glue:
    """moto, behind a layer that adds what it lacks of Glue: signatures, VersionId and pages."""

    def __init__(self, folder: Path) -> None:
        (port,) = free_ports(1)
        self.moto = f"http://127.0.0.1:{port}"
        with (folder / "log").open("wb") as log:
            command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(port)]
            self._process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_for_port(self._process, port, folder / "log")
        self._changes = threading.Lock()
        self._layer = HttpProxy(self.moto)
        self._layer.rule = self._answer
        self.url = self._layer.url

    def properties(self, endpoint: str | None = None) -> dict[str, str]:
        keys = {"glue.access-key-id": GLUE_KEY, "glue.secret-access-key": GLUE_SECRET}
        return {"type": "glue", "glue.endpoint": endpoint or self.url, "glue.region": "eu-west-1"} | keys

    def client(self):
        """boto3's."""
        import boto3

        keys = {"aws_access_key_id": GLUE_KEY, "aws_secret_access_key": GLUE_SECRET}
        return boto3.client("glue", endpoint_url=self.url, region_name="eu-west-1", **keys)

    def _answer(self, request: Exchange) -> Reply:
        if not is_signed(request, GLUE_KEY, GLUE_SECRET, "glue", "eu-west-1"):
            return json_reply(400, {"__type": "InvalidSignatureException", "message": "The signature does not match"})
        action, given = glue_action(request), json.loads(request.body)
        with self._changes:
            if action == "UpdateTable" and "VersionId" in given and self._version(request, given) != given["VersionId"]:
                return json_reply(400, {"__type": "ConcurrentModificationException", "Message": "Update table failed"})
            reply = forward(self.moto, request)
        if action == "GetTables" and reply[0] == 200:
            at, tables = int(given.get("NextToken", 0)), json.loads(reply[2])["TableList"]
            more = {"NextToken": str(at + 1)} if at + 1 < len(tables) else {}
            return json_reply(200, {"TableList": tables[at : at + 1]} | more)
        return reply

    def _version(self, update: Exchange, given: dict) -> str | None:
        body = json.dumps({"DatabaseName": given["DatabaseName"], "Name": given["TableInput"]["Name"]}).encode()
        look = replace(update, headers=update.headers | {"x-amz-target": "AWSGlue.GetTable"}, body=body)
        return json.loads(forward(self.moto, look)[2]).get("Table", {}).get("VersionId")

    def close(self) -> None:
        self._layer.close()
        with self._process:
            self._process.kill()
