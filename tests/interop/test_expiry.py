"""Expiry keeps what the rules keep, and deletes only what nothing reaches and no reader can still want."""

import json
import random
import shutil
import time
from datetime import UTC, datetime

import pytest

from support.delete_files import deletion_vectors
from support.driver import DriverError
from support.samples import sample_schema
from support.small_table import SmallTable, ids_of, rows_of
from support.table_files import DAY_MS, HOUR_MS, TableFiles, path_of

NO_TAGS = {"calve.history.hourly-tags": "0", "calve.history.daily-tags": "0"}


def now_ms():
    return int(time.time() * 1000)


def create(driver, **properties):
    driver.create_table("db.t", schema="id BIGINT, part STRING", partition_by="part", properties=NO_TAGS | properties)


def overwrite(driver, *ids):
    """A snapshot for each id, in which that is the only row."""
    return [driver.overwrite("db.t", where="part = 'a'", rows=rows_of("a", n)) for n in ids]


def expire_now(driver, keep=1, **options):
    return driver.expire("db.t", retain_last=keep, older_than_ms=now_ms() + DAY_MS, grace_ms=0, **options)


@pytest.fixture
def files(calve):
    return TableFiles(calve)


def test_new_tables_get_upkeep_unless_the_user_says_otherwise(calve):
    source = calve.write("in.jsonl", '{"id": 1}\nnot JSON\n')
    delete = "write.metadata.delete-after-commit.enabled"
    for table, given in {"db.a": "x=y", "db.b": "calve.upkeep.enabled=false", "db.c": f"{delete}=false"}.items():
        calve.run("ingest", source, table, "--on-error", "dead-letter", "--property", given)
    found = [TableFiles(calve, f"db.{name}").metadata["properties"] for name in ("a", "a_dead_letters", "b", "c")]
    assert [(properties["calve.upkeep.enabled"], properties.get(delete)) for properties in found] == [
        ("true", "true"),
        ("true", "true"),
        ("false", None),
        ("true", "false"),
    ]


def test_a_table_keeps_its_last_thousand_snapshots(driver, files):
    create(driver)
    overwrite(driver, 1)

    def lengthen(metadata):
        (head,) = metadata["snapshots"]
        older = [head | {"snapshot-id": n + 1, "parent-snapshot-id": n} for n in range(1050)]
        metadata["snapshots"] = [*older, head | {"parent-snapshot-id": 1050}]

    files.edit(lengthen)
    assert driver.expire("db.t", batched=True)["expired"] == []
    assert driver.expire("db.t")["expired"] == list(range(1, 52))
    assert len(files.snapshot_ids()) == 1000


def test_another_engines_table_has_icebergs_retention_and_gets_no_tags(driver, java, files):
    java.create_table("db.t", sample_schema([]))
    snapshots = [java.append("db.t", [{"id": n}]) for n in range(3)]
    files.backdate([now_ms() - 6 * DAY_MS, now_ms() - 4 * DAY_MS, now_ms() - 2 * HOUR_MS])
    result = driver.expire("db.t")
    assert (result["expired"], result["deleted"]) == (snapshots[:1], 1)
    assert list(files.metadata["refs"]) == ["main"]
    assert ids_of(java.scan("db.t", snapshot=snapshots[1]).rows) == [0, 1]


def test_a_stream_never_shortens_the_history_of_another_engines_table(calve, java, files):
    java.create_table("db.t", sample_schema([]), properties={"history.expire.max-snapshot-age-ms": "1"})
    calve.run("ingest", calve.write("in.jsonl", [{"id": n} for n in range(110)]), "db.t", "--checkpoint-rows", 1)
    assert len(files.snapshot_ids()) == 110
    assert len(list(files.folder.rglob("*.metadata.json"))) > 110


