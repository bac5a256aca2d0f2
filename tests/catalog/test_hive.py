"""What is particular to the Hive Metastore: its records, its locks and its addresses."""

import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hive_metastore import ttypes as hive

from support.calve import HANG_SECONDS
from support.certificates import server_context
from support.driver import DriverError
from support.lake import configure
from support.processes import free_ports
from support.proxy import DROP_REPLY, DROP_REQUEST, HANG, HttpProxy, TcpProxy, first
from support.waiting import wait_until

pytestmark = pytest.mark.slow

ALTER = b"alter_table_with_environment_context"


@pytest.fixture
def lake(hive_lake):
    return hive_lake


@pytest.fixture
def hms(metastore):
    with metastore.client() as client:
        yield client


@pytest.fixture
def table(catalog, lake):
    assert catalog.swap(f"{lake.space}.t", create=True)["outcome"] == "applied"
    return f"{lake.space}.t"


@pytest.fixture
def proxy(metastore):
    with TcpProxy(metastore.port) as between:
        yield between


def through(proxy, lake):
    return lake.properties | {"uri": f"thrift://127.0.0.1:{proxy.port}"}


def locks(hms, lake):
    return hms.show_locks(hive.ShowLocksRequest(dbname=lake.space, tablename="t")).locks


def take_lock(hms, lake):
    part = hive.LockComponent(hive.LockType.EXCLUSIVE, hive.LockLevel.TABLE, lake.space, "t")
    return hms.lock(hive.LockRequest([part], user="spark", hostname="elsewhere", agentInfo="Iceberg-1")).lockid


def test_the_record_mirrors_the_table(calve, lake, hms):
    configure(calve, lake.properties)
    rows = calve.write("in.jsonl", [{"id": 1, "at": "2026-01-01T00:00:00Z", "o": {"tags": ["a"]}}])
    calve.run("ingest", rows, f"{lake.space}.t", "--partition-by", "day(at)")
    record = hms.get_table(lake.space, "t")
    assert (record.tableType, record.partitionKeys) == ("EXTERNAL_TABLE", [])
    assert record.sd.location.endswith(f"{calve.warehouse}/{lake.space}.db/t")
    assert [(column.name, column.type) for column in record.sd.cols] == [
        ("id", "bigint"),
        ("at", "timestamp with local time zone"),
        ("o", "struct<tags:array<string>>"),
    ]
    assert record.parameters.items() >= {"EXTERNAL": "TRUE", "table_type": "ICEBERG", "numRows": "1"}.items()
    assert json.loads(record.parameters["default-partition-spec"])["fields"][0]["transform"] == "day"
    assert locks(hms, lake) == []


def test_a_commit_keeps_what_others_have_put_in_the_record(catalog, lake, hms, table):
    record = hms.get_table(lake.space, "t")
    record.parameters |= {"theirs": "kept", "metadata_hash": "stale"}
    record.owner, record.retention, record.sd.parameters = "someone", 7, {"also": "kept"}
    hms.alter_table(lake.space, "t", record)
    before = catalog.swap(table, set={"ours": "1", "gc.enabled": "false", "EXTERNAL": "FALSE", "table_type": "x"})
    assert hms.get_table(lake.space, "t").parameters.items() >= {"ours": "1", "external.table.purge": "false"}.items()
    after = catalog.swap(table, remove=["ours", "EXTERNAL", "table_type"])
    record = hms.get_table(lake.space, "t")
    assert (record.owner, record.retention, record.sd.parameters) == ("someone", 7, {"also": "kept"})
    pointer = {"metadata_location": after["file"], "previous_metadata_location": before["file"]}
    assert record.parameters.items() >= {"theirs": "kept", "EXTERNAL": "TRUE", **pointer}.items()
    assert not {"ours", "metadata_hash"} & record.parameters.keys()


def test_columns_change_as_iceberg_allows_not_as_hive_does(catalog, lake, hms, table):
    catalog.alter_columns(table, edits=[{"do": "add", "name": "tags", "type": "ARRAY<STRING>"}])
    assert [column.name for column in hms.get_table(lake.space, "t").sd.cols] == ["id", "tags"]
    catalog.alter_columns(table, edits=[{"do": "move", "path": "tags"}])
    schema = json.loads(hms.get_table(lake.space, "t").parameters["current-schema"])
    assert [field["name"] for field in schema["fields"]] == ["tags", "id"]


