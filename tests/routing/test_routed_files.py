"""--route-by on files and pipes."""

import json
import random
import re
import signal
import urllib.request

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.calve import HANG_SECONDS
from support.routing import ROUTE, change, events, expected, ids_by_table, load_and_die_before, run_and_kill, tables
from support.waiting import wait_for_rows, wait_until


def test_each_value_gets_a_table_with_its_own_columns(calve, pyiceberg):
    rows = [{"id": 1, "type": "click", "x": 1.5}, {"id": 2, "type": "view", "x": "home", "ms": 7}]
    path = calve.write("in.jsonl", rows)
    for _ in range(2):
        calve.run("ingest", path, "db.events_{}", "--route-by", "type")
    assert tables(calve) == ["events__routing", "events_click", "events_view"]
    assert [pyiceberg.scan(f"db.events_{row['type']}").rows for row in rows] == [[row] for row in rows]
    assert pyiceberg.scan("db.events__routing").rows == []
    for name in tables(calve):
        calve.run("check", f"db.{name}", "--deep")


def test_values_become_safe_names_that_are_never_shared(calve):
    values = ["a", "A", "a.b", "a_b", "a__b", "a-b", "a b", "../../x", "/", "_routing", "a_dead_letters", "a`.`b"]
    values += ["日本", "中国", "x" * 300, "x" * 301, "a\0", "{}", 7, -7, True]
    for i, value in enumerate(values):
        calve.write("in.jsonl", [{"id": i, "to": {"type": value}}], append=True)
    calve.run("ingest", "in.jsonl", "db.{}", "--route-by", "to.type")
    found = {ids[0]: name for name, ids in ids_by_table(calve).items() if len(ids) == 1}
    assert len(found) == len(values)
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9_]{0,120}", name) for name in found.values())
    assert sorted(path.name for path in (calve.warehouse / "db").iterdir()) == tables(calve)
    # Stored tables rely on these.
    assert [found[i] for i in range(4)] == ["a", "a_46479ba6871c", "a__b", "a_b"]

    calve.run("ingest", calve.write("more.jsonl", [{"id": 99, "type": found[1]}]), *ROUTE)
    assert ids_by_table(calve)[found[1]] == [1]


@pytest.mark.parametrize("form", ["csv", "json", "parquet", "pipe", "folders"])
def test_every_kind_of_input(calve, form):
    rows = events(range(3000))
    source, stdin = "in", ""
    if form == "csv":
        calve.write("in/x.csv", "id,type,note\r\n" + "".join(f'{r["id"]},{r["type"]},"x\ny"\r\n' for r in rows))
    elif form == "json":
        calve.write("in/x.json", json.dumps(rows, indent=1))
    elif form == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), calve.write("in/x.parquet", b""), row_group_size=1000)
    elif form == "pipe":
        source, stdin = "-", "".join(json.dumps(row) + "\n" for row in rows)
    else:
        for kind, ids in expected(rows).items():
            calve.write(f"in/type={kind}/x.jsonl", [{"id": i} for i in ids])
    calve.run("ingest", source, *ROUTE, "--chunk-size", "4KiB", "--checkpoint-rows", "700", stdin=stdin)
    assert ids_by_table(calve) == expected(rows)


def test_no_table_passes_a_bad_record_so_the_file_can_be_mended(calve):
    rows = events(range(30))
    lines = [json.dumps(row) + "\n" for row in rows]
    broken = [*lines[:10], '{"id": "ten", "type": "b"}\n', *lines[11:20], '{"id": 20}\n', *lines[21:]]
    flags = (*ROUTE, "--schema", "id BIGINT")
    errors = calve.run("ingest", calve.write("in.jsonl", "".join(broken)), *flags, status=1).stderr
    assert re.search(r"db\.b: .*in\.jsonl, line 11: .*ten", errors)
    assert ids_by_table(calve) == expected(rows[:10])

    broken[10] = lines[10]
    errors = calve.run("ingest", calve.write("in.jsonl", "".join(broken)), *flags, status=1).stderr
    assert re.search(r"in\.jsonl, line 21: .*type", errors)
    assert ids_by_table(calve) == expected(rows[:20])
    calve.run("ingest", calve.write("in.jsonl", rows), *flags)
    assert ids_by_table(calve) == expected(rows)


