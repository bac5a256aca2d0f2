"""`calve maintain`."""

import math
import random
from pathlib import Path

import pytest

from support.capped import capped
from support.layout import POSITION_DELETES, files_of, maintain, rows_by_file
from support.peer import by_id

NO_UPKEEP = ("--property", "calve.upkeep.enabled=false")
STEPS = ["compact", "deletes", "manifests", "statistics", "expire", "orphans"]


def load(calve, rows, files, *flags):
    source = calve.write("in.jsonl", rows)
    calve.run("ingest", source, "db.t", "--checkpoint-rows", math.ceil(len(rows) / files), *NO_UPKEEP, *flags)
    return rows


def numbered(count):
    return [{"id": number, "part": number % 2} for number in range(count)]


def everything_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_small_files_are_merged_and_the_stream_resumes(calve, pyiceberg):
    rows = load(calve, numbered(30), 3, "--partition-by", "part")
    before = everything_in(calve.warehouse / "db")
    plan = maintain(calve, "db.t", "--dry-run")
    assert list(plan) == STEPS
    assert [line.split(",")[0] for line in sorted(plan["compact"]["details"])] == ["part=0: 3 files", "part=1: 3 files"]
    assert "would rewrite 6 files" in calve.run("maintain", "db.t", "--dry-run").stdout
    assert everything_in(calve.warehouse / "db") == before

    done = maintain(calve, "db.t")["compact"]
    assert (done["rewritten_files"], done["added_files"]) == (6, 2)
    assert done["rewritten_bytes"] == plan["compact"]["rewritten_bytes"]
    assert by_id(pyiceberg.scan("db.t").rows) == rows
    assert calve.run("maintain", "db.t", "--steps", ",".join(STEPS[:4])).stdout.count("nothing to do") == 4

    calve.run("ingest", calve.write("in.jsonl", [{"id": 30, "part": 0}], append=True), "db.t")
    assert calve.count("db.t") == 31


def test_options_choose_the_files(calve):
    load(calve, numbered(30), 3, "--partition-by", "part")

    def planned(*flags):
        return maintain(calve, "db.t", "--steps", "compact", "--dry-run", *flags)["compact"]["rewritten_files"]

    assert planned("--where", "part = 1") == 3
    assert planned("--where", "id < 10") == 0
    assert planned("--where", "id < 10", "--rewrite-all") == 2
    assert (planned("--min-input-files", 3), planned("--min-input-files", 4)) == (6, 0)


def test_where_chooses_files_and_never_rows(calve):
    rows = load(calve, numbered(30), 3)
    maintain(calve, "db.t", "--where", "id = 3 OR id = 13")
    assert sorted(file["record_count"] for file in files_of(calve, "db.t")) == [10, 20]
    assert by_id(calve.rows("db.t")) == rows


def test_files_of_an_older_spec_move_to_the_current_one(calve, driver):
    rows = load(calve, numbered(30), 3, "--partition-by", "part")
    driver.set_partitioning("db.t", partition_by="truncate(10, id)")
    maintain(calve, "db.t")
    assert [(file["spec_id"], file["record_count"]) for file in files_of(calve, "db.t")] == [(1, 10)] * 3
    assert by_id(calve.rows("db.t")) == rows


@pytest.mark.parametrize(
    ("column", "ascending"),
    [
        ("BIGINT", [-(2**63), -1, 0, 255, 256, 2**63 - 1]),
        ("DOUBLE", ["-Infinity", -2.5, -1e-300, 0.0, 1.5, "Infinity", "NaN"]),
        ("DECIMAL(38, 1)", ["-" + "9" * 37 + ".0", "-0.1", "0.0", "1844674407370955161.6", "9" * 37 + ".0"]),
        ("STRING", ["", "\0", "\0\0", "\1", "a", "a" * 30, "a" * 30 + "\0", "a" * 31, "z", "é", "\U0001f9ca"]),
        ("BOOLEAN", [False, True]),
    ],
)
def test_the_order_of_values(calve, column, ascending):
    values = [None, *ascending]
    load(calve, [{"x": x} for x in random.Random(1).sample(values, len(values))], 2, "--schema", f"x {column}")
    for order, expected in [("x", values), ("x DESC", values[::-1]), ("x ASC NULLS LAST", [*ascending, None])]:
        maintain(calve, "db.t", "--steps", "compact", "--sort-order", order)
        assert [row["x"] for row in calve.rows("db.t")] == expected


