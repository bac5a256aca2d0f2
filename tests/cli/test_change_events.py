"""Debezium, Canal and Maxwell from files, and plain records with a key."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.events import UNAVAILABLE, b64, canal, debezium, maxwell, struct, with_schema


def compact(records):
    return "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


def load(calve, records, *flags, status=0):
    return calve.run("ingest", calve.write("in.jsonl", compact(records), append=True), "db.t", *flags, status=status)


def rows(calve):
    return sorted(calve.rows("db.t"), key=lambda row: row["id"])


@pytest.mark.parametrize("name", ["debezium", "canal", "maxwell"])
@pytest.mark.parametrize("flags", [(), ("--checkpoint-rows", 1)])
def test_captured_streams(calve, shared, name, flags):
    expected = [json.loads(line) for line in (shared / f"cdc/{name}.expected.jsonl").read_text().splitlines()]
    if flags and name != "canal":
        flags += ("--format", name)
    calve.run("ingest", shared / f"cdc/{name}.jsonl", "db.t", "--key", "id", *flags)
    assert rows(calve) == expected


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": "), (" ,", " :")])
def test_envelopes_give_the_same_rows_however_they_are_spaced(calve, separators):
    chance, live, events = random.Random(1), {}, []
    for number in range(3000):
        key = chance.randrange(100)
        row = {"id": key, "v": chance.choice(["a", "é}", "x" * 70, None, None, 'q"\\']), "n": number}
        before, after = live.pop(key, None), row
        if before and chance.random() < 0.2:
            after = None
        else:
            live[key] = row
        source = {"sequence": '["1","2\\"]', "lsn": number, "snapshot": False}
        op = "d" if not after else "u" if before else "c"
        events.append({"before": before, "after": after, "source": source, "op": op, "transaction": None})
    text = "".join(json.dumps(event, separators=separators, ensure_ascii=False) + "\n" for event in events)
    calve.run("ingest", calve.write("in.jsonl", text), "db.t", "--key", "id", "--checkpoint-rows", 1000)
    assert rows(calve) == [live[key] for key in sorted(live)]


@pytest.mark.parametrize("required", [{"r": None}, {}])
def test_an_update_that_keeps_a_value_must_still_give_required_columns(calve, required):
    afters = [{"r": 1, "s": "a"}, {**required, "s": UNAVAILABLE}, {"r": 3, "s": UNAVAILABLE}]
    events = [{"before": None, "after": {"id": 1, **after}, "op": "u"} for after in afters]
    load(calve, events, "--key", "id", "--schema", "id BIGINT, r BIGINT NOT NULL", "--on-error", "dead-letter")
    assert rows(calve) == [{"id": 1, "r": 3, "s": "a"}]
    (letter,) = calve.rows("db.t_dead_letters")
    assert "column 'r' is required" in str(list(letter.values()))


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
def test_plain_records_upsert_and_need_their_key(calve, kind):
    records = [{"id": 1, "v": "a"}, {"id": 2, "v": "b"}, {"id": None, "v": "lost"}, {"id": 1, "v": "c"}]
    path = calve.write(f"in.{kind}", records if kind == "jsonl" else "id,v\n1,a\n2,b\n,lost\n1,c\n")
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    assert "the key column 'id' is null" in calve.run("ingest", path, "db.t", "--key", "id", status=1).stderr
    assert rows(calve) == records[:2]
    calve.run("ingest", path, "db.t", "--on-error", "dead-letter")  # The table knows its key.
    assert rows(calve) == [records[3], records[1]]
    assert calve.count("db.t_dead_letters") == 1
    schema = calve.pyiceberg("db.t").schema()
    assert (schema.identifier_field_names(), schema.find_field("id").required) == ({"id"}, True)


def test_a_key_in_a_struct(calve):
    load(
        calve, [debezium("c", {"at": {"x": 1, "y": y}, "id": n}) for n, y in enumerate((1, 2, 1))], "--key", "at.x,at.y"
    )
    load(calve, [debezium("d", before={"at": {"x": 1, "y": 2}})])
    assert rows(calve) == [{"at": {"x": 1, "y": 1}, "id": 2}]


def test_a_table_with_no_identifier_fields_takes_a_key(calve):
    load(calve, [{"id": 1, "v": "a"}])
    assert "lacks the key column" in load(calve, [{"id": 1, "v": "b"}, {"v": "c"}], "--key", "id", status=1).stderr
    assert rows(calve) == [{"id": 1, "v": "b"}]
    assert "no column" in load(calve, [], "--key", "absent", status=2).stderr


def test_wrong_keys_are_usage_errors(calve):
    assert "Give --key" in load(calve, [debezium("c", {"id": 1, "v": 1})], status=2).stderr
    assert "cannot be part of the key" in load(calve, [], "--key", "v", "--schema", "v DOUBLE", status=2).stderr
    assert "needs a key" in load(calve, [], "--order-by", "ts_ms", "--format", "json", status=2).stderr
    assert "takes a list" in load(calve, [], "--key", "id,,v", status=2).stderr
    load(calve, [], "--key", "id")
    assert "contradicts the table" in load(calve, [], "--key", "v", status=2).stderr


@pytest.mark.parametrize(
    "record",
    [
        {"op": "u", "before": {"a": 1}, "after": {"a": 2}, "user": "ann"},
        {"op": "rename", "before": {"a": 1}, "after": {"a": 2}},
        {"op": "c", "before": 1, "after": 2, "source": "web"},
        {"type": "insert", "table": "a", "data": {"a": 1}},
        {"database": "d", "table": "a", "type": "audit", "ts": 1, "data": {"a": 1}},
        {"schema": "v1", "payload": {"a": 1}},
        {"schema": {"version": 2}, "payload": {"a": 1}},
        {"ts_ms": 1},
        {"status": "END", "id": "7"},
    ],
)
def test_ordinary_records_are_not_taken_for_envelopes(calve, record):
    load(calve, [record, record])
    assert calve.rows("db.t") == [record, record]


def test_envelopes_stored_as_they_are_stay_so(calve):
    load(calve, [debezium("c", {"id": 1})], "--format", "json")
    load(calve, [debezium("c", {"id": 1, "late": 2})])
    assert sorted(str(row["after"]["late"]) for row in calve.rows("db.t")) == ["2", "None"]


def test_a_stray_envelope_is_a_bad_record(calve):
    load(calve, [{"id": 1}])
    load(calve, [debezium("c", {"other": 1}), {"id": 2}], "--on-error", "dead-letter")
    assert (rows(calve), calve.count("db.t_dead_letters")) == ([{"id": 1}, {"id": 2}], 1)


@pytest.mark.parametrize("name", ["auto", "debezium"])
def test_events_with_no_row_pass_by(calve, name):
    source = {"connector": "mysql"}
    notices = [
        {"status": "BEGIN", "id": "1", "event_count": None, "data_collections": None, "ts_ms": 1},
        {"source": source, "databaseName": "d", "ddl": "ALTER TABLE t", "tableChanges": []},
        {"op": "m", "source": source, "message": {"prefix": "p", "content": "YQ=="}},
        {"op": "t", "source": source},
    ]
    tombstones = [None, {"schema": None, "payload": None}]
    events = [debezium("c", {"id": 1}), debezium("t"), debezium("c", {"id": 2}), {"ts_ms": 5}]
    load(calve, [*notices, *events, *notices[:3], *tombstones], "--key", "id", "--format", name)
    assert rows(calve) == [{"id": 2}]
    assert "Loaded 0" in load(calve, []).stderr


FULL = {"text": "t", "raw": b64(b"\x00\xff"), "words": ["w"], "numbers": [95], "pairs": {"k": "v"}, "ids": ["u"]}
LEFT_ALONE = {
    "text": UNAVAILABLE,
    "raw": b64(UNAVAILABLE.encode()),
    "words": [UNAVAILABLE],
    "numbers": list(UNAVAILABLE.encode()),
    "pairs": {UNAVAILABLE: UNAVAILABLE},
    "ids": ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"],
}


@pytest.mark.parametrize("column", FULL)
def test_a_placeholder_keeps_the_old_value(calve, column):
    def row(key, n, values):
        return {"id": key, "n": n, column: values[column]}

    load(calve, [debezium("c", row(1, 1, FULL)), debezium("u", row(1, 2, LEFT_ALONE))], "--key", "id")
    assert rows(calve) == [row(1, 2, FULL)]
    load(calve, [debezium("u", row(1, 3, LEFT_ALONE))])
    assert rows(calve) == [row(1, 3, FULL)]
    load(calve, [debezium("d", before={"id": 1}), None, debezium("c", row(2, 4, LEFT_ALONE))])
    assert rows(calve) == [row(2, 4, FULL)]
    load(calve, [debezium("u", row(3, 5, LEFT_ALONE), before={"id": 2})])
    assert rows(calve) == [row(3, 5, FULL)]


def test_another_placeholder(calve):
    events = [debezium("c", {"id": 1, "a": "x", "b": "y"}), debezium("u", {"id": 1, "a": "??", "b": UNAVAILABLE})]
    load(calve, events, "--key", "id", "--unavailable-value", "??")
    assert rows(calve) == [{"id": 1, "a": "x", "b": UNAVAILABLE}]


def test_a_backfill_yields_to_later_changes(calve):
    flags = ("--key", "id", "--order-by", "source.lsn", "--metadata", "op,source.table")
    load(
        calve, [debezium("u", {"id": 1, "v": "live"}, lsn=9, table="t"), debezium("d", None, {"id": 2}, lsn=8)], *flags
    )
    backfill = calve.write("old.csv", "id,v,_source_lsn\n1,old,0\n2,old,0\n3,old,0\n")
    calve.run("ingest", backfill, "db.t", "--order-by", "source.lsn")
    assert rows(calve) == [
        {"id": 1, "v": "live", "_op": "u", "_source_table": "t", "_source_lsn": 9},
        {"id": 3, "v": "old", "_op": None, "_source_table": None, "_source_lsn": 0},
    ]
    assert (
        "lacks the --order-by column '_source_lsn'" in load(calve, [debezium("c", {"id": 4})], *flags, status=1).stderr
    )


def test_canal_rows_keys_and_ddl(calve):
    types = {"id": "int(11)", "v": "varchar(9)"}
    events = [
        canal("CREATE", None, None),
        canal("INSERT", [{"id": "9", "v": "gone"}], types),
        canal("TRUNCATE", None, None),
        canal("INSERT", [{"id": str(n), "v": "007"} for n in (1, 2, 3)], types),
        canal("UPDATE", [{"id": "4", "v": "a"}, {"id": "2", "v": "b"}], types, [{"id": "1"}, {"v": "007"}]),
        canal("ALTER", None, None),
        canal("DELETE", [{"id": "3", "v": "007", "w": None}], types | {"w": "date"}),
    ]
    load(calve, events)
    assert rows(calve) == [{"id": 2, "v": "b", "w": None}, {"id": 4, "v": "a", "w": None}]


def test_canal_truncates_only_its_own_table(calve):
    def of(table, kind, rows=None):
        return canal(kind, rows, rows and {"id": "int"}) | {"table": table}

    load(calve, [of("a", "INSERT", [{"id": "1"}])])
    load(calve, [of("b", "TRUNCATE")])
    assert rows(calve) == [{"id": 1}]
    assert (
        "may hold rows of other"
        in load(calve, [of("b", "INSERT", [{"id": "2"}]), of("a", "TRUNCATE")], status=1).stderr
    )
    assert rows(calve) == [{"id": 1}, {"id": 2}]


def test_a_table_made_before_its_first_record_still_gets_its_key(calve):
    load(calve, [], "--schema", "price DECIMAL(9, 2)")
    assert (
        "no record has a value for the key"
        in load(calve, [{"a": 1}], "--key", "id", "--on-error", "dead-letter", status=1).stderr
    )
    load(calve, [{"id": 1}, {"id": 1, "price": 2}], "--key", "id", "--on-error", "dead-letter")
    assert rows(calve) == [{"price": "2.00", "id": 1}]
    assert calve.pyiceberg("db.t").schema().identifier_field_names() == {"id"}


def test_maxwell_bootstrap_keys_and_ddl(calve):
    key = {"primary_key_columns": ["id"]}
    events = [
        maxwell("bootstrap-start", {}),
        maxwell("bootstrap-insert", {"id": 1, "at": "2020-01-02 03:04:05"}, **key),
        maxwell("bootstrap-complete", {}),
        {"type": "table-alter", "database": "shop", "table": "t", "def": {}, "ts": 1, "sql": "alter table t"},
        maxwell("insert", {"id": 2, "at": "0000-00-00 00:00:00"}, **key),
        maxwell("update", {"id": 3, "at": "2020-01-02 03:04:05"}, old={"id": 1}, **key),
    ]
    load(calve, events)
    assert rows(calve) == [{"id": 2, "at": None}, {"id": 3, "at": "2020-01-02T03:04:05.000000"}]


GOOD = {
    "debezium": lambda key: debezium("c", {"id": key}),
    "canal": lambda key: canal("INSERT", [{"id": str(key)}], {"id": "int"}),
    "maxwell": lambda key: maxwell("insert", {"id": key}),
}
BAD = [
    ("debezium", '{"before":null,"after":{"id":5,"new":1},"op":"c"', "malformed JSON"),
    ("debezium", debezium("x", {"id": 5}), "'x' is no operation of Debezium"),
    ("debezium", {"id": 5}, "it lacks 'op'"),
    ("debezium", [1], "must be an object"),
    ("debezium", debezium("c", {"id": None, "new": 1}), "the key column 'id' is null"),
    ("debezium", debezium("u", '{"id": 5}'), 'needs an object in "after"'),
    ("debezium", debezium("d"), "lacks the key column 'id'"),
    ("debezium", debezium("u", {"id": "five"}, {"id": 1}), "cannot hold"),
    ("debezium", with_schema({"id": "int128"}, debezium("c", {"id": 5})), "no type of Kafka Connect"),
    ("debezium", with_schema({"id": "int32", "b": "bytes"}, debezium("c", {"id": 5, "b": "?"})), "not bytes in base64"),
    ("canal", canal("UPSERT", [{"id": "5"}], {}), "'UPSERT' is no operation of Canal"),
    ("canal", canal("DELETE", [{"id": "1"}, {"id": None}], {"id": "int"}), "lacks the key column 'id'"),
    ("canal", canal("UPDATE", [{"id": "5"}], {}, [{}, {}]), '"old" has 2'),
    ("maxwell", maxwell("replace", {"id": 5}), "'replace' is no operation of Maxwell"),
    ("maxwell", maxwell("insert", None), 'needs an object in "data"'),
]


@pytest.mark.parametrize(("name", "bad", "reason"), BAD)
def test_a_bad_event_changes_nothing(calve, name, bad, reason):
    line = bad if isinstance(bad, str) else compact([bad]).strip()
    path = calve.write("in.jsonl", f"{compact([GOOD[name](1)])}{line}\n{compact([GOOD[name](2)])}")
    command = ("ingest", path, "db.t", "--format", name, "--key", "id", "--schema", "id INT")
    error = calve.run(*command, status=1).stderr
    assert "in.jsonl, line 2: " in error
    assert reason in error
    assert rows(calve) == [{"id": 1}]
    calve.run(*command, "--on-error", "dead-letter")
    assert rows(calve) == [{"id": 1}, {"id": 2}]
    assert [letter["text"] for letter in calve.rows("db.t_dead_letters")] == [line]


def test_retry_needs_a_version_or_force(calve):
    flags = ("--key", "id", "--schema", "at TIMESTAMP", "--on-error", "dead-letter")
    load(calve, [debezium("c", {"id": 1, "at": 5}), debezium("c", {"id": 2, "at": 0})], *flags)
    assert "--force" in calve.run("retry", "db.t", "--time-unit", "ms", status=2).stderr
    calve.run("retry", "db.t", "--time-unit", "ms", "--force")
    assert [row["at"] for row in rows(calve)] == ["1970-01-01T00:00:00.005000", "1970-01-01T00:00:00.000000"]


def test_a_retried_change_yields_to_a_later_one(calve):
    flags = ("--key", "id", "--schema", "at TIMESTAMP", "--on-error", "dead-letter", "--order-by", "source.lsn")
    events = [debezium("c", {"id": key, "at": 5}, lsn=key) for key in (1, 2, 3)]
    load(calve, [*events, debezium("u", {"id": 1, "at": 0}, lsn=4), debezium("d", None, {"id": 2}, lsn=5)], *flags)
    calve.run("retry", "db.t", "--time-unit", "at=s")
    assert [(row["id"], row["_source_lsn"]) for row in rows(calve)] == [(1, 4), (3, 3)]
    assert calve.count("db.t_dead_letters") == 0


@pytest.mark.parametrize("seed", range(3))
def test_every_spelling_of_random_changes_matches_a_model(calve, seed):
    rng = random.Random(seed)
    model, lines = {}, []
    for step in range(600):
        key, new_key = rng.randrange(40), rng.randrange(40)
        row = {"id": key, "text": rng.choice(["a", 'é"\\', "", None]), f"c{step // 200}": step}
        before = rng.choice([None, model.get(key)])
        roll = rng.random()
        if key not in model:
            event = debezium(rng.choice("cr"), model.setdefault(key, row))
        elif roll < 0.2:
            event = debezium("d", before=rng.choice([{"id": key}, model.pop(key)]))
        elif roll < 0.4:
            event = debezium("u", row | {"text": UNAVAILABLE}, before)
            model[key] = row | {"text": model[key]["text"]}
        elif roll < 0.5:
            event = debezium("u", row | {"id": new_key}, model.pop(key))
            model[new_key] = event["after"]
        else:
            event, model[key] = debezium("u", row, before), row
        event = dict(rng.sample(list(event.items()), len(event)))
        fields = {name: "string" if name == "text" else "int64" for name in row}
        event = rng.choice([event, event, with_schema(fields, event)])
        if "after" in event and event["op"] == "r" and step > 0:
            event = rng.choice([event, row, {"payload": row, "schema": struct(fields)}])
        lines.append(json.dumps(event, separators=rng.choice([(",", ":"), (", ", ": ")])) + "\n")
    path = calve.write("in.jsonl", "".join(lines))
    calve.run("ingest", path, "db.t", "--key", "id", "--chunk-size", 4096, "--checkpoint-rows", 170)
    blank = {"c0": None, "c1": None, "c2": None}
    assert rows(calve) == [blank | model[key] for key in sorted(model)]
