"""Calve's metadata tables beside Iceberg Java's, on tables that Java wrote."""

import io
import json
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.samples import COLUMNS, NESTED, PRIMITIVES, sample_rows, sample_schema, sample_spec

OF_TABLE = ["snapshots", "history", "refs", "metadata_log_entries"]
OF_SNAPSHOT = ["manifests", "files", "data_files", "delete_files", "partitions"]


def in_order(rows):
    return sorted(rows, key=lambda row: json.dumps(row, sort_keys=True))


def comparable(name, rows):
    """Java spells an absent bound "null", and gives an empty map or none as its writer chose."""
    for row in rows:
        for summary in row.get("partition_summaries", []):
            summary |= {key: None for key, value in summary.items() if value == "null"}
        if name.endswith("files"):
            row |= {key: sorted(value, key=str) or None for key, value in row.items() if isinstance(value, list)}
    return in_order(rows)


def assert_same_as_java(calve, java, names, ref=None):
    for name in names:
        theirs = java.metadata_table("db.t", name, ref)["rows"]
        ours = calve.rows(f"db.t.{name}", *(["--ref", ref] if ref else []))
        assert comparable(name, ours) == comparable(name, theirs), name


def make_history(calve, java, version):
    """Three specs, each kind of delete, a rollback, a branch and a tag. Returns the first snapshots."""
    columns = [COLUMNS["string"], COLUMNS["date"], COLUMNS["struct"]]
    schema = sample_schema(columns)
    java.create_table("db.t", schema, sample_spec(schema, ("date", "month")), {"format-version": str(version)})
    first = java.append("db.t", sample_rows(columns))
    second = java.append("db.t", sample_rows(columns, 10))
    java.roll_back("db.t", first)
    java.repartition("db.t", [["id", "bucket[2]"], ["string", "truncate[1]"]])
    java.append("db.t", sample_rows(columns, 20))
    java.change_rows("db.t", ("id", "eq", 1), merge_on_read=False)
    if version > 1:
        java.change_rows("db.t", ("id", "gt", 22))
        java.delete_by_equality("db.t", ["id"], [{"id": 2}])
    refs = calve.pyiceberg("db.t").manage_snapshots()
    if version < 3:  # PyIceberg cannot write version 3.
        refs.create_branch(second, "dev", 9**12, 8**12, 3).create_tag(first, "start").commit()
    return first, second


@pytest.mark.parametrize("version", [1, 2, 3])
def test_rows_are_javas(calve, java, version):
    make_history(calve, java, version)
    assert calve.count("db.t.delete_files") >= 2 or version == 1
    assert_same_as_java(calve, java, OF_TABLE + OF_SNAPSHOT)
    if version < 3:
        assert_same_as_java(calve, java, OF_SNAPSHOT, "dev")


def arrow_shape(kind):
    if pa.types.is_struct(kind):
        return [(field.name, arrow_shape(field.type)) for field in kind]
    if pa.types.is_map(kind):
        return {arrow_shape(kind.key_type): arrow_shape(kind.item_type)}
    if pa.types.is_list(kind):
        return [arrow_shape(kind.value_type)]
    names = {"int32": "int", "int64": "long", "bool": "boolean", "date32[day]": "date"}
    return {**names, "timestamp[us, tz=UTC]": "timestamptz"}.get(str(kind), str(kind).replace("decimal128", "decimal"))


def iceberg_shape(kind):
    if isinstance(kind, str):
        return kind
    if kind["type"] == "struct":
        return [(field["name"], iceberg_shape(field["type"])) for field in kind["fields"]]
    return {kind["key"]: kind["value"]} if kind["type"] == "map" else [iceberg_shape(kind["element"])]


def test_columns_are_javas_in_every_output(calve, java):
    make_history(calve, java, 2)
    for name in OF_TABLE + OF_SNAPSHOT:
        printed = {
            form: calve.run("scan", f"db.t.{name}", "--output", form, text=False).stdout
            for form in ("arrow", "parquet", "csv", "table")
        }
        arrow = pa.ipc.open_stream(printed["arrow"]).read_all()
        arrow.validate(full=True)
        assert arrow_shape(pa.struct(arrow.schema)) == iceberg_shape(java.metadata_table("db.t", name)["schema"])
        assert pq.read_table(io.BytesIO(printed["parquet"])).to_pylist() == arrow.to_pylist()
        assert printed["csv"].decode().startswith(",".join(arrow.column_names))
        assert printed["table"].decode().split()[0] == arrow.column_names[0]
        assert calve.count(f"db.t.{name}") == arrow.num_rows > 0


