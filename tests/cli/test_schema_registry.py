"""Avro and JSON in the schema registry's framing, encoded by fastavro and sent through a real broker."""

import datetime as dt
import math
import random
import signal
import ssl
import struct
import subprocess
import uuid
from decimal import Decimal

import pytest

from support.calve import HANG_SECONDS
from support.registry import Registry, frame
from support.waiting import wait_for_rows, wait_until


@pytest.fixture
def registry():
    with Registry() as server:
        yield server


def record(name, /, **fields):
    return {"type": "record", "name": name, "fields": [{"name": key, "type": value} for key, value in fields.items()]}


def logical(base, name, **more):
    return {"type": base, "logicalType": name, **more}


def connect(base, name, **more):
    return {"type": base, "connect.version": 1, "connect.name": name, **more}


def topic_of(kafka, values, **options):
    topic = kafka.topic()
    kafka.produce(topic, values, **options)
    return topic


def load(calve, kafka, registry, topic, *flags, status=0):
    return calve.run("ingest", kafka.url(topic), "db.t", "--schema-registry", registry.url, *flags, status=status)


def follow(calve, kafka, registry, topic, *flags):
    flags = ("--schema-registry", registry.url, "--follow", "--checkpoint-interval", "100ms", *flags)
    return calve.start("ingest", kafka.url(topic), "db.t", *flags)


def types(calve):
    return {field.name: str(field.field_type) for field in calve.pyiceberg("db.t").schema().fields}


def read(calve):
    return sorted(calve.pyiceberg("db.t").scan().to_arrow().to_pylist(), key=lambda row: row["id"])


def test_every_type_keeps_its_value(calve, kafka, registry):
    moment = dt.datetime(1969, 12, 31, 23, 59, 59, 123000)
    fine = moment.replace(microsecond=123456)
    price = logical("bytes", "decimal", precision=38, scale=2)
    cost = logical("fixed", "decimal", precision=9, scale=3, size=8) | {"name": "Cost"}
    columns = {
        "id": ("long", -(2**63), "long"),
        "i": ("int", 2**31 - 1, "int"),
        "yes": ("boolean", True, "boolean"),
        "f": ("float", 0.5, "float"),
        "d": ("double", 3.0, "double"),
        "text": ("string", '2024-01-01 "é"\n\0', "string"),
        "day_text": ("string", "2024-01-01", "string"),
        "raw": ("bytes", bytes(range(256)), "binary"),
        "four": ({"type": "fixed", "name": "Four", "size": 4}, b"\0\xff\0\1", "binary"),
        "suit": ({"type": "enum", "name": "Suit", "symbols": ["A", "B"]}, "B", "string"),
        "never": (["null", "long"], None, "long"),
        "price": (price, Decimal("-" + "9" * 36 + ".01"), "decimal(38, 2)"),
        "cost": (cost, Decimal("-1.250"), "decimal(9, 3)"),
        "day": (logical("int", "date"), moment.date(), "date"),
        "t3": (logical("int", "time-millis"), moment.time(), "time"),
        "t6": (logical("long", "time-micros"), fine.time(), "time"),
        "z3": (logical("long", "timestamp-millis"), moment.replace(tzinfo=dt.UTC), "timestamptz"),
        "z6": (logical("long", "timestamp-micros"), fine.replace(tzinfo=dt.UTC), "timestamptz"),
        "l3": (logical("long", "local-timestamp-millis"), moment, "timestamp"),
        "l6": (logical("long", "local-timestamp-micros"), fine, "timestamp"),
        "u": (logical("string", "uuid"), uuid.UUID(int=2**127 + 5), "uuid"),
        "odd": (logical("long", "no-such-type"), 7, "long"),
        "tags": ({"type": "array", "items": ["null", "string"]}, ["a", None], "list<string>"),
    }
    schema = registry.register(record("All", **{name: column[0] for name, column in columns.items()}))
    row = {name: column[1] for name, column in columns.items()}
    load(calve, kafka, registry, topic_of(kafka, [registry.encode(schema, row)] * 3))
    assert types(calve) == {name: column[2] for name, column in columns.items()}
    assert read(calve) == [row] * 3
    assert registry.requests == ["/schemas/ids/1"]


def test_floats_keep_every_bit(calve, kafka, registry):
    rng = random.Random(1)
    edges = [math.nan, math.inf, -math.inf, -0.0, 1e16, 2.0**63, 2.0**-149]
    floats = [struct.unpack("f", struct.pack("f", x))[0] for x in edges]
    floats += struct.unpack("500f", rng.randbytes(2000))
    doubles = [*edges, *struct.unpack("500d", rng.randbytes(4000))]
    rows = [{"id": i, "f": f, "d": d} for i, (f, d) in enumerate(zip(floats, doubles, strict=True))]
    schema = registry.register(record("N", id="long", f="float", d="double"))
    load(calve, kafka, registry, topic_of(kafka, [registry.encode(schema, row) for row in rows]))
    assert repr(read(calve)) == repr(rows)


