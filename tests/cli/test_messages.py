"""What a topic's messages mean: their keys, tombstones, metadata and dead letters."""

import pytest

from support.calve import HANG_SECONDS
from support.events import UNAVAILABLE, debezium, logical, maxwell, struct, with_schema


@pytest.fixture
def topic(kafka):
    return kafka.topic()


@pytest.fixture
def send(kafka, topic):
    def produce(*messages, **options):
        kafka.produce(topic, [value for _, value in messages], keys=[key for key, _ in messages], **options)

    return produce


@pytest.fixture
def ingest(calve, kafka, topic):
    return lambda *flags, status=0: calve.run("ingest", kafka.url(topic), "db.t", *flags, status=status)


def rows(calve, by="id"):
    return sorted(calve.rows("db.t"), key=lambda row: row[by])


@pytest.mark.parametrize("has_schemas", [False, True])
def test_the_message_key_is_the_key(calve, send, ingest, has_schemas):
    key_fields = {"id": "int32", "day": logical("int32", "time.Date")}

    def message(number, op):
        key = {"id": number, "day": 1}
        event = op and debezium(op, None if op == "d" else key | {"v": op})
        if not has_schemas:
            return key, event
        return {"schema": struct(key_fields), "payload": key}, op and with_schema(key_fields | {"v": "string"}, event)

    send(message(9, None), message(1, "c"), message(2, "c"), message(3, "c"), message(2, "u"))
    send(message(1, "d"), message(1, None), message(4, "c"))  # A key changes.
    ingest()
    send(message(3, None))  # Compaction has left no delete before it.
    ingest()
    day = "1970-01-02" if has_schemas else 1
    assert rows(calve) == [{"id": 2, "day": day, "v": "u"}, {"id": 4, "day": day, "v": "c"}]
    assert calve.pyiceberg("db.t").schema().identifier_field_names() == {"id", "day"}
    assert "Loaded 0" in ingest().stderr


def test_maxwell_message_keys(calve, send, ingest):
    key = {"database": "shop", "table": "t", "pk.id": 1}
    send((key, maxwell("insert", {"id": 1, "v": "a"})), (key, maxwell("update", {"id": 1, "v": "b"})))
    ingest()
    assert rows(calve) == [{"id": 1, "v": "b"}]


def test_a_bare_key_among_events_deletes_nothing(calve, send, ingest):
    """A transform has put the tenant in the key, and the tombstone follows the delete of row 2."""
    events = [debezium("c", {"id": 1}), debezium("c", {"id": 2}), debezium("d", before={"id": 2}), None]
    send(*(("1", event) for event in events))
    ingest("--key", "id")
    assert rows(calve) == [{"id": 1}]


def test_an_idle_start_leaves_the_key_open(calve, send, ingest):
    ingest("--schema", "price DECIMAL(9, 2)")
    send(*(({"id": 1}, debezium(op, {"id": 1, "price": "BNI="})) for op in "cu"))
    ingest()
    assert rows(calve) == [{"price": "12.34", "id": 1}]


def test_events_with_no_key_are_a_usage_error(send, ingest):
    send((None, debezium("c", {"id": 1})))
    assert "Give --key" in ingest("--on-error", "dead-letter", status=2).stderr


@pytest.mark.parametrize("checkpoint", [1, 100])
def test_a_changed_key_takes_unavailable_values_from_its_own_old_row(calve, send, ingest, checkpoint):
    send(*(({"id": n}, debezium("c", {"id": n, "big": f"of {n}"})) for n in (1, 2)))
    send(*(({"id": n}, event) for n in (1, 2) for event in (debezium("d", before={"id": n}), None)))
    send(({"id": 3}, debezium("c", {"id": 3, "big": UNAVAILABLE})), headers={"__debezium.oldkey": '{"id":1}'})
    ingest("--checkpoint-rows", checkpoint)
    assert rows(calve) == [{"id": 3, "big": "of 1"}]


@pytest.mark.parametrize(
    ("flags", "key", "left"),
    [
        ((), "1", [1, 2]),
        (("--key", "id"), "1", [2]),
        (("--key", "id"), {"id": 1}, [2]),
        (("--key", "id"), {"id": 1, "tenant": 1}, [1, 2]),
        (("--key", "name"), "1", [2]),
        (("--key", "_key", "--order-by", "_offset"), "k1", [2]),
    ],
)
def test_a_tombstone_deletes_if_its_key_is_the_tables(calve, send, ingest, flags, key, left):
    send((key, {"id": 1, "name": "1"}), ("other", {"id": 2, "name": "2"}), (key, None), (None, None))
    ingest(*flags)
    assert [row["id"] for row in rows(calve)] == left