def test_the_last_snapshot_of_each_recent_hour_and_day_is_tagged(driver, java, files):
    create(driver)
    snapshots = overwrite(driver, *range(7))
    driver.update_properties("db.t", remove=list(NO_TAGS))
    hour, day = now_ms() // HOUR_MS * HOUR_MS, now_ms() // DAY_MS * DAY_MS
    times = [day - 9 * DAY_MS, day - 3 * DAY_MS, day - 3 * DAY_MS + HOUR_MS, hour - 2 * HOUR_MS, hour - HOUR_MS - 1]
    files.backdate([*times, now_ms() + DAY_MS, now_ms() + DAY_MS])
    driver.create_ref("db.t", ref="calve-daily-2001-01-01", tag=True, snapshot=snapshots[0])
    driver.expire("db.t", retain_last=1, grace_ms=0)

    def name(kind, form, time_ms):
        return f"calve-{kind}-{datetime.fromtimestamp(time_ms / 1000, UTC):{form}}"

    refs = {ref: about["snapshot-id"] for ref, about in files.metadata["refs"].items()}
    assert refs.pop(name("daily", "%Y-%m-%d", times[4]), snapshots[4]) == snapshots[4]  # If that was yesterday.
    assert refs == {
        "main": snapshots[6],
        name("daily", "%Y-%m-%d", times[2]): snapshots[2],
        name("hourly", "%Y-%m-%dT%H", times[4]): snapshots[4],
    }
    assert files.snapshot_ids() == snapshots[2::2]
    assert ids_of(java.scan("db.t", snapshot=snapshots[2]).rows) == [2]


def test_a_tag_and_old_snapshots_expire_in_one_run(driver, java, files):
    create(driver)
    snapshots = [driver.append("db.t", rows=rows_of("a", n)) for n in range(3)] + overwrite(driver, 3, 4)
    driver.create_ref("db.t", ref="brief", tag=True, snapshot=snapshots[0], max_ref_age_ms=1)
    driver.create_ref("db.t", ref="lasting", tag=True, snapshot=snapshots[1])
    driver.create_ref("db.t", ref="side", snapshot=snapshots[3], min_snapshots_to_keep=2)
    assert expire_now(driver)["removed_refs"] == ["brief"]
    kept = [ids_of(java.scan("db.t", snapshot=snapshot).rows) for snapshot in files.snapshot_ids()]
    assert kept == [[0, 1], [0, 1, 2], [3], [4]]
    assert files.stored() == files.reached()


def test_a_consumer_keeps_its_position_and_is_reported_when_stale(driver, files):
    create(driver, **{"history.expire.max-ref-age-ms": "1"})
    snapshots = overwrite(driver, 1, 2, 3, 4)
    driver.create_ref("db.t", ref="calve-consumer-slow", tag=True, snapshot=snapshots[0])
    driver.create_ref("db.t", ref="calve-consumer-quick", tag=True, snapshot=snapshots[2])
    result = expire_now(driver, keep=2)
    assert (result["expired"], result["stale"]) == ([snapshots[1]], ["slow"])
    assert files.stored() == files.reached()


def test_a_staged_snapshot_outlives_the_window_and_can_be_published(calve, driver):
    create(driver, **{"history.expire.min-snapshots-to-keep": "1"})
    overwrite(driver, 1)
    staged = driver.append("db.t", rows=rows_of("b", 9), stage_only=True)
    overwrite(driver, 2, 3)
    assert len(driver.expire("db.t", grace_ms=0)["expired"]) == 2
    driver.cherry_pick("db.t", snapshot=staged)
    assert staged in expire_now(driver)["expired"]
    assert ids_of(calve.rows("db.t")) == [3, 9]


def test_snapshots_can_be_named(driver, files):
    create(driver)
    snapshots = overwrite(driver, 1, 2, 3)
    with pytest.raises(DriverError, match=r"usage: .*main"):
        driver.expire("db.t", snapshots=[snapshots[2]])
    assert driver.expire("db.t", snapshots=[snapshots[1]], grace_ms=0)["expired"] == [snapshots[1]]
    assert files.stored() == files.reached()


