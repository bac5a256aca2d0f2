"""--topic-pattern and --route-by on a real broker."""

import json
import random
import uuid

import pytest

from support.calve import HANG_SECONDS
from support.registry import Registry
from support.routing import ROUTE, change, events, expected, ids_by_table, load_and_die_before, run_and_kill, tables
from support.waiting import wait_for_rows

GROUP = "calve.db._routing.default"


@pytest.fixture
def prefix():
    return "p" + uuid.uuid4().hex[:10]


def test_each_topic_gets_a_table_and_later_ones_too(calve, kafka, prefix):
    orders = kafka.topic(2, name=f"{prefix}.orders")
    kafka.produce(orders, [{"id": 0}])
    kafka.produce(kafka.topic(name=f"x{prefix}.other"), [{"id": 9}])
    command = ("ingest", f"kafka://{kafka.address}", "db.{}", "--topic-pattern", rf"{prefix}\.(\w+)")
    calve.run(*command, "--start", "latest")
    kafka.produce(orders, [{"id": 1}, {"id": 2}])
    process = calve.start(*command, "--start", "latest", "--follow", "--checkpoint-interval", "100ms")
    wait_for_rows(calve, "db.orders", 2)
    kafka.produce(kafka.topic(name=f"{prefix}.users"), [{"id": 3, "name": "n"}])
    wait_for_rows(calve, "db.users", 1)
    process.terminate()
    assert process.wait(HANG_SECONDS) == 0
    assert ids_by_table(calve) == {"orders": [1, 2], "users": [3]}


def test_each_topic_has_its_own_key_and_a_loaded_table_is_taken_over(calve, kafka, prefix):
    a, b, plain = (kafka.topic(name=f"{prefix}.{name}") for name in "abc")
    kafka.produce(a, [change("t", "c", id=1, x=1), change("t", "u", id=1, x=2)], keys=[{"id": 1}] * 2)
    keys = [{"code": code} for code in "pqpp"]
    kafka.produce(
        b, [change("t", "c", code="p"), change("t", "c", code="q"), change("t", "d", code="p"), None], keys=keys
    )
    kafka.produce(plain, [{"id": 1}])
    calve.run("ingest", kafka.url(plain), f"db.{prefix}__c")
    kafka.produce(plain, [{"id": 2}])
    calve.run("ingest", f"kafka://{kafka.address}", "db.{}", "--topic-pattern", f"{prefix}.*")
    assert calve.rows(f"db.{prefix}__a") == [{"id": 1, "x": 2}]
    assert calve.rows(f"db.{prefix}__b") == [{"code": "q"}]
    assert sorted(row["id"] for row in calve.rows(f"db.{prefix}__c")) == [1, 2]


def test_the_group_follows_the_mark_and_retention_spares_an_idle_table(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, events(range(3)))
    calve.run("ingest", kafka.url(topic), *ROUTE)
    kafka.produce(topic, events(range(3, 10), "ab"))
    load_and_die_before(calve, "b", kafka.url(topic), *ROUTE)
    assert ids_by_table(calve) == {"a": [0, 4, 6, 8], "b": [1], "c": [2]}
    assert kafka.group_offsets(GROUP, topic) == {0: 3}
    calve.run("ingest", kafka.url(topic), *ROUTE)
    assert kafka.group_offsets(GROUP, topic) == {0: 10}

    kafka.delete_records(topic, 10)
    kafka.produce(topic, events([11]))
    calve.run("ingest", kafka.url(topic), *ROUTE)
    assert ids_by_table(calve) == {"a": [0, 4, 6, 8], "b": [1, 3, 5, 7, 9], "c": [2, 11]}


def test_a_reset_of_the_mark_refills_a_dropped_table_alone(calve, kafka):
    topic = kafka.topic(2)
    kafka.produce(topic, events(range(30)))
    calve.run("ingest", kafka.url(topic), *ROUTE)
    calve.run("drop", "db.a")
    kafka.produce(topic, events(range(30, 40)))
    assert "dropped, rolled back or reset" in calve.run("ingest", kafka.url(topic), *ROUTE, status=1).stderr
    calve.run("stream", "reset", "db._routing", "--to", "earliest")
    calve.run("ingest", kafka.url(topic), *ROUTE)
    assert ids_by_table(calve) == expected(events(range(40)))


def test_offsets_in_a_deleted_topic_skip_nothing_of_its_successor(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, events(range(9)))
    calve.run("ingest", kafka.url(topic), *ROUTE)
    kafka.delete_topic(topic)
    kafka.produce(kafka.topic(name=topic), events(range(9, 12)))
    assert "calve stream reset db._routing" in calve.run("ingest", kafka.url(topic), *ROUTE, status=1).stderr
    calve.run("stream", "reset", "db._routing", "--to", "earliest")
    calve.run("ingest", kafka.url(topic), *ROUTE)
    assert ids_by_table(calve) == expected(events(range(12)))