@pytest.mark.parametrize("key", [(1).to_bytes(4, "little"), "user-1"])
def test_a_tombstone_whose_key_is_no_number_is_bad(calve, send, ingest, key):
    send((key, {"id": 1}), (key, {"id": 2}), ('"2"', None), (key, None))
    assert "offset 3: a tombstone's key" in ingest("--key", "id", status=1).stderr
    assert rows(calve) == [{"id": 1}]


def test_a_shard_does_not_truncate_the_others(calve, send, ingest):
    keys = [{"id": 1, "__dbz__physicalTableIdentifier": shard} for shard in "ab"]
    send(*((key, debezium("c", {"id": 1})) for key in keys), (None, debezium("t", table="a")))
    assert "holds rows of several" in ingest(status=1).stderr
    assert rows(calve, by="__dbz__physicalTableIdentifier") == keys


def test_a_tombstone_with_no_version(calve, send, ingest):
    send(("1", {"id": 1, "v": 1}), ("1", None))
    assert "offset 1: a tombstone has no" in ingest("--key", "id", "--order-by", "v", status=1).stderr
    ingest("--order-by", "v", "--on-error", "dead-letter")
    calve.run("retry", "db.t")
    assert (calve.count("db.t"), calve.count("db.t_dead_letters")) == (1, 1)


@pytest.mark.parametrize(
    ("name", "expected", "letters"),
    [
        ("text", [{"line": '{"line":"é"}'}, {"line": ""}], 1),
        ("binary", [{"bytes": '{"line":"é"}'.encode().hex()}, {"bytes": ""}, {"bytes": "ff"}], 0),
    ],
)
def test_values_as_text_or_bytes(calve, send, ingest, name, expected, letters):
    send((None, '{"line":"é"}'), (None, b""), ("k", None), (None, b"\xff"))
    assert f"{letters} bad record" in ingest("--format", name, "--on-error", "dead-letter").stderr
    assert calve.rows("db.t") == expected


def test_metadata_survives_a_dead_letter(calve, send, ingest, topic):
    headers = [("trace", b"a"), ("trace", b"b"), ("none", None)]
    send(("k", {"id": 1}), ("é", {"id": "two"}), headers=headers, timestamp=1704067200123)
    names = "key,headers,headers.trace,timestamp,topic,partition,offset"
    ingest("--metadata", names, "--on-error", "dead-letter", "--checkpoint-rows", 1)
    calve.run("retype", "db.t", "id", "STRING")
    calve.run("retry", "db.t")
    common = {
        "_headers": [{"key": name, "value": value and value.hex()} for name, value in headers],
        "_headers_trace": "b",
        "_timestamp": "2024-01-01T00:00:00.123000+00:00",
        "_topic": topic,
        "_partition": 0,
    }
    assert rows(calve) == [
        {"id": "1", "_key": "k", "_offset": 0} | common,
        {"id": "two", "_key": "é", "_offset": 1} | common,
    ]


@pytest.mark.parametrize("codec", ["none", "gzip", "snappy", "lz4", "zstd"])
def test_each_message_of_a_batch_keeps_its_own_headers(calve, kafka, ingest, topic, codec):
    sent = [
        (value, [(f"h{n}", b"\0") for n in range(count)])
        for value in (b"", b"\0", b"a" * 300)
        for count in (0, 1, 0, 64, 128, 0)
    ]
    producer = kafka.producer({"compression.type": codec, "linger.ms": 1000})
    for value, headers in sent:
        producer.produce(topic, value, headers=headers)
    assert producer.flush(HANG_SECONDS) == 0
    ingest("--format", "binary", "--metadata", "headers,offset")
    assert [[header["key"] for header in row["_headers"] or []] for row in rows(calve, by="_offset")] == [
        [name for name, _ in headers] for _, headers in sent
    ]


def test_poison_messages_pass_once(calve, send, ingest):
    poison = [b"", b"\x00\x00\x00\x00\x01a", b"{", b"\xff", b"[1]", b'{"id":"' + b"x" * 2000 + b'"}']
    send((None, {"id": 1}), *((None, value) for value in poison), (b"\xff", {"id": 2}), (None, {"id": 3}))
    flags = ("--metadata", "key", "--max-record-size", 1024)
    assert "offset 1: the message's value is empty" in ingest(*flags, status=1).stderr
    for _ in range(2):
        ingest(*flags, "--on-error", "dead-letter")
        calve.run("retry", "db.t", "--max-record-size", 1024)
        assert [row["id"] for row in rows(calve)] == [1, 3]
        letters = sorted(calve.rows("db.t_dead_letters"), key=lambda letter: letter["position"])
        assert [bytes.fromhex(letter["raw"]) for letter in letters] == [*poison, b'{"id": 2}']
