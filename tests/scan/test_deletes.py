"""Which rows each kind of delete removes, on tables whose sequence numbers and partitions the test sets."""

import json
import struct

import pytest

from support.table_builder import PATH_ID, TableBuilder, column

ID, PART, NAME = column(1, "id", "long"), column(2, "part", "int"), column(3, "name", "string")
BY_PART = [(2, "identity", "int")]


def rows(*ids, **more):
    return [{"id": i, **more} for i in ids]


def ids(calve, table, *flags):
    path = table.build()
    found = [row["id"] for row in calve.rows(path, "--columns", "id", *flags)]
    assert calve.count(path, *flags) == len(found)
    return found


@pytest.fixture
def table(tmp_path):
    """Spec 0 is unpartitioned, 1 and 2 are by `part`, and 3 has only a void field."""
    return TableBuilder(tmp_path, [ID, PART, NAME], specs=[[], BY_PART, BY_PART, [(2, "void", "int")]])


def test_position_deletes_reach_files_of_their_own_commit_but_not_later(calve, table):
    files = [table.data(seq, rows(*range(seq * 10, seq * 10 + 5))) for seq in (1, 2, 3)]
    table.positions(2, *((file, pos) for file in files for pos in (0, 3, 3, 77)))
    assert ids(calve, table) == [11, 12, 14, 21, 22, 24, 30, 31, 32, 33, 34]


def test_position_deletes_stay_in_their_partition(calve, table):
    files = [table.data(1, rows(part, part=part), spec=1, partition=[part]) for part in (1, 2)]
    table.positions(2, *((file, 0) for file in files), spec=1, partition=[1])
    table.positions(2, (files[1], 0))
    assert ids(calve, table) == [2]


def test_positions_count_the_rows_that_a_filter_skips(calve, table):
    table.vector(2, table.data(1, rows(*range(10))), [0, 7])
    assert ids(calve, table, "--where", "id >= 6") == [6, 8, 9]


def test_a_vector_hides_position_files_but_not_equality_deletes(calve, table):
    first, second = table.data(1, rows(0, 1, 2, 3, 4)), table.data(1, rows(5, 6))
    table.positions(2, (first, 0), (second, 0))
    table.positions(2, (first, 1), referenced_data_file=str(first))
    table.vector(3, first, [2])
    table.equalities(2, [1], rows(3))
    assert sorted(ids(calve, table)) == [0, 1, 4, 6]


def test_a_position_file_is_not_opened_for_paths_outside_its_bounds(calve, table):
    first, second = table.data(1, rows(0, 1)), table.data(2, rows(2, 3))
    only = {PATH_ID: str(first).encode()}
    table.positions(3, (first, 0), lower_bounds=only, upper_bounds=only)
    table.positions(3, (second, 0), lower_bounds={PATH_ID: b"/"}, upper_bounds={PATH_ID: b"0"})
    table.positions(3, (second, 1), lower_bounds={PATH_ID: b"x"}, upper_bounds={PATH_ID: b"z"}).unlink()
    assert ids(calve, table) == [1, 3]


def test_equality_deletes_reach_only_older_files(calve, table):
    for seq in (1, 2, 3, 4):
        table.data(seq, rows(seq * 10, name="a") + rows(seq * 10 + 1, name="b"))
    table.equalities(4, [3], [{"name": "b"}])
    table.equalities(2, [3], [{"name": "a"}, {"name": "b"}])
    assert ids(calve, table) == [20, 30, 40, 41]


@pytest.mark.parametrize(
    ("scope", "left"),
    [({}, []), ({"spec": 3, "partition": [None]}, []), ({"spec": 1, "partition": [7]}, [2, 3, 4])],
)
def test_equality_deletes_are_global_only_without_a_partition(calve, table, scope, left):
    table.data(1, rows(1, part=7, name="a"), spec=1, partition=[7])
    table.data(2, rows(2, part=8, name="a"), spec=1, partition=[8])
    table.data(3, rows(3, part=7, name="a"), spec=2, partition=[7])
    table.data(4, rows(4, part=7, name="a"))
    table.equalities(5, [3], [{"name": "a"}], **scope)
    assert ids(calve, table) == left
    assert ids(calve, table, "--where", "part = 7") == [i for i in left if i != 2]


def test_keys_match_whole_and_null_equals_null(calve, table):
    keys = [(1, "a"), (1, None), (None, "a"), (None, None), (1, ""), (0, None), (2, "a")]
    table.data(1, [{"id": i, "part": part, "name": name} for i, (part, name) in enumerate(keys)])
    table.equalities(2, [3, 2], [{"part": 1, "name": None}, {"part": None, "name": None}])
    table.equalities(2, [1], rows(6), id_type="long")
    assert ids(calve, table) == [0, 2, 4, 5]


