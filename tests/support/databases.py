"""PostgreSQL and MySQL as homes of a SQL catalog. Each offers TLS as localhost, and has a USER with a PASSWORD."""

import os
import subprocess
import uuid
from contextlib import closing
from functools import cached_property
from pathlib import Path
from urllib.parse import quote

import psycopg2
import pymysql

from support.certificates import self_signed
from support.postgres import Postgres
from support.processes import free_ports, output_of
from support.waiting import wait_until

USER, PASSWORD = "loader", "s3cr@t/p:w?&%"


class Database:
    scheme: str
    plain: str  # The option that turns TLS off, so that a proxy can read along.
    port: int
    certificate: Path

    def connect(self, database: str | None = None):
        """As the administrator."""
        raise NotImplementedError

    def run(self, database: str | None, *statements: str) -> list[tuple]:
        """The rows of the last statement."""
        with closing(self.connect(database)) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []

    def create_database(self) -> str:
        raise NotImplementedError

    @cached_property
    def shared_database(self) -> str:
        return self.create_database()

    def uri(self, database: str, *, port: int | None = None, host: str = "127.0.0.1") -> str:
        return f"{self.scheme}://{USER}:{quote(PASSWORD, safe='')}@{host}:{port or self.port}/{database}"


class PostgresDatabase(Database):
    scheme, plain = "postgresql+psycopg2", "sslmode=disable"

    def __init__(self) -> None:
        self._server = Postgres()
        self.port, data = self._server.port, self._server.folder / "data"
        self.certificate, key = self_signed(data, "server")
        os.chown(key, data.stat().st_uid, -1)
        rules = data / "pg_hba.conf"
        rules.write_text(f"host all {USER} 127.0.0.1/32 scram-sha-256\n{rules.read_text()}")
        role = f"CREATE ROLE {USER} LOGIN PASSWORD '{PASSWORD}'"
        self.run(None, role, "ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()")
        wait_until(lambda: self.run(None, "SHOW ssl") == [("on",)])

    def connect(self, database=None):
        connection = psycopg2.connect(host="127.0.0.1", port=self.port, user="postgres", dbname=database or "postgres")
        connection.autocommit = True
        return connection

    def create_database(self):
        name = f"db{uuid.uuid4().hex[:10]}"
        self.run(None, f"CREATE DATABASE {name} OWNER {USER} STRATEGY FILE_COPY")
        return name

    def close(self) -> None:
        self._server.close()


class MysqlDatabase(Database):
    scheme, plain = "mysql+pymysql", "sslMode=DISABLED"

    def __init__(self, folder: Path) -> None:
        (self.port,) = free_ports(1)
        self.certificate, key = self_signed(folder, "server")
        settings = {"datadir": folder / "data", "log-error": folder / "log", "performance-schema": "OFF"}
        settings |= {"innodb-buffer-pool-size": "16M", "innodb-redo-log-capacity": "8M", "innodb-doublewrite": "OFF"}
        settings |= {"innodb-flush-method": "nosync", "innodb-flush-log-at-trx-commit": 0}
        settings |= {"ssl-cert": self.certificate, "ssl-key": key, "sha256-password-auto-generate-rsa-keys": "OFF"}
        # As lax as a server can be set up to be.
        settings |= {"sql-mode": "", "autocommit": "OFF"} | ({"user": "root"} if os.geteuid() == 0 else {})
        command = ["mysqld", "--no-defaults", *(f"--{name}={value}" for name, value in settings.items())]
        output_of(*command, "--initialize-insecure", "--autocommit=ON")
        serving = ["--bind-address=127.0.0.1", f"--port={self.port}", "--socket=", "--mysqlx=OFF", "--skip-log-bin"]
        self._process = subprocess.Popen([*command, *serving], cwd=folder)

        def answers() -> bool:
            assert self._process.poll() is None, (folder / "log").read_text()
            try:
                return bool(self.run(None, "SELECT 1"))
            except pymysql.OperationalError:
                return False

        try:
            wait_until(answers)
            self.run(None, f"CREATE USER {USER} IDENTIFIED BY '{PASSWORD}'", f"GRANT ALL ON *.* TO {USER}")
        except BaseException:
            self.close()
            raise

    def connect(self, database=None):
        return pymysql.connect(host="127.0.0.1", port=self.port, user="root", database=database, autocommit=True)

    def create_database(self):
        name = f"db{uuid.uuid4().hex[:10]}"
        self.run(None, f"CREATE DATABASE {name}")
        return name

    def close(self) -> None:
        with self._process:
            self._process.kill()
