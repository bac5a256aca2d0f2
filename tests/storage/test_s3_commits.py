"""Commits on S3, through a proxy that loses requests and replies."""

import random

import pytest

from support.damage import findings
from support.kill_and_resume import kill_and_resume
from support.proxy import BUSY, BUSY_AFTER, DROP_REPLY, DROP_REQUEST, first

FAULTS = [BUSY, BUSY_AFTER, DROP_REPLY, DROP_REQUEST]
DENIED = (403, {}, b"<Error><Code>AccessDenied</Code></Error>")
HINT = "root/warehouse/db/t/metadata/version-hint.text"


def load(calve, ids, *flags, **options):
    rows = [{"id": i, "p": i % 3} for i in ids]
    return calve.run("ingest", calve.write(f"{ids[0]}.jsonl", rows), "db.t", *flags, **options)


def ids_in(calve):
    return sorted(row["id"] for row in calve.rows("db.t"))


def puts(ending):
    return lambda request: request.method == "PUT" and request.path.endswith(ending)


def at_random(seed, share):
    dice = random.Random(seed)
    return lambda _: dice.choice(FAULTS) if dice.random() < share else None


@pytest.mark.parametrize("kind", ["sql", "hadoop"])
@pytest.mark.parametrize("ending", [".parquet", ".avro", ".metadata.json"])
def test_no_commit_names_a_file_whose_upload_failed(store, proxy, calve, bucket, kind, ending):
    store.configure(calve, kind)
    load(calve, [0], "--partition-by", "p")
    before = bucket.keys()
    proxy.rule = first(1, DENIED, puts(ending))
    assert "AccessDenied" in load(calve, [1, 2, 3], status=1).stderr
    assert (ids_in(calve), bucket.keys()) == ([0], before)
    load(calve, [1, 2, 3])
    assert ids_in(calve) == [0, 1, 2, 3]
    assert not findings(calve, "db.t")


def test_each_file_is_stored_before_what_publishes_it(store, proxy, calve):
    store.configure(calve, "hadoop")
    proxy.rule = first(
        4, BUSY, lambda request: request.method == "PUT" and request.path.endswith((".avro", ".parquet"))
    )
    proxy.delay = 0.02
    load(calve, range(9), "--partition-by", "p", "--key", "id")
    (swap,) = filter(puts("v1.metadata.json"), proxy.log)
    files = [each for each in proxy.log if puts((".avro", ".parquet"))(each) and each.status == 200]
    assert len(files) >= 5
    assert max(each.ended for each in files) < swap.began


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("retries", ["0", "3"])
def test_a_swap_with_no_answer_lands_once(store, proxy, calve, bucket, fault, retries):
    store.configure(calve, "hadoop", **{"io.retry.num-retries": retries})
    load(calve, [0])
    proxy.rule = first(1, fault, puts("v2.metadata.json"))
    load(calve, [1])
    assert (proxy.faults(), ids_in(calve), len(calve.json("history", "db.t"))) == (1, [0, 1], 2)
    assert bucket.get(HINT) == b"2"
    assert not findings(calve, "db.t")


@pytest.mark.parametrize("fault", [DROP_REQUEST, DROP_REPLY])
def test_a_rival_commits_while_a_swap_is_in_doubt(store, proxy, calve, fault):
    store.configure(calve, "hadoop")
    load(calve, [0])
    lose, retry = first(1, fault, puts("v2.metadata.json")), first(1, True, puts("v2.metadata.json"))

    def rule(request):
        lost = lose(request)
        if not lost and retry(request):
            load(calve, [2], "--stream", "rival")
        return lost

    proxy.rule = rule
    load(calve, [1])
    assert ids_in(calve) == [0, 1, 2]
    assert not findings(calve, "db.t")