def test_only_the_metrics_of_the_key_rule_out_an_equality_delete(calve, table):
    def metrics(count, least, most):
        bounds = {"lower_bounds": {1: struct.pack("<q", least)}, "upper_bounds": {1: struct.pack("<q", most)}}
        return {"value_counts": {1: count}, "null_value_counts": {1: 0}, **bounds}

    table.data(1, rows(1, 2, 3, name="a"), **metrics(3, 1, 3))
    table.equalities(2, [1], rows(4), **metrics(1, 4, 4)).unlink()
    table.equalities(2, [1], rows(3), **metrics(1, 3, 3))
    table.equalities(2, [1], rows(1, name="z"), lower_bounds={3: b"z"}, upper_bounds={3: b"z"})
    assert ids(calve, table, "--where", "name = 'a'") == [2]


def test_keys_follow_the_schema_through_drops_promotions_and_defaults(calve, tmp_path):
    old = [ID, PART, {**NAME, "required": True}]
    new = [ID, column(2, "part", "long"), column(4, "added", "string", **{"initial-default": "x"})]
    table = TableBuilder(tmp_path, old, new)
    table.data(1, [{"id": i, "part": i, "name": str(i)} for i in range(4)], fields=old)
    table.equalities(2, [3], [{"name": "0"}], fields=old)
    table.equalities(3, [2], [{"part": 1}])
    table.equalities(3, [1, 4], [{"id": 2, "added": "x"}, {"id": 3, "added": None}])
    assert calve.rows(table.build()) == [{"id": 3, "part": 3, "added": "x"}]


def test_a_date_key_applies_in_a_snapshot_from_before_its_promotion(calve, tmp_path):
    old = [ID, column(2, "day", "date")]
    table = TableBuilder(tmp_path, old, [ID, column(2, "day", "timestamp")], specs=[[], [(2, "day", "int")]])
    table.data(1, [{"id": 1, "day": 1}, {"id": 2, "day": 2}], fields=old)
    table.data(1, [{"id": 3, "day": 1}], fields=old, spec=1, partition=[1])
    table.equalities(2, [2], [{"day": 1}], fields=old)
    metadata = json.loads(table.build().read_text())
    metadata["snapshots"][0]["schema-id"] = 0
    path = calve.write("old.metadata.json", json.dumps(metadata))
    assert calve.rows(path, "--snapshot", 1, "--columns", "id", "--where", "day >= '1970-01-02'") == [{"id": 2}]


def test_a_nested_key_is_read_but_not_shown(calve, tmp_path):
    key, other = column(3, "key", "int"), column(4, "other", "int")
    old = [ID, column(2, "s", [key, other])]
    table = TableBuilder(tmp_path, old, [ID, column(2, "s", [other])])
    structs = [{"key": 1, "other": 10}, {"key": 2, "other": 20}, {"key": None, "other": 30}, None]
    table.data(1, [{"id": i, "s": s} for i, s in enumerate(structs)], fields=old)
    table.equalities(2, [3], [{"s": {"key": 1}}, {"s": None}], fields=old)
    assert calve.rows(table.build()) == [{"id": 1, "s": {"other": 20}}]
    assert ids(calve, table) == [1]


CONTRADICTIONS = {
    "second deletion vector": lambda table, file: [table.vector(3, file, [0]), table.vector(4, file, [1])],
    "older than": lambda table, file: [table.vector(1, file, [0])],
    "another partition": lambda table, file: [table.vector(3, file, [0], spec=1, partition=[1])],
    "but the table records": lambda table, file: [table.vector(3, file, [0], record_count=2)],
    "ends after": lambda table, file: [table.vector(3, file, [0], content_size_in_bytes=2**50)],
    "negative": lambda table, file: [table.positions(3, (file, -1))],
    "no schema": lambda table, file: [table.equalities(3, [9], rows(1))],
    "lacks": lambda table, file: [table.equalities(3, [3], rows(1), fields=[ID])],
}


@pytest.mark.parametrize("cause", CONTRADICTIONS)
def test_deletes_that_break_the_rules_are_refused_by_name(calve, table, cause):
    deletes = CONTRADICTIONS[cause](table, table.data(2, rows(1, 2)))
    error = calve.run("scan", table.build(), status=1).stderr
    assert cause in error
    assert all(str(path) in error for path in deletes)