def test_a_pipe_keeps_all_that_precedes_a_bad_record(calve):
    rows = events(range(10))
    text = "".join(json.dumps(row) + "\n" for row in [*rows, {"id": "x", "type": "a"}, *events([11])])
    calve.run("ingest", "-", *ROUTE, "--schema", "id BIGINT", stdin=text, status=1)
    assert ids_by_table(calve) == expected(rows)


def test_dead_letters_go_to_their_table_or_to_the_marks(calve):
    nameless = ['{"id": 1}', '{"type": null}', '{"type": ""}', '{"type": [1]}', "not json"]
    lines = ['{"id": 0, "type": "a"}', *nameless, "", '{"id": 2, "type": "b"}', '{"id": "x", "type": "a"}']
    text = "\n".join(lines) + "\n"
    path = calve.write("in.jsonl", text)
    for _ in range(2):
        errors = calve.run("ingest", path, *ROUTE, "--schema", "id BIGINT", "--on-error", "dead-letter").stderr
    assert "0 bad records" in errors
    assert ids_by_table(calve) == {"a": [0], "b": [2]}

    def places(table):
        return sorted((letter["line"], letter["position"], letter["text"]) for letter in calve.rows(table))

    def true_places(texts):
        return [(lines.index(line) + 1, text.index(line), line) for line in texts]

    assert places("db._routing_dead_letters") == true_places(nameless)
    assert places("db.a_dead_letters") == true_places(lines[-1:])


def test_a_type_that_changes_replays_or_retypes_one_table(calve):
    rows = [row | {"x": 1} for row in events(range(300))]
    rows[90]["x"], rows[250]["x"] = "text", 0.5
    calve.run("ingest", calve.write("in.jsonl", rows), *ROUTE, "--checkpoint-rows", "100", "--chunk-size", "1KiB")
    assert ids_by_table(calve) == expected(rows)
    types = [str(calve.pyiceberg(f"db.{name}").schema().find_type("x")) for name in "abc"]
    assert types == ["string", "double", "long"]


def test_the_number_of_tables_is_bounded_across_runs(calve):
    calve.run("ingest", calve.write("in/1.jsonl", events(range(2))), *ROUTE, "--max-tables", "2")
    calve.write("in/2.jsonl", events([3, 5, 6]))
    errors = calve.run("ingest", "in", *ROUTE, "--max-tables", "2", "--on-error", "dead-letter", status=1).stderr
    assert re.search("line 2: .*--max-tables", errors)
    assert ids_by_table(calve) == {"a": [0, 3], "b": [1]}
    calve.run("ingest", "in", *ROUTE, "--max-tables", "3")
    assert ids_by_table(calve) == {"a": [0, 3, 6], "b": [1], "c": [5]}


@pytest.mark.parametrize("victim", ["b", "_routing"])
@pytest.mark.parametrize("is_new", [False, True])
@pytest.mark.parametrize("rotation", ["none", "rename", "copy"])
def test_a_table_ahead_of_the_mark_skips_what_it_holds(calve, victim, is_new, rotation):
    calve.run("ingest", calve.write("in/first.jsonl" if is_new else "in/app.log", events(range(90))).parent, *ROUTE)
    log = calve.write("in/app.log", events(range(90, 200), "abcd"), append=True)
    load_and_die_before(calve, victim, "in", *ROUTE)
    assert ids_by_table(calve)["a"][-1] == 196
    calve.write("in/app.log", events(range(200, 210), "abcd"), append=True)
    if rotation == "rename":
        log.rename(log.with_name("app.log.1"))
    elif rotation == "copy":
        calve.write("in/app.log.1", log.read_bytes())
    calve.write("in/app.log", events(range(210, 400), "abcd"), append=rotation == "none")
    calve.run("ingest", "in", *ROUTE, "--checkpoint-rows", "70")
    assert ids_by_table(calve) == expected(events(range(90)) + events(range(90, 400), "abcd"))


