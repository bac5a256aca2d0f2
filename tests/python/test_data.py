"""What the module takes and gives: each library's data, and each of Arrow's layouts."""

import random
import uuid
from datetime import UTC, date, datetime, time
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from support.layout import files_of
from support.samples import NESTED, PRIMITIVES, ingest_sample

MOMENT = datetime(2026, 1, 31, 12, 0, 0, 5)
ROWS = [
    {"id": 1, "name": "çanta", "ts": MOMENT, "tags": ["a", "b"], "at": {"x": 1.5}},
    {"id": 2, "name": None, "ts": None, "tags": None, "at": None},
]
LIBRARIES = {
    "pyarrow": pa.Table.from_pylist,
    "batch": pa.RecordBatch.from_pylist,
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "duckdb": lambda rows: duckdb.connect().from_arrow(pa.Table.from_pylist(rows)),
    "rows": list,
    "columns": lambda rows: pa.Table.from_pylist(rows).to_pydict(),
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_each_library_makes_and_fills_a_table(catalog, calve, library):
    data = LIBRARIES[library](ROWS)
    catalog.create_table("db.t", data).append(data)
    assert calve.pyiceberg("db.t").scan().to_arrow().to_pylist() == ROWS


def test_each_library_reads_a_scan(catalog):
    table = catalog.create_table("db.t", ROWS)
    table.append(ROWS)
    scan = table.scan()

    assert pa.table(scan).to_pylist() == scan.to_arrow().to_pylist() == scan.to_pylist() == ROWS
    assert pl.DataFrame(scan).to_dicts() == scan.to_polars().to_dicts() == ROWS
    assert pa.table(scan.to_pandas()).to_pylist() == ROWS
    assert duckdb.connect().sql("SELECT sum(a.id) FROM scan a, scan b").fetchall() == [(6,)]


def test_rows_in_memory_are_handed_over_without_a_copy(catalog):
    result = catalog.sql("SELECT range AS n FROM range(1000)")
    arrays = [result.to_arrow()["n"], result.to_polars().to_arrow()["n"], pa.table(result.to_pandas())["n"]]
    assert len({array.chunk(0).buffers()[1].address for array in arrays}) == 1


@pytest.mark.parametrize("file_format", ["parquet", "orc", "avro"])
def test_every_type_makes_the_round_trip(catalog, calve, file_format):
    # ORC cannot hold the last second before 1970.
    columns = [column for column in PRIMITIVES + NESTED if file_format != "orc" or "timestamp" not in column.name]
    ingest_sample(calve, "db.source", columns)
    source = catalog.table("db.source").scan()

    copy = catalog.create_table("db.copy", source, properties={"write.format.default": file_format})
    copy.append(source.to_arrow())

    assert calve.rows("db.copy") == calve.rows("db.source")
    assert copy.schema.types == source.schema.types


def test_variants_are_json_text(catalog, calve):
    table = catalog.create_table("db.t", "v VARIANT", properties={"format-version": 3})
    table.append({"v": ['{"a": [1]}', None]})
    table.append(table.scan())
    assert calve.rows("db.t") == [{"v": {"a": [1]}}, {"v": None}] * 2


def test_pandas_index_is_data_only_if_it_has_a_name(catalog):
    frame = pd.DataFrame({"id": [1, 2, 3], "n": [4, None, 6]})
    table = catalog.create_table("db.t", "id BIGINT, n INT")
    table.append(frame[frame.id != 2].iloc[::-1])
    table.append(frame.set_index("id").iloc[1:2])
    assert table.scan().to_pylist() == [{"id": 3, "n": 6}, {"id": 1, "n": 4}, {"id": 2, "n": None}]


def test_polars_types(catalog):
    frame = pl.DataFrame({"kind": pl.Series(["a", None, "a"], dtype=pl.Categorical), "at": [time(1), None, time(2)]})
    table = catalog.create_table("db.t", frame)
    table.append(frame)
    assert table.scan().to_pylist() == frame.to_dicts()


def test_maps_come_back_from_polars(catalog):
    catalog.sql("CREATE DATABASE db; CREATE TABLE db.t AS SELECT MAP {'a': 1} AS m")
    table = catalog.table("db.t")
    table.append(table.scan().to_polars())
    assert table.scan().to_pylist() == [{"m": [("a", 1)]}] * 2


def text(rng):
    return "é" * rng.randrange(20)


def numbers(rng):
    return [rng.choice([None, rng.randrange(9)]) for _ in range(rng.randrange(4))]


LAYOUTS = [
    (pa.bool_(), lambda rng: rng.random() < 0.5),
    (pa.uint8(), lambda rng: rng.randrange(256)),
    (pa.uint64(), lambda rng: rng.randrange(2**64)),
    (pa.decimal32(5, 2), lambda rng: Decimal(rng.randrange(999)) / 100),
    (pa.decimal256(30, 2), lambda rng: Decimal(rng.randrange(999)) / 100),
    (pa.date64(), lambda rng: date(1969, 12, rng.randrange(1, 32))),
    (pa.time32("s"), lambda rng: time(rng.randrange(24))),
    (pa.timestamp("ns", "Asia/Tokyo"), lambda rng: datetime(2026, 1, 1, rng.randrange(24), tzinfo=UTC)),
    (pa.string(), text),
    (pa.large_string(), text),
    (pa.string_view(), text),
    (pa.dictionary(pa.int8(), pa.string()), text),
    (pa.binary_view(), lambda rng: text(rng).encode()),
    (pa.uuid(), lambda rng: uuid.UUID(int=rng.getrandbits(128)).bytes),
    (pa.list_(pa.int8()), numbers),
    (pa.large_list(pa.int8()), numbers),
    (pa.list_view(pa.int8()), numbers),
    (pa.large_list_view(pa.int8()), numbers),
    (pa.list_(pa.int8(), 2), lambda rng: [rng.randrange(9), None]),
    (
        pa.map_(pa.large_string(), pa.list_(pa.int8())),
        lambda rng: [(str(n), numbers(rng)) for n in range(rng.randrange(3))],
    ),
    (
        pa.struct([pa.field("a", pa.int16(), nullable=False), ("b", pa.large_list(pa.int8()))]),
        lambda rng: {"a": rng.randrange(9), "b": numbers(rng)},
    ),
]


@pytest.mark.parametrize("seed", range(3))
def test_slices_of_every_layout(catalog, calve, seed):
    rng = random.Random(seed)
    whole = pa.table(
        {
            f"c{at}": pa.array([make(rng) if rng.random() < 0.8 else None for _ in range(100)], kind)
            for at, (kind, make) in enumerate(LAYOUTS)
        }
    )
    slices = pa.concat_tables(whole.slice(rng.randrange(100), rng.randrange(30)) for _ in range(10))

    table = catalog.create_table("db.t", whole.schema)
    table.append(slices)

    assert table.scan().to_pylist() == slices.to_pylist()
    assert calve.pyiceberg("db.t").scan().to_arrow().to_pylist() == slices.to_pylist()


def test_one_large_batch_makes_a_file_for_each_partition(module, calve):
    count = 1_000_000
    data = duckdb.connect().sql(f"SELECT range AS id, range % 5 AS part, 'x' || range AS t FROM range({count})")
    catalog = module.connect(calve.warehouse, threads=1, memory_limit=256 << 20)
    table = catalog.create_table("db.t", data, partition_by="part")

    table.append(pa.table(data).combine_chunks())

    assert [file["record_count"] for file in files_of(calve, "db.t")] == [count // 5] * 5
    assert catalog.sql("SELECT count(DISTINCT id) AS n FROM db.t WHERE t = 'x' || id").to_pylist() == [{"n": count}]


def test_columns_go_by_name_and_the_rest_get_their_defaults(catalog):
    catalog.sql("CREATE DATABASE db; CREATE TABLE db.t (id INT, a INT DEFAULT 7, b INT) WITH ('format-version' = '3')")
    table = catalog.table("db.t")
    table.append([{"ID": 1}, {"b": 3, "ID": 2}])
    assert table.scan().to_pylist() == [{"id": 1, "a": 7, "b": None}, {"id": 2, "a": 7, "b": 3}]


def test_nanoseconds_are_kept_from_format_version_3(catalog):
    data = pa.table({"ts": pa.array([1], pa.timestamp("ns"))})
    table = catalog.create_table("db.t", data, properties={"format-version": 3})
    table.append(data)
    assert table.scan().to_arrow()["ts"] == data["ts"]


NOT_UTF8 = pa.array([b"\xff"]).view(pa.string())


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("c INT", [2**31], "column 'c': .*not in range"),
        ("c INT", [1.5], "column 'c': .*truncated"),
        ("c INT", ["1"], "it is int in the table, but string in the data"),
        ("c INT NOT NULL", [1, None], "column 'c' is required"),
        ("c DOUBLE", [2**53 + 1], "column 'c'"),
        ("c FLOAT", [1e300], "too large for a float"),
        ("c DECIMAL(3, 1)", [100], "column 'c'"),
        ("c DECIMAL(3, 1)", [Decimal("0.15")], "column 'c'"),
        ("c DECIMAL(3, 1)", [0.5], "but double in the data"),
        ("c TIMESTAMPTZ", [MOMENT], "it is timestamptz in the table"),
        ("c TIMESTAMP", pa.array([1], pa.timestamp("ns")), "column 'c': .*lose data"),
        ("c DATE", pa.array([1], pa.date64()), "column 'c'"),
        ("c STRING", NOT_UTF8, "column 'c': .*UTF8"),
        ("c UUID", [b"short"], "column 'c'"),
        ("c ARRAY<ROW<x INT>>", [[{"y": 1}]], "no column 'c.element.y'"),
        ("c ARRAY<INT>", [1], "it is list<int> in the table"),
        ("d INT", [1], "the table has no column 'c'"),
    ],
)
def test_value_that_does_not_fit_is_refused_and_nothing_is_written(module, catalog, calve, column, values, message):
    table = catalog.create_table("db.t", column)
    with pytest.raises(module.InvalidError, match=message):
        table.append({"c": values})
    assert table.snapshot_id is None
    assert list(calve.warehouse.rglob("*.parquet")) == []


