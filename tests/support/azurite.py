"""Azurite, Microsoft's emulator of Azure Blob Storage, on loopback."""

import base64
import os
import re
import subprocess
import uuid
from pathlib import Path

from azure.storage.blob import BlobServiceClient, ContainerClient

from support.calve import ROOT
from support.installs import install_package
from support.waiting import wait_until

PACKAGE = ROOT / "tests/interop/azurite/package.json"
ACCOUNT = "lake"
KEY = base64.b64encode(b"the key of the test account").decode()


class Azurite:
    def __init__(self, folder: Path) -> None:
        options = ["--blobHost", "127.0.0.1", "--blobPort", "0", "--disableTelemetry", "--skipApiVersionCheck"]
        self._log = folder / "azurite.log"
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [install_package(PACKAGE) / "azurite-blob", *options, "--inMemoryPersistence"],
                cwd=folder,
                env={**os.environ, "AZURITE_ACCOUNTS": f"{ACCOUNT}:{KEY}"},
                stdout=log,
                stderr=subprocess.STDOUT,
            )

        def address():
            assert self._process.poll() is None, self.log()
            return re.search(r"listens on http://(127\.0\.0\.1:\d+)", self.log())

        wait_until(address)
        self.authority = address()[1]
        self.endpoint = f"http://{self.authority}/{ACCOUNT}"
        self.connection_string = f"AccountName={ACCOUNT};AccountKey={KEY};BlobEndpoint={self.endpoint};"
        # Without a credential, a client would ask the machine's metadata address for one.
        self.properties = {
            "adls.account-name": ACCOUNT,
            "adls.account-key": KEY,
            "adls.blob-storage-authority": self.authority,
            "adls.dfs-storage-authority": self.authority,
            "adls.blob-storage-scheme": "http",
            "adls.dfs-storage-scheme": "http",
        }

    def log(self) -> str:
        """A line for each request."""
        return self._log.read_text()

    def new_container(self) -> ContainerClient:
        return BlobServiceClient.from_connection_string(self.connection_string).create_container(uuid.uuid4().hex)

    def stop(self) -> None:
        with self._process:
            self._process.kill()


def location_of(container: ContainerClient, scheme: str = "abfss") -> str:
    service = "dfs" if scheme.startswith("abfs") else "blob"
    return f"{scheme}://{container.container_name}@{ACCOUNT}.{service}.core.windows.net"