def test_no_drop_or_rename_touches_a_file(catalog, lake, table):
    file = Path(catalog.swap(table, set={"gc.enabled": "true"})["file"].removeprefix("file:"))
    catalog.rename_table(table, to=f"{lake.space}.u")
    assert catalog.drop_table(f"{lake.space}.u")
    assert catalog.drop_namespace(lake.space)
    assert file.exists()


def test_the_folder_of_a_database_is_not_left_to_the_server(calve, connect, lake, proxy):
    """A server that has made it deletes it, with all that it holds by then, if it loses a race for the name."""
    folder, found = calve.warehouse / f"{lake.space}.db", []
    proxy.rule = lambda data: found.append(folder.is_dir()) if b"create_database" in data else None
    assert connect(through(proxy, lake)).create_namespace(lake.space)
    assert found == [True]


def test_a_table_of_hives_own_is_left_alone(calve, catalog, lake, hms, table):
    record = hms.get_table(lake.space, "t")
    record.parameters = {"EXTERNAL": "TRUE"}
    hms.alter_table(lake.space, "t", record)
    assert catalog.list_tables(lake.space) == []
    configure(calve, lake.properties)
    assert "not an Iceberg table" in calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), table, status=1).stderr
    assert "not an Iceberg table" in calve.run("drop", table, status=1).stderr
    assert not list(calve.warehouse.rglob("*.parquet"))


def test_a_metadata_file_cannot_turn_encryption_off(catalog, lake, hms, table):
    record = hms.get_table(lake.space, "t")
    record.parameters["encryption.key-id"] = "master"
    hms.alter_table(lake.space, "t", record)
    with pytest.raises(DriverError, match=r"^invalid: .*encrypted with the key 'master'"):
        catalog.load_table(table)


def test_another_engines_lock_is_waited_for_and_never_removed(connect, catalog, lake, hms, table):
    theirs = take_lock(hms, lake)
    hasty = connect(lake.properties | {"iceberg.hive.lock-timeout-ms": "1000", "hive.lock-lease-ms": "100"})
    with pytest.raises(DriverError, match=f"^unavailable: the lock {theirs} from 'elsewhere'"):
        hasty.swap(table, set={"a": "1"})
    assert [lock.lockid for lock in locks(hms, lake)] == [theirs]
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(catalog.swap, table, set={"a": "1"})
        wait_until(lambda: len(locks(hms, lake)) == 2)
        hms.unlock(hive.UnlockRequest(theirs))
        assert waiting.result()["outcome"] == "applied"


def test_a_live_holder_keeps_its_lock_and_a_killed_one_loses_it(calve, catalog, lake, hms, table, proxy):
    configure(calve, through(proxy, lake) | {"hive.lock-lease-ms": "5000"})
    proxy.rule = first(1, HANG, lambda data: ALTER in data)
    holder = calve.start("ingest", calve.write("in.jsonl", [{"id": 1}]), table)
    wait_until(proxy.faults)
    (held,) = locks(hms, lake)
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(catalog.swap, table, set={"a": "1"})
        wait_until(
            lambda: (
                waiting.done()
                or min(locks(hms, lake), key=lambda lock: lock.lockid).lastheartbeat > held.lastheartbeat + 7000
            )
        )
        assert not waiting.done()
        holder.kill()
        assert waiting.result()["outcome"] == "applied"
    assert locks(hms, lake) == []


