"""The cache of immutable files on local disk."""

import shutil

import pytest

from support.damage import findings
from support.driver import DriverError
from support.storage_contract import BLOCK, MIB

CONTENT = BLOCK * 30
RANGES = [(5, 100), (MIB - 3, 4000), (len(CONTENT) - 10, 10)]


@pytest.fixture
def cache(store, calve, bucket):
    bucket.put("root/file", CONTENT)
    store.properties["io.cache.dir"] = str(calve.home / "cache")
    return calve.home / "cache"


def chunks(cache):
    return [path for path in cache.rglob("*") if path.is_file()]


def requests_to_read(store, proxy, name="file"):
    proxy.log.clear()
    store.check(name, CONTENT, RANGES, length=len(CONTENT))
    return len(proxy.log)


def test_a_second_read_asks_nothing(store, proxy, cache):
    assert requests_to_read(store, proxy) > 0
    assert requests_to_read(store, proxy) == 0


def test_what_may_change_is_not_kept(store, cache):
    for content in (b"1", b"2"):
        store.call("replace", "hint", hex=content.hex())
        assert store.read("hint") == content
    assert chunks(cache) == []


def test_damaged_or_deleted_chunks_are_fetched_again(store, proxy, cache):
    requests_to_read(store, proxy)
    for damage in (lambda data: data[:10] + b"?" + data[11:], lambda data: data[:-1], lambda data: data[::-1]):
        for path in chunks(cache):
            path.write_bytes(damage(path.read_bytes()))
        assert requests_to_read(store, proxy) > 0
    shutil.rmtree(cache)
    assert requests_to_read(store, proxy) > 0
    assert requests_to_read(store, proxy) == 0


def test_it_keeps_to_its_bound_and_to_the_latest(store, proxy, bucket, cache):
    store.properties["io.cache.max-size"] = "6MiB"
    for name in "abcde":
        bucket.put(f"root/{name}", CONTENT)
        requests_to_read(store, proxy, name)
        assert sum(path.stat().st_size for path in chunks(cache)) <= 6 * MIB
    assert requests_to_read(store, proxy, "e") == 0
    assert requests_to_read(store, proxy, "a") > 0


def test_a_folder_that_cannot_be_made_does_no_harm_and_a_bad_size_is_named(store, proxy, cache):
    cache.write_text("a file")
    assert requests_to_read(store, proxy) > 0
    store.properties["io.cache.max-size"] = "lots"
    with pytest.raises(DriverError, match=r"io\.cache\.max-size must be"):
        requests_to_read(store, proxy)


def test_scans_use_it_and_check_does_not(store, calve, bucket, cache):
    store.configure(calve)
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t")
    calve.rows("db.t")
    (key,) = bucket.keys("root/warehouse/db/t/data/")
    bucket.server.client.delete_object(Bucket=bucket.name, Key=key)
    assert calve.rows("db.t") == [{"id": 1}]
    assert key in str(findings(calve, "db.t"))
