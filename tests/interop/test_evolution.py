"""Changes to columns, partitioning, sort order and properties, as Iceberg Java reads them."""

import json

import pytest

from support.driver import DriverError
from support.peer import by_id

COLUMNS = """id BIGINT NOT NULL, n INT NOT NULL, price DECIMAL(5, 2), gone STRING, place ROW<x FLOAT, y INT>,
    points ARRAY<ROW<a INT, b INT>>, scores MAP<STRING, ROW<low INT, high INT>>"""
ROW = {
    "id": 1,
    "n": 2,
    "price": "3.50",
    "gone": "old",
    "place": {"x": 1.5, "y": 4},
    "points": [{"a": 5, "b": 6}],
    "scores": {"k": {"low": 7, "high": 8}},
}
MAPPING = "schema.name-mapping.default"
each_version = pytest.mark.parametrize("version", [1, 2, 3])


def edit(verb, path="", **more):
    return {"do": verb, "path": path, **more}


def create(driver, version, schema, **more):
    driver.create_table("db.t", schema=schema, properties={"format-version": str(version)}, **more)


def current(java, parts, key):
    metadata = java.metadata("db.t")["content"]
    wanted = metadata.get(f"current-{key}", metadata.get(f"default-{key}", metadata["default-sort-order-id"]))
    return next(part for part in metadata[parts] if part[key] == wanted)


def spec_of(java):
    fields = current(java, "partition-specs", "spec-id")["fields"]
    return [(field["field-id"], field["name"], field["transform"]) for field in fields]


@each_version
def test_old_files_are_read_through_every_kind_of_edit(calve, driver, java, version):
    create(driver, version, COLUMNS, partition_by="bucket(4, n)")
    first = driver.append("db.t", rows=[ROW])
    edits = [
        edit("drop", "gone"),
        edit("add", name="gone", type="STRING", doc="another column"),
        edit("rename", "n", name="count"),
        edit("widen", "count", type="BIGINT"),
        edit("make_optional", "count"),
        edit("widen", "price", type="DECIMAL(20, 2)"),
        edit("move", "price"),
        edit("move", "id", after="count"),
        edit("widen", "place.x", type="DOUBLE"),
        edit("move", "place.y"),
        edit("add", "place", name="tags", type="ARRAY<STRING>"),
        edit("drop", "points.element.a"),
        edit("add", "points.element", name="c", type="INT"),
        edit("rename", "scores.value.low", name="min"),
        edit("widen", "scores.value.high", type="BIGINT"),
        edit("doc", "id", doc="the key"),
        edit("identify", paths=["id"]),
    ]
    driver.alter_columns("db.t", edits=edits)
    old = {
        "price": "3.50",
        "count": 2,
        "id": 1,
        "place": {"y": 4, "x": 1.5, "tags": None},
        "points": [{"b": 6, "c": None}],
        "scores": {"k": {"min": 7, "high": 8}},
        "gone": None,
    }
    new = old | {"id": 2, "count": None, "price": "123456789012345678.00", "gone": "new"}
    driver.append("db.t", rows=[new])
    java.append("db.t", [new | {"id": 3, "count": 2**40}])

    assert by_id(java.scan("db.t").rows) == by_id(calve.rows("db.t")) == [old, new, new | {"id": 3, "count": 2**40}]
    assert json.dumps(by_id(calve.rows("db.t"))[0]) == json.dumps(old)
    assert java.scan("db.t", ("count", "eq", 2)).rows == [old]
    assert calve.rows("db.t", "--snapshot", first) == [ROW]
    schema = current(java, "schemas", "schema-id")
    assert (schema["schema-id"], schema["identifier-field-ids"]) == (1, [1])
    assert [field["doc"] for field in schema["fields"] if "doc" in field] == ["the key", "another column"]


def test_defaults(calve, driver, java):
    create(driver, 3, "id BIGINT")
    driver.append("db.t", rows=[{"id": 1}])
    defaults = {"ratio": ("DOUBLE", 1.0), "price": ("DECIMAL(5, 2)", "2.50"), "day": ("DATE", "2026-01-02")}
    adds = [edit("add", name=name, type=kind, default=value, required=True) for name, (kind, value) in defaults.items()]
    driver.alter_columns("db.t", edits=adds)
    driver.alter_columns("db.t", edits=[edit("default", "ratio", default=7.5)])
    driver.append("db.t", rows=[{"id": 2}])
    old = {"id": 1} | {name: value for name, (_, value) in defaults.items()}
    assert by_id(java.scan("db.t").rows) == by_id(calve.rows("db.t")) == [old, old | {"id": 2, "ratio": 7.5}]