def test_the_tables_sort_order_is_the_default(calve, driver):
    rows = load(calve, numbered(30), 3)
    driver.set_sort_order("db.t", terms=[["truncate(10, id)", False, False], ["id", True, True]])
    maintain(calve, "db.t")
    assert calve.rows("db.t") == rows[20:] + rows[10:20] + rows[:10]
    assert [file["sort_order_id"] for file in files_of(calve, "db.t")] == [1]


def test_a_z_order_lets_either_column_skip_files(calve):
    rng = random.Random(1)
    load(calve, [{"x": rng.random(), "y": f"user-{rng.randrange(10**6):06}"} for _ in range(65_000)], 2)
    maintain(
        calve,
        "db.t",
        "--steps",
        "compact",
        "--strategy",
        "zorder",
        "--sort-order",
        "x, y",
        "--target-file-size",
        "16KiB",
    )
    files = rows_by_file(calve, "db.t", "x", "y")
    assert len(files) >= 12
    assert sum(map(len, files)) == 65_000
    for column, value in [("x", 0.1), ("y", "user-900000")]:
        ranges = [(min(row[column] for row in rows), max(row[column] for row in rows)) for rows in files]
        assert sum(low <= value <= high for low, high in ranges) <= len(files) * 0.6


@pytest.mark.parametrize("version", [2, 3])
def test_a_sort_keeps_within_the_memory_limit(calve, version):
    count = 60_000  # 240 MB of rows.
    order = random.Random(1).sample(range(count), count)
    rows = "".join(f'{{"id": {number}, "text": "{number:04000}"}}\n' for number in order)
    calve.run("ingest", calve.write("in.jsonl", rows), "db.t", "--property", f"format-version={version}")
    spill = calve.folder / "spill"
    spill.mkdir()
    flags = ["--steps", "compact", "--sort-order", "id", "--memory-limit", "64MiB", "--spill-dir", spill]
    assert capped(calve, "maintain", "db.t", *flags, most_mib=170) == (0, "")
    assert [row["id"] for row in calve.rows("db.t", "--columns", "id")] == list(range(count))
    assert calve.rows("db.t", "--where", "id = 77") == [{"id": 77, "text": f"{77:04000}"}]
    assert list(spill.iterdir()) == []


@pytest.mark.parametrize("version", [2, 3])
def test_deletes_are_carried_through_a_spilled_sort_into_several_files(calve, driver, version):
    rows = [{"id": number} for number in random.Random(1).sample(range(40_000), 40_000)]
    load(calve, rows, 4, "--property", f"format-version={version}", "--property", "write.delete.mode=merge-on-read")
    held = driver.compact("db.t", sort_order="id", target=20_000, memory=1 << 20, rewrite_all=True, hold=True)
    gone = {0, 4095, 4096, 39_999, *range(7, 40_000, 101)}
    driver.delete_where("db.t", where=f"id IN ({', '.join(map(str, gone))})")
    driver.commit("db.t", held=[held])
    assert len(files_of(calve, "db.t")) > 1
    assert [row["id"] for row in calve.rows("db.t")] == [number for number in range(40_000) if number not in gone]


def test_position_deletes_are_merged_and_those_of_gone_files_shed(calve, driver):
    load(calve, numbered(400), 2, "--property", "write.delete.mode=merge-on-read")
    for where in ["id > 0 AND id < 201", "id = 300"]:
        driver.delete_where("db.t", where=where)
    report = maintain(calve, "db.t", "--steps", "compact,deletes", "--where", "id < 100")
    assert (report["compact"]["rewritten_files"], report["deletes"]["merged_files"]) == (1, 2)
    assert [file["record_count"] for file in files_of(calve, "db.t", POSITION_DELETES)] == [2]
    assert sorted(row["id"] for row in calve.rows("db.t")) == [0, *range(201, 300), *range(301, 400)]


