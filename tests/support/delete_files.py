"""Delete files written without Calve, and described as the driver takes them."""

import json
import struct
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from pyroaring import BitMap


def _column(name, kind, field_id):
    return pa.field(name, kind, nullable=False, metadata={"PARQUET:field_id": str(field_id)})


def _new_path(data_file, suffix):
    return Path(data_file["location"].removeprefix("file://")).with_name(f"{uuid.uuid4()}.{suffix}")


def _describe(path, data_file, content, records, **more):
    place = {"location": f"file://{path}", "spec_id": data_file["spec_id"], "partition": data_file["partition"]}
    return {**place, "content": content, "record_count": records, "file_size": path.stat().st_size, **more}


def equality_deletes(beside, ids):
    """Deletes by the long column `id`, whose field id is 1, in the partition of the data file `beside`."""
    path = _new_path(beside, "parquet")
    pq.write_table(pa.table([ids], schema=pa.schema([_column("id", pa.int64(), 1)])), path)
    return _describe(path, beside, 2, len(ids), equality_ids=[1])


def position_deletes(data_file, positions, **more):
    path = _new_path(data_file, "parquet")
    schema = pa.schema([_column("file_path", pa.string(), 2147483546), _column("pos", pa.int64(), 2147483545)])
    pq.write_table(pa.table([[data_file["location"]] * len(positions), positions], schema=schema), path)
    return _describe(path, data_file, 1, len(positions), **more)


def vector_blob(positions):
    body = b"\xd1\xd3\x39\x64" + struct.pack("<qi", 1, 0) + BitMap(positions).serialize()
    return struct.pack(">i", len(body)) + body + struct.pack(">I", zlib.crc32(body))


def deletion_vectors(*masks):
    """One Puffin file with a vector for each (data file, positions)."""
    path = _new_path(masks[0][0], "puffin")
    content, blobs = b"PFA1", []
    for data_file, positions in masks:
        blob = vector_blob(positions)
        properties = {"referenced-data-file": data_file["location"], "cardinality": str(len(positions))}
        about = {"type": "deletion-vector-v1", "fields": [], "snapshot-id": -1, "sequence-number": -1}
        blobs.append({**about, "offset": len(content), "length": len(blob), "properties": properties})
        content += blob
    footer = json.dumps({"blobs": blobs}).encode()
    path.write_bytes(content + b"PFA1" + footer + struct.pack("<ii", len(footer), 0) + b"PFA1")
    return [
        _describe(path, data_file, 1, len(positions), format="puffin", referenced_data_file=data_file["location"])
        | {"content_offset": blob["offset"], "content_size": blob["length"]}
        for (data_file, positions), blob in zip(masks, blobs, strict=True)
    ]


def deletes_by_position(version, data_file, positions):
    """Of the kind that the format version takes."""
    return deletion_vectors((data_file, positions))[0] if version >= 3 else position_deletes(data_file, positions)