def test_unions_maps_and_types_that_contain_themselves(calve, kafka, registry):
    schema = registry.register(
        record(
            "Node",
            id="long",
            either=["null", "long", "string", record("a.Point", x="int"), record("a.Marker")],
            counts={"type": "map", "values": "long"},
            key={"type": "fixed", "name": "U", "size": 16, "logicalType": "uuid"},
            next=["null", "Node"],
        )
    )
    inner = {"id": 9, "either": 5, "counts": {}, "key": bytes(16), "next": None}
    choices = [None, 1, "x", ("a.Point", {"x": 2}), ("a.Marker", {})]
    rows = [
        {"id": i, "either": either, "counts": {"A": 1, "a": 2}, "key": bytes(range(16)), "next": None if i else inner}
        for i, either in enumerate(choices)
    ]
    load(calve, kafka, registry, topic_of(kafka, [registry.encode(schema, row) for row in rows]))
    found = sorted(calve.rows("db.t"), key=lambda row: row["id"])
    none = dict.fromkeys(["long", "string", "Point", "Marker"])
    members = [{"long": 1}, {"string": "x"}, {"Point": {"x": 2}}, {"Marker": True}]
    assert [row["either"] for row in found] == [None, *(none | member for member in members)]
    assert found[0]["counts"] == {"A": 1, "a": 2}
    assert found[0]["key"] == "00010203-0405-0607-0809-0a0b0c0d0e0f"
    assert found[0]["next"].startswith('{"id":9,"either":5,"counts":{},')


def test_references_are_followed_once_each(calve, kafka, registry):
    registry.register(record("geo.Point", x="double"), subject="geo/point v?")
    registry.register(record("geo.Line", a="Point"), subject="line", references={"geo.Point": "geo/point v?"})
    references = {"geo.Line": "line", "geo.Point": "geo/point v?"}
    schema = registry.register(record("Trip", id="long", way="geo.Line", end="geo.Point"), references=references)
    row = {"id": 1, "way": {"a": {"x": 1.5}}, "end": {"x": 2.0}}
    load(calve, kafka, registry, topic_of(kafka, [registry.encode(schema, row)]))
    assert read(calve) == [row]
    assert len(registry.requests) == 3


def test_debezium_envelopes_with_avro_keys(calve, kafka, registry):
    parameters = {"connect.parameters": {"scale": "2", "connect.decimal.precision": "10"}}
    value = record(
        "Value",
        id="int",
        day=["null", connect("int", "io.debezium.time.Date")],
        at=["null", connect("long", "io.debezium.time.MicroTimestamp")],
        total=["null", connect("bytes", "org.apache.kafka.connect.data.Decimal", **parameters)],
    )
    source = record("io.debezium.connector.postgresql.Source", connector="string", table="string", lsn="long")
    envelope = record(
        "s.public.t.Envelope", before=["null", value], after=["null", "Value"], source=source, op="string"
    )
    envelope_id = registry.register(envelope | {"connect.name": "s.public.t.Envelope"})
    key_id = registry.register(record("s.public.t.Key", id="int"))

    def change(op, key, total=b"\x04\xd2"):
        row = {"id": key, "day": 19723, "at": 1704067200123456, "total": total}
        sides = {"before": row, "after": None} if op == "d" else {"before": None, "after": row}
        where = {"connector": "postgresql", "table": "t", "lsn": 1}
        return registry.encode(envelope_id, sides | {"op": op, "source": where})

    values = [change("c", 1), change("c", 2), change("c", 3), change("u", 2, b"\xff"), change("d", 3), None]
    keys = [registry.encode(key_id, {"id": key}) for key in (1, 2, 3, 2, 3, 3)]
    load(calve, kafka, registry, topic_of(kafka, values, keys=keys))
    same = {"day": dt.date(2024, 1, 1), "at": dt.datetime(2024, 1, 1, 0, 0, 0, 123456)}
    assert read(calve) == [{"id": 1, "total": Decimal("12.34")} | same, {"id": 2, "total": Decimal("-0.01")} | same]


def test_new_ids_evolve_the_table_and_an_outage_only_pauses(calve, kafka, registry):
    first = registry.register(record("E", id="int"))
    topic = topic_of(kafka, [registry.encode(first, {"id": 1})])
    process = follow(calve, kafka, registry, topic, "--on-error", "dead-letter")
    wait_for_rows(calve, "db.t", 1)
    second = registry.register(record("E", id="long", note=["null", "string"]))
    registry.fault = (503, "")
    kafka.produce(topic, [registry.encode(second, {"id": 2**40, "note": "n"}), registry.encode(first, {"id": 2})])
    for fault in [(503, ""), "drop", (429, "")]:
        registry.fault = fault
        wanted = len(registry.requests) + 1
        wait_until(lambda wanted=wanted: len(registry.requests) >= wanted)
    registry.fault = None
    wait_for_rows(calve, "db.t", 3)
    process.send_signal(signal.SIGTERM)
    errors = process.communicate(timeout=HANG_SECONDS)[1]
    assert process.returncode == 0
    assert errors.count("waiting for the schema registry") == 1
    assert "0 bad records" in errors
    assert read(calve) == [{"id": 1, "note": None}, {"id": 2, "note": None}, {"id": 2**40, "note": "n"}]


