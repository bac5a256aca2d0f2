"""Files that other programs wrote, added to a table where they lie."""

from datetime import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import orc

from support.driver import DriverError
from support.peer import by_id


def write(calve, name, rows):
    path = calve.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    (orc if name.endswith(".orc") else pq).write_table(pa.Table.from_pylist(rows), path)
    return str(path)


def partitions_of(java, fields):
    files = sorted(java.files("db.t"), key=lambda file: file["path"])
    return [[file["partition"].get(str(1000 + n)) for n in range(fields)] for file in files]


@pytest.mark.parametrize("version", [1, 2, 3])
def test_files_without_ids_are_read_by_name(calve, driver, java, pyiceberg, version):
    properties = {"format-version": str(version)}
    driver.create_table("db.t", schema="id BIGINT, name STRING, more INT", properties=properties)
    files = [write(calve, f"{n}.parquet", [{"name": f"n{n}", "id": n}]) for n in (1, 2)]
    driver.register_files("db.t", files=files)
    driver.alter_columns("db.t", edits=[{"do": "rename", "path": "name", "name": "title"}])
    rows = [{"id": n, "title": f"n{n}", "more": None} for n in (1, 2)]
    assert by_id(calve.rows("db.t")) == by_id(pyiceberg.scan("db.t").rows) == rows
    assert pyiceberg.scan("db.t", ("title", "eq", "n2")).files == 1
    # Java's generic reader ignores the name mapping, so it is asked only for the entries.
    assert sorted(file["path"].removeprefix("file://") for file in java.files("db.t")) == files
    with pytest.raises(DriverError, match="may hold another column under the name"):
        driver.alter_columns("db.t", edits=[{"do": "add", "name": "name", "type": "STRING"}])


def test_partitions_come_from_the_rows(calve, driver, java):
    columns = "id BIGINT, at TIMESTAMP, name STRING"
    driver.create_table("db.t", schema=columns, partition_by="day(at), bucket(2, id), name")
    long_name = "a name that is longer than its bounds"

    def file(name, *rows):
        return write(calve, name, [{"id": n, "at": datetime(1969, 12, day, n), "name": text} for n, day, text in rows])

    # Ids 1, 2 and 4 are in bucket 0, and 3 is in bucket 1.
    files = [file("a.parquet", (3, 31, "x")), file("b.parquet", (1, 30, long_name), (2, 30, long_name))]
    driver.register_files("db.t", files=files)
    assert partitions_of(java, 3) == [["1969-12-31", 1, "x"], ["1969-12-30", 0, long_name]]

    for rows in (
        [(2, 30, "x"), (3, 30, "x"), (4, 30, "x")],
        [(1, 30, "x"), (1, 31, "x")],
        [(1, 30, "x"), (1, 30, None)],
    ):
        with pytest.raises(DriverError, match=r"invalid: cannot register .*c\.parquet: it has rows of several"):
            driver.register_files("db.t", files=[file("c.parquet", *rows)])


def test_partitions_come_from_folder_names(calve, driver, java):
    driver.create_table("db.t", schema="id BIGINT, day DATE NOT NULL, city STRING", partition_by="day, city")
    files = [
        write(calve, "day=2026-01-01/city=a%2Fb c/1.parquet", [{"id": 1}]),
        write(calve, "day=2026-01-02/city=__HIVE_DEFAULT_PARTITION__/2.orc", [{"id": 2}]),
        write(calve, "day=2026-01-03/city=wrong/3.parquet", [{"id": 3, "city": "stored"}]),
    ]
    driver.register_files("db.t", files=files)
    expected = [["2026-01-01", "a/b c"], ["2026-01-02", None], ["2026-01-03", "stored"]]
    assert partitions_of(java, 2) == [[row["day"], row["city"]] for row in by_id(calve.rows("db.t"))] == expected
    assert calve.count("db.t", "--where", "city = 'a/b c'") == 1

    for folder, message in [
        ("day=soon", "no value of type date"),
        ("day=__HIVE_DEFAULT_PARTITION__", "day"),
        ("x", "day"),
    ]:
        with pytest.raises(DriverError, match=rf"invalid: .*4\.parquet.*{message}"):
            driver.register_files("db.t", files=[write(calve, f"{folder}/4.parquet", [{"id": 4}])])


def test_a_file_is_registered_once(calve, driver):
    driver.create_table("db.t", schema="id BIGINT")
    file = write(calve, "in/a.parquet", [{"id": 1}])
    (calve.folder / "link.parquet").symlink_to(file)
    with pytest.raises(DriverError, match="is added twice"):
        driver.register_files("db.t", files=[file, "link.parquet"])
    held = driver.register_files("db.t", files=[file], hold=True)
    calve.pyiceberg("db.t").add_files([file])
    with pytest.raises(DriverError, match="already_exists"):
        driver.commit("db.t", held=[held])
    for spelling in (f"file://{file}", "in/../in/a.parquet", "link.parquet"):
        with pytest.raises(DriverError, match="already_exists"):
            driver.register_files("db.t", files=[spelling])
    driver.register_files("db.t", files=[write(calve, "other/a.parquet", [{"id": 2}])])
    assert calve.count("db.t") == 2


def test_one_bad_file_keeps_all_out(calve, driver):
    driver.create_table("db.t", schema="id BIGINT")
    good = write(calve, "good.parquet", [{"id": 1}])
    for bad in (
        write(calve, "text.parquet", [{"id": "x"}]),
        str(calve.write("junk.parquet", "PAR1")),
        "absent.parquet",
    ):
        with pytest.raises(DriverError, match=bad):
            driver.register_files("db.t", files=[good, bad])
    assert calve.count("db.t") == 0


def test_every_column_must_be_the_tables(calve, driver):
    columns = "a BIGINT, b BIGINT, `c d` ARRAY<ROW<x BIGINT>>, e MAP<STRING, BIGINT>"
    row = {"a": 1, "b": 2, "c d": [{"x": 3}], "e": {"k": 4}}
    driver.create_table("db.t", schema=columns)
    driver.create_table("db.twin", schema=columns)
    driver.create_table("db.swapped", schema="b BIGINT, a BIGINT")
    twin, swapped = (driver.write_files(name, rows=[row])[0]["location"] for name in ("db.twin", "db.swapped"))
    wider = write(calve, "wider.parquet", [{"c d": [{"x": 1, "y": 2}]}])
    for file, message in [(swapped, "another field id"), (wider, "lacks its column .y")]:
        with pytest.raises(DriverError, match=message):
            driver.register_files("db.t", files=[file])
    driver.register_files("db.t", files=[twin])
    assert calve.rows("db.t") == [row]


def test_columns_must_keep_their_names_until_the_commit(calve, driver):
    driver.create_table("db.t", schema="id BIGINT, n BIGINT")
    held = driver.register_files("db.t", files=[write(calve, "a.parquet", [{"id": 1, "n": 2}])], hold=True)
    driver.alter_columns("db.t", edits=[{"do": "rename", "path": "n", "name": "m"}])
    with pytest.raises(DriverError, match="conflict: the table's columns have changed"):
        driver.commit("db.t", held=[held])
