"""Master keys in AWS KMS, against moto."""

import boto3
import pytest
from moto.server import ThreadedMotoServer

from support.encryption import ENCRYPTED, assert_nothing_in_the_clear, property_flags, secret_rows
from support.lake import configure
from support.peer import by_id
from support.proxy import HttpProxy, first

REGION = "eu-west-1"


@pytest.fixture(scope="module")
def moto():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def key_id(moto):
    client = boto3.client("kms", REGION, endpoint_url=moto, aws_access_key_id="id", aws_secret_access_key="hidden")
    return client.create_key()["KeyMetadata"]["Arn"]


@pytest.fixture
def kms(calve, moto):
    with HttpProxy(moto) as proxy:
        catalog = {"type": "hadoop", "warehouse": "warehouse", "encryption.kms-type": "aws", "kms.endpoint": proxy.url}
        identity = {"client.region": REGION, "client.access-key-id": "id", "client.secret-access-key": "hidden"}
        configure(calve, catalog | identity)
        yield proxy


def load(calve, key_id, status=0):
    flags = ["--key", "id", "--checkpoint-rows", 2, *property_flags(ENCRYPTED | {"encryption.key-id": key_id})]
    return calve.run("ingest", calve.write("in.jsonl", secret_rows(range(20)) * 2), "db.t", *flags, status=status)


def actions(kms):
    return [exchange.headers["x-amz-target"].removeprefix("TrentService.") for exchange in kms.log]


def test_calls_do_not_grow_with_commits(calve, kms, key_id):
    load(calve, key_id)
    assert actions(kms) == ["Encrypt", "Encrypt"]
    kms.log.clear()
    kms.rule = first(1, (503, {}, b""))
    assert by_id(calve.rows("db.t")) == secret_rows(range(20))
    assert actions(kms) == ["Decrypt", "Decrypt"]
    (calve.warehouse / "db/t/metadata/version-hint.text").unlink()
    assert_nothing_in_the_clear(calve.warehouse)


def test_a_key_that_is_missing_or_forbidden_is_named(calve, kms, key_id):
    assert "cannot use the KMS key 'alias/absent'" in load(calve, "alias/absent", status=1).stderr
    assert not list(calve.warehouse.rglob("*.*"))
    load(calve, key_id)
    kms.rule = lambda _: (400, {}, b'{"__type": "AccessDeniedException", "message": "no"}')
    refusal = calve.run("scan", "db.t", status=1).stderr
    assert "cannot use the KMS key" in refusal
    assert "AccessDeniedException" in refusal
    assert "hidden" not in refusal
