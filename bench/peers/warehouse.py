"""The Hadoop catalog on the local disk that the peers on the JVM write to."""

import json
import shutil
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from pyiceberg.table import StaticTable

CODEC = {"write.parquet.compression-codec": "zstd", "write.parquet.compression-level": "1"}
TYPES = {"BIGINT": "long", "TIMESTAMP_LTZ(6)": "timestamptz"}  # The others have the same name in Iceberg.


@contextmanager
def new_table(warehouse: Path, columns: Mapping[str, str], key: str | None = None) -> Iterator[Path]:
    """The folder of an empty table in the namespace `bench`, with Iceberg's defaults but for the codec."""
    folder = warehouse / "bench" / f"t{uuid.uuid4().hex[:12]}"
    fields = [
        {"id": number, "name": name, "type": TYPES.get(kind, kind.lower()), "required": name == key}
        for number, (name, kind) in enumerate(columns.items(), 1)
    ]
    key_ids = [field["id"] for field in fields if field["required"]]
    metadata = {
        "format-version": 2,
        "table-uuid": str(uuid.uuid4()),
        "location": str(folder),
        "last-updated-ms": int(time.time() * 1000),
        "last-column-id": len(fields),
        "last-partition-id": 999,
        **dict.fromkeys(["last-sequence-number", "current-schema-id", "default-spec-id", "default-sort-order-id"], 0),
        "schemas": [{"type": "struct", "schema-id": 0, "fields": fields, "identifier-field-ids": key_ids}],
        "partition-specs": [{"spec-id": 0, "fields": []}],
        "sort-orders": [{"order-id": 0, "fields": []}],
        "properties": CODEC | ({"write.upsert.enabled": "true"} if key else {}),
    }
    (folder / "metadata").mkdir(parents=True)
    (folder / "metadata/v1.metadata.json").write_text(json.dumps(metadata))
    (folder / "metadata/version-hint.text").write_text("1")
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def newest_metadata(folder: Path) -> Path:
    return max(folder.glob("metadata/v*.metadata.json"), key=lambda file: int(file.name[1:].partition(".")[0]))


def open_folder(folder: Path) -> StaticTable:
    return StaticTable.from_metadata(str(newest_metadata(folder)))
