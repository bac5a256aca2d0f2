"""Writes a table file by file, with no Iceberg library, so that a test decides every number in its metadata."""

import io
import itertools
import json
import struct
from pathlib import Path

import fastavro
import pyarrow as pa
import pyarrow.parquet
from pyiceberg.schema import Schema

from support.delete_files import vector_blob

DATA, POSITIONS, EQUALITIES = 0, 1, 2
PATH_ID, POS_ID = 2147483546, 2147483545


def column(field_id, name, kind, **more):
    """A field in the specification's JSON. A list of fields stands for a struct."""
    kind = {"type": "struct", "fields": kind} if isinstance(kind, list) else kind
    return {"id": field_id, "name": name, "type": kind, "required": False, **more}


def avro_record(name, *fields):
    """Each field is an id, a name and a type. All are optional."""
    return {
        "type": "record",
        "name": name,
        "fields": [{"field-id": i, "name": n, "type": ["null", t], "default": None} for i, n, t in fields],
    }


def avro_map(key_id, value_id, kind):
    fields = [{"field-id": key_id, "name": "key", "type": "int"}, {"field-id": value_id, "name": "value", "type": kind}]
    return {"type": "array", "logicalType": "map", "items": {"type": "record", "name": f"k{key_id}", "fields": fields}}


def entry_schema(partition_fields, id_type):
    file = avro_record(
        "r2",
        (134, "content", "int"),
        (100, "file_path", "string"),
        (101, "file_format", "string"),
        (102, "partition", avro_record("r102", *partition_fields)),
        (103, "record_count", "long"),
        (104, "file_size_in_bytes", "long"),
        (109, "value_counts", avro_map(119, 120, "long")),
        (110, "null_value_counts", avro_map(121, 122, "long")),
        (125, "lower_bounds", avro_map(126, 127, "bytes")),
        (128, "upper_bounds", avro_map(129, 130, "bytes")),
        (135, "equality_ids", {"type": "array", "items": id_type, "element-id": 136}),
        (143, "referenced_data_file", "string"),
        (144, "content_offset", "long"),
        (145, "content_size_in_bytes", "long"),
    )
    return avro_record("manifest_entry", (0, "status", "int"), (3, "sequence_number", "long"), (2, "data_file", file))


LIST_SCHEMA = avro_record(
    "manifest_file",
    (500, "manifest_path", "string"),
    (501, "manifest_length", "long"),
    (502, "partition_spec_id", "int"),
    (517, "content", "int"),
    (515, "sequence_number", "long"),
    (516, "min_sequence_number", "long"),
    (503, "added_snapshot_id", "long"),
    (504, "added_files_count", "int"),
    (505, "existing_files_count", "int"),
    (506, "deleted_files_count", "int"),
    (512, "added_rows_count", "long"),
    (513, "existing_rows_count", "long"),
    (514, "deleted_rows_count", "long"),
    (520, "first_row_id", "long"),
)


def pairs(values):
    return [{"key": key, "value": value} for key, value in values.items()]