def test_nothing_goes_without_gc_or_in_a_dry_run(driver, files):
    create(driver)
    overwrite(driver, 1, 2, 3)
    before = files.everything()
    plan = expire_now(driver, dry_run=True)
    assert files.everything() == before
    driver.update_properties("db.t", set={"gc.enabled": "false"})
    assert "gc.enabled" in expire_now(driver)["skipped"]
    files.age()
    assert "gc.enabled" in driver.remove_orphans("db.t")["skipped"]
    assert files.everything() > before
    driver.update_properties("db.t", remove=["gc.enabled"])
    assert expire_now(driver) == plan
    assert plan["deleted"] == len(before - files.everything()) > 0


def test_a_reader_of_an_expired_snapshot_finishes(driver, java, files):
    create(driver)
    overwrite(driver, 1)
    being_read = str(files.metadata_file)
    overwrite(driver, 2)
    result = driver.expire("db.t", retain_last=1)
    assert (result["deleted"], result["waiting"]) == (0, 3)
    files.age()
    assert driver.remove_orphans("db.t")["files"] == []
    assert ids_of(java.scan(being_read).rows) == [1]
    driver.update_properties("db.t", set={"calve.history.file-grace-ms": "0"})
    assert driver.expire("db.t")["deleted"] == 3
    assert files.stored() == files.reached()


@pytest.mark.parametrize(("hours", "deleted"), [(5, 0), (7, 3)])
def test_the_grace_runs_from_when_a_file_stopped_being_current(driver, files, hours, deleted):
    create(driver)
    overwrite(driver, 1, 2)
    files.backdate([now_ms() - 30 * DAY_MS, now_ms() - hours * HOUR_MS])
    assert driver.expire("db.t", retain_last=1)["deleted"] == deleted


@pytest.mark.parametrize("spelling", ["file://{}", "file:{}", "{}", "file:///{}"])
def test_a_file_that_comes_back_is_not_deleted(calve, driver, spelling):
    create(driver)
    (file,) = driver.write_files("db.t", rows=rows_of("a", 1))
    driver.append("db.t", added=[file])
    overwrite(driver, 2)
    assert driver.expire("db.t", retain_last=1)["waiting"] == 3
    driver.append("db.t", added=[file | {"location": spelling.format(path_of(file["location"]))}])
    assert driver.expire("db.t", grace_ms=0)["deleted"] == 2
    assert ids_of(calve.rows("db.t")) == [1, 2]


def test_a_file_that_came_back_and_left_again_has_a_new_grace(driver, files):
    create(driver)
    (file,) = driver.write_files("db.t", rows=rows_of("a", 1))
    driver.append("db.t", added=[file])
    overwrite(driver, 2)
    files.backdate([now_ms() - 8 * HOUR_MS, now_ms() - 7 * HOUR_MS])
    driver.expire("db.t", retain_last=1, grace_ms=DAY_MS)
    driver.append("db.t", added=[file])
    overwrite(driver, 3)
    assert driver.expire("db.t", retain_last=1)["deleted"] == 2
    assert path_of(file["location"]).exists()


def test_a_file_registered_from_elsewhere_stays_its_owners(calve, driver, files):
    create(driver)
    (file,) = driver.write_files("db.t", rows=rows_of("a", 1))
    theirs = calve.write(f"{files.folder}2/mine.parquet", b"")
    shutil.move(path_of(file["location"]), theirs)
    driver.append("db.t", added=[file | {"location": str(theirs)}])
    overwrite(driver, 2)
    assert expire_now(driver)["deleted"] == 2
    assert theirs.exists()


def test_a_puffin_file_lives_while_any_of_its_vectors_does(driver, java, files):
    table = SmallTable(driver, 3)
    driver.update_properties("db.t", set=NO_TAGS)
    vectors = deletion_vectors((table.files["a"], [0]), (table.files["b"], [0]))
    driver.row_delta("db.t", added=vectors)
    table.drop_file("a", 0)
    expire_now(driver)
    assert ids_of(java.scan("db.t").rows) == [4]
    table.drop_file("b", 0)
    expire_now(driver)
    assert not path_of(vectors[0]["location"]).exists()
    assert files.stored() == files.reached()


