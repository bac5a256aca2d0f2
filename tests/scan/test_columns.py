"""Where a column's values come from, and that filters see the same values as the output does."""

import json
import struct
from datetime import UTC, date, datetime

from support.table_builder import TableBuilder, column

ID = column(1, "id", "long")
ROW_ID, UPDATED = column(2147483540, "_row_id", "long"), column(2147483539, "_last_updated_sequence_number", "long")


def where(calve, table, predicate):
    found = [row["id"] for row in calve.rows(table, "--columns", "id", "--where", predicate)]
    assert calve.count(table, "--where", predicate) == len(found)
    return found


def test_a_missing_column_comes_from_the_partition_then_its_default_then_null(calve, tmp_path):
    default = {"initial-default": 5}
    schema = [ID, column(2, "part", "int", **default), column(3, "old", "int", **default), column(4, "new", "int")]
    builder = TableBuilder(tmp_path, schema, specs=[[], [(2, "identity", "int")]])
    builder.data(1, [{"id": 1}], fields=[ID], spec=1, partition=[7])
    builder.data(2, [{"id": 2}], fields=[ID])
    builder.data(3, [{"id": 3}])
    table = builder.build()
    assert [list(row.values()) for row in calve.rows(table)] == [[1, 7, 5, None], [2, 5, 5, None], [3, *[None] * 3]]
    expected = {"part = 7": [1], "part = 5": [2], "old = 5": [1, 2], "old IS NULL": [3], "new IS NULL": [1, 2, 3]}
    assert {predicate: where(calve, table, predicate) for predicate in expected} == expected


def test_a_file_without_ids_is_read_by_the_name_mapping(calve, tmp_path):
    mapping = json.dumps([{"field-id": 1, "names": ["id"]}, {"field-id": 2, "names": ["was"]}])
    builder = TableBuilder(tmp_path, [ID, column(2, "now", "int")], properties={"schema.name-mapping.default": mapping})
    builder.data(1, [{"id": i, "was": -i} for i in range(5)], fields=[column(2, "was", "int"), ID], ids=False)
    assert calve.rows(builder.build(), "--where", "now = -3") == [{"id": 3, "now": -3}]


def test_row_lineage_is_inherited_where_it_is_not_stored(calve, tmp_path):
    builder = TableBuilder(tmp_path, [ID])
    builder.data(1, [{"id": 1}])
    stored = [{"id": 2}, {"id": 3, "_row_id": 7, UPDATED["name"]: 1}, {"id": 4, "_row_id": 8}, {"id": 5}]
    seven, eight = ({ROW_ID["id"]: struct.pack("<q", number)} for number in (7, 8))
    file = builder.data(4, stored, fields=[ID, ROW_ID, UPDATED], first=100, lower_bounds=seven, upper_bounds=eight)
    builder.vector(5, file, [0])
    table = builder.build()
    printed = calve.rows(table, "--columns", "id,_row_id,_last_updated_sequence_number,_pos")
    assert [list(row.values()) for row in printed] == [[1, None, None, 0], [3, 7, 1, 1], [4, 8, 4, 2], [5, 103, 4, 3]]
    assert calve.rows(table, "--columns", "_file", "--where", "_pos = 3") == [{"_file": str(file)}]
    assert where(calve, table, "_row_id > 100") == [5]
    assert where(calve, table, f"_file <> '{file}'") == [1]


def test_bounds_written_before_a_promotion_still_prune(calve, tmp_path):
    old = [ID, column(2, "n", "int"), column(3, "x", "float"), column(4, "t", "date")]
    builder = TableBuilder(
        tmp_path, old, [ID, column(2, "n", "long"), column(3, "x", "double"), column(4, "t", "timestamp")]
    )
    bounds = {2: struct.pack("<i", -5), 3: struct.pack("<f", 1.5), 4: struct.pack("<i", 1)}
    row = {"id": 1, "n": -5, "x": 1.5, "t": date(1970, 1, 2)}
    file = builder.data(1, [row], fields=old, lower_bounds=bounds, upper_bounds=bounds)
    table = builder.build()
    assert where(calve, table, "n = -5 AND x = 1.5 AND t = '1970-01-02'") == [1]
    file.unlink()
    assert where(calve, table, "n > 0 OR x < 1.5 OR t < '1970-01-02'") == []


