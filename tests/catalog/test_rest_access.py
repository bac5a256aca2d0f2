"""Who Calve is to a REST catalog, and the credentials that it gets from one."""

import base64
import json
import time

import boto3
import pytest

from support.certificates import server_context
from support.http_catalogs import is_signed, json_reply
from support.lake import configure
from support.minio import ACCESS_KEY, REGION, SECRET_KEY
from support.proxy import HttpProxy
from support.rest_gateway import CLIENT, CLIENT_SECRET, Gateway
from support.waiting import wait_for_rows, wait_until

CREDENTIAL = f"{CLIENT}:{CLIENT_SECRET}"


@pytest.fixture
def use(calve, gateway, rest_lake):
    """Makes the gateway the catalog, with more properties."""
    return lambda more: configure(calve, rest_lake.properties | {"uri": gateway.url} | more)


def ingest_and_read(calve, table):
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), table)
    assert calve.rows(table) == [{"id": 1}]


def follow(calve, table):
    """Starts a stream. Each call of the result adds a row and waits for it."""
    process = calve.start("ingest", calve.write("in.jsonl", ""), table, "--follow", "--checkpoint-interval", "50ms")
    rows = []

    def add():
        rows.append({"id": len(rows)})
        calve.write("in.jsonl", rows[-1:], append=True)
        wait_for_rows(calve, table, len(rows))
        assert process.poll() is None

    return add


@pytest.mark.parametrize(
    ("given", "header"),
    [
        ({"token": "fixed-token"}, "Bearer fixed-token"),
        ({"header.Authorization": "Custom some-key"}, "Custom some-key"),
        (
            {"rest.auth.type": "basic", "rest.auth.basic.username": "a", "rest.auth.basic.password": "b:c"},
            "Basic YTpiOmM=",
        ),
        ({"auth": {"type": "basic", "basic": {"username": "a", "password": "b:c"}}}, "Basic YTpiOmM="),
    ],
)
def test_fixed_credentials_are_sent_and_never_shown(calve, gateway, use, given, header):
    use(given)
    gateway.admits = lambda request: request.headers.get("authorization") == header
    calve.run("list")
    gateway.admits = lambda _: False
    errors = calve.run("list", status=1).stderr
    assert f"{gateway.url}/v1/config was answered with 401" in errors
    assert header.split()[1] not in errors


def test_client_credentials_go_to_the_token_server_alone(calve, gateway, use, rest_lake):
    with Gateway(gateway.server) as issuer:
        gateway.admits = issuer.has_live_token
        gateway.config = {"overrides": {"oauth2-server-uri": f"{gateway.url}/tokens"}}
        use({"credential": CREDENTIAL, "oauth2-server-uri": f"{issuer.url}/realm/tokens", "scope": "a b"})
        ingest_and_read(calve, f"{rest_lake.space}.t")
        assert [each.path for each in issuer.log] == ["/realm/tokens"] * 2
        assert b"scope=a%20b" in issuer.log[0].body
        assert not any(b"client_secret" in each.body for each in gateway.log)


def test_a_wrong_client_secret_is_named_but_not_shown(calve, gateway, use):
    use({"credential": f"{CLIENT}:wrong-secret"})
    errors = calve.run("list", status=1).stderr
    assert f"cannot get an OAuth2 token: POST {gateway.url}/v1/oauth/tokens" in errors
    assert "invalid_client" in errors
    assert "wrong-secret" not in errors
    assert len(gateway.log) == 1


def test_a_stream_outlives_tokens_that_are_revoked(calve, gateway, use, rest_lake):
    gateway.admits = gateway.has_live_token
    use({"credential": CREDENTIAL})
    add_row = follow(calve, f"{rest_lake.space}.t")
    for _ in range(3):
        add_row()
        gateway.tokens.clear()
    assert any(isinstance(each.fault, tuple) and each.fault[0] == 401 for each in gateway.log)


