"""Damages a table in place, one fact at a time."""

import io
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import fastavro

from support.calve import Calve


def path_of(location: str) -> Path:
    return Path(location.removeprefix("file://").removeprefix("file:"))


def read_avro(path: Path) -> list[dict]:
    return list(fastavro.reader(io.BytesIO(path.read_bytes())))


@contextmanager
def editing_avro(path: Path) -> Iterator[list[dict]]:
    reader = fastavro.reader(io.BytesIO(path.read_bytes()))
    records = list(reader)
    yield records
    header = {key: value for key, value in reader.metadata.items() if not key.startswith(("avro.", "calve"))}
    with path.open("wb") as out:
        fastavro.writer(out, json.loads(reader.metadata["avro.schema"]), records, metadata=header)


class Victim:
    """The current version of a table. Manifests and files are those of its current snapshot, newest first."""

    def __init__(self, calve: Calve, table: str = "db.t") -> None:
        self.metadata = path_of(calve.json("describe", table)[0]["metadata_location"])
        self.snapshots = json.loads(self.metadata.read_text())["snapshots"]
        self.list = path_of(self.snapshots[-1]["manifest-list"])

    def manifest(self, content: int = 0) -> Path:
        return next(path_of(line["manifest_path"]) for line in read_avro(self.list) if line["content"] == content)

    def file(self, content: int = 0) -> Path:
        return path_of(read_avro(self.manifest(content))[0]["data_file"]["file_path"])

    def edit_metadata(self, change: Callable[[dict], object]) -> Path:
        content = json.loads(self.metadata.read_text())
        change(content)
        self.metadata.write_text(json.dumps(content))
        return self.metadata

    def edit_list(self, change: Callable[[list[dict]], object]) -> Path:
        with editing_avro(self.list) as lines:
            change(lines)
        return self.list

    def edit_entry(self, change: Callable[[dict], object], content: int = 0) -> Path:
        """Changes the first entry of the first manifest, and keeps its length true in every list."""
        manifest = self.manifest(content)
        with editing_avro(manifest) as entries:
            change(entries[0])
        for snapshot in self.snapshots:
            with editing_avro(path_of(snapshot["manifest-list"])) as lines:
                for line in lines:
                    if path_of(line["manifest_path"]) == manifest:
                        line["manifest_length"] = manifest.stat().st_size
        return manifest


def findings(calve: Calve, table: object, *flags: object, severity: str = "damage") -> list[dict]:
    """Also asserts that the exit status tells whether there is damage."""
    result = calve.run("check", table, "--output", "json", *flags, status=None)
    found = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.returncode == any(finding["severity"] == "damage" for finding in found), result.stderr
    return [finding for finding in found if finding["severity"] == severity]
