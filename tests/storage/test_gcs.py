"""Google Cloud Storage, against an emulator. support/gcs.py says which parts of it are ours."""

import base64
import json
from contextlib import closing

import pytest
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from support.cloud_contract import CloudContract, TokenServer
from support.driver import DriverError
from support.gcs import PAGE, Gcs
from support.storage_contract import Store


@pytest.fixture(scope="session")
def gcs():
    server = Gcs()
    yield server
    server.stop()


@pytest.fixture
def store(driver, gcs):
    return Store(driver, f"{gcs.new_bucket()}/root", gcs.properties)


class TestGcs(CloudContract):
    pass


@pytest.mark.slow
def test_lists_by_pages_and_deletes_in_batches(store, gcs):
    names = [f"{number:03}" for number in range(PAGE + 5)]
    for name in names:
        store.write(name, b"x")
    assert store.names() == names
    gcs.requests.clear()
    store.delete(*names)
    assert gcs.requests == ["POST /batch/storage/v1"] * 3
    assert store.names() == []


def test_wrong_settings_are_named_and_show_no_secret(calve, store, gcs):
    def file(name, content):
        return {"gcs.oauth2.token": "", "gcs.credentials-file": str(calve.write(name, content))}

    for settings, message in [
        ({"gcs.oauth2.token": "hidden"}, "answers 401 Invalid Credentials"),
        ({"gcs.oauth2.token": "", "gcs.no-auth": "true"}, "answers 401"),
        ({"gcs.oauth2.token": ""}, "there are no credentials for Google Cloud Storage"),
        ({"gcs.encryption-key": "hidden"}, "does not support the property gcs.encryption-key"),
        (file("cut.json", '{"private_key": "hidden'), "cut.json must be Google's JSON credentials"),
        (file("key.json", [{"type": "service_account", "private_key": "hidden"}]), "key.json is not an RSA key"),
    ]:
        with pytest.raises(DriverError, match=message) as refusal:
            store.read("file", catalog=store.properties | settings)
        assert "hidden" not in str(refusal.value)
    for op in ("stat", "list"):
        with pytest.raises(DriverError, match=r"^io: .*has no bucket 'absent'"):
            Store(store.driver, "gs://absent", gcs.properties).call(op, "file")


@pytest.fixture
def tokens(calve, gcs):
    with closing(TokenServer(calve.home, on_token=gcs.tokens.add)) as server:
        yield server


def load(calve, store, gcs, **variables):
    """With no token among the properties."""
    Store(store.driver, store.root, {"gcs.service.host": gcs.endpoint}).configure(calve)
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t", env=variables)
    store.configure(calve)
    assert calve.rows("db.t") == [{"id": 1}]


def test_a_service_account_signs_its_request_for_a_token(calve, store, gcs, tokens):
    key = rsa.generate_private_key(65537, 2048)
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    account = {"type": "service_account", "client_email": "a@p.test", "private_key": pem.decode()}
    path = calve.write("key.json", [account | {"token_uri": f"{tokens.url}/token"}])
    load(calve, store, gcs, GOOGLE_APPLICATION_CREDENTIALS=str(path))
    ((_, form, _),) = tokens.requests
    signed, _, signature = form["assertion"].rpartition(".")
    key.public_key().verify(
        base64.urlsafe_b64decode(signature + "=="), signed.encode(), padding.PKCS1v15(), hashes.SHA256()
    )
    claims = json.loads(base64.urlsafe_b64decode(signed.split(".")[1] + "=="))
    assert (claims["iss"], claims["aud"], claims["exp"] - claims["iat"]) == ("a@p.test", f"{tokens.url}/token", 3600)


def test_the_login_of_gcloud_is_found_and_renewed(calve, store, gcs, tokens):
    tokens.seconds = 0
    login = {"type": "authorized_user", "client_id": "i", "client_secret": "s", "refresh_token": "1//r+"}
    path = calve.home / ".config/gcloud/application_default_credentials.json"
    calve.write(str(path), [login | {"token_uri": f"{tokens.url}/token"}])
    load(calve, store, gcs)
    assert len(tokens.requests) > 1
    assert tokens.requests[0][1]["refresh_token"] == "1//r+"


def test_a_machine_gets_its_token_from_the_metadata_server(calve, store, gcs, tokens):
    load(calve, store, gcs, GCE_METADATA_HOST=tokens.url.removeprefix("http://"), NO_GCE_CHECK="false")
    ((path, _, headers),) = tokens.requests
    assert (path, headers["Metadata-Flavor"]) == (
        "/computeMetadata/v1/instance/service-accounts/default/token",
        "Google",
    )
