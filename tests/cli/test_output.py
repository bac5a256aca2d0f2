"""The forms in which `scan` prints rows, on tables that PyIceberg wrote."""

import io
import os
import pty
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ID = uuid.UUID("01234567-89ab-cdef-0123-456789abcdef")


def load(calve, columns):
    rows = pa.table(columns)
    calve.catalog.create_namespace("demo")
    calve.catalog.create_table("demo.t", rows.schema).append(rows)


@pytest.fixture
def every_kind(calve):
    columns = {
        "flag": pa.array([True, None]),
        "float": pa.array([0.1, None], pa.float32()),
        "doubles": pa.array([[1.0, float("nan"), float("-inf"), None], None]),
        "price": pa.array([Decimal("-0.50"), None], pa.decimal128(9, 2)),
        "day": pa.array([date(1969, 12, 31), None]),
        "time": pa.array([time(1, 2, 3), None]),
        "at": pa.array([datetime(2026, 1, 2, 3, 4, 5, 60, UTC), None]),
        'a "text"': pa.array(['é\n\x01"\\', None]),
        "bytes": pa.array([b"\x00\xff", None]),
        "id": pa.array([ID.bytes, None], pa.binary(16)).cast(pa.uuid()),
        "place": pa.array([{"x": 1, "tags": []}, None], pa.struct({"x": pa.int32(), "tags": pa.list_(pa.string())})),
        "by_name": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int64())),
        "by_number": pa.array([[(1, "a"), (2, None)], None], pa.map_(pa.int32(), pa.string())),
    }
    load(calve, columns)
    return columns


def test_json_spells_every_kind_of_value(calve, every_kind):
    assert calve.rows("demo.t") == [
        {
            "flag": True,
            "float": 0.1,
            "doubles": [1.0, "NaN", "-Infinity", None],
            "price": "-0.50",
            "day": "1969-12-31",
            "time": "01:02:03.000000",
            "at": "2026-01-02T03:04:05.000060+00:00",
            'a "text"': 'é\n\x01"\\',
            "bytes": "00ff",
            "id": str(ID),
            "place": {"x": 1, "tags": []},
            "by_name": {"k": 1},
            "by_number": [{"key": 1, "value": "a"}, {"key": 2, "value": None}],
        },
        dict.fromkeys(every_kind),
    ]


@pytest.mark.parametrize("form", ["parquet", "arrow"])
@pytest.mark.parametrize("limit", [0, 1, 2])
def test_binary_forms_read_back(calve, every_kind, form, limit):
    data = io.BytesIO(calve.run("scan", "demo.t", "--output", form, "--limit", limit, text=False).stdout)
    table = pq.read_table(data) if form == "parquet" else pa.ipc.open_stream(data).read_all()
    assert table.schema.field("id").type == pa.uuid()
    expected = pa.table(every_kind).slice(0, limit)
    assert table.drop_columns("doubles").to_pylist() == expected.drop_columns("doubles").to_pylist()


def test_csv_keeps_null_apart_from_the_empty_string(calve):
    load(calve, {"a,b": [None, "", 'x"\ny'], "n": [[1, 2], None, []]})
    assert calve.run("scan", "demo.t", "--output", "csv").stdout == '"a,b",n\r\n,"[1,2]"\r\n"",\r\n"x""\ny",[]\r\n'


def test_a_table_aligns_by_display_width_and_cannot_steer_the_terminal(calve):
    load(calve, {"name": ["日本語", "\x1b[2J\n", None], "n": [1, 200, 30]})
    assert calve.run("scan", "demo.t").stdout.splitlines() == [
        "name         n",
        "---------  ---",
        "日本語       1",
        r"\x1b[2J\n  200",
        "NULL        30",
    ]


def test_binary_output_is_refused_on_a_terminal(calve):
    load(calve, {"n": [1]})
    leader, follower = pty.openpty()
    process = calve.start("scan", "demo.t", "--output", "parquet", stdout=follower)
    assert "terminal" in process.communicate()[1]
    assert process.returncode == 2
    os.close(leader)
    os.close(follower)


@pytest.mark.parametrize("form", ["table", "json", "csv", "parquet", "arrow"])
def test_a_closed_pipe_ends_quietly_but_a_full_disk_fails(calve, form):
    load(calve, {"n": range(5000)})
    reader, writer = os.pipe()
    os.close(reader)
    process = calve.start("scan", "demo.t", "--output", form, stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == ("", 0)

    with open("/dev/full", "w") as full:
        process = calve.start("scan", "demo.t", "--output", form, stdout=full)
    assert "standard output: No space left" in process.communicate()[1]
    assert process.returncode == 1