def test_a_file_rewritten_between_the_mark_and_a_table_is_refused(calve):
    path = calve.write("in.jsonl", events(range(90)))
    calve.run("ingest", path, *ROUTE)
    calve.write("in.jsonl", events(range(99)))
    load_and_die_before(calve, "b", path, *ROUTE)
    calve.write("in.jsonl", events([*range(90), *range(93, 120)]))
    assert "no longer starts with" in calve.run("ingest", path, *ROUTE, status=1).stderr


def test_a_new_log_with_the_old_contents_is_loaded(calve):
    log = calve.write("in/app.log", events(range(3)))
    calve.run("ingest", "in", *ROUTE)
    log.rename(log.with_name("app.log.1"))
    calve.run("ingest", "in", *ROUTE)
    calve.write("in/app.log", events(range(3)))
    calve.run("ingest", "in", *ROUTE)
    assert ids_by_table(calve) == expected(events(range(3)) * 2)


def test_kills_and_rivals_lose_and_double_nothing(calve):
    rng = random.Random(5)
    rows = [{"id": i, "type": rng.choice("abcdef"[: 1 + i // 500])} for i in range(3000)]
    nameless = [{"id": -i} for i in range(1, 31)]
    for part in range(30):
        calve.write(f"in/{part:02}.jsonl", [*rows[part * 100 : part * 100 + 100], nameless[part]])
    command = ("ingest", "in", *ROUTE, "--checkpoint-rows", "73", "--on-error", "dead-letter")
    for _ in range(12):
        run_and_kill(calve, rng, *command)
    calve.run(*command)
    assert ids_by_table(calve) == expected(rows)
    assert sorted(row["text"] for row in calve.rows("db._routing_dead_letters")) == sorted(map(json.dumps, nameless))


def test_a_rival_that_falls_behind_stops(calve):
    path = calve.write("in.jsonl", events(range(3)))
    first = calve.start("ingest", path, *ROUTE, "--follow", "--checkpoint-interval", "50ms")
    listing = ("stream", "list", "db._routing", "--output", "json")
    wait_until(lambda: '"records":3' in calve.run(*listing, status=None).stdout)
    first.send_signal(signal.SIGSTOP)
    calve.run("ingest", calve.write("in.jsonl", events(range(3, 9), "abcd"), append=True), *ROUTE)
    first.send_signal(signal.SIGCONT)
    assert "another process" in first.communicate(timeout=HANG_SECONDS)[1]
    assert ids_by_table(calve) == expected(events(range(3)) + events(range(3, 9), "abcd"))


def test_another_writers_column_makes_one_table_start_over(calve):
    path = calve.write("in.jsonl", events(range(3)))
    process = calve.start("ingest", path, *ROUTE, "--follow", "--checkpoint-interval", "50ms")
    wait_for_rows(calve, "db.a", 1)
    calve.run("ingest", calve.write("other.jsonl", [{"id": -1, "theirs": 1}]), "db.a", "--stream", "other")
    calve.write("in.jsonl", [row | {"ours": "x"} for row in events(range(3, 6))], append=True)
    wait_for_rows(calve, "db.a", 3)
    process.terminate()
    assert process.wait(HANG_SECONDS) == 0
    assert ids_by_table(calve) == {"a": [-1, 0, 3], "b": [1, 4], "c": [2, 5]}


def test_a_table_that_lost_rows_or_its_mark_stops_the_stream(calve):
    path = calve.write("in.jsonl", events(range(3)))
    calve.run("ingest", path, *ROUTE)
    calve.run("drop", "db.a")
    calve.write("in.jsonl", events(range(3, 6)), append=True)
    assert "calve stream reset db._routing" in calve.run("ingest", path, *ROUTE, status=1).stderr
    calve.run("stream", "reset", "db._routing")
    calve.run("ingest", path, *ROUTE)
    assert ids_by_table(calve) == {"a": [3], "b": [1, 4], "c": [2, 5]}
    calve.run("drop", "db._routing")
    assert "is gone" in calve.run("ingest", path, *ROUTE, status=1).stderr


def test_envelopes_give_each_table_its_key(calve):
    changes = [change("a", "c", id=1, x=1), change("b", "c", id=1, y="p"), change("b", "c", id=2, y="q")]
    changes += [change("a", "u", id=1, x=2), change("b", "d", id=1)]
    flags = ("--route-by", "source.table", "--key", "id", "--checkpoint-rows", "3")
    calve.run("ingest", calve.write("in.jsonl", changes), "db.{}", *flags)
    assert (calve.rows("db.a"), calve.rows("db.b")) == ([{"id": 1, "x": 2}], [{"id": 2, "y": "q"}])


def test_an_idle_table_gives_up_its_index_and_reads_it_again(calve):
    kinds = "aabcdefa"
    rows = [{"id": i, "type": kind, "round": n} for n, kind in enumerate(kinds) for i in range(5)]
    calve.run("ingest", calve.write("in.jsonl", rows), *ROUTE, "--key", "id", "--checkpoint-rows", "5")
    assert ids_by_table(calve) == {kind: list(range(5)) for kind in kinds}
    assert {row["round"] for row in calve.rows("db.a")} == {7}


def test_metrics_are_by_table_and_the_lag_is_the_marks(calve):
    path = calve.write("in.jsonl", events(range(4)))
    process = calve.start("ingest", path, *ROUTE, "--follow", "--checkpoint-interval", "50ms", "--metrics-port", "0")
    url = next(line.split()[1] for line in process.stderr if line.startswith("Metrics:"))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def has(metric, table, value):
        with opener.open(url) as page:
            return re.search(rf'^calve_{metric}{{.*"db\.{table}".*}} {value}$', page.read().decode(), re.MULTILINE)

    wait_until(lambda: has("lag_bytes", "_routing", 0))
    assert has("committed_rows_total", "a", 2)
    assert has("committed_rows_total", "b", 1)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (("db.t", "--route-by", "type"), "needs one {}"),
        (("{}.t", "--route-by", "type"), "needs one {}"),
        (("db.{}_{}", "--route-by", "type"), "needs one {}"),
        (("db.{}",), "--route-by"),
        ((*ROUTE, "--mode", "overwrite"), "one commit"),
        ((*ROUTE, "--dry-run"), "one table"),
        (("db.{}", "--topic-pattern", "a"), "no topic"),
    ],
)
def test_wrong_usage(calve, args, message):
    assert message in calve.run("ingest", calve.write("in.jsonl", events([1])), *args, status=2).stderr


def test_a_value_that_lacks_its_tables_columns_stops_no_other(calve):
    rows = [{"id": None, "type": "a"}, {"id": 1, "type": "b"}, {"type": "a"}, {"id": 2, "type": "a"}]
    flags = (*ROUTE, "--partition-by", "id", "--checkpoint-rows", "3", "--on-error", "dead-letter")
    calve.run("ingest", calve.write("in.jsonl", rows), *flags)
    assert ids_by_table(calve) == {"a": [2], "b": [1]}
    letters = sorted((row["line"], json.loads(row["text"])) for row in calve.rows("db._routing_dead_letters"))
    assert letters == [(1, rows[0]), (3, rows[2])]


def test_the_marks_letters_are_committed_before_a_table_passes_them(calve):
    path = calve.write("in.jsonl", events(range(3)))
    command = (path, *ROUTE, "--on-error", "dead-letter")
    calve.run("ingest", *command)
    calve.write("in.jsonl", [{"id": -1}, *events(range(3, 6)), {"id": -2}], append=True)
    load_and_die_before(calve, "_routing", *command)
    assert sorted(row["line"] for row in calve.rows("db._routing_dead_letters")) == [4, 8]
    calve.run("ingest", *command, "--checkpoint-rows", "2")
    assert sorted(row["line"] for row in calve.rows("db._routing_dead_letters")) == [4, 8]
    assert ids_by_table(calve) == expected(events(range(6)))