def test_metrics_of_every_type_without_partitions(calve, java):
    java.create_table("db.t", sample_schema(PRIMITIVES + NESTED))
    assert_same_as_java(calve, java, OF_TABLE + OF_SNAPSHOT)
    java.append("db.t", sample_rows(PRIMITIVES + NESTED))
    assert_same_as_java(calve, java, OF_SNAPSHOT)


def test_a_chosen_snapshot_narrows_history_to_its_line(calve, java):
    first, second = make_history(calve, java, 2)

    def column(name, column, *choice):
        return [row[column] for row in calve.rows(f"db.t.{name}", *choice)]

    assert column("snapshots", "snapshot_id", "--ref", "dev") == [first, second]
    assert column("history", "snapshot_id", "--snapshot", second) == [first, second, first]
    assert column("refs", "name", "--ref", "start") == ["start"]
    assert set(column("metadata_log_entries", "latest_snapshot_id", "--snapshot", first)) == {None, first}
    moment = column("history", "made_current_at")[1]
    assert sum(column("partitions", "record_count", "--as-of", moment)) == 12


def test_columns_where_and_limit_across_batches(calve):
    calve.run("ingest", calve.write("in.jsonl", [{"id": i} for i in range(1100)]), "db.t", "--partition-by", "id")
    where = ("--where", "readable_metrics.id.lower_bound >= 1000 AND content = 0")
    rows = calve.rows("db.t.files", "--columns", "record_count,readable_metrics.id.upper_bound", *where)
    assert in_order(rows) == [
        {"record_count": 1, "readable_metrics": {"id": {"upper_bound": i}}} for i in range(1000, 1100)
    ]
    assert calve.count("db.t.files", *where, "--limit", 7) == 7
    rows = calve.rows("db.t.partitions", "--columns", "partition", "--where", "partition.id > 0", "--limit", 1050)
    assert rows == [{"partition": {"id": i}} for i in range(1, 1051)]


def test_names_paths_and_refusals(calve):
    source = calve.write("in.jsonl", [{"id": 1}, {"id": 2}])
    calve.run("ingest", source, "db.t")
    assert calve.count("warehouse/db/t#files") == calve.count("db.t.FILES") == 1
    assert "db.t.refs has no column" in calve.run("scan", "db.t.refs", "--columns", "id", status=2).stderr
    assert "no plan" in calve.run("scan", "db.t.refs", "--explain", status=2).stderr
    assert "no table db.t.entries" in calve.run("scan", "db.t.entries", status=1).stderr
    assert "no table db.files" in calve.run("scan", "db.files", status=1).stderr

    calve.catalog.create_namespace("db.t")
    calve.catalog.register_table("db.t.files", calve.pyiceberg("db.t").metadata_location)
    assert calve.rows("db.t.files") == [{"id": 1}, {"id": 2}]


def test_secrets_in_summaries_are_masked(calve):
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}]), "db.t")
    calve.pyiceberg("db.t").append(pa.table({"id": [2]}), {"api.token": "hunter2", "from": "db://me:hunter2@host"})
    summary = calve.rows("db.t.snapshots")[-1]["summary"]
    assert (summary["api.token"], summary["from"]) == ("***", "db://me:***@host")


def manifest_list_of(calve):
    return Path(calve.pyiceberg("db.t").current_snapshot().manifest_list.removeprefix("file:")).resolve()


def test_our_manifest_list_cut_between_blocks_is_refused(calve):
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1}, {"id": 2}]), "db.t", "--checkpoint-rows", 1)
    path = manifest_list_of(calve)
    reader = fastavro.reader(io.BytesIO(path.read_bytes()))
    with path.open("wb") as file:
        fastavro.writer(file, reader.writer_schema, [next(reader)], metadata=reader.metadata)
    assert f"{path}: it is cut short" in calve.run("scan", "db.t", status=1).stderr


def test_javas_manifest_list_is_refused_if_cut_but_not_for_wrong_totals(calve, java):
    java.create_table("db.t", sample_schema([]))
    java.append("db.t", [{"id": 1}])
    metadata = Path(calve.pyiceberg("db.t").metadata_location.removeprefix("file:"))
    content = json.loads(metadata.read_text())
    content["snapshots"][0]["summary"]["total-data-files"] = "50"
    metadata.write_text(json.dumps(content))
    assert calve.rows("db.t") == [{"id": 1}]

    path = manifest_list_of(calve)
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.index(whole[-16:]) + 16])
    assert f"{path}: it is cut short" in calve.run("scan", "db.t", status=1).stderr
