"""A catalog: finding and creating tables, loading them, and SQL."""

import os
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from calve import _calve
from calve._arguments import ArrowSchema, Data, Names, StrPath, flags_of, names_of, properties_of, stream_of
from calve._calls import call
from calve.rows import Rows
from calve.table import Table


@dataclass(frozen=True)
class IngestResult:
    """What a load has committed."""

    records: int
    bad_records: int  # Dead letters.
    commits: int
    inserted: int  # These three are of a keyed table.
    updated: int
    deleted: int
    finished: bool  # False if it was stopped before the end of its sources.


class Catalog:
    """What connect() gives. Tables are named "namespace.name". Threads may share it; a forked process may not."""

    def __init__(self, native: _calve.Catalog) -> None:
        self._native = native

    def __repr__(self) -> str:
        return f"<calve.Catalog {self._native.describe()}>"

    def namespaces(self, parent: str = "") -> list[str]:
        return call(self._native.list_namespaces, parent)

    def tables(self, namespace: str) -> list[str]:
        return call(self._native.list_tables, namespace)

    def table(self, name: StrPath) -> Table:
        """Also takes the path of a table's folder or metadata file, for reading only."""
        return Table(call(self._native.open_table, os.fspath(name)))

    def create_table(
        self,
        name: str,
        schema: str | ArrowSchema | Data,
        *,
        partition_by: Names | None = None,
        key: Names | None = None,
        properties: Mapping[str, object] | None = None,
    ) -> Table:
        """An empty table, and its namespace if that is missing.

        `schema` is text such as "id BIGINT, ts TIMESTAMPTZ", an Arrow schema, or data whose columns it is to have.
        `partition_by` is as "day(ts), bucket(16, id)".
        """
        options = _calve.TableOptions(", ".join(names_of(partition_by)), names_of(key), properties_of(properties))
        if isinstance(schema, str):
            return Table(call(self._native.create_from_text, name, schema, options))
        if hasattr(schema, "__arrow_c_schema__"):
            columns = schema.__arrow_c_schema__()
        else:
            columns = _calve.schema_of_stream(stream_of(schema))
        return Table(call(self._native.create_from_arrow, name, columns, options))

    def drop_table(self, name: str, *, purge: bool = False) -> None:
        """With `purge`, its files are deleted too."""
        call(self._native.drop_table, name, purge)

    def ingest(
        self, source: StrPath | Sequence[StrPath], table: str, *, stop: threading.Event | None = None, **options: object
    ) -> IngestResult:
        """As `calve ingest`: loads what is new in files, folders, globs or a Kafka topic, each record exactly once.

        The options are that command's flags: `key=["id"]`, `follow=True`, `kafka={"client.id": "a"}`, ... Once `stop`
        is set, the load commits what it has read and returns. At Ctrl-C it does the same and raises.
        """
        sources = [os.fspath(one) for one in ([source] if isinstance(source, str | os.PathLike) else source)]
        done = call(self._native.ingest, sources, table, list(flags_of(options)), (stop or threading.Event()).is_set)
        keyed = done.keyed
        return IngestResult(
            done.records, done.bad_records, done.commits, keyed.inserted, keyed.updated, keyed.deleted, done.finished
        )

    def sql(self, text: str, /, **tables: Data) -> Rows:
        """Runs statements, and returns the rows of the last, in memory. One that gives none has no columns.

        Each keyword names data that the statements can read as a table. All calls share one session, with its settings
        and transaction, and take turns. A call that fails rolls back a transaction that it began.
        """
        return Rows(call(self._native.sql, text, {name: stream_of(data) for name, data in tables.items()}))


def connect(
    warehouse: StrPath | None = None,
    *,
    catalog: str | None = None,
    config: StrPath | None = None,
    properties: Mapping[str, object] | None = None,
    threads: int = 0,
    memory_limit: int = 1 << 30,
) -> Catalog:
    """The catalog that the program's flags of the first three names would choose.

    `properties` describe one whole instead, as a config file would: `{"type": "rest", "uri": ...}`. `threads` is by
    default one for each core. `memory_limit` is in bytes, for each call.
    """
    folder, file = (None if path is None else os.fspath(path) for path in (warehouse, config))
    return Catalog(call(_calve.connect, folder, catalog, file, properties_of(properties), threads, memory_limit))
