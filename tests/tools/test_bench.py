"""The benchmarks' checks can fail."""

import sys

import pyarrow as pa
import pytest

from bench.harness import BenchmarkError, Side, Target, measure, report_targets
from bench.ingest import check_rows
from bench.tpch import check_answer


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("CALVE_CACHE", str(tmp_path))
    monkeypatch.setattr("os.sync", lambda: None)


def python_side(code):
    return Side("side", [sys.executable, "-S", "-c", code], check=lambda folder: None)


def test_memory_and_output_are_the_sides_own():
    small = measure(python_side("print('noise')"))
    large = measure(python_side("open('out', 'wb').write((b'x' * 100_000_000)[:5])"))
    assert (small.output_bytes, large.output_bytes) == (0, 5)
    assert small.peak_bytes < 30e6 < 100e6 < large.peak_bytes


def test_a_side_that_fails_ends_the_benchmark():
    with pytest.raises(BenchmarkError, match="side exited 1:\nno luck"):
        measure(python_side("raise SystemExit('no luck')"))


def test_wrong_rows_end_the_benchmark():
    expected = {"rows": 2, "sum_event_id": 1, "sum_user_id": 15}
    check_rows([pa.record_batch({"event_id": [0, 1], "user_id": [7, 8]})], expected)
    with pytest.raises(BenchmarkError, match="the output has"):
        check_rows([pa.record_batch({"event_id": [0, 0], "user_id": [7, 7]})], expected)


@pytest.mark.parametrize(("value", "met"), [(0.9, False), (1.5, True), (2.1, False)])
def test_one_missed_target_fails_the_run(value, met):
    assert report_targets([Target("floor", value, at_least=1), Target("ceiling", value, at_most=2)]) == met


@pytest.mark.parametrize("rows", [[], [("a|b", "1.51", None)], [("a", "1.50", None)], [("a|b", "1.50", 0)]])
def test_a_wrong_answer_to_a_query_ends_the_benchmark(rows):
    answer = 'name|total|share\n"a|b"|1.5|\n'
    check_answer("side", 1, [("a|b", "1.50", None)], answer)
    with pytest.raises(BenchmarkError, match="query 1"):
        check_answer("side", 1, rows, answer)