@pytest.mark.parametrize("exchanged", [False, True])
def test_a_token_is_renewed_before_it_expires(gateway, rest_lake, connect, exchanged):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": int(time.time())}).encode()).decode().rstrip("=")
    gateway.tokens[f"e30.{claims}.x"] = time.monotonic() + 3600
    gateway.token_seconds = 1
    given = {"token": f"e30.{claims}.x"} if exchanged else {"credential": CREDENTIAL}
    catalog = connect(rest_lake.properties | {"uri": gateway.url} | given)
    wait_until(lambda: catalog.load_table("absent.t") is None and len(gateway.tokens) >= 3)
    assert len({each.headers["authorization"] for each in gateway.log if each.method == "GET"}) >= 2


def test_a_table_may_bring_its_own_token(gateway, rest_lake, connect):
    table, catalog = f"{rest_lake.space}.t", connect(rest_lake.properties | {"uri": gateway.url, "token": "ours"})
    catalog.create_namespace(rest_lake.space)
    gateway.vend = lambda: {"config": {"token": "its"}}
    catalog.swap(table, create=True)
    gateway.admits = lambda request: request.headers["authorization"] == "Bearer ours"
    assert catalog.swap(table, set={"a": "1"})["outcome"] == "applied"
    assert [each.headers["authorization"] for each in gateway.log[-2:]] == ["Bearer its", "Bearer ours"]


def test_sigv4_signs_as_botocore_does(calve, gateway, use, rest_lake):
    signing = {"rest.sigv4-enabled": "true", "rest.signing-name": "glue", "rest.signing-region": "eu-west-1"}
    keys = {"rest.access-key-id": "key", "rest.secret-access-key": "the-secret", "rest.session-token": "the-session"}
    gateway.config = {"overrides": {"prefix": "catalogs/123%3As3tables%2Fb"}}
    gateway.admits = lambda request: (
        is_signed(request, "key", "the-secret", "glue", "eu-west-1")
        and request.headers["x-amz-security-token"] == "the-session"
        and request.headers["original-authorization"] == "Bearer also"
    )
    use(signing | keys | {"token": "also", "warehouse": "123:s3tables/b c"})
    ingest_and_read(calve, f"{rest_lake.space}.`é +t`")
    assert calve.json("list", rest_lake.space)
    use(signing | keys | {"token": "also", "rest.secret-access-key": "wrong-secret"})
    assert "was answered with 401" in calve.run("list", status=1).stderr


def test_credentials_follow_neither_a_redirect_nor_an_override(calve, gateway, use):
    with Gateway(gateway.server) as other:
        gateway.config = {"overrides": {"uri": other.url}}
        use({"token": "secret-token"})
        assert f"refers to {other.url}" in calve.run("list", status=1).stderr
        assert not other.log
        use({})
        calve.run("list")
        assert other.log
        other.log.clear()

        gateway.rule = lambda request: (307, {"Location": other.url + request.path}, b"")
        assert "follows no redirect" in calve.run("list", status=1).stderr
        assert not other.log


def test_a_certificate_must_be_trusted(calve, gateway, glue):
    certificate, context = server_context(calve.home)
    with HttpProxy(gateway.server, tls=context) as rest, HttpProxy(glue.url, tls=context) as aws:
        for proxy, given, trust in (
            (rest, {"uri": rest.url, "token": "secret"}, "ssl.cabundle"),
            (aws, glue.properties(aws.url), "glue.ca-file"),
        ):
            configure(calve, given)
            errors = calve.run("list", status=1).stderr
            assert proxy.url in errors
            assert "certificate" in errors
            assert not proxy.log
            configure(calve, given | {trust: str(certificate)})
            calve.run("list")