@pytest.mark.parametrize("overwritten", [True, False])
def test_a_commit_whose_lock_expired_waits_for_the_next_holder(connect, catalog, lake, hms, table, proxy, overwritten):
    arrived, may_go = threading.Event(), threading.Event()
    proxy.rule = lambda data: (arrived.set() or may_go.wait(HANG_SECONDS)) and None if ALTER in data else None
    slow = connect(through(proxy, lake) | {"hive.lock-lease-ms": "8000"})
    with ThreadPoolExecutor(1) as pool:
        commit = pool.submit(slow.swap, table, set={"a": "1"})
        assert arrived.wait(HANG_SECONDS)
        hms.unlock(hive.UnlockRequest(locks(hms, lake)[0].lockid))
        theirs, stale, before = take_lock(hms, lake), hms.get_table(lake.space, "t"), len(proxy.log)
        wait_until(lambda: sum(b"heartbeat" in data for data, _ in proxy.log[before:]) >= 2)
        may_go.set()
        wait_until(lambda: commit.done() or len(locks(hms, lake)) == 2)
        if overwritten:  # Under a lock, Java and PyIceberg set no condition.
            hms.alter_table(lake.space, "t", stale)
        hms.unlock(hive.UnlockRequest(theirs))
        assert commit.result()["outcome"] == ("rejected" if overwritten else "applied")
    assert ("a" in catalog.load_table(table)["properties"]) != overwritten


def test_a_commit_that_is_held_up_cannot_land_once_the_lock_is_free(connect, catalog, lake, table):
    with closing(lake.faults()) as faults:
        faults.lose_commit(applied=False)
        assert connect(faults.properties).swap(table, set={"a": "1"})["outcome"] == "applied"
        later = catalog.swap(table, set={"a": "2"})
        (held_up,) = (data for data, fault in faults.proxy.log if fault == DROP_REQUEST)
        faults.deliver(held_up)
    assert catalog.load_table(table)["file"] == later["file"]


def test_a_silent_server_is_given_up(connect, lake, table, proxy):
    catalog = connect(through(proxy, lake) | {"hive.metastore.client.socket.timeout": "500ms"})
    proxy.rule = lambda data: HANG if b"get_table_req" in data else None
    with pytest.raises(DriverError, match=f"^unavailable: .*:{proxy.port} did not answer .*no answer in time"):
        catalog.load_table(table)


def test_a_store_that_the_server_cannot_use_is_named(connect, catalog, lake, hadoop_s3_lake):
    file = connect(hadoop_s3_lake.properties).swap("db.t", create=True)["file"]
    with pytest.raises(DriverError, match=r'^io: .*No FileSystem for scheme "s3"'):
        connect(hadoop_s3_lake.properties | lake.properties).register_table(f"{lake.space}.t", file=file)


def test_flinks_statement_works_as_it_is_written(calve, metastore, hdfs, hms, lake):
    """Proxies take the usual ports. That for HTTP is one of the environment's, so Calve never looks "nn" up."""
    script = f"""
        CREATE CATALOG h WITH ('type'='iceberg', 'catalog-type'='hive', 'uri'='thrift://localhost:9083',
          'clients'='5', 'property-version'='1', 'warehouse'='hdfs://nn:8020/warehouse/path');
        CREATE DATABASE h.{lake.space};
        CREATE TABLE h.{lake.space}.sample (id BIGINT COMMENT 'unique id', data STRING);
        INSERT INTO h.{lake.space}.sample VALUES (1, 'a');
        SELECT * FROM h.{lake.space}.sample;"""
    name_node = int(hdfs.url.rpartition(":")[2])
    with TcpProxy(metastore.port, 9083), TcpProxy(name_node, 8020), HttpProxy(hdfs.http) as web:
        printed = calve.run("sql", "-c", script, "--output", "json", env={"http_proxy": web.url}).stdout
        assert json.loads(printed.splitlines()[-1]) == {"id": 1, "data": "a"}
        assert {each.headers["host"] for each in web.log} == {"nn:9870"}
        record = hms.get_table(lake.space, "sample")
    assert record.sd.location == f"hdfs://nn:8020/warehouse/path/{lake.space}.db/sample"
    assert record.sd.cols[0].comment == "unique id"


def test_a_lock_whose_reply_is_lost_is_found(connect, lake, hms, table, proxy):
    proxy.rule = first(1, DROP_REPLY, lambda data: b"\x04lock" in data)
    assert connect(through(proxy, lake)).swap(table, set={"a": "1"})["outcome"] == "applied"
    assert (proxy.faults(), locks(hms, lake)) == (1, [])


