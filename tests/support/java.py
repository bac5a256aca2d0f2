"""Iceberg Java as a peer: builds tests/interop/java once, and talks to one long-lived JVM."""

import json
import shutil
import subprocess
from pathlib import Path

from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC

from support.calve import ROOT
from support.installs import cached, run_maven
from support.peer import Scan
from support.processes import ask

PROJECT = ROOT / "tests/interop/java"


class JavaError(Exception):
    """Iceberg Java threw. The message is its stack trace."""


def build_peer() -> str:
    """Returns the class path."""

    def make(folder: Path) -> None:
        shutil.copytree(PROJECT, folder)
        run_maven(folder, folder.parent / "maven", "compile", "dependency:build-classpath")

    sources = [PROJECT / "pom.xml", *sorted(PROJECT.rglob("*.java"))]
    folder = cached("java", b"".join(file.read_bytes() for file in sources), make)
    return f"{folder}/target/classes:{(folder / 'target/classpath').read_text()}"


class Jvm:
    def __init__(self, *options: str, jars: Path | None = None) -> None:
        class_path = build_peer() + (f":{jars}/*" if jars else "")
        # With a hosts file, Java never asks DNS.
        command = ["java", "-Djdk.net.hosts.file=/etc/hosts", *options, "-cp", class_path, "calve.peer.Peer"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def call(self, op: str, **arguments):
        line = ask(self.process, {"op": op, **arguments})
        if not line:
            raise JavaError(f"the JVM hung or died during {op}")
        reply = json.loads(line)
        if "error" in reply:
            raise JavaError(reply["error"])
        return reply["result"]

    def close(self) -> None:
        with self.process:
            self.process.kill()


class Java:
    """A Peer on one warehouse, through Java's JdbcCatalog or HadoopCatalog, or the catalog with `properties`."""

    def __init__(self, jvm: Jvm, warehouse: Path, catalog: str = "jdbc", properties: dict | None = None) -> None:
        warehouse.mkdir(exist_ok=True)
        self._jvm = jvm
        self._catalog = {"type": catalog, "warehouse": f"file://{warehouse}"}
        if catalog == "jdbc":
            self._catalog["uri"] = f"jdbc:sqlite:{warehouse}/catalog.db"
        self._catalog = properties or self._catalog

    def use_key_file(self, path: Path) -> None:
        """From now on, every table is taken to be encrypted under a key in this file."""
        self._catalog["encryption.key-file"] = str(path)

    def _call(self, op, table, **arguments):
        if table.endswith(".metadata.json"):
            return self._jvm.call(op, metadata_file=table, **arguments)
        return self._jvm.call(op, catalog=self._catalog, table=table, **arguments)

    def create_table(self, table, schema, spec=UNPARTITIONED_PARTITION_SPEC, properties=None):
        """`schema` may also be the specification's JSON, for types that PyIceberg lacks."""
        schema = schema if isinstance(schema, dict) else json.loads(schema.model_dump_json())
        spec = json.loads(spec.model_dump_json())
        self._call("create_table", table, schema=schema, spec=spec, properties=properties or {})

    def list_tables(self, namespace):
        return self._jvm.call("list_tables", catalog=self._catalog, namespace=namespace)

    def append(self, table, rows):
        return self._call("append", table, rows=rows)

    def change_rows(self, table, *where, values=None, every=1, merge_on_read=True, granularity="partition"):
        """Deletes the matching rows whose position is a multiple of `every`, or sets `values` in them.

        Merge-on-read writes position deletes on version 2, and deletion vectors on version 3.
        """
        options = {"every": every, "merge_on_read": merge_on_read, "granularity": granularity}
        return self._call("change_rows", table, where=where, set=values, **options)

    def delete_by_equality(self, table, key, rows, *, insert=False, by_partition=False):
        return self._call("delete_by_equality", table, key=key, rows=rows, insert=insert, by_partition=by_partition)

    def compact(self, table):
        return self._call("compact", table)

    def lineage(self, table, column):
        """For each row: its value in the column, its id and the sequence number of its last update."""
        return self._call("lineage", table, column=column)

    def alter_column(self, table, action, column, to=None):
        self._call("alter_column", table, action=action, column=column, to=to)

    def repartition(self, table, terms):
        self._call("repartition", table, terms=terms)

    def put_properties(self, table, properties):
        self._call("put_properties", table, properties=properties)

    def scan(self, table, *where, snapshot=None):
        return Scan(**self._call("scan", table, where=where, snapshot=snapshot))

    def bloom_filter_passes(self, table, *where):
        """An answer for each Parquet row group."""
        return self._call("bloom_filter_passes", table, where=where)

    def append_day_of_files(self, table, **arguments):
        """Commits files that do not exist, for benchmarks of planning."""
        self._call("append_day_of_files", table, **arguments)

    def expire_snapshots(self, table):
        self._call("expire_snapshots", table)

    def roll_back(self, table, snapshot):
        self._call("roll_back", table, snapshot=snapshot)

    def metadata_table(self, table, name, ref=None):
        """Its `schema` in the specification's JSON, and its `rows`."""
        return self._call("metadata_table", table, name=name, ref=ref)

    def statistics(self, table):
        return self._call("statistics", table)

    def metadata(self, table):
        """The current metadata `file`, and its `content` as Java would write it."""
        return self._call("metadata", table)

    def files(self, table):
        """Each live data file's partition and metrics."""
        return self._call("files", table)

    def live_files(self, table):
        """Data and delete files, newest manifest first."""
        return self._call("live_files", table)

    def conflicts(self, table, snapshot, file, *where):
        """Which of the checks "rows", "deletes" and "removals" fail for a change that was planned at `snapshot`."""
        return set(self._call("conflicts", table, snapshot=snapshot, files=[file], where=where))

    def partition_fields(self, table):
        return self._call("partition_fields", table)

    def partition_summaries(self, table):
        return self._call("partition_summaries", table)
