"""The event-time watermark in each snapshot's summary."""

from datetime import UTC, datetime

import pytest


def at(hour):
    return f"2024-05-01T{hour:02}:00:00.000000+00:00"


def load(calve, rows, *flags, status=0):
    return calve.run("ingest", calve.write("in.jsonl", rows, append=True), "db.t", *flags, status=status)


def summaries(calve, key="calve.watermark"):
    return [snapshot.summary.get(key) for snapshot in calve.pyiceberg("db.t").snapshots()]


@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])
def test_it_is_the_latest_time_so_far(calve, file_format):
    rows = [{"id": 1, "ts": at(hour) if hour else None} for hour in (3, 2, 1, 1, None, None, 5, 4)]
    load(calve, rows, "--checkpoint-rows", 2, "--property", f"write.format.default={file_format}")
    assert summaries(calve) == [at(3), at(3), at(3), at(5)]
    assert summaries(calve, "calve.watermark-column") == ["ts"] * 4
    assert calve.json("describe", "db.t")[0]["watermark"] == at(5)


def test_a_table_without_times_has_none(calve):
    load(calve, [{"id": 1}])
    assert summaries(calve) == [None]


def test_the_partitioning_tells_the_column(calve):
    load(calve, [{"seen": at(9), "ts": at(1)}], "--partition-by", "day(ts)")
    assert summaries(calve) == [at(1)]


def test_a_named_column_stays_until_another_is_named(calve):
    load(calve, [{"seen": at(9), "event": {"ts": at(1)}}])
    load(calve, [{"seen": at(9), "event": {"ts": at(2)}}], "--watermark", "event.ts")
    load(calve, [{"seen": at(9), "event": {"ts": at(3)}}])
    assert summaries(calve) == [at(9), at(2), at(3)]


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [("DATE", "2024-05-01", at(0)), ("TIMESTAMP", at(4)[:19], at(4)), ("TIMESTAMP_NS", at(4)[:26] + "999", at(4))],
)
def test_other_types(calve, kind, value, expected):
    load(calve, [{"ts": value}], "--schema", f"ts {kind}", "--watermark", "ts", "--property", "format-version=3")
    assert calve.json("describe", "db.t")[0]["watermark"] == expected


def test_a_delay_holds_it_back_but_never_turns_it_back(calve):
    load(calve, [{"ts": at(5)}], "--watermark-delay", "1h")
    load(calve, [{"ts": at(6)}], "--watermark-delay", "3h")
    assert summaries(calve) == [at(4), at(4)]


def test_it_never_passes_the_clock(calve):
    before = datetime.now(UTC).replace(microsecond=0)
    load(calve, [{"ts": "9999-01-01T00:00:00Z"}])
    assert before <= datetime.fromisoformat(summaries(calve)[0]) <= datetime.now(UTC)


def test_it_outlives_other_writers_and_goes_back_with_a_rollback(calve, pyiceberg):
    load(calve, [{"id": 1, "ts": at(5)}])
    calve.run("stream", "reset", "db.t", "--to", "latest")
    assert set(summaries(calve)) == {at(5)}
    earlier = calve.pyiceberg("db.t").current_snapshot().snapshot_id
    load(calve, [{"id": 2, "ts": at(8)}])
    pyiceberg.roll_back("db.t", earlier)
    assert calve.json("describe", "db.t")[0]["watermark"] == at(5)
    calve.run("ingest", "in.jsonl", "db.t")

    for _ in range(2):
        pyiceberg.append("db.t", [{"id": 3, "ts": at(9)}])
    assert calve.json("describe", "db.t")[0]["watermark"] == at(8)
    pyiceberg.expire_snapshots("db.t")
    calve.run("stream", "reset", "db.t")
    load(calve, [{"id": 4, "ts": at(1)}])
    assert summaries(calve)[-1] == at(8)


@pytest.mark.parametrize(("column", "cause"), [("id", "of type long"), ("nope", "not in the table")])
def test_a_column_that_holds_no_time_is_refused(calve, column, cause):
    assert cause in load(calve, [{"id": 1}], "--watermark", column, status=2).stderr
    assert calve.json("list") == []
