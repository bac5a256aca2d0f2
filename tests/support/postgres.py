"""A real PostgreSQL server on loopback, with logical decoding."""

import json
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from support.processes import free_ports, output_of
from support.waiting import wait_until


def copy_server(to: Path) -> Path:
    """Copies the programs and what they load, for a user who cannot reach the environment. Returns their folder."""
    prefix = Path(output_of("pg_config", "--bindir").strip()).parent
    share, modules = (Path(output_of("pg_config", flag).strip()) for flag in ("--sharedir", "--pkglibdir"))
    files = [prefix / "bin/postgres", prefix / "bin/initdb"]
    files += [modules / f"{name}.so" for name in ("pgoutput", "plpgsql", "dict_snowball")]
    loaded = re.findall(r"=> (\S+) ", output_of("ldd", *files))
    files += [path for name in loaded if (path := Path(os.path.normpath(name))).is_relative_to(prefix)]
    for pattern in (
        "*.bki",
        "*.sql",
        "*.txt",
        "*.sample",
        "extension/*",
        "timezonesets/*",
        "tsearch_data/*",
        "zoneinfo/GMT",
    ):
        files += share.glob(pattern)
    # The programs have their prefix built in. Slashes keep its length.
    new_prefix = bytes(to).ljust(len(bytes(prefix)), b"/")
    assert len(new_prefix) == len(bytes(prefix)), f"TMPDIR must be shorter, to stand in for {prefix}"
    for file in set(files):
        copy = to / file.relative_to(prefix)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(file.read_bytes().replace(bytes(prefix), new_prefix))
        copy.chmod(0o755)
    return to / "bin"


class Postgres:
    """Its superuser and its database are both called postgres."""

    def __init__(self) -> None:
        # Not under pytest's folder, which only its owner may enter.
        self.folder = Path(tempfile.mkdtemp(prefix="pg-"))
        (self.port,) = free_ports(1)
        programs = Path(output_of("pg_config", "--bindir").strip())
        options = {"cwd": self.folder, "env": {"LANG": "C", "TZ": "GMT", "PATH": os.defpath}}
        if os.geteuid() == 0:  # The server refuses to run as root.
            nobody = pwd.getpwnam("nobody")
            programs = copy_server(self.folder)
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        output_of(programs / "initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "-N", **options)
        settings = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": ""}
        settings |= {"wal_level": "logical", "fsync": "off", "timezone": "GMT"}
        with (self.folder / "log").open("wb") as log:
            command = [programs / "postgres", "-D", "data", *(f"--{key}={value}" for key, value in settings.items())]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **options)

        def answers() -> bool:
            assert self.process.poll() is None, (self.folder / "log").read_text()
            return subprocess.run(["pg_isready", "-q", *self._address()], check=False).returncode == 0

        try:
            wait_until(answers)
        except BaseException:
            self.close()
            raise

    def _address(self) -> list[str]:
        return ["-h", "127.0.0.1", "-p", str(self.port), "-U", "postgres"]

    def run(self, sql: str) -> str:
        return output_of("psql", *self._address(), "-XqAt", "-v", "ON_ERROR_STOP=1", input=sql)

    def rows(self, query: str) -> list[dict]:
        return [json.loads(line) for line in self.run(f"SELECT to_jsonb(r) FROM ({query}) r").splitlines()]

    def close(self) -> None:
        with self.process:
            self.process.send_signal(signal.SIGQUIT)  # It ends its children too.
        shutil.rmtree(self.folder)
