"""A digest of every cell of some rows, in any order: the sum of a hash of each row. DuckDB computes it."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa

from bench.harness import BenchmarkError, connect

Columns = Mapping[str, str]  # Their types are in Flink's SQL.


@dataclass(frozen=True)
class Kind:
    parsed_as: str
    stored_as: tuple[str, ...]  # The ids of DuckDB's types that a side may choose from.
    normal_form: str = "{}"


KINDS = {
    "BIGINT": Kind("BIGINT", ("bigint", "integer"), "{}::BIGINT"),
    "DOUBLE": Kind("DOUBLE", ("double", "decimal"), "{}::DOUBLE"),
    "TIMESTAMP_LTZ(6)": Kind("TIMESTAMP", ("timestamp", "timestamp with time zone"), "epoch_us({})"),
    "DATE": Kind("DATE", ("date",)),
    "STRING": Kind("VARCHAR", ("varchar",)),
    "BOOLEAN": Kind("BOOLEAN", ("boolean",)),
}


@dataclass(frozen=True)
class Digest:
    columns: Columns
    rows: int
    total: int


def aggregates(columns: Columns) -> str:
    cells = ", ".join(KINDS[kind].normal_form.format(f'"{name}"') for name, kind in columns.items())
    # DuckDB mixes in the last cell by a mere XOR, which the outer hash keeps from cancelling between rows.
    return f"count(*), coalesce(sum(hash(hash({cells}))), 0)"


def of_batches(batches: Iterable[pa.RecordBatch], columns: Columns) -> Digest:
    """Raises BenchmarkError if they have other columns, or one of a type that does not stand for the same values."""
    rows = total = 0
    with connect() as database:
        for batch in batches:
            relation = database.from_arrow(batch)
            if sorted(relation.columns) != sorted(columns):
                raise BenchmarkError(f"the output has the columns {relation.columns}, not {list(columns)}")
            for name, stored in zip(relation.columns, relation.types, strict=True):
                if stored.id not in KINDS[columns[name]].stored_as:
                    raise BenchmarkError(f"the output has {name} as {stored}, not {columns[name]}")
            ((count, hashes),) = relation.aggregate(aggregates(columns)).fetchall()
            rows, total = rows + count, total + hashes
    return Digest(columns, rows, total)


def of_records(path: Path, columns: Columns, where: str = "true") -> Digest:
    """Of the lines of a JSON Lines file that meet the condition."""
    return _of_input(path, columns, f"FROM {_read_json(_parsed(columns))} WHERE {where}")


def of_changes(path: Path, columns: Columns, key: str) -> Digest:
    """Of the rows that a file of Debezium's changes leaves."""
    row = "STRUCT(" + ", ".join(f'"{name}" {kind}' for name, kind in _parsed(columns).items()) + ")"
    changes = _read_json({"before": row, "after": row, "source": "STRUCT(lsn BIGINT)"})
    place = f"row_number() OVER (PARTITION BY coalesce(after.{key}, before.{key}) ORDER BY source.lsn DESC)"
    return _of_input(path, columns, f"SELECT after.* FROM {changes} QUALIFY {place} = 1 AND after IS NOT NULL")


def _parsed(columns: Columns) -> dict[str, str]:
    return {name: KINDS[kind].parsed_as for name, kind in columns.items()}


def _read_json(types: dict[str, str]) -> str:
    return f"read_json($path, format = 'newline_delimited', columns = {types})"


def _of_input(path: Path, columns: Columns, rows: str) -> Digest:
    """Kept beside the input, for each query and each version of DuckDB, whose hash may change."""
    query = f"SELECT {aggregates(columns)} FROM ({rows})"
    version = hashlib.sha256(f"{duckdb.__version__} {query}".encode()).hexdigest()[:12]
    kept = path.with_suffix(f".{version}.digest")
    if not kept.exists():
        with connect() as database:
            database.execute("SET enable_progress_bar = false")
            (figures,) = database.execute(query, {"path": str(path)}).fetchall()
        draft = kept.with_suffix(".draft")
        draft.write_text(json.dumps(figures))
        draft.rename(kept)
    return Digest(columns, *json.loads(kept.read_text()))
