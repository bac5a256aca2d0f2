"""What goes over the wire to S3: how many requests, and what follows when one fails."""

import threading

import pytest

from support.calve import HANG_SECONDS
from support.driver import DriverError
from support.proxy import BUSY, BUSY_AFTER, DROP_REPLY, DROP_REQUEST, HANG, first
from support.storage_contract import BLOCK, MIB, Store

FAULTS = [BUSY, BUSY_AFTER, DROP_REPLY, DROP_REQUEST]


def error_reply(status, code):
    return status, {}, f"<Error><Code>{code}</Code><Message>as the test says</Message></Error>".encode()


def is_completion(request):
    return request.method == "POST" and "uploadId" in request.path


def meeting(count, when):
    """A rule that holds so many requests until all of them are there, and refuses them if that never happens."""
    barrier = threading.Barrier(count, timeout=HANG_SECONDS / 2)
    chosen = first(count, True, when)

    def rule(request):
        try:
            if chosen(request):
                barrier.wait()
        except threading.BrokenBarrierError:
            return error_reply(400, "NotSideBySide")

    return rule


def test_parts_are_sent_side_by_side_before_the_file_is_closed(store, proxy, bucket):
    proxy.rule = meeting(2, lambda request: "partNumber" in request.path)
    store.write("large", BLOCK, times=180, close=False)
    assert [each.status for each in proxy.log if "partNumber" in each.path] == [200, 200]
    assert (bucket.keys(), bucket.unfinished_uploads("root/large")) == ([], 0)


def test_each_step_of_an_upload_survives_a_lost_reply(store, proxy, bucket):
    steps = [lambda request: "partNumber=1" in request.path, lambda request: "uploads" in request.path, is_completion]
    rules = [first(1, DROP_REPLY, step) for step in steps]
    proxy.rule = lambda request: next(filter(None, (rule(request) for rule in rules)), None)
    store.write("large", BLOCK, times=90)
    assert proxy.faults() == 3
    assert bucket.get("root/large") == BLOCK * 90
    assert bucket.unfinished_uploads("root/large") == 1  # The one whose id was lost.


def test_an_upload_that_fails_under_status_200_fails_and_leaves_nothing(store, proxy, bucket):
    proxy.rule = first(1, error_reply(200, "InvalidPart"), is_completion)
    with pytest.raises(DriverError, match=r"^io: cannot write s3://.*/large: .*InvalidPart"):
        store.write("large", BLOCK, times=90)
    assert (bucket.keys(), bucket.unfinished_uploads("root/large")) == ([], 0)


def test_near_ranges_share_a_request_and_far_ones_overlap(store, proxy, bucket):
    content = BLOCK * 90
    bucket.put("root/file", content)
    ranges = [(start * MIB + step * 20_000, 1000) for start in (1, 3, 5) for step in range(10)]
    proxy.rule = meeting(3, lambda request: not request.headers["range"].endswith(f"-{len(content) - 1}"))
    store.check("file", content, ranges, length=len(content), prefetch=True)
    assert [each.status for each in proxy.log] == [206] * 4  # With the footer.


def test_a_small_file_takes_one_request(store, proxy, bucket):
    bucket.put("root/file", BLOCK)
    store.check("file", BLOCK, [(90_000, 10), (0, 10), (500, 50_000)])
    assert len(proxy.log) == 1


def test_a_file_that_is_replaced_is_not_read_as_a_mixture(store, bucket):
    bucket.put("root/file", BLOCK * 30)
    store.call("read", "file", ranges=[[0, 10]], keep=True)
    bucket.put("root/file", BLOCK[::-1] * 30)
    with pytest.raises(DriverError, match="was replaced while it was being read"):
        store.call("read", "file", ranges=[[2 * MIB, 10]])


def test_deletes_go_by_the_thousand(store, proxy, bucket):
    for name in ("0", "1499", "kept"):
        bucket.put(f"root/{name}", b"x")
    store.delete(*map(str, range(1500)))
    assert [each.method for each in proxy.log] == ["POST", "POST"]
    assert bucket.keys() == ["root/kept"]


def test_one_refusal_in_a_batch_is_an_error(store, proxy):
    answer = b"<DeleteResult><Error><Key>root/b</Key><Code>AccessDenied</Code></Error></DeleteResult>"
    proxy.rule = lambda _: (200, {}, answer)
    with pytest.raises(DriverError, match=r"^io: cannot delete .*'AccessDenied' for 'root/b'"):
        store.delete("a", "b")


@pytest.mark.slow
def test_listing_follows_pages(store, proxy):
    names = [f"{number:04}" for number in range(1003)]
    store.write(names[0], b"", beside=[f"{store.root}/{name}" for name in names[1:]])
    proxy.log.clear()
    assert store.names() == names
    assert len(proxy.log) == 2


