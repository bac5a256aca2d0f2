"""`calve check` finds no damage in what other engines write."""

import pytest

from support.damage import findings
from support.samples import COLUMNS, sample_rows, sample_schema, sample_spec

EVERY_COLUMN = list(COLUMNS.values())
PARTITIONS = [("timestamptz", "day"), ("id", "bucket[4]"), ("string", "truncate[2]"), ("boolean", "identity")]


@pytest.mark.parametrize("version", ["1", "2"])
def test_every_type(calve, peer, version):
    schema = sample_schema(EVERY_COLUMN)
    for table, partitions in (("db.flat", []), ("db.parted", PARTITIONS)):
        peer.create_table(table, schema, sample_spec(schema, *partitions), {"format-version": version})
        assert not findings(calve, table, "--deep")
        peer.append(table, sample_rows(EVERY_COLUMN))
        peer.append(table, sample_rows(EVERY_COLUMN, 100))
        assert not findings(calve, table, "--deep", "--key", "id")
        peer.expire_snapshots(table)
        assert not findings(calve, table, "--deep")


@pytest.mark.parametrize("file_format", ["orc", "avro"])
def test_javas_other_formats(calve, java, file_format):
    java.create_table("db.t", sample_schema(EVERY_COLUMN), properties={"write.format.default": file_format})
    java.append("db.t", sample_rows(EVERY_COLUMN))
    assert not findings(calve, "db.t", "--deep")


def test_javas_deletes_through_upgrades(calve, java):
    columns = [COLUMNS["int"], COLUMNS["string"]]
    java.create_table("db.t", sample_schema(columns), properties={"format-version": "1"})
    for version in (1, 2, 3):
        java.put_properties("db.t", {"format-version": str(version)})
        java.append("db.t", sample_rows(columns, version * 100))
        java.change_rows("db.t", every=3, merge_on_read=version > 1)
        if version > 1:
            java.delete_by_equality("db.t", ["id"], [{"id": version * 100 + 1}])
        assert not findings(calve, "db.t", "--deep", "--key", "id")
    java.compact("db.t")
    assert not findings(calve, "db.t", "--deep", "--key", "id")


def test_pyicebergs_overwrites_and_evolution(calve, pyiceberg):
    columns = [COLUMNS["int"], COLUMNS["string"]]
    pyiceberg.create_table("db.t", sample_schema(columns), properties={"commit.manifest-merge.enabled": "true"})
    pyiceberg.append("db.t", sample_rows(columns))
    with calve.pyiceberg("db.t").update_spec() as spec:
        spec.add_identity("int")
    pyiceberg.append("db.t", sample_rows(columns, 100))
    table = calve.pyiceberg("db.t")
    table.delete("id = 1 or id = 101")
    table.manage_snapshots().create_tag(table.current_snapshot().snapshot_id, "kept").commit()
    table.overwrite(table.scan().to_arrow())
    with table.update_schema() as schema:
        schema.delete_column("string")
    assert not findings(calve, "db.t", "--deep", "--key", "id")