def test_a_writer_that_the_table_has_left_behind_does_not_fork_it(store, proxy, calve, bucket):
    store.configure(calve, "hadoop")
    load(calve, [0], "--property", "write.metadata.previous-versions-max=1")
    stall = first(1, True, puts("v2.metadata.json"))

    def rule(request):
        if stall(request):
            load(calve, range(2, 7), "--stream", "rival", "--checkpoint-rows", "1")

    proxy.rule = rule
    load(calve, [1])
    assert ids_in(calve) == list(range(7))
    assert int(bucket.get(HINT)) >= 7
    assert not findings(calve, "db.t")


def test_the_hint_follows_a_table_that_keeps_its_versions(store, calve, bucket):
    store.configure(calve, "hadoop")
    load(calve, [0], "--property", "calve.upkeep.enabled=false")
    assert bucket.get(HINT) == b"1"
    bucket.put(HINT, b"nonsense")
    load(calve, [1])
    assert bucket.get(HINT) == b"2"


@pytest.mark.parametrize(
    "answer", [(200, {"ETag": "x"}, b""), (501, {}, b"<Error><Code>NotImplemented</Code></Error>")]
)
def test_a_store_without_conditional_writes_is_only_read(store, proxy, calve, bucket, answer):
    store.configure(calve, "hadoop")
    load(calve, [0])
    before = bucket.keys()
    proxy.rule = lambda request: answer if "if-none-match" in request.headers else None
    assert "has no conditional writes" in load(calve, [1], status=1).stderr
    assert (ids_in(calve), bucket.keys()) == ([0], before)


def test_an_interrupted_drop_leaves_the_last_version(store, proxy, calve):
    store.configure(calve, "hadoop")
    load(calve, range(3), "--checkpoint-rows", "1")
    proxy.rule = lambda request: DENIED if request.method == "POST" else None
    calve.run("drop", "db.t", status=1)
    assert not any(b"v3.metadata.json" in each.body or each.method == "DELETE" for each in proxy.log[-1:])
    assert ids_in(calve) == [0, 1, 2]


def test_racing_writers_lose_and_double_nothing_through_faults(store, proxy, calve):
    store.configure(calve, "hadoop")
    load(calve, [0])
    proxy.rule = at_random(1, 0.1)
    writers = []
    for start in (1, 7, 13):
        source = calve.write(f"{start}.jsonl", [{"id": i, "p": 0} for i in range(start, start + 6)])
        writers.append(calve.start("ingest", source, "db.t", "--stream", f"s{start}", "--checkpoint-rows", "1"))
    for writer in writers:
        errors = writer.communicate()[1]
        assert writer.returncode == 0, errors
    assert proxy.faults() > 10
    assert ids_in(calve) == list(range(19))
    assert not findings(calve, "db.t")


@pytest.mark.parametrize("kind", [pytest.param("sql", marks=pytest.mark.slow), "hadoop"])
def test_kill_and_resume_through_faults(store, proxy, calve, minio, kind):
    disturbed = store.configure(calve, kind)
    proxy.rule = at_random(2, 0.1)
    kill_and_resume(calve, "db.t", disturbed | {"s3.endpoint": minio.url}, disturbed, kills=2)
    assert proxy.faults()


def test_a_stream_waits_while_maintenance_asks_for_a_turn(store, proxy, calve, bucket):
    store.configure(calve, "hadoop")
    load(calve, [0])
    (uuid,) = (table["uuid"] for table in calve.json("describe", "db.t"))
    request = f"root/warehouse/db/t/_calve/{uuid}/turn.json"
    looks = []

    def rule(exchange):
        if "turn.json" in exchange.path:
            looks.append(exchange)
            if len(looks) < 5:
                bucket.put(request, b'{"version": 1}')
            else:
                bucket.server.client.delete_object(Bucket=bucket.name, Key=request)

    proxy.rule = rule
    load(calve, [1, 2], "--checkpoint-rows", "1")
    (second,) = filter(puts("v3.metadata.json"), proxy.log)
    assert looks[4].ended < second.began
