"""The benchmarks' checks can fail, and their reports say what was found."""

import json
import subprocess
import sys
from xml.etree import ElementTree

import pyarrow as pa
import pytest

from bench import chart, publish, results
from bench.checks import check_rows
from bench.harness import BenchmarkError, Meter, Side, Trial, compare, measure
from bench.results import Comparison, Measurement, Result, Target
from bench.runner import BENCHMARKS, TARGETS, plan_runs
from bench.targets.tpch import check_answer
from bench.workload import COLUMNS, ORDER_ID, generate, in_two_files

OPTIONS = {"runs": 3, "size": 1.0}
SIDES = {"Calve": Measurement(2, 4, 100e6, 5e6), "Flink": Measurement(16, 30, 1200e6, 6e6)}
JSON = Result("json", "2 <cores>", OPTIONS, [Comparison("Events", SIDES)], [Target("speed", 8, at_least=5)])
KAFKA = Result("kafka", "2 <cores>", OPTIONS, [], [Target("CPU & more", 0.25, at_most=0.2)])
TPCH = Result("tpch", "2 <cores>", OPTIONS, [], [Target("time", 1.1, at_most=1.25)])
FAILED = Result("count", "2 <cores>", OPTIONS, error="Calve: exited 1:\nthe whole story")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CALVE_CACHE", str(tmp_path))
    monkeypatch.setattr("os.sync", lambda: None)


def python_side(code, **options):
    return Side("side", [sys.executable, "-S", "-c", code], **options)


def test_memory_and_output_are_the_sides_own():
    small = measure(python_side("print('noise')"))
    large = measure(python_side("open('out', 'wb').write((b'x' * 100_000_000)[:5])"))
    assert (small.output_bytes, large.output_bytes) == (0, 5)
    assert small.peak_bytes < 30e6 < 100e6 < large.peak_bytes


def test_a_side_that_fails_ends_the_benchmark():
    with pytest.raises(BenchmarkError, match="side: exited 1:\nno luck"):
        measure(python_side("raise SystemExit('no luck')"))


def test_a_side_that_prints_a_wrong_count_ends_the_benchmark():
    measure(python_side("print(10)", prints="10\n"))
    with pytest.raises(BenchmarkError, match="side: printed '100"):
        measure(python_side("print(100)", prints="10\n"))


def test_a_side_can_leave_out_its_start_up():
    found = measure(python_side("open('seconds', 'w').write('70 90')"))
    assert (found.wall_seconds, found.cpu_seconds, found.output_bytes) == (70, 90, 0)


def test_a_meter_forgets_an_earlier_peak():
    code = "len(b'x' * 200_000_000); print(flush=True); input(); len(b'x' * 60_000_000); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-S", "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        meter = Meter(process.pid)
        process.stdin.write(b"\n")
        process.stdin.flush()
        process.stdout.readline()
        used = meter.read()
        process.kill()
    assert 60e6 < used.peak_bytes < 100e6


def test_medians_leave_out_the_warm_up():
    samples = iter(Measurement(seconds, 0, 0, 0) for seconds in (100, 9, 1, 2))
    side = Trial("side", lambda: next(samples))
    assert compare([side], 3, warm_up=[side])["side"].wall_seconds == 2


def test_each_file_of_changes_has_the_whole_history_of_its_keys():
    workload = generate("cdc", "50", "500", "--whole-before")
    left = []
    for file in in_two_files(workload, ORDER_ID).glob("*.jsonl"):
        rows = {}
        for change in map(json.loads, file.read_bytes().splitlines()):
            key = (change["after"] or change["before"])["order_id"]
            assert change["before"] == rows.get(key)
            rows[key] = change["after"]
        left.append([row["cents"] for row in rows.values() if row])
    assert [bool(cents) for cents in left] == [True, True]
    assert sum(map(sum, left)) == workload.expected["sum_cents"]


def as_output(workload, rows, **types):
    """In two batches. `types` replace the usual types of some columns."""
    table = pa.Table.from_pylist(rows)
    usual = {name: pa.timestamp("us", "UTC") for name, kind in workload.columns.items() if "TIMESTAMP" in kind}
    table = table.cast(pa.schema({field.name: field.type for field in table.schema} | usual))
    return table.cast(pa.schema({field.name: field.type for field in table.schema} | types)).to_batches(len(rows) - 9)


@pytest.fixture
def events():
    workload = generate("events", "60")
    return workload, [json.loads(line) for line in workload.path.read_bytes().splitlines()]


def test_the_check_allows_any_order_and_types_that_hold_the_same_values(events):
    workload, rows = events
    backwards = [dict(reversed(row.items())) for row in reversed(rows)]
    check_rows(as_output(workload, backwards), workload.digest)
    types = {"ts": pa.timestamp("us"), "user_id": pa.int32(), "amount": pa.decimal128(9, 2), "url": pa.large_string()}
    check_rows(as_output(workload, rows, **types), workload.digest)


