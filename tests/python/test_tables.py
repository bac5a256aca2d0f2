"""Tables through the module, checked with the program and PyIceberg."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pyarrow as pa
import pytest

from support.layout import files_of


def rows(*ids, name="a"):
    return [{"id": n, "name": name} for n in ids]


def by_id(found):
    return sorted(found, key=lambda row: row["id"])


def data_files(calve):
    return list(calve.warehouse.rglob("*.parquet"))


@pytest.fixture
def table(catalog):
    return catalog.create_table("db.t", "id BIGINT, name STRING")


def test_create_list_and_drop(module, catalog, calve):
    table = catalog.create_table(
        "a.b.t", "id INT, ts TIMESTAMPTZ", partition_by=["day(ts)", "bucket(4, id)"], key="id", properties={"n": 1}
    )

    peer = calve.pyiceberg("a.b.t")
    assert [field.name for field in peer.spec().fields] == ["ts_day", "id_bucket"]
    assert peer.schema().identifier_field_names() == {"id"}
    assert (table.name, table.properties["n"], table.snapshot_id) == ("a.b.t", "1", None)
    assert (catalog.namespaces(), catalog.namespaces("a"), catalog.tables("a.b")) == (["a"], ["a.b"], ["a.b.t"])
    with pytest.raises(module.AlreadyExistsError):
        catalog.create_table("a.b.t", "id INT")
    catalog.drop_table("a.b.t", purge=True)
    for gone in (lambda: catalog.table("a.b.t"), table.scan):
        with pytest.raises(module.NotFoundError, match=r"a\.b\.t"):
            gone()


def test_handle_does_not_write_to_another_table_of_its_name(module, catalog, table, calve):
    catalog.drop_table("db.t")
    catalog.create_table("db.t", "id BIGINT, name STRING")
    with pytest.raises(module.NotFoundError):
        table.append(rows(1))
    assert calve.count("db.t") == 0


def test_catalog_by_name_and_by_properties(module, calve, bucket):
    properties = {"type": "hadoop", "warehouse": bucket.url, **bucket.properties()}
    module.connect(properties=properties).create_table("db.t", "id BIGINT, name STRING").append(rows(1))
    lines = "".join(f"    {key}: '{value}'\n" for key, value in properties.items())
    config = calve.write("lakes.yaml", f"catalog:\n  lake:\n{lines}")

    lake = module.connect(catalog="lake", config=config)

    assert lake.table("db.t").scan().to_pylist() == lake.sql("FROM lake.db.t").to_pylist() == rows(1)
    assert properties["s3.secret-access-key"] not in repr(lake)
    with pytest.raises(module.UsageError, match="no catalog 'pond'"):
        module.connect(catalog="pond", config=config)


def test_append_and_overwrite(table, calve):
    assert table.append(rows(1, 2, 3)) == 3
    assert table.overwrite(rows(7, name="b"), where="id >= 2") == 1
    assert by_id(calve.pyiceberg("db.t").scan().to_arrow().to_pylist()) == rows(1) + rows(7, name="b")
    table.overwrite(rows(9))
    assert calve.rows("db.t") == rows(9)
    table.overwrite([])
    assert calve.count("db.t") == 0
    calve.run("check", "db.t")


def test_no_rows_make_no_snapshot(table):
    assert (table.append([]), table.upsert([], "id").inserted, table.delete("id = 1")) == (0, 0, 0)
    assert table.snapshot_id is None


@pytest.mark.parametrize("where", [None, "id > 0"])
def test_overwrite_does_not_swallow_rows_that_came_meanwhile(module, table, calve, where):
    table.append(rows(1))
    batch = pa.RecordBatch.from_pylist(rows(3))

    def batches():
        table.append(rows(2))
        yield batch

    with pytest.raises(module.ConflictError):
        table.overwrite(pa.RecordBatchReader.from_batches(batch.schema, batches()), where=where)
    assert by_id(calve.rows("db.t")) == rows(1, 2)
    assert len(data_files(calve)) == 2


@pytest.mark.parametrize(("version", "mode"), [(2, "copy-on-write"), (2, "merge-on-read"), (3, "merge-on-read")])
def test_upsert_and_delete(module, catalog, calve, version, mode):
    properties = {"format-version": version, "write.merge.mode": mode, "write.delete.mode": mode}
    table = catalog.create_table("db.t", "id BIGINT, name STRING", properties=properties)
    table.append(rows(1, 2, 3))

    done = table.upsert(rows(2, 4, name="b") + rows(2, name="c"), key=["id"])

    assert done == module.UpsertResult(inserted=1, updated=1)
    assert table.delete("id = 3 OR name = 'b'") == 2
    assert by_id(calve.pyiceberg("db.t").scan().to_arrow().to_pylist()) == rows(1) + rows(2, name="c")
    calve.run("check", "db.t")


def test_upsert_needs_a_key(module, catalog, table):
    with pytest.raises(module.UsageError, match="key"):
        table.upsert(rows(1))
    with pytest.raises(module.UsageError, match="no column 'nr'"):
        table.upsert(rows(1), key="nr")
    with pytest.raises(module.InvalidError, match="null"):
        table.upsert(rows(1, None), key="id")
    keyed = catalog.create_table("db.keyed", "id BIGINT, name STRING", key="id")
    assert [keyed.upsert(rows(1)).updated for _ in range(2)] == [0, 1]


def test_scan_chooses_columns_rows_and_time(module, catalog, table):
    table.append(rows(1, 2, 3))
    first, before = table.snapshot_id, table.scan()
    catalog.sql("ALTER TABLE db.t CREATE TAG v1")
    (made,) = table.inspect("snapshots", "committed_at").to_arrow()[0].to_pylist()
    table.append(rows(4))

    assert table.scan("id", where="id > 1", limit=2).to_pylist() == [{"id": 2}, {"id": 3}]
    assert table.scan().count() == table.scan(as_of=datetime.now(UTC)).count() == 4
    for past in (before, table.scan(snapshot=first), table.scan(ref="v1"), table.scan(as_of=made.isoformat())):
        assert past.to_pylist() == rows(1, 2, 3)
    assert before.to_json() == "".join(f'{{"id":{n},"name":"a"}}\n' for n in (1, 2, 3))
    with pytest.raises(module.UsageError, match="nope"):
        table.scan(where="nope = 1")
    with pytest.raises(module.NotFoundError):
        table.scan(snapshot=5)


def test_table_opened_by_its_path_only_reads(module, catalog, table):
    table.append(rows(1))
    by_path = catalog.table(table.location)
    assert by_path.scan().to_pylist() == rows(1)
    with pytest.raises(module.UsageError, match="by its name"):
        by_path.append(rows(2))


def test_changes(catalog):
    table = catalog.create_table("db.t", "id BIGINT, name STRING", key="id")
    table.append(rows(1, 2))
    first = table.snapshot_id
    table.upsert(rows(1, name="b"))
    second = table.snapshot_id
    table.delete("id = 2")

    def shown(changes):
        return [(row["_change_type"], row["id"], row["name"]) for row in changes]

    update = [("UPDATE_BEFORE", 1, "a"), ("UPDATE_AFTER", 1, "b")]
    assert shown(table.changes(first, second)) == update
    assert shown(table.changes()) == [("INSERT", 1, "a"), ("INSERT", 2, "a"), *update, ("DELETE", 2, "a")]


def test_schema_changes(module, catalog, calve):
    table = catalog.create_table("db.t", "id INT, old STRING, at ROW<x INT>")
    table.append([{"id": 1, "old": "a", "at": {"x": 1}}])

    table.add_column("it's `new`", "DECIMAL(5, 1)")
    table.add_column("y", "INT", parent="at")
    table.drop_column("at.x")
    table.rename_column("old", "name")
    table.widen_column("id", "BIGINT")
    table.append([{"id": 2**40, "it's `new`": 3, "at": {"y": 2}}])

    assert by_id(calve.rows("db.t")) == [
        {"id": 1, "name": "a", "at": {"y": None}, "it's `new`": None},
        {"id": 2**40, "name": None, "at": {"y": 2}, "it's `new`": "3.0"},
    ]
    assert table.schema.field("id").type == pa.int64()
    with pytest.raises(module.Error):
        table.widen_column("id", "INT")


def test_append_is_refused_if_its_column_goes_meanwhile(module, table, calve):
    batch = pa.RecordBatch.from_pylist(rows(1))

    def batches():
        yield batch
        table.drop_column("name")

    with pytest.raises(module.ConflictError, match="columns"):
        table.append(pa.RecordBatchReader.from_batches(batch.schema, batches()))
    assert data_files(calve) == []


def test_properties(module, catalog, table):
    table.set_properties({"a": True, "b": "x"})
    table.set_properties({"b": None})
    assert (table.properties["a"], "b" in table.properties) == ("true", False)
    secret = {"s3.secret-access-key": "hush"}
    for store in (table.set_properties, lambda given: catalog.create_table("db.u", "id INT", properties=given)):
        with pytest.raises(module.UsageError, match="every reader"):
            store(secret)


def test_append_keeps_the_tables_sort_order(catalog, table):
    catalog.sql("ALTER TABLE db.t WRITE ORDERED BY id DESC")
    table.append(rows(1, 3, 2))
    assert table.scan().to_pylist() == rows(3, 2, 1)


def test_maintain(module, table, calve):
    for n in range(4):
        table.append(rows(n))

    assert [step.name for step in table.maintain(steps=["compact", "expire"], dry_run=True)] == ["compact", "expire"]
    assert len(files_of(calve, "db.t")) == 4
    table.maintain()
    assert len(files_of(calve, "db.t")) == 1
    assert by_id(table.scan()) == rows(0, 1, 2, 3)
    with pytest.raises(module.UsageError, match="no option 'fast'"):
        table.maintain(fast=True)


def test_threads_share_a_table(table):
    table.set_properties({"commit.retry.num-retries": 100})
    start = threading.Barrier(4)

    def work(thread):
        start.wait()
        for n in range(5):
            table.append(rows(thread * 5 + n))
            assert table.scan().count() > n

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert by_id(table.scan()) == rows(*range(20))
