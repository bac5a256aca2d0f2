"""Encrypted tables: a key file, and a search for what must not be in the clear."""

import base64
from pathlib import Path

from support.calve import Calve

MASTER_KEY = "000102030405060708090a0b0c0d0e0f" * 2
SECRET = "s3cr3t"

# With no compression, a value that was not encrypted would be found as it is.
ENCRYPTED = {
    "format-version": "3",
    "encryption.key-id": "main",
    "write.parquet.compression-codec": "uncompressed",
    "write.avro.compression-codec": "uncompressed",
}


def property_flags(properties: dict[str, str]) -> list[str]:
    return [word for key, value in properties.items() for word in ("--property", f"{key}={value}")]


ENCRYPT = property_flags(ENCRYPTED)


def install_key_file(calve: Calve) -> Path:
    path = calve.home / "keys"
    path.write_text(f"# Master keys\nmain={MASTER_KEY}\nother = {'ab' * 16}\n")
    calve.env["CALVE_KEY_FILE"] = str(path)
    return path


def secret_rows(ids) -> list[dict]:
    return [{"id": n, "name": f"{SECRET}-{n}", "part": f"{SECRET}-p{n % 3}"} for n in ids]


def assert_nothing_in_the_clear(folder: Path) -> None:
    """No name or file shows SECRET, and every file that can hold values has an encrypted form."""
    secret = SECRET.encode()
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert files
    for path in files:
        content = path.read_bytes()
        assert SECRET not in str(path.relative_to(folder))
        for spelling in (secret, secret.hex().encode(), base64.b64encode(secret)):
            assert spelling not in content, path
        holds_no_values = (
            path.name.endswith(".metadata.json")
            or path.name.startswith("catalog.db")
            or path.parent.name in ("ledger", "expired")
        )
        assert holds_no_values or content.startswith((b"PARE", b"AGS1", b"calve-sealed-1\n")), path