REFUSALS = [
    (edit("drop", "nowhere"), "there is no column"),
    (edit("drop", "id"), "part of the table's key"),
    (edit("make_optional", "id"), "it may be null"),
    (edit("identify", paths=["price"]), "it may be null"),
    (edit("identify", paths=["points.element.a"]), "inside a list or map"),
    (edit("drop", "n"), "the table is partitioned by it"),
    (edit("drop", "place"), "the table is sorted by it"),
    (edit("drop", "points.element"), "part of a list or map"),
    (edit("drop", "only.one"), "no column would be left"),
    (edit("rename", "scores.value", name="v"), "part of a list or map"),
    (edit("widen", "by_point.key.x", type="BIGINT"), "keys of a map are fixed"),
    (edit("add", "by_point.key", name="y", type="INT"), "keys of a map are fixed"),
    (edit("make_optional", "scores.key"), "keys of a map are fixed"),
    (edit("widen", "id", type="INT"), "cannot be read as"),
    (edit("widen", "price", type="DECIMAL(9, 3)"), "cannot be read as"),
    (edit("move", "place.x", after="id"), "not another column of the same struct"),
    (edit("rename", "gone", name="PRICE"), "named like"),
    (edit("rename", "gone", name=""), "needs a name"),
    (edit("add", name="place.x", type="INT"), "named like"),
    (edit("add", name="n_bucket", type="INT"), "both a column and a partition field"),
    (edit("add", "price", name="x", type="INT"), "not a struct"),
    (edit("add", name="x", type="INT", required=True), "needs a default"),
    (edit("add", name="x", type="INT", default=1), "needs format version 3"),
    (edit("add", name="x", type="VARIANT"), "needs format version 3"),
]


def test_edits_that_would_break_the_table_are_refused(driver, java):
    create(driver, 2, f"{COLUMNS}, only ROW<one INT>, by_point MAP<ROW<x INT>, INT>", partition_by="bucket(4, n)")
    driver.alter_columns("db.t", edits=[edit("identify", paths=["id"])])
    driver.set_sort_order("db.t", terms=[["place.y", True, True]])
    before = java.metadata("db.t")["file"]
    for bad, message in REFUSALS:
        with pytest.raises(DriverError, match=message):
            driver.alter_columns("db.t", edits=[edit("doc", "id", doc="never"), bad])
    assert java.metadata("db.t")["file"] == before


@each_version
def test_a_former_partition_column_goes_only_after_its_files(driver, java, version):
    create(driver, version, "id BIGINT, part STRING", partition_by="part")
    driver.append("db.t", rows=[{"id": 1, "part": "a"}])
    driver.set_partitioning("db.t", partition_by="")
    with pytest.raises(DriverError, match="still partitioned by it"):
        driver.alter_columns("db.t", edits=[edit("drop", "part")])
    driver.overwrite("db.t", rows=[{"id": 1, "part": "a"}])
    driver.alter_columns("db.t", edits=[edit("drop", "part")])
    driver.append("db.t", rows=[{"id": 2}])
    assert by_id(java.scan("db.t").rows) == [{"id": 1}, {"id": 2}]
    with pytest.raises(DriverError, match="even a former one"):
        driver.alter_columns("db.t", edits=[edit("add", name="part", type="INT")])


def test_a_column_of_equality_deletes_stays(driver, java):
    create(driver, 2, "id BIGINT, name STRING")
    driver.append("db.t", rows=[{"id": 1, "name": "a"}])
    java.delete_by_equality("db.t", ["name"], [{"name": "a"}])
    with pytest.raises(DriverError, match="equality deletes use it"):
        driver.alter_columns("db.t", edits=[edit("drop", "name")])


def test_two_writers_add_columns_under_different_ids(driver, java):
    create(driver, 2, "id BIGINT")
    held = driver.alter_columns("db.t", edits=[edit("add", name="ours", type="INT")], hold=True)
    java.alter_column("db.t", "add", "theirs", "int")
    driver.commit("db.t", held=[held])
    assert [(f["id"], f["name"]) for f in current(java, "schemas", "schema-id")["fields"]][1:] == [
        (2, "theirs"),
        (3, "ours"),
    ]


