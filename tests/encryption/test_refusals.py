"""What cannot be encrypted is refused before anything is written, and what cannot be decrypted is an error."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.driver import DriverError
from support.encryption import ENCRYPT, ENCRYPTED, MASTER_KEY, property_flags, secret_rows


def table_files(calve):
    return sorted(path for path in (calve.warehouse / "db").rglob("*") if path.is_file())


@pytest.fixture
def source(calve):
    return calve.write("in.jsonl", secret_rows(range(5)))


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ({"format-version": "2"}, "needs a table of format version 3"),
        ({"format-version": "1"}, "needs a table of format version 3"),
        ({"write.format.default": "orc"}, "ORC files cannot be encrypted"),
        ({"write.delete.format.default": "ORC"}, "cannot be orc on an encrypted table"),
        ({"encryption.data-key-length": "20"}, "must be 16, 24 or 32"),
        ({"encryption.key-id": " "}, "cannot be empty"),
        ({"encryption.key-id": "absent"}, "has no key 'absent'"),
    ],
)
def test_a_table_that_cannot_be_encrypted_is_not_made(calve, source, properties, message):
    assert message in calve.run("ingest", source, "db.t", *property_flags(ENCRYPTED | properties), status=2).stderr
    assert table_files(calve) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "no key service is configured"),
        (f"main={'11' * 32}", "is not the one that the table was encrypted with"),
        (f"other={MASTER_KEY}", "has no key 'main'"),
        (f"\n{MASTER_KEY}", "line 2 of the key file"),
        (f"main={MASTER_KEY}0", "line 1 of the key file"),
        (f"main={MASTER_KEY}\nmain={MASTER_KEY}", "repeats an id"),
        ("gone", "cannot read the key file"),
    ],
)
def test_without_the_key_nothing_is_read_written_or_deleted(calve, source, key_file, text, message):
    calve.run("ingest", source, "db.t", *ENCRYPT)
    calve.write("in.jsonl", secret_rows([5]), append=True)
    before = table_files(calve)
    key_file.unlink()
    if text is None:
        del calve.env["CALVE_KEY_FILE"]
    elif text != "gone":
        key_file.write_text(text)
    for command in (
        ["scan", "db.t"],
        ["changes", "db.t"],
        ["check", "db.t"],
        ["ingest", source, "db.t"],
        ["maintain", "db.t", "--steps", "orphans", "--orphan-age", "0s", "--force"],
        ["drop", "db.t", "--purge"],
    ):
        result = calve.run(*command, status=None)
        assert result.returncode in (1, 2), command
        assert message in result.stderr, command
        assert MASTER_KEY[:16] not in result.stderr
    assert table_files(calve) == before


def test_a_key_file_from_another_system(calve, source, key_file):
    calve.run("ingest", source, "db.t", *ENCRYPT)
    key_file.write_bytes(f"\ufeff  main = {MASTER_KEY.upper()}  \r\n\r\n# no newline".encode())
    assert calve.count("db.t", "--where", "id < 2") == 2
    assert calve.count(calve.warehouse / "db/t", "--where", "id < 2") == 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("encryption.kms-type: vault", "must be file or aws"),
        ("encryption.kms-type: file", "no encryption.key-file is given"),
        ("encryption.kms-impl: com.example.Kms", "names a Java class"),
    ],
)
def test_a_wrong_key_service(calve, source, settings, message):
    del calve.env["CALVE_KEY_FILE"]
    calve.write("calve.yaml", f"catalog: {{default: {{type: hadoop, warehouse: warehouse, {settings}}}}}")
    assert message in calve.run("ingest", source, "db.t", *ENCRYPT, status=2).stderr
    assert table_files(calve) == []


def test_the_master_key_is_fixed(calve, driver, source):
    calve.run("ingest", source, "db.t", *ENCRYPT)
    calve.run("ingest", source, "db.plain", "--property", "format-version=3")
    for table, change in [
        ("db.t", {"set": {"encryption.key-id": "other"}}),
        ("db.t", {"remove": ["encryption.key-id"]}),
        ("db.plain", {"set": {"encryption.key-id": "main"}}),
    ]:
        with pytest.raises(DriverError, match="is fixed when a table is created"):
            driver.update_properties(table, **change)
    assert "db.plain is not encrypted" in calve.run("ingest", source, "db.plain", *ENCRYPT, status=2).stderr


def test_plain_files_and_tables_take_no_part(calve, driver, source):
    calve.run("ingest", source, "db.t", *ENCRYPT)
    pq.write_table(pa.table({"id": [9]}), calve.folder / "plain.parquet")
    with pytest.raises(DriverError, match="the table is encrypted, and the file is not"):
        driver.register_files("db.t", files=[str(calve.folder / "plain.parquet")])
    calve.run("ingest", source, "db.t_dead_letters")
    refusal = calve.run("ingest", source, "db.t", "--on-error", "dead-letter", status=2).stderr
    assert "db.t_dead_letters would get records that are to be encrypted" in refusal


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "empty": lambda path: path.write_bytes(b""),
    "start": lambda path: flip(path, 30),
    "end": lambda path: flip(path, -20),
}


@pytest.mark.parametrize("file_format", ["parquet", "avro"])
def test_any_altered_file_is_named(calve, source, file_format):
    flags = ["--key", "id", *ENCRYPT, "--property", f"write.format.default={file_format}"]
    calve.run("ingest", source, "db.t", *flags)
    calve.run("ingest", calve.write("in.jsonl", secret_rows([1]), append=True), "db.t", *flags)
    locations = [
        *(row["file_path"] for row in calve.rows("db.t.files")),
        calve.rows("db.t.manifests")[0]["path"],
        calve.rows("db.t.snapshots")[-1]["manifest_list"],
    ]
    paths = [path for path in table_files(calve) if f"file://{path}" in locations]
    assert {path.suffix for path in paths} == {f".{file_format}", ".puffin", ".avro"}
    for number, path in enumerate(paths):
        whole = path.read_bytes()
        another = paths[number - 1].read_bytes()
        for damage in (*DAMAGE.values(), lambda path, another=another: path.write_bytes(another)):
            damage(path)
            assert path.name in calve.run("scan", "db.t", status=1).stderr
            path.write_bytes(whole)
    assert len(calve.rows("db.t")) == 5


def test_a_plain_file_in_place_of_an_encrypted_one_is_refused(calve, source):
    calve.run("ingest", source, "db.t", *ENCRYPT)
    calve.run("ingest", source, "db.plain")
    (ours,), (theirs,) = (calve.warehouse.glob(f"db/{table}/data/*") for table in ("t", "plain"))
    ours.write_bytes(theirs.read_bytes())
    assert ours.name in calve.run("scan", "db.t", status=1).stderr
    assert ours.name in calve.run("check", "db.t", "--deep", status=1).stdout
