"""HDFS, against Hadoop's own servers."""

import json
import random
import ssl
from contextlib import closing
from urllib.request import ProxyHandler, build_opener

import pytest

from support.certificates import self_signed
from support.driver import DriverError
from support.java import Java, Jvm
from support.kill_and_resume import kill_and_resume
from support.proxy import BUSY, DROP_REPLY, DROP_REQUEST, HttpProxy, first
from support.storage_contract import BLOCK, MIB, StorageContract, Store

pytestmark = pytest.mark.slow


@pytest.fixture
def store(driver, hdfs):
    return Store(driver, hdfs.folder(), hdfs.properties)


@pytest.fixture
def proxy(hdfs):
    with HttpProxy(hdfs.http) as proxy:
        yield proxy


class TestHdfs(StorageContract):
    pass


def test_finds_the_active_name_node(store, hdfs, calve):
    store.properties = {"hdfs.http-address.127.0.0.1": f"{calve.nowhere},{hdfs.standby_http},{hdfs.http}"}
    store.write("file", b"x")
    assert store.read("file") == b"x"
    store.properties = {"hdfs.http-address": hdfs.standby_http, "io.retry.num-retries": "1"}
    with pytest.raises(DriverError, match=r"^unavailable: .*StandbyException"):
        store.read("file")


def test_webhdfs_location_holds_its_address(store, hdfs):
    store.write("file", b"x")
    web = Store(store.driver, store.root.replace(hdfs.url, hdfs.http.replace("http", "webhdfs")), {})
    assert web.read("file") == b"x"


def test_user_and_token(store, hdfs):
    store.write("file", b"x")
    store.properties = hdfs.properties | {"hdfs.user": "guest"}
    with pytest.raises(DriverError, match=r"^io: cannot write hdfs://.*Permission denied: user=guest"):
        store.write("other", b"x")
    request = f"{hdfs.http}/webhdfs/v1/?op=GETDELEGATIONTOKEN&user.name=guest"
    with build_opener(ProxyHandler({})).open(request) as answer:
        token = json.load(answer)["Token"]["urlString"]
    store.properties = hdfs.properties | {"hdfs.delegation-token": token}
    assert store.read("file") == b"x"
    with pytest.raises(DriverError, match=r"^io: .*Permission denied") as refusal:
        store.write("other", b"x")
    assert token not in str(refusal.value)


def test_a_token_goes_to_no_host_that_only_a_location_names(store, hdfs, proxy):
    stranger = Store(store.driver, proxy.url.replace("http", "webhdfs"), hdfs.properties)
    with pytest.raises(DriverError, match=r"hdfs\.delegation-token goes only to"):
        stranger.read("file", catalog=hdfs.properties | {"hdfs.delegation-token": "hidden"})
    assert proxy.log == []


def test_a_source_over_tls_stays_so(store, hdfs, calve):
    store.write("in.json", b'{"id": 1}\n')
    certificate, key = self_signed(calve.home, "name-node")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HttpProxy(hdfs.http, context) as front:
        source = store.root.replace(hdfs.url, f"swebhdfs://localhost:{front.port}")
        errors = calve.run("ingest", source, "db.t", env={"SSL_CERT_FILE": str(certificate)}, status=1).stderr
    assert f"cannot read {source}/in.json" in errors
    assert "points to a data node without TLS" in errors


def test_wrong_address_is_named(store, calve):
    store.properties = {"hdfs.http-address": calve.nowhere, "io.retry.num-retries": "1"}
    with pytest.raises(DriverError, match=rf"{calve.nowhere}.*hdfs\.http-address"):
        store.read("file")


def test_lost_replies_of_renames(store, proxy):
    store.properties = {"hdfs.http-address": proxy.url}
    proxy.rule = first(1, DROP_REPLY, lambda request: "op=RENAME" in request.path)
    assert store.create_if_absent("v1", b"ours")
    proxy.rule = first(1, DROP_REQUEST, lambda request: "op=RENAME" in request.path)
    store.call("replace", "v1", hex="00")
    proxy.rule = first(2, DROP_REPLY, lambda request: "op=RENAME" in request.path)
    store.write("large", BLOCK, times=90)
    store.check("large", BLOCK * 90, [(8 * MIB - 5, 10)])
    assert store.names() == ["large", "v1"]
    assert proxy.faults() >= 2


def test_hadoop_catalog_is_shared_with_java(store, calve):
    catalog = store.configure(calve, "hadoop")
    calve.run("ingest", calve.write("a.json", [{"id": 1}]), "db.t")
    with closing(Jvm("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")) as jvm:
        java = Java(jvm, calve.warehouse)
        java._catalog = {"type": "hadoop", "warehouse": catalog["warehouse"]}
        java.append("db.t", [{"id": 2}])
        calve.run("ingest", calve.write("b.json", [{"id": 3}]), "db.t")
        calve.run("maintain", "db.t")
        assert sorted(row["id"] for row in java.scan("db.t").rows) == [1, 2, 3]
    assert calve.count("db.t") == 3
    calve.run("check", "db.t")


def test_kill_and_resume_through_faults(store, calve, proxy):
    dice = random.Random(1)
    proxy.rule = lambda _: dice.choice([BUSY, DROP_REPLY]) if dice.random() < 0.05 else None
    direct = store.configure(calve, "hadoop")
    kill_and_resume(calve, "db.t", direct, direct | {"hdfs.http-address": proxy.url}, kills=2)
    assert proxy.faults()
