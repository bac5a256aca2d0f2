"""Deletes, updates and upserts through the library, as Calve and the peers read them."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest

from support.driver import DriverError
from support.peer import by_id

T = "db.t"
MERGE_ON_READ = {f"write.{command}.mode": "merge-on-read" for command in ("delete", "update", "merge")}
DATA, POSITION_DELETES, EQUALITY_DELETES = 0, 1, 2
INDEX = 1 << 20


def create(driver, version=2, properties=MERGE_ON_READ, schema="id BIGINT, state STRING", partition_by=""):
    properties = {"format-version": str(version), **properties}
    driver.create_table(T, schema=schema, partition_by=partition_by, properties=properties)


def orders(ids, state="new"):
    return [{"id": number, "state": state} for number in ids]


def live_files(calve, content):
    table = calve.pyiceberg(T)
    manifests = table.current_snapshot().manifests(table.io)
    files = [entry.data_file for manifest in manifests for entry in manifest.fetch_manifest_entry(table.io)]
    return [file for file in files if file.content == content]


def local(location):
    return Path(location.removeprefix("file://"))


def stored_files(calve):
    return {path for path in calve.warehouse.glob("db/t/data/**/*") if path.is_file()}


def counts(inserted=0, updated=0, deleted=0):
    return {"inserted": inserted, "updated": updated, "deleted": deleted}


@pytest.fixture
def expect(calve, java, pyiceberg):
    def check(rows):
        assert by_id(calve.rows(T)) == by_id(rows)
        assert by_id(java.scan(T).rows) == by_id(rows)
        if not live_files(calve, EQUALITY_DELETES):
            assert by_id(pyiceberg.scan(T).rows) == by_id(rows)

    return check


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("properties", [{}, MERGE_ON_READ], ids=["copy-on-write", "merge-on-read"])
def test_each_change_in_each_mode(calve, driver, expect, version, properties):
    create(driver, version, properties, partition_by="state")
    driver.append_rows(T, rows=orders(range(20)))
    driver.delete_where(T, where="id < 3")
    assert driver.row_counts(T) == counts(deleted=3)
    driver.update_where(T, where="id <= 4", values={"state": "sent"})
    assert driver.row_counts(T) == counts(updated=2)
    driver.upsert(T, rows=orders([7, 30], "paid"), key=["id"])
    assert driver.row_counts(T) == counts(inserted=1, updated=1)
    driver.delete_by_key(T, rows=[{"id": 4}, {"id": 19}, {"id": 99}], key=["id"])
    assert driver.row_counts(T) == counts(deleted=2)

    expect(orders([3], "sent") + orders([5, 6, *range(8, 19)]) + orders([7, 30], "paid"))
    formats = {file.file_format.name for file in live_files(calve, POSITION_DELETES)}
    assert formats == ({2: {"PARQUET"}, 3: {"PUFFIN"}}.get(version, set()) if properties else set())
    assert not live_files(calve, EQUALITY_DELETES)


def test_whole_files_are_dropped_unread(calve, driver, expect):
    create(driver, partition_by="state")
    driver.append_rows(T, rows=orders(range(5)) + orders([5], "paid"))
    (doomed,) = [file for file in live_files(calve, DATA) if file.record_count == 5]
    local(doomed.file_path).unlink()
    driver.delete_where(T, where="state = 'new'")
    assert driver.row_counts(T) == counts(deleted=5)
    expect(orders([5], "paid"))


@pytest.mark.parametrize("version", [2, 3])
def test_a_file_goes_with_its_last_row(calve, driver, expect, version):
    create(driver, version)
    driver.append_rows(T, rows=orders([1, 2]))
    driver.delete_by_key(T, rows=[{"id": 1}], key=["id"])
    driver.upsert(T, rows=orders([2], "paid"), key=["id"])
    expect(orders([2], "paid"))
    assert (len(live_files(calve, DATA)), live_files(calve, POSITION_DELETES)) == (1, [])


def test_nothing_to_change_makes_no_snapshot(driver):
    create(driver)
    snapshot = driver.append_rows(T, rows=orders([1, 3]))
    assert driver.delete_where(T, where="id = 2") == snapshot
    assert driver.update_where(T, where="id = 2", values={"state": "paid"}) == snapshot
    assert driver.delete_by_key(T, rows=[{"id": 2}], key=["id"]) == snapshot
    assert driver.upsert(T, rows=[], key=["id"]) == snapshot


def test_position_deletes_are_sorted_and_bounded_in_full(calve, driver, expect):
    create(driver, properties={**MERGE_ON_READ, "write.metadata.metrics.default": "none"})
    for first in range(0, 90_000, 30_000):
        driver.append(T, rows=orders(range(first, first + 30_000)))
    driver.delete_where(T, where="id NOT IN (0, 30000, 60000)")
    expect(orders([0, 30_000, 60_000]))

    (deletes,) = live_files(calve, POSITION_DELETES)
    paths = sorted(file.file_path for file in live_files(calve, DATA))
    stored = pq.read_table(local(deletes.file_path)).to_pylist()
    assert stored == [{"file_path": path, "pos": position} for path in paths for position in range(1, 30_000)]
    bounds = [side[2147483546].decode() for side in (deletes.lower_bounds, deletes.upper_bounds)]
    assert bounds == [paths[0], paths[-1]]


def test_one_vector_holds_every_earlier_delete(calve, driver, java, expect):
    create(driver, properties={**MERGE_ON_READ, "write.delete.granularity": "file"})
    driver.append_rows(T, rows=orders(range(6)))
    driver.delete_where(T, where="id = 0")
    java.put_properties(T, {"format-version": "3"})
    driver.delete_where(T, where="id = 1")
    java.change_rows(T, ("id", "eq", 2))
    driver.delete_by_key(T, rows=[{"id": 3}], key=["id"])
    expect(orders([4, 5]))
    (vector,) = live_files(calve, POSITION_DELETES)
    assert (vector.file_format.name, vector.record_count) == ("PUFFIN", 4)


def test_vectors_outlive_the_expiry_of_their_neighbours(driver, java, expect):
    create(driver, 3)
    driver.append_rows(T, rows=orders([1, 2, 3]))
    driver.append_rows(T, rows=orders([4, 5, 6]))
    driver.delete_where(T, where="id IN (1, 4)")
    driver.delete_where(T, where="id = 2")
    driver.append_rows(T, rows=orders([7]))
    java.expire_snapshots(T)
    expect(orders([3, 5, 6, 7]))


@pytest.mark.parametrize("equality", [False, True])
def test_keys_are_unique_across_partitions_and_specs(driver, java, expect, equality):
    create(driver, schema="id BIGINT, created DATE", partition_by="month(created)")
    driver.append_rows(T, rows=[{"id": number, "created": "2024-01-05"} for number in (1, 2, 3)])
    java.repartition(T, [("created", "day")])
    driver.upsert(T, rows=[{"id": 1, "created": "2024-03-09"}], key=["id"], equality=equality)
    driver.delete_by_key(T, rows=[{"id": 2}], key=["id"], equality=equality)
    expect([{"id": 1, "created": "2024-03-09"}, {"id": 3, "created": "2024-01-05"}])


def test_equality_deletes_hold_only_the_key(calve, driver):
    create(driver, partition_by="state")
    driver.upsert(T, rows=orders([1]), key=["id"], equality=True)
    (deletes,) = live_files(calve, EQUALITY_DELETES)
    assert pq.read_table(local(deletes.file_path)).to_pylist() == [{"id": 1}]
    assert len(calve.pyiceberg(T).spec().fields) == 1


@pytest.mark.parametrize("options", [{}, {"index": INDEX}, {"index": 10_000}, {"equality": True}], ids=str)
def test_the_last_of_a_key_wins_over_all_old_rows(driver, expect, options):
    create(driver)
    driver.append_rows(T, rows=orders([1, 1, 2]))
    driver.append_rows(T, rows=orders([1]))
    driver.upsert(T, rows=[{"id": 1, "state": str(number)} for number in range(20)], key=["id"], **options)
    expect(orders([1], "19") + orders([2]))


@pytest.mark.parametrize("equality", [False, True])
def test_composite_and_nested_keys(driver, expect, equality):
    create(driver, schema="id BIGINT, a STRING, s STRUCT<other: INT, b: STRING>")
    keys = [("ab", "c"), ("a", "bc"), ("", "abc")]
    rows = [{"id": number, "a": a, "s": {"other": number, "b": b}} for number, (a, b) in enumerate(keys * 2)]
    driver.append_rows(T, rows=rows[:3])
    driver.upsert(T, rows=[rows[4]], key=["a", "s.b"], equality=equality)
    expect([rows[0], rows[2], rows[4]])


def test_the_key_defaults_to_the_identifier_fields(driver, expect):
    fields = [
        {"id": 1, "name": "id", "type": "long", "required": True},
        {"id": 2, "name": "state", "type": "string", "required": False},
    ]
    create(driver, schema={"type": "struct", "fields": fields, "identifier-field-ids": [1]})
    driver.upsert(T, rows=orders([1, 2]))
    driver.upsert(T, rows=orders([1], "paid"))
    expect(orders([1], "paid") + orders([2]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"rows": [{"id": 1}] * 8 + [{}], "key": ["id"]}, "invalid: the key column .id. is null in row 9"),
        ({"rows": [], "key": ["real"]}, "usage: .real. cannot be part of a key: it is a double"),
        ({"rows": [], "key": ["tags.element"]}, "usage: .* in a list or map"),
        ({"rows": []}, "usage: no key was given"),
        ({"rows": [{"id": 1}], "key": ["id"], "equality": True}, "usage: .* need format version 2"),
    ],
)
def test_refusals_leave_nothing_behind(calve, driver, arguments, message):
    create(driver, 1, schema="id BIGINT, real DOUBLE, tags ARRAY<STRING>")
    driver.append(T, rows=[{"id": number} for number in range(1000)])
    before = stored_files(calve)
    with pytest.raises(DriverError, match=message):
        driver.upsert(T, **arguments)
    assert (stored_files(calve), calve.count(T)) == (before, 1000)


def test_a_failed_update_leaves_nothing_behind(calve, driver):
    create(driver, properties={}, schema="id BIGINT NOT NULL, state STRING")
    driver.append_rows(T, rows=orders([1, 2]))
    before = stored_files(calve)
    with pytest.raises(DriverError, match=r"invalid: .*id"):
        driver.update_where(T, where="id = 1", values={"id": None})
    assert stored_files(calve) == before


def test_an_unknown_mode_is_refused(driver):
    create(driver, properties={"write.delete.mode": "merge"})
    with pytest.raises(
        DriverError, match=r"write\.delete\.mode is .merge., but must be copy-on-write or merge-on-read"
    ):
        driver.delete_where(T, where="id = 1")


RIVALS = {
    "append": (lambda java, _: java.append(T, orders([1, 9])), [2, 3, 9]),
    "position": (lambda java, _: java.change_rows(T, ("id", "eq", 2)), [3]),
    "rewrite": (lambda java, _: java.change_rows(T, ("id", "eq", 2), merge_on_read=False), [3]),
    "equality": (lambda java, _: java.delete_by_equality(T, ["id"], orders([1]), insert=True), [2, 3]),
    "compaction": (lambda java, _: java.compact(T), [2, 3]),
    "rollback": (lambda java, first: java.roll_back(T, first), [0, 2, 3]),
    "upgrade": (lambda java, _: java.put_properties(T, {"format-version": "3"}), [2, 3]),
}


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("rival", RIVALS)
def test_an_upsert_follows_a_commit_that_beat_it(driver, java, expect, version, rival):
    create(driver, version)
    first = driver.append_rows(T, rows=orders(range(4)))
    driver.delete_by_key(T, rows=[{"id": 0}], key=["id"], index=INDEX)
    held = [driver.upsert(T, rows=orders([1], "paid"), key=["id"], index=INDEX, hold=True)]
    driver.rehearse(T, held=held)
    commit, others = RIVALS[rival]
    commit(java, first)
    driver.commit(T, held=held)
    expect(orders([1], "paid") + orders(others))

    driver.upsert(T, rows=orders([0, 1, 2, 3, 9], "sent"), key=["id"], index=INDEX)
    assert driver.row_counts(T) == counts(inserted=4 - len(others), updated=1 + len(others))
    expect(orders([0, 1, 2, 3, 9], "sent"))


def test_a_kept_index_reads_only_new_files(calve, driver):
    create(driver)
    driver.append_rows(T, rows=orders(range(4)))
    (first,) = live_files(calve, DATA)
    driver.upsert(T, rows=orders([0], "paid"), key=["id"], index=INDEX)
    hidden = local(first.file_path).rename(calve.folder / "hidden")
    driver.upsert(T, rows=orders([0, 1], "sent"), key=["id"], index=INDEX)
    hidden.rename(local(first.file_path))
    assert by_id(calve.rows(T)) == orders([0, 1], "sent") + orders([2, 3])


@pytest.mark.parametrize("properties", [{}, MERGE_ON_READ], ids=["copy-on-write", "merge-on-read"])
@pytest.mark.parametrize(("level", "left"), [("serializable", [5]), ("snapshot", [0, 5])])
def test_isolation_decides_about_rows_added_meanwhile(driver, java, expect, properties, level, left):
    create(driver, properties={**properties, "write.delete.isolation-level": level})
    driver.append_rows(T, rows=orders([1, 5]))
    held = [driver.delete_where(T, where="id < 3", hold=True)]
    driver.rehearse(T, held=held)
    java.append(T, orders([0]))
    driver.commit(T, held=held)
    expect(orders(left))


def test_work_is_kept_unless_a_commit_rules_it_out(calve, driver, java):
    create(driver, properties={})
    driver.append_rows(T, rows=orders([1, 2, 3]))
    for number, rival, kept in [(1, lambda: java.append(T, orders([9])), True), (2, lambda: java.compact(T), False)]:
        before = stored_files(calve)
        held = [driver.delete_where(T, where=f"id = {number}", hold=True)]
        driver.rehearse(T, held=held)
        (written,) = stored_files(calve) - before
        rival()
        driver.commit(T, held=held)
        assert written.exists() == kept
        assert (written in [local(file.file_path) for file in live_files(calve, DATA)]) == kept


def test_a_transaction_on_a_branch_sees_its_own_changes(calve, driver):
    create(driver, 3)
    driver.append_rows(T, rows=orders([1]))
    on = {"branch": "audit", "hold": True}
    held = [
        driver.upsert(T, rows=orders([2, 3, 4]), key=["id"], **on),
        driver.update_where(T, where="id < 3", values={"state": "paid"}, **on),
        driver.delete_by_key(T, rows=[{"id": 2}, {"id": 3}], key=["id"], **on),
    ]
    driver.commit(T, held=held)
    assert by_id(calve.rows(T, "--ref", "audit")) == orders([1], "paid") + orders([4])
    assert calve.rows(T) == orders([1])


@pytest.mark.parametrize("properties", [{}, MERGE_ON_READ], ids=["copy-on-write", "merge-on-read"])
def test_rows_keep_their_ids(driver, java, properties):
    create(driver, 3, properties)
    driver.append_rows(T, rows=orders(range(5)))
    driver.delete_where(T, where="id = 0")
    driver.update_where(T, where="id = 1", values={"state": "paid"})
    driver.upsert(T, rows=orders([9, 2], "sent"), key=["id"])
    driver.upsert(T, rows=orders([3], "sent"), key=["id"], equality=True)
    lineage = {key: (row_id, updated) for key, row_id, updated in java.lineage(T, "id")}
    assert [lineage[key] for key in (1, 2, 4)] == [(1, 3), (2, 4), (4, 1)]
    assert [(lineage[key][0] > 4, lineage[key][1]) for key in (9, 3)] == [(True, 4), (True, 5)]


def test_a_file_that_is_listed_twice_is_refused(driver, java):
    create(driver)
    files = driver.write_files(T, rows=orders([1, 2]))
    driver.append(T, added=files)
    driver.append(T, added=files)
    with pytest.raises(DriverError, match="twice"):
        driver.delete_where(T, where="id = 1")
    assert len(java.scan(T).rows) == 4