def test_properties_follow_their_columns(calve, driver):
    metrics, bloom = "write.metadata.metrics.column.", "write.parquet.bloom-filter-enabled.column."
    properties = {
        f"{metrics}place.x": "full",
        f"{metrics}gone": "none",
        f"{bloom}a": "true",
        f"{bloom}b": "false",
        "write.orc.bloom.filter.columns": "gone, place.x",
        MAPPING: '[{"field-id": 4, "names": ["place"]}]',
    }
    driver.create_table("db.t", schema="a INT, b INT, gone INT, place ROW<x INT>", properties=properties)
    renames = [("place", "at"), ("a", "c"), ("b", "a"), ("c", "b")]
    driver.alter_columns("db.t", edits=[edit("drop", "gone"), *(edit("rename", old, name=new) for old, new in renames)])
    table = calve.pyiceberg("db.t")
    assert {key: value for key, value in table.properties.items() if "column" in key} == {
        f"{metrics}at.x": "full",
        f"{bloom}a": "false",
        f"{bloom}b": "true",
        "write.orc.bloom.filter.columns": "at.x",
    }
    assert {field.field_id: field.names for field in table.name_mapping()} == {1: ["b"], 2: ["a"], 4: ["place", "at"]}


@each_version
def test_partition_evolution(calve, driver, java, version):
    create(driver, version, "id BIGINT, at TIMESTAMP", partition_by="day(at), bucket(4, id)")
    day, four = (1000, "at_day", "day"), (1001, "id_bucket", "bucket[4]")
    eight, hour = (1002, "id_bucket_8", "bucket[8]"), (1003, "at_hour", "hour")
    steps = {"bucket(8, id), hour(at)": [eight, hour], "": [], "day(at), bucket(8, id)": [day, eight]}
    rows = [{"id": number, "at": f"2026-01-0{number + 1}T10:00:00.000000"} for number in range(7)]
    driver.append("db.t", rows=rows[:1])
    for step, (terms, fields) in enumerate(steps.items()):
        driver.set_partitioning("db.t", partition_by=terms)
        with_voids = [field if field in fields else (*field[:2], "void") for field in (day, four, eight, hour)]
        assert spec_of(java) == (with_voids if version == 1 else fields)
        driver.append("db.t", rows=[rows[2 * step + 1]])
        java.append("db.t", [rows[2 * step + 2]])

    driver.rename_partition_field("db.t", name="at_day", to="day")
    assert java.partition_fields("db.t") == ["day", "id_bucket", "id_bucket_8", "at_hour"]
    assert by_id(java.scan("db.t").rows) == by_id(calve.rows("db.t")) == rows
    assert [java.scan("db.t", ("id", "eq", row["id"])).rows for row in rows] == [[row] for row in rows]
    for name, message in [("id", "both a column and a partition field"), ("at_hour", "once had")]:
        with pytest.raises(DriverError, match=message):
            driver.rename_partition_field("db.t", name="day", to=name)


def test_sort_orders(driver, java):
    create(driver, 2, "id BIGINT, name STRING, tags ARRAY<STRING>")
    terms = [["name", False, False], ["bucket(4, id)", True, True]]
    for wanted, order_id in [(terms, 1), ([], 0), (terms[:1], 2), (terms, 1)]:
        driver.set_sort_order("db.t", terms=wanted)
        assert current(java, "sort-orders", "order-id")["order-id"] == order_id
    assert current(java, "sort-orders", "order-id")["fields"] == [
        {"source-id": 2, "transform": "identity", "direction": "desc", "null-order": "nulls-last"},
        {"source-id": 1, "transform": "bucket[4]", "direction": "asc", "null-order": "nulls-first"},
    ]
    for term, message in [("day(name)", "cannot apply day"), ("tags.element", "inside a list"), ("x", "no column")]:
        with pytest.raises(DriverError, match=message):
            driver.set_sort_order("db.t", terms=[[term, True, True]])


def test_properties(calve, driver):
    driver.create_table("db.t", schema="id BIGINT", properties={"old": "1"})
    driver.update_properties("db.t", set={"new": "2"}, remove=["old", "absent"])
    bad = {"format-version": "3", "commit.retry.num-retries": "x", "write.format.default": "csv", MAPPING: "{"}
    for key, value in (bad | {"calve.progress.main": "{}"}).items():
        with pytest.raises(DriverError, match=key):
            driver.update_properties("db.t", set={key: value})
    assert calve.pyiceberg("db.t").properties == {
        "new": "2",
        "write.parquet.compression-codec": "zstd",
        "calve.upkeep.enabled": "true",
        "write.metadata.delete-after-commit.enabled": "true",
    }
    with pytest.raises(DriverError, match="already_exists"):
        driver.create_table("db.t", schema="id BIGINT")