class TableBuilder:
    """A table of one snapshot. Each file gets a manifest of its own, and `overrides` set the fields of its entry."""

    def __init__(self, folder: Path, *schemas, specs=((),), properties=None):
        """The last schema is current. A spec's fields are each a source id, a transform and an Avro type."""
        self.folder = folder
        self.schemas = [{"type": "struct", "schema-id": i, "fields": fields} for i, fields in enumerate(schemas)]
        self.specs = specs
        self.properties = properties or {}
        self.manifests = []
        self._names = itertools.count()

    def _write(self, suffix, content):
        path = self.folder / f"{next(self._names):03}{suffix}"
        path.write_bytes(content)
        return path

    def _parquet(self, rows, fields, ids=True):
        schema = Schema.model_validate({"type": "struct", "fields": fields}).as_arrow()
        schema = schema if ids else pa.schema(field.remove_metadata() for field in schema)
        out = io.BytesIO()
        pyarrow.parquet.write_table(pa.Table.from_pylist(rows, schema), out, row_group_size=2, write_page_checksum=True)
        return self._write(".parquet", out.getvalue())

    def _add(self, path, content, rows, seq, *, spec=0, partition=(), types=None, id_type="int", first=None, **more):
        types = types or [kind for _, _, kind in self.specs[spec]]
        fields = [(1000 + 10 * spec + i, f"p{i}", kind) for i, kind in enumerate(types)]
        file = {
            "content": content,
            "file_path": str(path),
            "file_format": path.suffix[1:].upper(),
            "partition": {f"p{i}": value for i, value in enumerate(partition)},
            "record_count": rows,
            "file_size_in_bytes": path.stat().st_size,
            **{name: pairs(value) if isinstance(value, dict) else value for name, value in more.items()},
        }
        out = io.BytesIO()
        fastavro.writer(out, entry_schema(fields, id_type), [{"status": 1, "sequence_number": seq, "data_file": file}])
        numbers = [len(out.getvalue()), spec, min(content, 1), seq, seq, 1, 1, 0, 0, file["record_count"], 0, 0, first]
        values = [str(self._write(".avro", out.getvalue())), *numbers]
        self.manifests.append(dict(zip((field["name"] for field in LIST_SCHEMA["fields"]), values, strict=True)))
        return path

    def data(self, seq, rows, *, fields=None, ids=True, **overrides):
        path = self._parquet(rows, fields or self.schemas[-1]["fields"], ids)
        return self._add(path, DATA, len(rows), seq, **overrides)

    def positions(self, seq, *deletes, **overrides):
        """Each delete is a data file and a position."""
        rows = [{"file_path": str(path), "pos": pos} for path, pos in deletes]
        path = self._parquet(rows, [column(PATH_ID, "file_path", "string"), column(POS_ID, "pos", "long")])
        return self._add(path, POSITIONS, len(rows), seq, **overrides)

    def equalities(self, seq, key, rows, *, fields=None, **overrides):
        path = self._parquet(rows, fields or self.schemas[-1]["fields"])
        return self._add(path, EQUALITIES, len(rows), seq, equality_ids=key, **overrides)

    def vector(self, seq, data_file, positions, **overrides):
        blob = vector_blob(positions)
        footer = b'{"blobs": []}'
        path = self._write(".puffin", b"PFA1" + blob + b"PFA1" + footer + struct.pack("<ii", len(footer), 0) + b"PFA1")
        place = {"referenced_data_file": str(data_file), "content_offset": 4, "content_size_in_bytes": len(blob)}
        return self._add(path, POSITIONS, len(positions), seq, **place | overrides)

    def _summary(self):
        summary = {"operation": "overwrite"}
        for content, files, rows in ((0, "data", "records"), (1, "delete", "position-deletes")):
            counts = [entry["added_rows_count"] for entry in self.manifests if entry["content"] == content]
            summary |= {f"total-{files}-files": str(len(counts)), f"total-{rows}": str(sum(counts))}
        return summary

    def build(self) -> Path:
        """Returns the metadata file. The manifest list, `self.list`, has small Avro blocks."""
        out = io.BytesIO()
        fastavro.writer(
            out, LIST_SCHEMA, self.manifests[::-1], sync_interval=20 * len(self.manifests[0]["manifest_path"]) + 600
        )
        self.list = self._write("-list.avro", out.getvalue())
        specs = [
            [
                {"source-id": source, "field-id": 1000 + 10 * spec + i, "name": f"p{i}", "transform": transform}
                for i, (source, transform, _) in enumerate(fields)
            ]
            for spec, fields in enumerate(self.specs)
        ]
        snapshot = {"snapshot-id": 1, "sequence-number": 99, "timestamp-ms": 0, "manifest-list": str(self.list)}
        metadata = {
            "format-version": 3,
            "table-uuid": "9c12d441-03fe-4693-9a96-a0705ddf69c1",
            "location": str(self.folder),
            "last-sequence-number": 99,
            "last-updated-ms": 0,
            "last-column-id": 99,
            "next-row-id": 9999,
            "schemas": self.schemas,
            "current-schema-id": len(self.schemas) - 1,
            "partition-specs": [{"spec-id": i, "fields": fields} for i, fields in enumerate(specs)],
            "default-spec-id": 0,
            "last-partition-id": 1099,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "default-sort-order-id": 0,
            "properties": self.properties,
            "current-snapshot-id": 1,
            "snapshots": [snapshot | {"summary": self._summary()}],
        }
        return self._write(".metadata.json", json.dumps(metadata).encode())
