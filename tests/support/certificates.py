"""Certificates for servers on loopback."""

from pathlib import Path

from support.postgres import output_of


def self_signed(folder: Path, name: str, host: str = "localhost") -> tuple[Path, Path]:
    """The files of a certificate for `host`, which is its own authority, and of its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    subject = ("-subj", f"/CN={name}", "-addext", f"subjectAltName=DNS:{host}")
    kind = ("-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2")
    output_of("openssl", "req", *kind, *subject, "-out", certificate, "-keyout", key)
    return certificate, key