def test_tombstones_go_by_their_key_or_are_passed(calve, kafka):
    topic = kafka.topic()
    rows = events(range(4), "ab")
    kafka.produce(topic, [*rows, None, None, None], keys=[*rows, rows[0], {"id": 1}, None])
    errors = calve.run("ingest", kafka.url(topic), *ROUTE, "--key", "id,type").stderr
    assert errors.count("a tombstone") == 1
    assert ids_by_table(calve) == {"a": [2], "b": [1, 3]}
    assert kafka.group_offsets(GROUP, topic) == {0: 7}


def test_bad_messages_keep_their_offsets(calve, kafka):
    topic = kafka.topic()
    kafka.produce(topic, [*events([0, 1]), {"id": "x", "type": "a"}, b"\xff", *events([4, 5])])
    command = ("ingest", kafka.url(topic), *ROUTE, "--schema", "id BIGINT")
    assert "offset 2" in calve.run(*command, status=1).stderr
    assert ids_by_table(calve) == expected(events([0, 1]))
    calve.run(*command, "--on-error", "dead-letter")
    assert ids_by_table(calve) == expected(events([0, 1, 4, 5]))
    assert [letter["position"] for letter in calve.rows("db.a_dead_letters")] == [2]
    assert [(letter["position"], letter["raw"]) for letter in calve.rows("db._routing_dead_letters")] == [(3, "ff")]


def test_avro_is_routed_by_its_fields(calve, kafka):
    topic = kafka.topic()
    fields = [{"name": "id", "type": "long"}, {"name": "type", "type": "string"}]
    with Registry() as registry:
        schema = registry.register({"type": "record", "name": "E", "fields": fields})
        kafka.produce(topic, [registry.encode(schema, row) for row in events(range(9))])
        calve.run("ingest", kafka.url(topic), *ROUTE, "--schema-registry", registry.url)
    assert ids_by_table(calve) == expected(events(range(9)))


def test_kills_and_rivals_lose_and_double_nothing(calve, kafka):
    rng = random.Random(7)
    topic = kafka.topic(3)
    rows = [{"id": i, "type": rng.choice("abcdef"[: 1 + i // 400])} for i in range(2400)]
    command = ("ingest", kafka.url(topic), *ROUTE, "--checkpoint-rows", "71")
    for start in range(0, len(rows), 300):
        part = rows[start : start + 300]
        kafka.produce(topic, part, keys=[str(row["id"]) for row in part])
        run_and_kill(calve, rng, *command)
    calve.run(*command)
    assert ids_by_table(calve) == expected(rows)
    assert sum(kafka.group_offsets(GROUP, topic).values()) == len(rows)


@pytest.mark.parametrize("flags", [(), ("--key", "id"), ("--partition-by", "id")])
def test_a_topic_without_values_stops_no_other(calve, kafka, prefix, flags):
    a, b = (kafka.topic(name=f"{prefix}.{name}") for name in "ab")
    kafka.produce(a, [{"id": None}, {}, b"\xff"])
    kafka.produce(b, [{"id": 1}])
    command = ("ingest", f"kafka://{kafka.address}", "db.{}", "--topic-pattern", rf"{prefix}\.(\w+)", *flags)
    calve.run(*command, "--on-error", "dead-letter")
    kafka.produce(a, [{"id": 2}])
    calve.run(*command)
    assert ids_by_table(calve) == {"a": [2], "b": [1]}
    letters = [row for name in tables(calve) if name.endswith("_dead_letters") for row in calve.rows(f"db.{name}")]
    assert sorted((row["position"], bytes.fromhex(row["raw"])) for row in letters) == [
        (0, json.dumps({"id": None}).encode()),
        (1, b"{}"),
        (2, b"\xff"),
    ]


@pytest.mark.parametrize("victim", ["b", "_routing"])
def test_a_message_that_decodes_only_after_a_crash_is_kept_once(calve, kafka, victim):
    topic = kafka.topic()
    kafka.produce(topic, events([0, 1], "ab"))
    command = (kafka.url(topic), *ROUTE, "--on-error", "dead-letter")
    calve.run("ingest", *command)
    fields = [{"name": "id", "type": "long"}, {"name": "type", "type": "string"}]
    with Registry() as registry:
        schema = registry.register({"type": "record", "name": "E", "fields": fields})
        kafka.produce(topic, [*(registry.encode(schema, row) for row in events([2, 3], "ab")), *events([4, 5], "ab")])
        load_and_die_before(calve, victim, *command)
        assert ids_by_table(calve)["a"] == [0, 4]
        calve.run("ingest", *command, "--schema-registry", registry.url, "--checkpoint-rows", "1")
    assert ids_by_table(calve) == {"a": [0, 4], "b": [1, 5]}
    assert sorted(row["position"] for row in calve.rows("db._routing_dead_letters")) == [2, 3]
    assert "letters" not in calve.pyiceberg("db._routing").properties["calve.routed.default"]
