"""Dead letters, their retry, and retyping the columns that refused them."""

import json
import random
import signal
import time

import pytest

from support.waiting import rows_so_far, wait_until

DEAD = ("--on-error", "dead-letter")


def load(calve, *args, status=0):
    return calve.run("ingest", *args, "db.t", status=status).stderr


def column(calve, name, table="db.t"):
    return [row[name] for row in sorted(calve.rows(table), key=lambda row: row.get("id", row.get("number")))]


def field(calve, name):
    return calve.pyiceberg("db.t").schema().find_field(name)


def test_a_letter_has_the_raw_bytes_source_position_and_reason(calve):
    calve.write("in.jsonl", b'{"id": 1}\n\n{"id": [2]}\r\n{"id": "\xff"}\n{"id": 3}\n')
    for summary in ("2 bad records", "0 bad records"):
        assert summary in load(calve, "in.jsonl", *DEAD)
    assert column(calve, "id") == [1, 3]
    first, second = calve.pyiceberg("db.t_dead_letters").scan().to_arrow().to_pylist()
    assert (first["raw"], first["source"], first["line"], first["position"]) == (b'{"id": [2]}', "in.jsonl", 3, 11)
    assert "cannot hold an array" in first["reason"]
    assert (second["raw"], second["text"], second["number"]) == (b'{"id": "\xff"}', '{"id": "\\xff"}', 2)
    assert not list(calve.warehouse.glob("db/t/_calve/*/dead-letters/*"))


@pytest.mark.parametrize("then", [[], [{"id": 1}]])
def test_bad_records_before_any_good_one(calve, then):
    calve.write("in.jsonl", "{oops\n" * 3)
    for _ in range(2):
        load(calve, calve.write("in.jsonl", then, append=True), *DEAD, "--checkpoint-rows", 1)
    assert (calve.rows("db.t"), calve.count("db.t_dead_letters")) == (then * 2, 3)


def kill_again_and_again(calve, commands, is_done):
    chance = random.Random(1)
    kills = 0
    while not is_done():
        seen = len(list(calve.warehouse.glob("db/*/metadata/*.json")))
        processes = [calve.start(*command) for command in commands]
        wait_until(
            lambda seen=seen, processes=processes: (
                len(list(calve.warehouse.glob("db/*/metadata/*.json"))) > seen
                or all(process.poll() is not None for process in processes)
            )
        )
        for process in processes:
            time.sleep(chance.uniform(0, 0.03))
            process.kill()
        for process in processes:
            errors = process.communicate()[1]
            assert process.returncode in (0, -signal.SIGKILL), errors
            kills += process.returncode != 0
    assert kills >= 2


def test_letters_and_their_retry_are_exactly_once_across_kills(calve):
    """Two processes share the stream, so each also publishes what the other left."""
    for part in (0, 1):
        rows = ({"id": i, "v": "text" if i % 3 == 1 else {} if i % 30 == 2 else i} for i in range(part, 3000, 2))
        calve.write(f"{part}.jsonl", rows)
    flags = ("db.t", *DEAD, "--schema", "v BIGINT", "--checkpoint-rows", 100)
    commands = [("ingest", f"{part}.jsonl", *flags) for part in (0, 1)]
    kill_again_and_again(calve, commands, lambda: rows_so_far(calve, "db.t") == 1900)
    for command in commands:
        calve.run(*command)
    letters = calve.rows("db.t_dead_letters")
    assert sorted(column(calve, "id") + [json.loads(row["text"])["id"] for row in letters]) == list(range(3000))
    assert sorted(row["number"] for row in letters) == list(range(1, 1101))

    calve.run("retype", "db.t", "v", "STRING")
    retry = ("retry", "db.t", "--checkpoint-rows", 50)
    kill_again_and_again(calve, [retry], lambda: rows_so_far(calve, "db.t") == 2900)
    calve.run(*retry)
    left = [json.loads(row["text"])["id"] for row in calve.rows("db.t_dead_letters")]
    assert sorted(left) == list(range(2, 3000, 30))
    assert sorted(column(calve, "id") + left) == list(range(3000))


def test_letters_that_could_not_be_published_are_at_the_next_start(calve):
    calve.run("ingest", "-", "db.t_dead_letters", stdin='{"unrelated": 1}\n')
    assert "Rename or drop it" in load(calve, calve.write("in.jsonl", '{"id": 1}\nbad\n'), *DEAD, status=1)
    calve.run("drop", "db.t_dead_letters")
    load(calve, "in.jsonl")
    assert (column(calve, "id"), column(calve, "text", "db.t_dead_letters")) == ([1], ["bad"])


