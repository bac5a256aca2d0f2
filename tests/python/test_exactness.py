"""Values arrive as they were given, or are refused."""

import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

NAIVE = datetime(2026, 1, 31, 12)
ZONED = NAIVE.replace(tzinfo=UTC)


@pytest.mark.parametrize("given", [pa.int64(), pa.decimal128(19, 0), pa.decimal128(38, 2), pa.decimal256(76, 0)])
def test_decimal_does_not_overflow_as_it_gains_places(module, catalog, given):
    table = catalog.create_table("db.t", "c DECIMAL(38, 30)")
    for value in (10**8, 2**62, -(2**62), 2**61 + 1, 10**18):
        with pytest.raises(module.InvalidError, match="column 'c'"):
            table.append({"c": pa.array([value], given)})
    table.append({"c": pa.array([99_999_999, None, -1], given)})
    assert table.scan().to_arrow()["c"].to_pylist() == [Decimal(99_999_999), None, Decimal(-1)]


@pytest.mark.parametrize("form", [dict, lambda columns: pd.DataFrame(columns, dtype=object)], ids=["dict", "pandas"])
def test_times_are_not_bent_to_the_first_of_their_column(module, catalog, form):
    columns = "z TIMESTAMPTZ, n TIMESTAMP, d DATE, t TIME, ns TIMESTAMP_NS"
    table = catalog.create_table("db.t", columns, properties={"format-version": 3})
    precise = pd.Timestamp("2026-01-31 12:00:00.123456789")
    for name, values, message in [
        ("z", [ZONED, NAIVE], "mixes timestamps with a zone and timestamps without"),
        ("n", [NAIVE, ZONED], "mixes timestamps with a zone and timestamps without"),
        ("d", [date(2026, 1, 31), NAIVE], "mixes dates and timestamps"),
        ("d", [date(2026, 1, 31), 5], "mixes dates and values of type int"),
        ("t", [time(1, tzinfo=UTC)], "time of day with a zone"),
        ("n", [precise], "lose data"),
    ]:
        with pytest.raises(module.InvalidError, match=f"column '{name}'.*{message}"):
            table.append(form({name: values}))
    table.append(form({"ns": [NAIVE, pd.NaT, precise], "z": [pd.NaT, ZONED, None]}))
    assert table.scan(["ns", "z"]).to_arrow().to_pydict() == {"ns": [NAIVE, None, precise], "z": [None, ZONED, None]}


def test_nested_objects_make_the_round_trip(module, catalog):
    table = catalog.create_table("db.t", "m MAP<STRING, INT>, s ROW<l ARRAY<MAP<INT, TIMESTAMP>>, x INT>")
    table.append([{"m": {"a": 1, "b": None}, "s": {"l": [{1: NAIVE}, None, {}]}}, {"m": None, "s": None}])
    table.append([{"m": {}, "s": {}}])
    table.append([{"m": [{"key": "c", "value": 3}], "s": {"l": []}}])
    expected = [
        {"m": [("a", 1), ("b", None)], "s": {"l": [[(1, NAIVE)], None, []], "x": None}},
        {"m": None, "s": None},
        {"m": [], "s": {"l": None, "x": None}},
        {"m": [("c", 3)], "s": {"l": [], "x": None}},
    ]
    assert sorted(table.scan(), key=str) == sorted(expected, key=str)
    table.overwrite(expected)
    assert table.scan().to_pylist() == expected
    with pytest.raises(module.InvalidError, match=r"'s\.l\.element\.value' mixes"):
        table.append([{"s": {"l": [{1: NAIVE}, {2: ZONED}]}}])
    with pytest.raises(module.InvalidError, match="not a key with its value"):
        table.append([{"m": ["ab"]}])
    with pytest.raises(module.InvalidError, match=r"column 's\.x'"):
        table.append([{"s": {"x": 1}}, {"s": {"x": "a"}}])


@pytest.mark.parametrize(("key_type", "one", "other"), [("STRING", "a", "ab"), ("INT", 1, 257)])
def test_map_cannot_have_a_key_twice(module, catalog, key_type, one, other):
    table = catalog.create_table("db.t", f"m MAP<{key_type}, INT>")
    maps = [[(one, 1), (other, 2)], None, [], [(one, 3)]]
    with pytest.raises(module.InvalidError, match="'m' has a map with the same key twice"):
        table.append({"m": [*maps, [(one, 1), (other, 2), (one, 3)]]})
    table.append({"m": maps})
    assert table.scan().to_arrow()["m"].to_pylist() == maps


@pytest.mark.parametrize("data", [{"name": "hello"}, {"name": 1}, {"name": {"a": 1}}, [("hello",)], ["hello"]])
def test_one_row_is_not_taken_for_columns(catalog, data):
    with pytest.raises(TypeError, match="expected"):
        catalog.create_table("db.t", "name STRING").append(data)


def test_uuids_from_duckdb(module, catalog):
    table = catalog.create_table("db.t", "c UUID")
    one = uuid.uuid4()
    table.append(duckdb.sql(f"SELECT unnest(['{one}'::UUID, NULL]) AS c"))
    with pytest.raises(module.InvalidError, match="column 'c': 'nope' is not a UUID"):
        table.append({"c": ["nope"]})
    assert table.scan().to_pylist() == [{"c": one}, {"c": None}]


def test_pandas_index_that_repeats_a_column(module, catalog):
    table = catalog.create_table("db.t", "id INT")
    frame = pd.DataFrame({"id": [5, 7]}).set_index("id", drop=False)
    table.append(frame)
    with pytest.raises(module.UsageError, match="both an index and a column"):
        table.append(frame.assign(id=[1, 2]))
    assert table.scan().to_pylist() == [{"id": 5}, {"id": 7}]


def test_pandas_periods_do_not_become_their_ordinals(module, catalog):
    with pytest.raises(module.InvalidError, match="'month' has periods"):
        catalog.create_table("db.t", pd.DataFrame({"month": pd.period_range("2026", periods=2, freq="M")}))


def test_empty_data_of_another_table_overwrites_nothing(module, catalog):
    table = catalog.create_table("db.t", "id INT")
    table.append({"id": [1]})
    with pytest.raises(module.InvalidError, match="no column 'other'"):
        table.overwrite({"other": []})
    assert table.scan().count() == 1


def test_time_travel_does_not_guess_what_seconds_mean(catalog):
    with pytest.raises(TypeError, match="whole milliseconds, not float"):
        catalog.create_table("db.t", "id INT").scan(as_of=ZONED.timestamp())


def test_failed_call_ends_only_the_transaction_that_it_began(module, catalog, calve):
    catalog.create_table("db.t", "id INT")
    failing = "BEGIN; INSERT INTO db.t VALUES (0); SELECT nope; COMMIT"
    with pytest.raises(module.Error, match="nope"):
        catalog.sql(failing)
    catalog.sql("INSERT INTO db.t VALUES (1)")
    assert calve.rows("db.t") == [{"id": 1}]

    catalog.sql("BEGIN; INSERT INTO db.t VALUES (2)")
    with pytest.raises(module.Error, match="nope"):
        catalog.sql("SELECT nope")
    with pytest.raises(module.Error, match="nope"):
        catalog.sql(f"COMMIT; {failing}")
    catalog.sql("INSERT INTO db.t VALUES (3)")
    assert sorted(row["id"] for row in calve.rows("db.t")) == [1, 2, 3]
