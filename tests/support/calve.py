"""Runs the calve program as a user would, in a world of its own."""

import json
import os
import socket
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table import Table

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CALVE_BINARY", ROOT / "build/release/calve")).resolve()
HANG_SECONDS = 120

Row = dict[str, Any]


class Calve:
    """One user's machine: an empty home, a working folder, and the default warehouse inside that."""

    def __init__(self, root: Path) -> None:
        self.home = root / "home"
        self.folder = root / "work"
        self.warehouse = self.folder / "warehouse"
        self.home.mkdir(exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        inherited = ("PATH", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")
        self.env = {name: os.environ[name] for name in inherited if name in os.environ}
        self.env |= {"HOME": str(self.home), "LANG": "C.UTF-8", "AWS_EC2_METADATA_DISABLED": "true"}
        self.env |= {"NO_GCE_CHECK": "true", "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential"}  # No metadata address.
        # A table may name a remote file. Unless the test says where its store is, that is a port of ours that refuses.
        self._nowhere = socket.socket()
        self._nowhere.bind(("127.0.0.1", 0))
        self.nowhere = f"http://127.0.0.1:{self._nowhere.getsockname()[1]}"
        self.env |= dict.fromkeys(("AWS_ENDPOINT_URL", "http_proxy", "https_proxy"), self.nowhere)
        self.env["no_proxy"] = "127.0.0.1,localhost"
        self._started: list[subprocess.Popen[str]] = []
        self._catalog: SqlCatalog | None = None

    def run(
        self,
        *args: object,
        status: int | None = 0,
        stdin: str | bytes = b"",
        env: Mapping[str, str] | None = None,
        text: bool = True,
    ) -> subprocess.CompletedProcess[Any]:
        """Runs a command to its end and asserts its exit status, unless that is None.

        Standard error comes back as text, and so does standard output unless `text` is false.
        """
        result: subprocess.CompletedProcess[Any] = subprocess.run(
            [BINARY, *map(str, args)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=self.folder,
            env={**self.env, **(env or {})},
            timeout=HANG_SECONDS,
            check=False,
        )
        result.stderr = result.stderr.decode()
        assert status in (None, result.returncode), (
            f"calve {' '.join(map(str, args))} exited {result.returncode}, not {status}:\n{result.stderr}"
        )
        if text:
            result.stdout = result.stdout.decode()
        return result

    def start(
        self,
        *args: object,
        stdin: int | IO[Any] = subprocess.DEVNULL,
        stdout: int | IO[Any] = subprocess.PIPE,
        stderr: int | IO[Any] = subprocess.PIPE,
        env: Mapping[str, str] | None = None,
    ) -> subprocess.Popen[str]:
        """Starts a command in the background. It is killed at the end of the test if it is still running."""
        process = subprocess.Popen(
            [BINARY, *map(str, args)],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd=self.folder,
            env={**self.env, **(env or {})},
            encoding="utf-8",
        )
        self._started.append(process)
        return process

    def write(self, name: str, content: str | bytes | Iterable[Row], *, append: bool = False) -> Path:
        """Writes a file under the working folder. Rows become JSON Lines."""
        if not isinstance(content, str | bytes):
            content = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in content)
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab" if append else "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return path

    def json(self, *args: object) -> list[Row]:
        """The results of a command, read from `--output json`."""
        lines = self.run(*args, "--output", "json", text=False).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def rows(self, table: object, *args: object) -> list[Row]:
        return self.json("scan", table, *args)

    def count(self, table: object, *args: object) -> int:
        return int(self.run("scan", table, "--count", *args).stdout)

    @property
    def catalog(self) -> SqlCatalog:
        """PyIceberg's view of the warehouse."""
        if self._catalog is None:
            self.warehouse.mkdir(exist_ok=True)
            self._catalog = SqlCatalog(
                "default", uri=f"sqlite:///{self.warehouse}/catalog.db", warehouse=f"file://{self.warehouse}"
            )
        return self._catalog

    def pyiceberg(self, table: str) -> Table:
        return self.catalog.load_table(table)

    def close(self) -> None:
        self._nowhere.close()
        for process in self._started:
            with process:
                process.kill()
        if self._catalog is not None:
            self._catalog.close()