def test_statistics_go_with_their_snapshot(driver, files):
    create(driver)
    for n in range(2):
        overwrite(driver, n)
        driver.compute_statistics("db.t")
    old, new = (path_of(file["statistics-path"]) for file in files.metadata["statistics"])
    expire_now(driver)
    assert (old.exists(), new.exists()) == (False, True)


def test_nothing_goes_if_a_kept_snapshot_cannot_be_read(driver, files):
    create(driver)
    overwrite(driver, 1, 2)
    path_of(files.manifests()[0]["manifest_path"]).unlink()
    files.age()
    before = files.everything()
    for remove in (lambda: expire_now(driver), lambda: driver.remove_orphans("db.t")):
        with pytest.raises(DriverError, match="cannot tell which files"):
            remove()
    assert files.everything() == before


def test_a_damaged_snapshot_can_be_expired(calve, driver, files):
    create(driver)
    snapshots = overwrite(driver, 1, 2)
    path_of(files.metadata["snapshots"][0]["manifest-list"]).unlink()
    assert expire_now(driver)["expired"] == snapshots[:1]
    assert ids_of(calve.rows("db.t")) == [2]


def test_a_purge_takes_the_files_in_their_grace_too(calve, driver, files):
    create(driver)
    overwrite(driver, 1, 2)
    assert driver.expire("db.t", retain_last=1)["waiting"] == 3
    folder = files.folder
    calve.run("drop", "db.t", "--purge")
    assert not folder.exists()


def test_a_stream_expires_its_history_as_it_runs(calve, java, files):
    properties = {"history.expire.min-snapshots-to-keep": 10, "write.metadata.previous-versions-max": 3} | NO_TAGS
    flags = [word for key, value in properties.items() for word in ("--property", f"{key}={value}")]
    source = calve.write("in.jsonl", [{"id": n} for n in range(120)])
    calve.run("ingest", source, "db.t", "--checkpoint-rows", 1, "--property", "calve.history.file-grace-ms=0", *flags)
    assert len(files.snapshot_ids()) == 10
    assert len(list(files.folder.rglob("*.metadata.json"))) == 4
    assert ids_of(java.scan("db.t").rows) == list(range(120))
    calve.run("check", "db.t", "--deep")


def test_a_list_of_a_newer_version_is_refused(driver, files):
    create(driver)
    overwrite(driver, 1, 2)
    driver.expire("db.t", retain_last=1)
    (record,) = (files.private / "expired").iterdir()
    record.write_text(json.dumps(json.loads(record.read_text()) | {"version": 2}))
    before = files.everything()
    with pytest.raises(DriverError, match="newer Calve"):
        expire_now(driver)
    assert files.everything() == before


def load(calve, *ids):
    """Puts each id in a source file of its own, and loads what is new."""
    for n in ids:
        calve.write(f"in/{n}.jsonl", [{"id": n}])
    properties = [word for pair in NO_TAGS.items() for word in ("--property", "=".join(pair))]
    calve.run("ingest", "in", "db.t", *([] if calve.warehouse.exists() else properties))


def test_ledger_segments_go_when_nothing_names_them(calve, driver, java, files):
    for start in (0, 5, 10):
        load(calve, *range(start, start + 5))
    assert len(list((files.private / "ledger").iterdir())) == 3
    java.append("db.t", [{"id": 100}])
    expire_now(driver)
    assert len(files.snapshot_ids()) == len(list((files.private / "ledger").iterdir())) == 1
    assert len(list((calve.folder / "in").iterdir())) == 15
    load(calve, 15)
    assert ids_of(calve.rows("db.t")) == [*range(16), 100]


