"""What a table's metadata reaches and what its folder holds, worked out without Calve."""

import json
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import fastavro

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS


def path_of(location):
    return Path(location.removeprefix("file:")).resolve()


def avro_records(location):
    with path_of(location).open("rb") as file:
        return list(fastavro.reader(file))


def locations_in(value):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from [member] if key == "location" else locations_in(member)
    elif isinstance(value, list):
        for item in value:
            yield from locations_in(item)


class TableFiles:
    def __init__(self, calve, name="db.t"):
        self._database, self._name = calve.warehouse / "catalog.db", name.split(".")

    @property
    def metadata_file(self):
        query = "SELECT metadata_location FROM iceberg_tables WHERE table_namespace = ? AND table_name = ?"
        with closing(sqlite3.connect(self._database, timeout=60)) as catalog:
            return path_of(catalog.execute(query, self._name).fetchone()[0])

    @property
    def metadata(self):
        return json.loads(self.metadata_file.read_text())

    @property
    def folder(self):
        return path_of(self.metadata["location"])

    @property
    def private(self):
        return self.folder / "_calve" / self.metadata["table-uuid"]

    def snapshot_ids(self):
        return [snapshot["snapshot-id"] for snapshot in self.metadata["snapshots"]]

    def manifests(self):
        """Of the current snapshot."""
        metadata = self.metadata
        (head,) = (s for s in metadata["snapshots"] if s["snapshot-id"] == metadata["current-snapshot-id"])
        return avro_records(head["manifest-list"])

    def reached(self):
        """Every file in the table's folder that it needs, but for metadata JSON."""
        metadata = self.metadata
        locations = {file["statistics-path"] for file in metadata.get("statistics", [])}
        manifests = set()
        for snapshot in metadata["snapshots"]:
            locations.add(snapshot["manifest-list"])
            locations.update(locations_in(json.loads(snapshot["summary"].get("calve.progress", "{}"))))
            manifests.update(manifest["manifest_path"] for manifest in avro_records(snapshot["manifest-list"]))
        for key, value in metadata["properties"].items():
            if key.startswith("calve.progress."):
                locations.update(locations_in(json.loads(json.loads(value)["progress"])))
        for manifest in manifests:
            locations.update(
                entry["data_file"]["file_path"] for entry in avro_records(manifest) if entry["status"] != 2
            )
        folder = self.folder
        return {path for path in map(path_of, locations | manifests) if path.is_relative_to(folder)}

    def everything(self):
        return {path for path in self.folder.rglob("*") if path.is_file()}

    def stored(self):
        """As everything(), but for metadata JSON and the checksums that Hadoop writes."""
        return {path for path in self.everything() if not path.name.endswith((".metadata.json", ".crc"))}

    def age(self, days=4):
        """Makes every file look as if it was written long ago."""
        then = time.time() - days * 86_400
        for path in self.everything():
            os.utime(path, (then, then))

    def edit(self, change):
        """Changes the current metadata file in place."""
        metadata = self.metadata
        change(metadata)
        self.metadata_file.write_text(json.dumps(metadata))

    def backdate(self, times_ms):
        """Gives the first snapshots these times."""

        def change(metadata):
            times = dict(zip(self.snapshot_ids(), times_ms, strict=False))
            for entry in metadata["snapshots"] + metadata["snapshot-log"]:
                entry["timestamp-ms"] = times.get(entry["snapshot-id"], entry["timestamp-ms"])

        self.edit(change)
