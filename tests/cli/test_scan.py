"""Which rows and columns `scan` prints, and that the extremes of every type survive each output form."""

import csv
import io
import json

import pyarrow as pa
import pyarrow.parquet
import pytest

from support.peer import by_id
from support.python_peer import rows_of
from support.samples import COLUMNS, sample_rows, sample_schema

EVERY_COLUMN = list(COLUMNS.values())
SCHEMA = sample_schema(EVERY_COLUMN)
BINARY_READERS = {
    "parquet": lambda data: pyarrow.parquet.read_table(pa.BufferReader(data)),
    "arrow": lambda data: pa.ipc.open_stream(data).read_all(),
}


@pytest.fixture
def rows(pyiceberg):
    """db.t holds every type, in two files."""
    rows = sample_rows(EVERY_COLUMN)
    pyiceberg.create_table("db.t", SCHEMA)
    pyiceberg.append("db.t", rows[:3])
    pyiceberg.append("db.t", rows[3:])
    return rows


def test_json_is_one_strict_object_a_line(calve, rows):
    result = calve.run("scan", "db.t", "--output", "json", env={"TZ": "IST-5:30"})
    printed = [json.loads(line, parse_constant=pytest.fail) for line in result.stdout.split("\n")[:-1]]
    assert by_id(printed) == rows
    assert list(printed[0]) == ["id", *COLUMNS]
    assert result.stderr == ""


def test_csv_has_a_header_and_the_text_of_json(calve, rows):
    output = calve.run("scan", "db.t", "--output", "csv").stdout
    printed = sorted(csv.DictReader(io.StringIO(output, newline="")), key=lambda row: int(row["id"]))
    for line, row in zip(printed, rows, strict=True):
        assert list(line) == list(row)
        for name, value in row.items():
            assert (line[name] == (value or "")) if isinstance(value, str | None) else json.loads(line[name]) == value


@pytest.mark.parametrize("form", BINARY_READERS)
def test_binary_forms_keep_every_value(calve, rows, form):
    data = BINARY_READERS[form](calve.run("scan", "db.t", "--output", form, text=False).stdout)
    assert by_id(rows_of(data, SCHEMA)) == rows


def test_columns_come_in_the_order_asked(calve, rows):
    printed = calve.rows("db.t", "--columns", "struct,id")
    assert by_id(printed) == [{"struct": row["struct"], "id": row["id"]} for row in rows]
    assert list(printed[0]) == ["struct", "id"]


@pytest.mark.usefixtures("rows")
def test_an_unknown_column_is_named(calve):
    result = calve.run("scan", "db.t", "--columns", "id,nope", status=2)
    assert "nope" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("limit", [0, 1, 5, 1000])
def test_limit_and_count(calve, rows, limit):
    printed = calve.rows("db.t", "--limit", limit)
    assert len({row["id"] for row in printed}) == len(printed) == min(limit, len(rows))
    assert all(row in rows for row in printed)
    assert calve.count("db.t", "--limit", limit) == len(printed)
    assert calve.run("scan", "db.t", "--count").stdout == f"{len(rows)}\n"


@pytest.mark.usefixtures("rows")
def test_a_missing_data_file_is_named(calve):
    lost = next(calve.warehouse.rglob("*.parquet"))
    lost.unlink()
    assert lost.name in calve.run("scan", "db.t", "--output", "json", status=1).stderr