def test_expiry_leaves_what_tells_a_streams_position_after_a_rollback(calve, driver, java, files):
    load(calve, 1)
    (first,) = files.snapshot_ids()
    load(calve, 2)
    java.roll_back("db.t", first)
    java.append("db.t", [{"id": 100}])
    java.append("db.t", [{"id": 101}])
    expire_now(driver)
    load(calve, 3)
    assert ids_of(java.scan("db.t").rows) == [1, 2, 3, 100, 101]
    expire_now(driver)
    assert len(files.snapshot_ids()) == 1


def test_a_stream_resumes_after_another_engine_compacts_expires_and_removes_orphans(calve, java, files):
    load(calve, *range(6))
    load(calve, 6)
    java.compact("db.t")
    java.expire_snapshots("db.t")
    for path in files.stored() - files.reached():
        if not any(part.startswith(("_", ".")) for part in path.relative_to(files.folder).parts):  # Spark's rule.
            path.unlink()
    calve.write("in/0.jsonl", [{"id": 50}], append=True)
    load(calve, 7)
    assert ids_of(java.scan("db.t").rows) == [*range(8), 50]


def test_an_expirer_follows_another_engines_expiry(driver, java, files):
    create(driver)
    overwrite(driver, 1, 2, 3)
    expire_now(driver, keep=2, remember=True)
    driver.append("db.t", rows=rows_of("a", 4))
    java.expire_snapshots("db.t")
    overwrite(driver, 5)
    expire_now(driver, remember=True)
    assert files.stored() == files.reached()


@pytest.mark.parametrize("seed", range(4))
def test_every_file_of_every_kept_snapshot_exists_and_nothing_else_remains(driver, java, files, seed):
    dice = random.Random(seed)
    modes = {f"write.{kind}.mode": "merge-on-read" for kind in ("delete", "update")}
    create(driver, **modes, **{"format-version": str(2 + seed % 2), "commit.manifest.min-count-to-merge": "3"})
    held = {}  # The ids in each snapshot.
    for step in range(40):
        refs = files.metadata["refs"]
        branch = dice.choice([name for name, ref in refs.items() if ref["type"] == "branch"] or ["main"])
        ids = held[refs[branch]["snapshot-id"]] if refs else set()
        action = dice.choice(
            ["append"] * 4 + ["delete", "overwrite", "ref", "drop", "move", "pack", "expire"] * len(refs)
        )
        if action == "append" or not ids:
            rows = rows_of(dice.choice("ab"), 2 * step, 2 * step + 1)
            held[driver.append("db.t", rows=rows, branch=branch)] = ids | {2 * step, 2 * step + 1}
        elif action == "delete":
            gone = dice.choice(sorted(ids))
            held[driver.delete_where("db.t", where=f"id = {gone}", branch=branch)] = ids - {gone}
        elif action == "overwrite":
            held[driver.overwrite("db.t", rows=rows_of("a", 2 * step), branch=branch)] = {2 * step}
        elif action == "ref":
            driver.create_ref(
                "db.t", ref=f"r{step}", tag=dice.random() < 0.5, snapshot=dice.choice(files.snapshot_ids())
            )
        elif action == "drop" and len(refs) > 1:
            driver.drop_ref("db.t", ref=dice.choice(sorted(refs.keys() - {"main"})))
        elif action == "move":
            driver.move_ref("db.t", ref=branch, snapshot=dice.choice(files.snapshot_ids()))
        elif action == "pack":
            driver.rewrite_manifests("db.t")
            held[files.metadata["current-snapshot-id"]] = held[refs["main"]["snapshot-id"]]
        else:
            grace_ms = dice.choice([0, HOUR_MS])
            driver.expire("db.t", retain_last=dice.randint(1, 4), grace_ms=grace_ms, remember=dice.random() < 0.7)
            assert files.stored() == files.reached() if grace_ms == 0 else files.stored() >= files.reached()
    expire_now(driver, keep=2, remember=True)
    assert files.stored() == files.reached()
    assert len(files.snapshot_ids()) < len(held)
    for snapshot in files.snapshot_ids():
        assert ids_of(java.scan("db.t", snapshot=snapshot).rows) == sorted(held[snapshot])
