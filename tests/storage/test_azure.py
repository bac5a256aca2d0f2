"""Azure Blob Storage, against Azurite. It has no hierarchical namespace, and knows no Entra ID."""

import base64
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from azure.storage.blob import ContainerSasPermissions, generate_container_sas

from support.azurite import ACCOUNT, KEY, Azurite, location_of
from support.cloud_contract import CloudContract, TokenServer
from support.driver import Driver, DriverError
from support.proxy import HttpProxy
from support.storage_contract import Store


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    server = Azurite(tmp_path_factory.mktemp("azurite"))
    yield server
    server.stop()


@pytest.fixture
def container(azurite):
    return azurite.new_container()


@pytest.fixture
def store(driver, azurite, container):
    return Store(driver, f"{location_of(container)}/root", azurite.properties)


class TestAzure(CloudContract):
    def test_pyiceberg_shares_a_table(self, store, calve):
        # Through Arrow, PyIceberg takes CONTAINER@ACCOUNT for the container's name.
        store.root = store.root.replace(f"@{ACCOUNT}.dfs.core.windows.net", "")
        super().test_pyiceberg_shares_a_table(store, calve)


def test_each_way_to_name_an_account_and_its_secret(calve, driver, azurite, container):
    rights = ContainerSasPermissions(read=True, write=True, delete=True, list=True)
    expiry = datetime.now(UTC) + timedelta(hours=1)
    sas = generate_container_sas(ACCOUNT, container.container_name, account_key=KEY, permission=rights, expiry=expiry)
    host = f"{ACCOUNT}.dfs.core.windows.net"
    java = {f"adls.connection-string.{host}": azurite.endpoint}
    shared_key = {"adls.auth.shared-key.account.name": ACCOUNT, "adls.auth.shared-key.account.key": KEY}
    for root, properties in [
        (location_of(container, "wasbs"), azurite.properties),
        (f"abfs://{container.container_name}", {"adls.connection-string": azurite.connection_string}),
        (location_of(container), java | shared_key),
        (location_of(container), java | {"adls.sas-token": f"?{sas}"}),
        # What a catalog hands out comes first.
        (location_of(container), java | {f"adls.sas-token.{host}": sas, "adls.account-key": "d3Jvbmc="}),
    ]:
        store = Store(driver, root, properties)
        for name in "ab":
            store.write(name, b"hello")
        assert container.download_blob("a").readall() == store.read("a") == b"hello"
        assert store.names() == ["a", "b"]
        store.delete("a", "b")
        assert list(container.list_blob_names()) == []

    container.upload_blob("in.json", b'{"id": 1}\n')
    variables = {"AZURE_STORAGE_CONNECTION_STRING": azurite.connection_string}
    calve.run("ingest", f"{location_of(container)}/in.json", "db.t", env=variables)
    assert calve.rows("db.t") == [{"id": 1}]


def test_deletes_go_in_one_batch(store, azurite, container):
    for name in ("a", "b c", "d"):
        store.write(name, b"x")
    store.delete("a", "b c", "gone")
    assert store.names() == ["d"]
    assert f"DELETE /{ACCOUNT}/{container.container_name}" not in azurite.log()


def test_wrong_settings_are_named_and_show_no_secret(store, container):
    wrong = base64.b64encode(b"not the key").decode()
    for settings, message in [
        ({"adls.account-key": wrong}, r"answers 403 .*check the credentials"),
        ({"adls.account-key": "pass word"}, "the key of the account 'lake' is not base64"),
        ({"adls.sas-token": "sv=2021-12-02&sig=hidden"}, r"answers 40[03]"),
        ({"adls.sas-token": "sig=hidden\r\nx: y"}, "is not the query of a URL"),
        ({"adls.connection-string": "hidden"}, "must be NAME=VALUE"),
        ({"adls.account-key": "", "adls.client-secret": "hidden"}, "go together"),
    ]:
        with pytest.raises(DriverError, match=message) as refusal:
            store.read("file", catalog=store.properties | settings)
        assert not any(secret in str(refusal.value) for secret in (wrong, KEY, "pass word", "hidden"))
    container.delete_container()
    for op in ("stat", "list"):
        with pytest.raises(DriverError, match=f"^io: .*has no container '{container.container_name}'"):
            store.call(op, "file")


def test_another_server_is_not_an_empty_store(store, calve):
    with HttpProxy(calve.nowhere) as other:
        other.rule = lambda _: (404, {}, b"")
        store.properties = store.properties | {"adls.blob-storage-authority": f"127.0.0.1:{other.port}"}
        for act in (lambda: store.read("file"), lambda: store.delete("file"), store.names):
            with pytest.raises(DriverError, match=r"^io: .*not as Azure Storage does"):
                act()


def test_credentials_go_to_no_host_that_only_a_location_names(driver):
    with pytest.raises(DriverError, match=r"'127\.0\.0\.1' is not a host of Azure"):
        Store(driver, "abfss://box@127.0.0.1", {"adls.token": "hidden"}).read("file")


def test_an_application_gets_its_token_from_entra_id_over_verified_tls(calve):
    with closing(TokenServer(calve.home, tls=True)) as server:
        calve.env["AZURE_AUTHORITY_HOST"] = server.url
        application = {"adls.tenant-id": "tenant", "adls.client-id": "app", "adls.client-secret": "hidden"}
        account = {"adls.connection-string": f"{server.url}/{ACCOUNT}"}
        trust = {"adls.ca-file": str(server.ca_file)}
        with closing(Driver(calve)) as driver:
            store = Store(driver, f"abfss://box@{ACCOUNT}.dfs.core.windows.net", account)
            assert store.call("stat", "file", catalog=account | application | trust)["size"] == 0
            (path, form, _), (_, _, headers) = server.requests
            assert (path, form["client_secret"]) == ("/tenant/oauth2/v2.0/token", "hidden")
            assert form["scope"] == "https://storage.azure.com/.default"
            assert headers["Authorization"] == f"Bearer {server.tokens[0]}"
            with pytest.raises(DriverError, match="certificate"):
                store.call("stat", "file", catalog=account | {"adls.token": "hidden"})
            with pytest.raises(DriverError, match="Entra ID gives no token"):
                store.call("stat", "file", catalog=account | trust)
            assert len(server.requests) == 2