def test_deletes_that_the_table_keeps_by_file_are_merged_by_file(calve, driver):
    load(calve, numbered(40), 2, "--property", "write.delete.mode=merge-on-read")
    driver.delete_where("db.t", where="id IN (1, 21)")
    driver.delete_where("db.t", where="id IN (2, 22)")
    calve.run("maintain", "db.t", "--property", "write.delete.granularity=file")
    assert maintain(calve, "db.t", "--steps", "deletes")["deletes"]["merged_files"] == 2
    assert maintain(calve, "db.t", "--steps", "deletes")["deletes"]["merged_files"] == 0
    assert [file["record_count"] for file in files_of(calve, "db.t", POSITION_DELETES)] == [2, 2]
    assert calve.count("db.t") == 36


def test_statistics_build_on_the_last_until_many_rows_are_deleted(calve, driver):
    load(calve, numbered(100), 2)
    assert maintain(calve, "db.t", "--steps", "statistics")["statistics"]["read_files"] == 2
    driver.append("db.t", rows=numbered(120)[90:])
    assert maintain(calve, "db.t", "--steps", "statistics")["statistics"]["read_files"] == 1
    assert driver.distinct_counts("db.t") == {"id": 120, "part": 2}
    driver.delete_where("db.t", where="id < 50")
    assert maintain(calve, "db.t", "--steps", "statistics")["statistics"]["read_files"] == 2
    assert driver.distinct_counts("db.t") == {"id": 70, "part": 2}


def test_a_damaged_file_is_named_and_nothing_changes(calve):
    load(calve, numbered(30), 3)
    damaged = Path(files_of(calve, "db.t")[1]["file_path"].removeprefix("file://"))
    damaged.write_bytes(b"\0" * damaged.stat().st_size)
    before = everything_in(calve.warehouse / "db")
    assert damaged.name in calve.run("maintain", "db.t", status=1).stderr
    assert everything_in(calve.warehouse / "db") == before


def test_expiry_and_orphans(calve):
    rows = load(calve, numbered(30), 3)
    stray = calve.write("warehouse/db/t/data/stray.parquet", "x")
    flags = ["--older-than", "0s", "--retain-last", 1, "--file-grace", "0s", "--orphan-age", "0s", "--force"]
    assert maintain(calve, "db.t", "--dry-run", *flags)["orphans"]["details"][0].endswith(stray.name)
    report = maintain(calve, "db.t", *flags)
    assert (report["expire"]["expired_snapshots"] >= 3, report["orphans"]["orphan_files"]) == (True, 1)
    assert len(list(stray.parent.iterdir())) == 1
    assert calve.rows("db.t") == rows


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--steps", "compact,tidy"], 2, "there is no step"),
        (["--strategy", "sort"], 2, "no sort order"),
        (["--strategy", "binpack", "--sort-order", "id"], 2, "takes no sort order"),
        (["--sort-order", "nope"], 2, "no such column"),
        (["--sort-order", "day(id)"], 2, "cannot sort by"),
        (["--sort-order", "zorder(id"], 2, "expected"),
        (["--sort-order", "id NULLS"], 2, "expected"),
        (["--where", "id <"], 2, "expected"),
        (["--orphan-age", "1h"], 2, "--force"),
        (["--enable", "--disable"], 2, "excludes"),
        (["--property", "calve.upkeep.cpu-percent=0"], 1, "calve.upkeep.cpu-percent"),
        (["--property", "calve.compaction.sort-order=nope"], 2, "no such column"),
    ],
)
def test_bad_options_change_nothing(calve, flags, status, message):
    load(calve, numbered(4), 2)
    before = everything_in(calve.warehouse / "db")
    assert message in calve.run("maintain", "db.t", *flags, status=status).stderr
    assert everything_in(calve.warehouse / "db") == before