def test_a_retry_of_csv_knows_its_header_and_takes_new_flags(calve):
    load(
        calve,
        calve.write("in/shop=7/a.csv", 'id;day;note\n1;2026-01-01;é\n2;03/04/2026;"x;\né"\n'.encode("cp1252")),
        *DEAD,
    )
    assert "1 bad record" in calve.run("retry", "db.t").stderr
    calve.run("retry", "db.t", "--date-order", "dmy")
    assert calve.rows("db.t")[1] == {"id": 2, "day": "2026-04-03", "note": "x;\né", "shop": 7}
    assert calve.count("db.t_dead_letters") == 0
    assert "Loaded 0 rows" in calve.run("retry", "db.t").stderr


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_message_shows_a_retype_that_keeps_progress(calve, version):
    load(
        calve,
        calve.write("in.jsonl", [{"id": 1, "v": 5, "z": 1}, {"id": 2, "v": None}]),
        "--property",
        f"format-version={version}",
        "--partition-by",
        "id",
    )
    before = field(calve, "v").field_id
    lineage = calve.rows("db.t", "--columns", "id,_row_id")
    assert "`calve retype db.t v STRING`" in load(
        calve, calve.write("in.jsonl", [{"id": 3, "v": "x"}], append=True), status=1
    )
    calve.run("retype", "db.t", "v", "STRING")
    assert len(calve.json("history", "db.t")) == 2
    assert sorted(calve.rows("db.t", "--columns", "id,_row_id"), key=lambda row: row["id"]) == lineage
    load(calve, "in.jsonl")
    table = calve.pyiceberg("db.t").scan().to_arrow().sort_by("id")
    assert (table.column_names, table["v"].to_pylist()) == (["id", "v", "z"], ["5", None, "x"])
    assert field(calve, "v").field_id > before


@pytest.mark.parametrize(
    ("value", "path", "kind", "expected"),
    [
        ("42", "v", "INT", 42),
        (1.5, "v", "DECIMAL(9, 2)", "1.50"),
        ({"a": 1, "b": 0.1}, "v.a", "STRING", {"a": "1", "b": 0.1}),
        ([[1, None]], "v.element.element", "DOUBLE", [[1.0, None]]),
        ({"a": 1}, "v", "STRING", '{"a":1}'),
    ],
)
def test_retypes(calve, value, path, kind, expected):
    load(calve, calve.write("in.jsonl", [{"id": 1, "v": value}]))
    calve.run("retype", "db.t", path, kind)
    assert json.dumps(column(calve, "v")) == json.dumps([expected])


@pytest.mark.parametrize(
    ("path", "kind", "status", "message"),
    [
        ("v", "DOUBLE", 1, "9007199254740993"),
        ("v", "INT", 1, "exactly"),
        ("id", "STRING", 2, "partitioned"),
        ("w", "INT", 2, "no column"),
    ],
)
def test_a_retype_that_would_lose_something_changes_nothing(calve, path, kind, status, message):
    load(calve, calve.write("in.jsonl", [{"id": 1, "v": 1}, {"id": 2, "v": 2**53 + 1}]), "--partition-by", "id")
    before = sorted(calve.warehouse.rglob("*.*"))
    assert message in calve.run("retype", "db.t", path, kind, status=status).stderr
    assert sorted(calve.warehouse.rglob("*.*")) == before


@pytest.mark.parametrize(("late", "kind"), [(0.5, "double"), (2**70, "decimal(38, 0)")])
@pytest.mark.parametrize("source", ["in.jsonl", "-"])
def test_bounded_input_retypes_an_inferred_number_by_itself(calve, late, kind, source):
    path = calve.write("in.jsonl", [{"id": i, "v": late if i == 250 else i} for i in range(300)])
    notices = calve.run("ingest", source, "db.t", "--checkpoint-rows", 100, stdin=path.read_bytes()).stderr
    assert f"retyped to {kind}" in notices
    assert [float(v) for v in column(calve, "v")] == [late if i == 250 else i for i in range(300)]


@pytest.mark.parametrize(
    ("first", "flags"),
    [(2**53 + 1, []), (1, ["--schema", "v BIGINT"]), (1, ["--follow"])],
    ids=["inexact", "declared", "unbounded"],
)
def test_otherwise_a_late_fraction_is_a_bad_record(calve, first, flags):
    calve.write("in.jsonl", [{"id": 1, "v": first}, {"id": 2, "v": 0.5}])
    error = load(calve, "in.jsonl", "--checkpoint-rows", 1, *flags, status=1)
    assert f"`calve retype db.t v {'DOUBLE' if first == 1 else 'STRING'}`" in error
    assert column(calve, "v") == [first]


def test_a_retry_leaves_out_the_letters_of_rows_that_were_overwritten(calve):
    calve.write("in.jsonl", [{"id": 1, "x": 1}, {"id": 2, "x": "two"}])
    for _ in range(2):
        load(calve, "in.jsonl", "--schema", "x BIGINT", "--mode", "overwrite", *DEAD)
    calve.run("retype", "db.t", "x", "STRING")
    calve.run("retry", "db.t")
    assert column(calve, "x") == ["1", "two"]
    assert calve.count("db.t_dead_letters") == 0


def test_no_retype_is_advised_for_a_partition_column(calve):
    good = '{"ts":"2026-01-02T00:00:00Z","at":"2026-01-02T00:00:00Z"}\n'
    load(calve, calve.write("in.jsonl", good), "--partition-by", "day(ts)")
    load(calve, calve.write("in.jsonl", '{"ts":"x"}\n{"at":"x"}\n', append=True), *DEAD)
    reasons = [letter["reason"] for letter in sorted(calve.rows("db.t_dead_letters"), key=lambda row: row["line"])]
    assert ["calve retype" in reason for reason in reasons] == [False, True]
