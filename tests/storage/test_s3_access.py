"""Where credentials come from, and what a wrong address, credential or certificate says."""

import json
import ssl

import pytest

from support.certificates import self_signed
from support.driver import DriverError
from support.minio import ACCESS_KEY, SECRET_KEY
from support.proxy import HttpProxy
from support.storage_contract import Store

ROW = [{"id": 1}]


def ingest(calve, source, **options):
    return calve.run("ingest", source, "db.t", **options)


@pytest.fixture
def source(bucket):
    bucket.put("in.json", b'{"id": 1}\n')
    return f"{bucket.url}/in.json"


def test_the_environment_is_enough_for_a_warehouse(calve, bucket, source):
    calve.env |= bucket.environment() | {"CALVE_WAREHOUSE": f"s3a://{bucket.name}/lake/"}
    ingest(calve, source)
    ingest(calve, source.replace("s3:", "s3a:"))  # The same file.
    assert calve.rows("db.t") == calve.rows(f"{bucket.url}/lake/db/t") == ROW
    assert calve.json("describe", "db.t")[0]["location"] == f"s3a://{bucket.name}/lake/db/t"


@pytest.mark.parametrize("way", ["file", "process", "container"])
def test_the_usual_chain_finds_keys(calve, minio, source, way):
    keys = {"AccessKeyId": ACCESS_KEY, "SecretAccessKey": SECRET_KEY, "Expiration": "2100-01-01T00:00:00Z"}
    variables = {"AWS_ENDPOINT_URL": minio.url, "AWS_PROFILE": "lake"}
    with HttpProxy(calve.nowhere) as issuer:
        issuer.rule = lambda _: (200, {}, json.dumps(keys | {"Token": ""}).encode())
        if way == "file":
            text = f"[lake]\naws_access_key_id={ACCESS_KEY}\naws_secret_access_key={SECRET_KEY}\n"
            calve.write(str(calve.home / ".aws/credentials"), text)
        elif way == "process":
            answer = calve.write("keys.json", [keys | {"Version": 1}])
            calve.write(str(calve.home / ".aws/config"), f"[profile lake]\ncredential_process=cat {answer}\n")
        else:
            variables["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = f"{issuer.url}/keys"
        ingest(calve, source, env=variables)
    assert calve.rows("db.t") == ROW


def test_a_refused_grant_is_renewed_once(store):
    store.write("file", b"x")
    stale = {store.root: {"s3.access-key-id": ACCESS_KEY, "s3.secret-access-key": "stale"}}
    fresh = {store.root: {"s3.access-key-id": ACCESS_KEY, "s3.secret-access-key": SECRET_KEY}}
    assert store.read("file", grants=stale, renewed=fresh) == b"x"
    with pytest.raises(DriverError, match="SignatureDoesNotMatch"):
        store.read("file", grants=stale, renewed=stale)


def test_wrong_settings_are_named_and_show_no_secret(store, calve):
    for settings, message in [
        ({"s3.secret-access-key": "hidden"}, "SignatureDoesNotMatch.*check the credentials"),
        ({"s3.access-key-id": "nobody"}, "InvalidAccessKeyId"),
        ({"s3.session-token": "hidden"}, "token"),
        ({"s3.session-token": "hidden\r\nx: y"}, "a character that a header cannot hold"),
        ({"s3.secret-access-key": ""}, "give both s3.access-key-id and s3.secret-access-key"),
        ({"s3.secret-access-key": "", "s3.access-key-id": ""}, "found no AWS credentials"),
        ({"s3.endpoint": calve.nowhere}, f"cannot reach {calve.nowhere}"),
        ({"s3.endpoint": "http://user:hidden@127.0.0.1"}, "must not hold a user or a password"),
        ({"s3.endpoint": f"{calve.nowhere}/?key=hidden"}, "the URL must have the form"),
        ({"s3.sse.type": "custom", "s3.sse.key": "hidden"}, "must be a key of 256 bits"),
        ({"s3.request-timeout": "soon"}, "s3.request-timeout must be a number"),
    ]:
        for op in ("stat", "list", "write"):
            with pytest.raises(DriverError, match=f"{store.root}/file: .*{message}") as refusal:
                store.call(op, "file", hex="", catalog=store.properties | settings)
            assert "hidden" not in str(refusal.value)
            assert SECRET_KEY not in str(refusal.value)


def test_a_missing_bucket_or_another_server_is_not_an_empty_store(store, proxy):
    for op in ("stat", "list"):
        with pytest.raises(DriverError, match=r"^io: .*has no bucket 'absent'"):
            Store(store.driver, "s3://absent", store.properties).call(op, "file")
    for status in (200, 404):
        proxy.rule = lambda _, status=status: (status, {}, b"<html>Welcome</html>")
        for op, arguments in (("stat", {}), ("list", {}), ("read", {"ranges": []}), ("write", {"hex": "00"})):
            with pytest.raises(DriverError, match=r"^io: .*endpoint"):
                store.call(op, "file", **arguments)


@pytest.mark.parametrize("kind", ["sql", "hadoop"])
def test_a_command_gives_up_on_a_wrong_address(store, calve, kind):
    store.configure(calve, kind, **{"s3.endpoint": calve.nowhere})
    errors = ingest(calve, calve.write("in.jsonl", ROW), status=1).stderr
    assert f"cannot reach {calve.nowhere}" in errors
    assert SECRET_KEY not in errors


def test_a_password_in_a_location_is_refused_unseen(calve):
    location = "s3://key:hid/den@bucket/t"
    for command in (("ingest", location, "db.t"), ("scan", location), ("list", "--warehouse", location)):
        result = calve.run(*command, status=None)
        assert result.returncode != 0
        assert "holds a password" in result.stderr
        assert "hid" not in result.stderr + result.stdout


def test_certificates_are_verified(store, calve, minio):
    certificate, key = self_signed(calve.home, "server")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HttpProxy(minio.url, context) as server:
        named = {"s3.endpoint": f"localhost:{server.port}"}  # With no scheme, it is https.
        for settings, message in [
            (named, "its certificate is not trusted: .*self.signed"),
            (named | {"s3.ca-file": str(self_signed(calve.home, "other")[0])}, "its certificate is not trusted"),
            ({"s3.endpoint": server.url, "s3.ca-file": str(certificate)}, "its certificate is not trusted: .*name"),
            (named | {"s3.ca-file": "absent.pem"}, "no CA certificate can be read from absent.pem"),
        ]:
            with pytest.raises(DriverError, match=f"^io: .*:{server.port}: {message}"):
                store.write("file", b"x", catalog=store.properties | settings)
        assert server.log == []
        store.write("file", b"x", catalog=store.properties | named | {"s3.ca-file": str(certificate)})
    assert store.read("file") == b"x"