@pytest.mark.parametrize("slow_one_locks", ["true", "false"])
def test_without_locks_the_server_refuses_a_stale_commit(connect, lake, table, proxy, slow_one_locks):
    fast = connect(lake.properties | {"iceberg.engine.hive.lock-enabled": "false"})
    slow = connect(through(proxy, lake) | {"iceberg.engine.hive.lock-enabled": slow_one_locks})

    def overtake(data):
        if ALTER in data:
            fast.swap(table, set={"fast": "1"})

    proxy.rule = overtake
    assert slow.swap(table, set={"slow": "1"})["outcome"] == "rejected"
    assert fast.load_table(table)["properties"].keys() & {"fast", "slow"} == {"fast"}
    assert any(b"\x04lock" in data for data, _ in proxy.log) == (slow_one_locks == "true")


@pytest.mark.parametrize(("of_catalog", "of_table"), [("false", "true"), ("true", "false")])
def test_a_rename_locks_as_the_table_asks(connect, catalog, lake, table, proxy, of_catalog, of_table):
    catalog.swap(table, set={"engine.hive.lock-enabled": of_table})
    renaming = connect(through(proxy, lake) | {"iceberg.engine.hive.lock-enabled": of_catalog})
    renaming.rename_table(table, to=f"{lake.space}.u")
    assert any(b"\x04lock" in data for data, _ in proxy.log) == (of_table == "true")


def test_the_next_server_takes_over(connect, metastore, lake, table, proxy):
    (closed,) = free_ports(1)
    uris = f"thrift://127.0.0.1:{closed}, thrift://127.0.0.1:{proxy.port},{metastore.uri}"
    catalog = connect(lake.properties | {"uri": uris})
    assert catalog.load_table(table)
    assert proxy.log
    proxy.close()
    assert catalog.swap(table, set={"a": "1"})["outcome"] == "applied"


def test_without_a_warehouse_the_server_places_tables(calve, metastore, lake):
    configure(calve, {"uri": metastore.uri})
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), f"{lake.space}.Events")
    assert calve.count(f"{lake.space}.events") == 1
    assert list((metastore.warehouse / f"{lake.space}.db/events").rglob("*.parquet"))


def test_a_wrong_address_is_named_at_once(calve):
    rows = calve.write("in.jsonl", [{"id": 1}])
    with socket.create_server(("127.0.0.1", 0)) as mute:
        for port in (*free_ports(1), mute.getsockname()[1]):
            configure(calve, {"uri": f"thrift://127.0.0.1:{port}", "hive.metastore.client.connection.timeout": "1"})
            (line,) = calve.run("ingest", rows, "db.t", status=1).stderr.splitlines()[-1:]
            assert f"cannot connect to the Hive Metastore at thrift://127.0.0.1:{port}" in line
    configure(calve, {"type": "hive", "uri": "localhost:9083"})
    assert "thrift://HOST:PORT" in calve.run("list", status=2).stderr


def relay_tls(listener, context, port):
    """One request and its reply at a time, which is how Thrift talks."""
    with suppress(OSError):
        while True:
            client = listener.accept()[0]
            server = socket.create_connection(("127.0.0.1", port))
            with server, suppress(OSError), context.wrap_socket(client, server_side=True) as secure:
                while request := secure.recv(1 << 16):
                    server.sendall(request)
                    secure.sendall(server.recv(1 << 16))


def test_tls_is_verified(calve, metastore):
    certificate, context = server_context(calve.home, "localhost")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay_tls, args=(listener, context, metastore.port), daemon=True).start()
        port = listener.getsockname()[1]
        secure = {"uri": f"thrift://localhost:{port}", "hive.metastore.use.SSL": "true"}
        trusting = secure | {"hive.metastore.ca-file": str(certificate)}
        configure(calve, trusting)
        calve.run("list", "default")
        for wrong in (secure, trusting | {"uri": f"thrift://127.0.0.1:{port}"}):
            configure(calve, wrong)
            assert "cannot trust the certificate" in calve.run("list", status=1).stderr
        listener.shutdown(socket.SHUT_RDWR)
