"""Certificates for servers on loopback."""

import ssl
from pathlib import Path

from support.processes import output_of


def self_signed(folder: Path, name: str, host: str = "localhost") -> tuple[Path, Path]:
    """The files of a certificate for `host`, which is its own authority, and of its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    subject = ("-subj", f"/CN={name}", "-addext", f"subjectAltName={'IP' if host[0].isdigit() else 'DNS'}:{host}")
    kind = ("-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2")
    output_of("openssl", "req", *kind, *subject, "-out", certificate, "-keyout", key)
    return certificate, key


def server_context(folder: Path, host: str = "127.0.0.1") -> tuple[Path, ssl.SSLContext]:
    """The file of a new certificate, and what a server needs to present it."""
    certificate, key = self_signed(folder, "server", host)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return certificate, context
