"""The zstd frames that Calve writes by itself, for columns of one width, as other readers see them."""

import json
import random
import subprocess
import uuid

import duckdb
import pyarrow.parquet as pq
import zstandard

from support.calve import HANG_SECONDS, ROOT
from support.java import build_peer

PAGE_ROWS = 8000
ROWS = 4 * PAGE_ROWS
OWN_FRAME_START = bytes.fromhex("28b52ffd8038")  # libzstd gives so small a page no window of its own.


def own_frames(chunk):
    """Each with what libzstd makes of it."""
    while (start := chunk.find(OWN_FRAME_START)) >= 0:
        reader = zstandard.ZstdDecompressor().decompressobj()
        page = reader.decompress(chunk[start:])
        yield chunk[start : len(chunk) - len(reader.unused_data)], page
        chunk = reader.unused_data


def decompress_as_trino_does(frames):
    command = ["java", "-cp", build_peer(), ROOT / "tests/interop/Unzstd.java"]
    return subprocess.run(command, input=frames, capture_output=True, check=True, timeout=HANG_SECONDS).stdout


def test_peers_read_our_own_frames(calve, java, tmp_path):
    rng = random.Random(1)
    rows = [
        {
            "id": n,
            "key": rng.randrange(1 << 24),
            "hash": f"{rng.getrandbits(64):016x}",
            "uuid": str(uuid.UUID(int=rng.getrandbits(128))),
            "sparse": None if n % 7 == 0 else rng.randrange(1 << 32),
        }
        for n in range(ROWS)
    ]
    source = tmp_path / "rows.jsonl"
    source.write_text("".join(json.dumps(row) + "\n" for row in rows))
    calve.run("ingest", source, "db.t", "--threads", 1, f"--property=write.parquet.page-row-limit={PAGE_ROWS}")

    (file,) = tmp_path.rglob("*.parquet")
    group = pq.read_metadata(file).row_group(0)
    frames = []
    for column in map(group.column, range(group.num_columns)):
        chunk = file.read_bytes()[column.data_page_offset :][: column.total_compressed_size]
        assert OWN_FRAME_START in chunk, column.path_in_schema
        frames += own_frames(chunk)
    compressed, pages = map(b"".join, zip(*frames, strict=True))
    assert decompress_as_trino_does(compressed) == pages

    assert pq.read_table(file).to_pylist() == rows
    assert duckdb.read_parquet(str(file)).fetchall() == [tuple(row.values()) for row in rows]
    assert sorted(java.scan("db.t").rows, key=lambda row: row["id"]) == rows
    assert calve.rows("db.t") == rows