@pytest.mark.parametrize("column", COLUMNS["events"])
def test_a_changed_cell_or_two_swapped_ones_end_the_benchmark(events, column):
    workload, (first, *rest) = events
    other = next(row for row in rest if row[column] != first[column])
    changed = [first | {column: other[column]}, *rest]
    swapped = [row | {column: first[column]} if row is other else row for row in changed]
    for rows in (changed, swapped):
        with pytest.raises(BenchmarkError, match="other values"):
            check_rows(as_output(workload, rows), workload.digest)


def test_a_doubled_or_missing_row_ends_the_benchmark(events):
    workload, rows = events
    for wrong, words in ([rows[1], *rows[1:]], "other values"), (rows[1:], "59 rows, not 60"):
        with pytest.raises(BenchmarkError, match=words):
            check_rows(as_output(workload, wrong), workload.digest)


def test_another_type_or_column_ends_the_benchmark(events):
    workload, rows = events
    with pytest.raises(BenchmarkError, match="user_id as VARCHAR"):
        check_rows(as_output(workload, rows, user_id=pa.string()), workload.digest)
    with pytest.raises(BenchmarkError, match="has the columns"):
        check_rows(as_output(workload, [row | {"more": 1} for row in rows]), workload.digest)


@pytest.mark.parametrize("flags", [[], ["--whole-before"]])
def test_the_digest_of_changes_is_that_of_the_rows_they_leave(flags):
    workload = generate("cdc", "50", "500", *flags)
    last = {}
    for change in map(json.loads, workload.path.read_bytes().splitlines()):
        last[(change["after"] or change["before"])["order_id"]] = change["after"]
    check_rows(as_output(workload, [row for row in last.values() if row]), workload.digest)


@pytest.mark.parametrize(("value", "met"), [(0.9, False), (1.5, True), (2.1, False)])
def test_one_missed_target_fails_the_run(value, met):
    targets = [Target("floor", value, at_least=1), Target("ceiling", value, at_most=2)]
    assert Result("json", "", OPTIONS, [], targets).passed == met


def test_the_summary_has_every_target_and_failure():
    assert not FAILED.passed
    assert results.summary([JSON, KAFKA, FAILED]).splitlines() == [
        "Benchmark  Measure           Measured       Target  Result",
        "json       speed                8.000   at least 5     met",
        "kafka      CPU & more           0.250  at most 0.2  MISSED",
        "count      Calve: exited 1:                         FAILED",
        "",
        "1 of 2 targets met; 1 of 3 benchmarks failed",
    ]


def test_the_command_line_chooses_benchmarks_and_sizes():
    assert [args.name for args in plan_runs([])] == list(BENCHMARKS)
    assert {args.runs for args in plan_runs(["--runs", "1"])} == {1}
    assert [args.name for args in plan_runs(["targets"])] == list(TARGETS) == list(chart.TITLES)
    (args,) = plan_runs(["json", "--size", "0.1", "--rows", "70"])
    assert (args.rows, args.lineitems) == (70, 590_000)


def test_a_bar_passes_its_mark_only_if_the_target_is_met():
    svg = ElementTree.fromstring(chart.draw([JSON, KAFKA, TPCH]))

    def shapes(*styles):
        return [shape for shape in svg if shape.get("class") in styles]

    even = float(shapes("even")[0].get("x1"))
    fast, lean, slow = bars = shapes("met", "missed")
    marks = [float(mark.get("x1")) for mark in shapes("target")]
    assert [bar.get("class") for bar in bars] == ["met", "missed", "met"]
    assert float(fast.get("x")) == float(lean.get("x")) == even
    assert even + float(lean.get("width")) < marks[0] == marks[1] < even + float(fast.get("width"))
    assert marks[2] < float(slow.get("x")) < even
    assert {"8.00×", "4.00×, missed", "0.91×", "CPU & more"} <= {shape.text for shape in svg}


def test_saved_results_replace_the_figures_in_the_manual(tmp_path):
    page = tmp_path / publish.PAGE
    page.write_text(f"Before\n{publish.START}\nstale\n{publish.END}\nAfter\n")
    for result in (JSON, FAILED):
        result.save(tmp_path)
    assert results.load(tmp_path / "json.json") == JSON
    for name in ("count", "kafka"):
        with pytest.raises(BenchmarkError, match=f"run `./dev bench {name}` first"):
            publish.publish([tmp_path / "json.json", tmp_path / f"{name}.json"], tmp_path)
    publish.publish([tmp_path / "json.json"], tmp_path)
    lines = page.read_text().splitlines()
    assert (lines[0], lines[-1], "stale" in lines) == ("Before", "After", False)
    assert "| Flink | 16.000 | 8.00 | 30.00 | 1,200 | 6.0 |" in lines
    assert (tmp_path / publish.CHART).read_text() == chart.draw([JSON])


@pytest.mark.parametrize("rows", [[], [("a|b", "1.51", None)], [("a", "1.50", None)], [("a|b", "1.50", 0)]])
def test_a_wrong_answer_to_a_query_ends_the_benchmark(rows):
    answer = 'name|total|share\n"a|b"|1.5|\n'
    check_answer("side", 1, [("a|b", "1.50", None)], answer)
    with pytest.raises(BenchmarkError, match="query 1"):
        check_answer("side", 1, rows, answer)
