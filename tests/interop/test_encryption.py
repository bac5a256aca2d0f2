"""Encrypted tables, exchanged both ways with Iceberg Java's own EncryptionManager."""

import pytest

from support.encryption import (
    ENCRYPT,
    ENCRYPTED,
    SECRET,
    assert_nothing_in_the_clear,
    install_key_file,
    property_flags,
    secret_rows,
)
from support.java import JavaError
from support.peer import by_id
from support.samples import COLUMNS, ingest_sample

SCHEMA = {
    "type": "struct",
    "fields": [
        {"id": 1, "name": "id", "type": "long", "required": False},
        {"id": 2, "name": "name", "type": "string", "required": False},
        {"id": 3, "name": "part", "type": "string", "required": False},
    ],
}


@pytest.fixture(autouse=True)
def keys(calve, java):
    java.use_key_file(install_key_file(calve))


@pytest.mark.parametrize(
    ("file_format", "key_length", "deletes"),
    [("parquet", 16, "position"), ("avro", 24, "equality"), ("parquet", 32, "equality")],
)
def test_java_reads_what_we_encrypt(calve, java, file_format, key_length, deletes):
    settings = {"write.format.default": file_format, "encryption.data-key-length": key_length}
    flags = ["--key", "id", "--deletes", deletes, "--partition-by", "part", *ENCRYPT, *property_flags(settings)]
    calve.run("ingest", calve.write("a.jsonl", secret_rows(range(30))), "db.t", *flags)
    changed = [{**row, "name": f"{SECRET}-new"} for row in secret_rows(range(0, 30, 4))]
    calve.run("ingest", calve.write("b.jsonl", changed), "db.t", *flags)

    rows = by_id(list({row["id"]: row for row in secret_rows(range(30)) + changed}.values()))
    assert calve.count("db.t.delete_files") > 0
    assert by_id(java.scan("db.t").rows) == rows == by_id(calve.rows("db.t"))
    assert java.scan("db.t", ("part", "eq", f"{SECRET}-p1")).files == 2
    assert_nothing_in_the_clear(calve.warehouse)


@pytest.mark.parametrize("file_format", ["parquet", "avro"])
def test_we_read_and_carry_on_what_java_encrypts(calve, java, file_format):
    bloom = {"write.parquet.bloom-filter-enabled.column.name": "true", "write.parquet.page-row-limit": "100"}
    java.create_table("db.t", SCHEMA, properties={**ENCRYPTED, **bloom, "write.format.default": file_format})
    java.append("db.t", secret_rows(range(1000)))
    java.change_rows("db.t", every=7)
    java.delete_by_equality("db.t", ["id"], secret_rows([1, 2]))
    rows = secret_rows(n for n in range(1000) if n % 7 and n > 2)
    assert by_id(calve.rows("db.t")) == rows
    assert calve.rows("db.t", "--where", f"id = 555 AND name = '{SECRET}-555'") == secret_rows([555])

    calve.run("ingest", calve.write("more.jsonl", secret_rows([3, 1000])), "db.t", "--key", "id")
    rows += secret_rows([1000])
    assert by_id(java.scan("db.t").rows) == rows
    calve.run("maintain", "db.t", "--rewrite-all", "--older-than", "0s", "--retain-last", "1", "--file-grace", "0s")
    java.append("db.t", secret_rows([1001]))
    assert by_id(java.scan("db.t").rows) == rows + secret_rows([1001]) == by_id(calve.rows("db.t"))
    calve.run("check", "db.t", "--deep")
    assert sum(key["encrypted-by-id"] == "main" for key in java.metadata("db.t")["content"]["encryption-keys"]) == 1
    assert_nothing_in_the_clear(calve.warehouse)


@pytest.mark.parametrize("mode", ["copy-on-write", "merge-on-read"])
def test_java_reads_what_our_statements_leave(calve, java, mode):
    java.create_table("db.t", SCHEMA, properties={**ENCRYPTED, "write.update.mode": mode, "write.delete.mode": mode})
    java.append("db.t", secret_rows(range(6)))
    script = "BEGIN; UPDATE db.t SET id = -id WHERE id > 3; DELETE FROM db.t WHERE id IN (1, -5); COMMIT"
    calve.run("sql", "-c", script)
    assert by_id(java.scan("db.t").rows) == [{**secret_rows([4])[0], "id": -4}, *secret_rows([0, 2, 3])]
    assert_nothing_in_the_clear(calve.warehouse)


def test_java_reads_every_type(calve, java):
    rows = ingest_sample(calve, "db.t", list(COLUMNS.values()), *ENCRYPT[:4])
    assert by_id(java.scan("db.t").rows) == rows == by_id(calve.rows("db.t"))


@pytest.mark.parametrize("file_format", ["parquet", "avro"])
def test_files_of_many_pages_groups_and_blocks(calve, java, file_format):
    rows = [{**row, "name": row["name"] * 30} for row in secret_rows(range(8000))]
    small = {"write.parquet.page-row-limit": 300, "write.parquet.row-group-size-bytes": 200_000}
    flags = property_flags({**small, "write.format.default": file_format})
    calve.run("ingest", calve.write("a.jsonl", rows), "db.t", "--threads", "1", *ENCRYPT, *flags)
    (file,) = calve.rows("db.t.files")
    assert file["file_size_in_bytes"] > 2 << 20
    assert file_format == "avro" or len(file["split_offsets"]) > 1
    assert by_id(java.scan("db.t").rows) == rows
    assert calve.rows("db.t", "--where", "id IN (5, 4321, 7999)") == [rows[5], rows[4321], rows[7999]]
    assert_nothing_in_the_clear(calve.warehouse)


def test_java_cannot_read_with_another_key(calve, java):
    calve.run("ingest", calve.write("a.jsonl", secret_rows(range(3))), "db.t", *ENCRYPT)
    java.use_key_file(calve.write("wrong", f"main={'11' * 32}\n"))
    with pytest.raises(JavaError, match="tag"):
        java.scan("db.t")