@pytest.mark.parametrize("fault", [*FAULTS, error_reply(429, "SlowDown"), error_reply(400, "RequestTimeout")], ids=str)
def test_passing_faults_are_retried(store, proxy, fault):
    for act in (lambda: store.write("a", b"x") == 1, lambda: store.read("a") == b"x", lambda: store.names() == ["a"]):
        proxy.rule = first(2, fault)
        assert act()
    assert proxy.faults() == 6


def test_waits_double_and_end(store, proxy):
    proxy.rule = lambda _: BUSY
    store.properties |= {"io.retry.num-retries": "3", "io.retry.min-wait-ms": "40"}
    with pytest.raises(DriverError, match=rf"^unavailable: cannot read {store.root}/file: {proxy.url} answers 503"):
        store.read("file")
    gaps = [later.began - earlier.ended for earlier, later in zip(proxy.log, proxy.log[1:], strict=False)]
    assert all(gap >= least for gap, least in zip(gaps, (0.04, 0.08, 0.16), strict=True))


def test_a_store_that_has_answered_gets_more_patience(store, proxy, bucket):
    bucket.put("root/file", BLOCK * 30)
    proxy.rule = first(8, BUSY)
    with pytest.raises(DriverError, match="503"):
        store.read("file")
    proxy.rule = first(8, BUSY, lambda request: not request.headers["range"].startswith("bytes=0-"))
    store.check("file", BLOCK * 30, [(2 * MIB, 10)])


def test_a_silent_server_meets_the_time_limit(store, proxy):
    proxy.rule = lambda _: HANG
    store.properties |= {"s3.request-timeout": "1", "io.retry.num-retries": "0"}
    for act in (lambda: store.read("file"), store.names):
        with pytest.raises(DriverError, match=rf"^unavailable: .*{proxy.url}: Timeout"):
            act()


@pytest.mark.parametrize("fault", FAULTS)
def test_create_if_absent_knows_its_own_file_after_a_retry(store, proxy, fault):
    proxy.rule = first(1, fault, lambda request: request.path.endswith("/v1"))
    assert store.create_if_absent("v1", b"ours")
    assert (proxy.faults(), store.read("v1"), store.names()) == (1, b"ours", ["v1"])


def test_a_412_after_a_retry_is_no_certain_refusal(store, proxy):
    store.write("v1", b"theirs")
    proxy.rule = first(1, DROP_REPLY, lambda request: request.path.endswith("/v1"))
    with pytest.raises(DriverError, match="another writer's file is there now") as doubt:
        store.create_if_absent("v1", b"ours")
    assert "unknown" in doubt.value.kind
    assert store.read("v1") == b"theirs"


def test_oss_uses_its_own_names_and_its_own_condition(driver, bucket, proxy):
    def as_oss_does(request):
        key = request.path.removeprefix(f"/{bucket.name}/")
        assert "if-none-match" not in request.headers
        is_taken = request.headers.get("x-oss-forbid-overwrite") == "true" and bucket.keys(key)
        return error_reply(409, "FileAlreadyExists") if is_taken else None

    proxy.rule = as_oss_does
    ours = bucket.properties()
    properties = {"oss.endpoint": proxy.url, "s3.path-style-access": "true"}
    properties["client.access-key-id"] = ours["s3.access-key-id"]
    properties["client.access-key-secret"] = ours["s3.secret-access-key"]
    store = Store(driver, f"oss://{bucket.name}", properties)
    assert store.create_if_absent("v1", b"first")
    assert not store.create_if_absent("v1", b"second")
    assert store.read("v1") == bucket.get("v1") == b"first"
    assert store.names() == ["v1"]


def test_the_bucket_can_be_in_the_host_name(store, proxy, bucket):
    # libcurl takes every name under localhost for loopback, without a look-up.
    store.properties |= {"s3.endpoint": f"http://localhost:{proxy.port}", "s3.path-style-access": "false"}
    store.write("a b", b"x")
    assert (proxy.log[0].headers["host"], proxy.log[0].path) == (f"{bucket.name}.localhost:{proxy.port}", "/root/a%20b")
    assert bucket.get("root/a b") == b"x"


def test_server_side_encryption_is_asked_for(store, bucket):
    store.properties |= {"s3.sse.type": "kms", "s3.sse.key": "test-key"}
    store.write("file", b"x")
    assert bucket.server.client.head_object(Bucket=bucket.name, Key="root/file")["ServerSideEncryption"] == "aws:kms"
    assert store.read("file") == b"x"