def test_a_signal_ends_the_wait_and_loses_nothing(calve, kafka, registry):
    topic = topic_of(kafka, [registry.encode(registry.register(record("E", id="int")), {"id": 1})])
    registry.fault = (500, "")
    process = follow(calve, kafka, registry, topic, "--on-error", "dead-letter")
    wait_until(lambda: registry.requests)
    process.send_signal(signal.SIGTERM)
    assert "gave up waiting for the schema registry" in process.communicate(timeout=HANG_SECONDS)[1]
    registry.fault = None
    load(calve, kafka, registry, topic)
    assert read(calve) == [{"id": 1}]


def test_bad_messages_are_bad_records(calve, kafka, registry):
    schema = registry.register(record("E", id="long", s="string"))
    nulls = registry.register(record("Z", id="long", z={"type": "array", "items": "null"}))
    proto = registry.register("message M {}", kind="PROTOBUF")
    good = registry.encode(schema, {"id": 1, "s": "abc"})
    bad = {
        good[:-1]: "ends in the middle",
        good + b"\0": "followed by 1 more byte",
        good[:-1] + b"\xff": "not UTF-8",
        frame(99, b"\2"): "has no /schemas/ids/99",
        frame(99, b"\4"): "has no /schemas/ids/99",
        frame(proto, b"\0"): "PROTOBUF",
        frame(nulls, b"\2" + b"\xfe" * 8 + b"\1\0"): "--max-record-size",
    }
    topic = topic_of(kafka, [good, *bad, good])
    assert "ends in the middle" in load(calve, kafka, registry, topic, status=1).stderr
    assert calve.count("db.t") == 1
    load(calve, kafka, registry, topic, "--on-error", "dead-letter", "--max-record-size", "64KiB")
    assert calve.count("db.t") == 2
    letters = {bytes.fromhex(letter["raw"]): letter["reason"] for letter in calve.rows("db.t_dead_letters")}
    assert letters.keys() == bad.keys()
    assert all(bad[raw] in reason for raw, reason in letters.items()), letters


def test_without_the_flag_it_says_so_and_retry_mends_it(calve, kafka, registry):
    topic = topic_of(kafka, [registry.encode(registry.register(record("E", id="int")), {"id": 1})])
    assert "Give --schema-registry" in calve.run("ingest", kafka.url(topic), "db.t", status=1).stderr
    calve.run("ingest", kafka.url(topic), "db.t", "--on-error", "dead-letter")
    calve.run("retry", "db.t", "--schema-registry", registry.url)
    assert read(calve) == [{"id": 1}]


def test_framed_json_and_the_avro_format_by_name(calve, kafka, registry):
    json_id = registry.register({"type": "object"}, kind="JSON")
    load(calve, kafka, registry, topic_of(kafka, [frame(json_id, b'{"id": 1}'), {"id": 2}]))
    avro = registry.encode(registry.register(record("E", id="long")), {"id": 3})
    load(calve, kafka, registry, topic_of(kafka, [avro]), "--format", "avro")
    assert read(calve) == [{"id": 1}, {"id": 2}, {"id": 3}]


def test_a_wrong_address_is_never_taken_for_a_bad_record(calve, kafka, registry):
    topic = topic_of(kafka, [registry.encode(registry.register(record("E", id="int")), {"id": 1})])
    for fault in [(404, '{"error_code": 404}'), (404, "<html>"), (200, "<html>"), (302, "")]:
        registry.fault = fault
        assert "Check the URL" in load(calve, kafka, registry, topic, "--on-error", "dead-letter", status=1).stderr
    assert not calve.catalog.table_exists("db.t")


def test_credentials_and_tls(calve, kafka, tmp_path):
    key, cert = tmp_path / "key.pem", tmp_path / "cert.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", cert], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cert, key)
    with Registry(credentials="me:hush/hush", tls=tls) as registry:
        source = kafka.url(topic_of(kafka, [registry.encode(registry.register(record("E", id="int")), {"id": 1})]))

        def attempt(table, credentials, *flags, status):
            url = registry.url.replace("//", "//" + credentials)
            errors = calve.run("ingest", source, table, "--schema-registry", url, *flags, status=status).stderr
            assert "hush" not in errors
            return errors

        trust = ("--schema-registry-ca", cert)
        assert "certificate" in attempt("db.a", "me:hush%2Fhush@", status=1)
        assert "401" in attempt("db.a", "me:hush@", *trust, status=1)
        assert "percent-encoded" in attempt("db.a", "me:hush/hush@", *trust, status=2)
        attempt("db.a", "me:hush%2Fhush@", *trust, status=0)
        attempt("db.b", "", "--schema-registry-auth", "me:hush/hush", *trust, status=0)
    assert calve.rows("db.a") == calve.rows("db.b") == [{"id": 1}]
    assert not any(b"hush" in path.read_bytes() for path in calve.warehouse.rglob("*") if path.is_file())