def test_data_that_no_table_holds(module, catalog):
    with pytest.raises(module.InvalidError, match=r"'wait'.*duration"):
        catalog.create_table("db.t", pa.schema([("wait", pa.duration("s"))]))
    table = catalog.create_table("db.t", "c INT")
    with pytest.raises(module.InvalidError, match="given twice"):
        table.append(pa.table([[1], [2]], names=["c", "C"]))
    with pytest.raises(TypeError, match="not str"):
        table.append("rows.csv")


def test_stream_that_fails_halfway_leaves_nothing(module, catalog, calve):
    batch = pa.record_batch({"c": range(1_000_000)})

    def batches():
        yield batch
        raise OSError("the line went dead")

    table = catalog.create_table("db.t", batch.schema)
    with pytest.raises(module.InvalidError, match="the line went dead"):
        table.append(pa.RecordBatchReader.from_batches(batch.schema, batches()))
    assert table.snapshot_id is None
    assert list(calve.warehouse.rglob("*.parquet")) == []


def test_damaged_table_is_an_error_for_every_reader(module, catalog, calve):
    table = catalog.create_table("db.t", "c INT")
    table.append({"c": [1]})
    (file,) = calve.warehouse.rglob("*.parquet")
    file.unlink()

    with pytest.raises(module.NotFoundError, match=file.name):
        table.scan().to_arrow()
    with pytest.raises(OSError, match=file.name):
        pa.table(table.scan())