class Vendor:
    """Temporary keys from MinIO's STS, and a proxy before MinIO that refuses those that have been withdrawn."""

    def __init__(self, minio, proxy):
        keys = {"aws_access_key_id": ACCESS_KEY, "aws_secret_access_key": SECRET_KEY}
        self.sts = boto3.client("sts", endpoint_url=minio.url, region_name=REGION, **keys)
        self.proxy = proxy
        self.live = set()
        self.seconds = None
        expired = (400, {}, b"<Error><Code>ExpiredToken</Code><Message>It has expired</Message></Error>")
        proxy.rule = lambda request: None if self.key_of(request) in self.live else expired

    @staticmethod
    def key_of(request):
        return request.headers["authorization"].split("Credential=")[1].split("/")[0]

    def keys(self):
        given = self.sts.assume_role(RoleArn="arn:aws:iam::123456789012:role/any", RoleSessionName="test")[
            "Credentials"
        ]
        self.live.add(given["AccessKeyId"])
        keys = {"s3.access-key-id": given["AccessKeyId"], "s3.secret-access-key": given["SecretAccessKey"]}
        expiry = (
            {"s3.session-token-expires-at-ms": f"{(time.time() + self.seconds) * 1000:.0f}"} if self.seconds else {}
        )
        return keys | expiry | {"s3.session-token": given["SessionToken"]}

    def __call__(self):
        store = {"s3.endpoint": self.proxy.url, "s3.region": REGION, "s3.path-style-access": "true"}
        unusable = {"s3.access-key-id": "other", "s3.secret-access-key": "other"}
        grants = [{"prefix": "s3://b-", "config": self.keys()}, {"prefix": "s3", "config": unusable}]
        return {"config": store | unusable, "storage-credentials": grants}


@pytest.fixture
def vendor(gateway, minio):
    with HttpProxy(minio.url) as proxy:
        gateway.vend = Vendor(minio, proxy)
        yield gateway.vend


@pytest.mark.parametrize("has_endpoint", [False, True])
def test_vended_credentials_are_renewed_when_refused(calve, gateway, vendor, rest_lake, connect, has_endpoint):
    table = f"{rest_lake.space}.t"
    path = "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}/credentials"
    gateway.config = {"endpoints": [path]} if has_endpoint else {}
    configure(calve, rest_lake.properties)
    config = configure(calve, {"uri": gateway.url, "s3.endpoint": vendor.proxy.url}, "vended.yaml")
    process = calve.start(
        "ingest", calve.write("in.jsonl", ""), table, "--follow", "--checkpoint-rows", 1, "--config", config
    )
    wait_until(lambda: vendor.live)
    for count in (1, 2, 3):  # At first the table is only staged.
        vendor.live.clear()
        calve.write("in.jsonl", [{"id": count}], append=True)
        wait_for_rows(calve, table, count)
    assert process.poll() is None
    assert vendor.proxy.faults() >= 1
    assert any(each.path.endswith("/credentials") for each in gateway.log) == has_endpoint
    stored = connect(rest_lake.properties).load_table(table)["properties"]
    assert not any(key.startswith("s3.") for key in stored)


def test_vended_credentials_are_renewed_before_they_expire(calve, gateway, vendor, rest_lake, connect):
    table, catalog = f"{rest_lake.space}.t", connect({"uri": gateway.url, "s3.endpoint": vendor.proxy.url})
    configure(calve, rest_lake.properties)
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), table)
    vendor.seconds = 2

    def has_used_two_keys():
        catalog.append(table, rows=[{"id": 2}])
        return len(set(map(vendor.key_of, vendor.proxy.log))) > 1

    wait_until(has_used_two_keys)
    assert vendor.proxy.faults() == 0


def test_a_catalog_that_plans_scans_itself_is_refused(calve, gateway, use, rest_lake):
    use({})
    ingest_and_read(calve, f"{rest_lake.space}.t")
    gateway.vend = lambda: {"config": {"scan-planning-mode": "server"}}
    assert "insists on planning" in calve.run("scan", f"{rest_lake.space}.t", status=1).stderr


def test_an_answer_that_is_not_a_catalogs_is_named(calve, gateway, use):
    use({})
    for reply in ((200, {}, b"<html>"), json_reply(200, {"defaults": []}), (404, {}, b"")):
        gateway.rule = lambda _, reply=reply: reply
        assert f"{gateway.url}/v1/config" in calve.run("list", status=1).stderr
