"""A real Hive Metastore on loopback. Its database is PostgreSQL: on Derby, racing lock requests can deadlock it."""

import os
import socket
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path

from hive_metastore.ThriftHiveMetastore import Client
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TBufferedTransport

from support.calve import ROOT
from support.installs import install
from support.postgres import Postgres
from support.processes import free_ports, output_of
from support.waiting import wait_for_port

POM = ROOT / "tests/catalog/hive/pom.xml"


def schema_script(jars: Path) -> Path:
    """The metastore's own, out of its distribution."""
    script = jars.parent / "schema.sql"
    if not script.exists():
        with tarfile.open(next(jars.glob("*-bin.tar.gz"))) as archive:
            member = next(each for each in archive if each.name.endswith("postgres/hive-schema-4.0.0.postgres.sql"))
            draft = script.with_suffix(f".{os.getpid()}")
            draft.write_bytes(archive.extractfile(member).read())
            draft.replace(script)
    return script


class Metastore:
    def __init__(self, folder: Path) -> None:
        jars = install(POM)
        (self.port,) = free_ports(1)
        self.uri = f"thrift://127.0.0.1:{self.port}"
        self.warehouse = folder / "warehouse"
        self._database = Postgres()
        try:
            self._start(folder, jars)
        except BaseException:
            self._database.close()
            raise

    def _start(self, folder: Path, jars: Path) -> None:
        address = f"postgresql://127.0.0.1:{self._database.port}/postgres?user=postgres"
        output_of("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", "--file", schema_script(jars), address)
        settings = {
            "javax.jdo.option.ConnectionURL": f"jdbc:{address}",
            "javax.jdo.option.ConnectionDriverName": "org.postgresql.Driver",
            "javax.jdo.option.ConnectionUserName": "postgres",
            "metastore.thrift.bind.host": "127.0.0.1",
            "metastore.warehouse.dir": f"file:{self.warehouse}",
            "metastore.expression.proxy": "org.apache.hadoop.hive.metastore.DefaultPartitionExpressionProxy",
            "metastore.task.threads.always": "org.apache.hadoop.hive.metastore.events.EventCleanerTask",
            "metastore.housekeeping.threads.on": "false",
            "metastore.compactor.initiator.on": "false",
            "metastore.compactor.cleaner.on": "false",
        }
        properties = "".join(f"<property><name>{k}</name><value>{v}</value></property>" for k, v in settings.items())
        (folder / "metastore-site.xml").write_text(f"<configuration>{properties}</configuration>")
        # With a hosts file, Java never asks DNS. A test may stand in for the name node "nn".
        (folder / "hosts").write_text(f"127.0.0.1 localhost nn {socket.gethostname()}\n")
        java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g", "-cp", f"{folder}:{jars}/*"]
        java += [f"-Djdk.net.hosts.file={folder}/hosts", "-Duser.timezone=GMT"]
        log = folder / "log"
        with log.open("wb") as output:
            options = {"cwd": folder, "stderr": output, "stdin": subprocess.DEVNULL}
            server = ["org.apache.hadoop.hive.metastore.HiveMetaStore", "-p", str(self.port)]
            self._process = subprocess.Popen([*java, *server], stdout=output, **options)
        wait_for_port(self._process, self.port, log)

    @contextmanager
    def client(self):
        """PyIceberg's generated Thrift client."""
        transport = TBufferedTransport(TSocket("127.0.0.1", self.port))
        transport.open()
        try:
            yield Client(TBinaryProtocol(transport))
        finally:
            transport.close()

    def close(self) -> None:
        with self._process:
            self._process.kill()
        self._database.close()