def test_misleading_metrics_lose_no_rows(calve, tmp_path):
    """UUID bounds in Java's signed order, a NaN bound, and counts that leave out the rows under a null struct."""
    builder = TableBuilder(
        tmp_path, [ID, column(2, "u", "uuid"), column(3, "x", "double"), column(4, "s", [column(5, "n", "int")])]
    )
    low, high, top = (bytes([byte] * 16) for byte in (0x01, 0x90, 0xF0))
    builder.data(
        1,
        [{"id": 1, "u": low, "x": 1.0, "s": {"n": 1}}, {"id": 2, "u": high, "x": 9.0}, {"id": 3, "u": top}],
        lower_bounds={2: high, 3: struct.pack("<d", float("nan"))},
        upper_bounds={2: low, 3: struct.pack("<d", float("nan"))},
        value_counts={5: 1},
        null_value_counts={5: 0},
    )
    table = builder.build()
    assert where(calve, table, f"u = '{top.hex()}'") == [3]
    assert where(calve, table, "x < 2") == [1]
    assert where(calve, table, "s.n IS NULL") == [2, 3]


def test_a_day_partition_may_be_an_int_or_a_date(calve, tmp_path):
    builder = TableBuilder(tmp_path, [ID, column(2, "ts", "timestamp")], specs=[[(2, "day", "int")]])
    for day, kind in ((1, "int"), (2, {"type": "int", "logicalType": "date"})):
        builder.data(day, [{"id": day, "ts": datetime(1970, 1, 1 + day, 12)}], partition=[day], types=[kind])
    table = builder.build()
    assert [where(calve, table, f"ts {sign} '1970-01-03'") for sign in ("<", ">=")] == [[1], [2]]
    assert calve.json("scan", table, "--where", "ts >= '1970-01-03'", "--explain")[2]["skipped"] == 1


def test_partitions_that_java_put_one_off_before_1970_are_found(calve, tmp_path):
    builder = TableBuilder(tmp_path, [ID, column(2, "ts", "timestamp")], specs=[[(2, "day", "int")]])
    builder.data(1, [{"id": 1, "ts": datetime(1969, 12, 31, 12)}], partition=[0])
    builder.data(2, [{"id": 2, "ts": datetime(1969, 12, 31, 0, 0, 0, 999999)}], partition=[-2])
    table = builder.build()
    assert where(calve, table, "ts >= '1969-12-31' AND ts < '1970-01-01'") == [1, 2]
    assert where(calve, table, "ts IN ('1969-12-31 12:00', '1969-12-31 00:00:00.999999')") == [1, 2]


def test_days_are_those_of_utc_in_any_time_zone(calve):
    times = [datetime(1969, 12, 31, 23, 59, 59, tzinfo=UTC), datetime(2023, 12, 31, 20, tzinfo=UTC)]
    source = calve.write("in.jsonl", [{"id": i, "ts": time.isoformat()} for i, time in enumerate(times)])
    calve.env["TZ"] = "IST-5:30"
    calve.run("ingest", source, "db.t", "--partition-by", "day(ts)")
    assert sorted(task.file.partition[0] for task in calve.pyiceberg("db.t").scan().plan_files()) == [-1, 19722]
    assert where(calve, "db.t", "ts < DATE '1970-01-01'") == [0]
    assert where(calve, "db.t", "ts BETWEEN '2023-12-31' AND '2024-01-01T01:30+05:30'") == [1]


def test_a_file_of_one_number_and_nan_differs_from_that_number(calve):
    source = calve.write("in.jsonl", [{"id": 1, "x": 2.0}, {"id": 2, "x": "NaN"}])
    calve.run("ingest", source, "db.t", "--schema", "x DOUBLE")
    for predicate in ("x <> 2.0", "x NOT IN (2, 3)", "x > 2", "NOT x <= 2", "isnan(x)", "x = 'NaN'"):
        assert where(calve, "db.t", predicate) == [2]


def test_a_filter_follows_a_rename_and_not_a_reused_name(calve):
    calve.run("ingest", calve.write("in.jsonl", [{"id": 1, "a": 5}]), "db.t")
    calve.pyiceberg("db.t").update_schema().rename_column("a", "b").commit()
    assert calve.rows("db.t", "--where", "b = 5") == [{"id": 1, "b": 5}]
    kind = calve.pyiceberg("db.t").schema().find_type("b")
    calve.pyiceberg("db.t").update_schema().delete_column("b").commit()
    calve.pyiceberg("db.t").update_schema().add_column("b", kind).commit()
    assert where(calve, "db.t", "b = 5") == []
    assert calve.rows("db.t", "--where", "b IS NULL") == [{"id": 1, "b": None}]
