"""Inputs as JSON Lines, kept in the cache folder."""

import hashlib
import json
import random
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bench.digest import Digest, of_changes, of_records
from bench.harness import cache_folder, cached_input
from bench.results import MEGABYTE

GENERATOR = Path(__file__).with_name("generate.py")
ORDER_ID = re.compile(rb'"order_id":(\d+)')

# In Flink's SQL, the types that Calve infers.
COLUMNS = {
    "events": {
        "event_id": "BIGINT",
        "ts": "TIMESTAMP_LTZ(6)",
        "user_id": "BIGINT",
        **dict.fromkeys(["session", "kind", "country", "device", "url", "query"], "STRING"),
        "amount": "DOUBLE",
        "latency_ms": "BIGINT",
        "mobile": "BOOLEAN",
    },
    "cdc": {
        "order_id": "BIGINT",
        "customer_id": "BIGINT",
        "status": "STRING",
        "cents": "BIGINT",
        "country": "STRING",
        "note": "STRING",
        "updated_at": "TIMESTAMP_LTZ(6)",
    },
}


@dataclass(frozen=True)
class Workload:
    path: Path
    expected: dict[str, int]  # "rows", and "sum_COLUMN" for some columns.
    columns: Mapping[str, str]
    digest: Digest  # Of the rows that a table must have after it.

    @property
    def size(self) -> str:
        return f"{self.path.stat().st_size / MEGABYTE:,.0f} MB"


def generate(*arguments: str) -> Workload:
    """Also reads the file once, so that every side finds it in the page cache."""
    version = hashlib.sha256(GENERATOR.read_bytes()).hexdigest()[:12]
    path = cache_folder() / f"{'-'.join(arguments)}-{version}.jsonl"
    figures = path.with_suffix(".expect")
    if not (figures.exists() and path.exists()):
        print(f"Generating {path}", file=sys.stderr)
        figures.unlink(missing_ok=True)  # The generator writes it last.
        with path.open("wb") as out:
            subprocess.run([sys.executable, GENERATOR, *arguments, "--expect", figures], stdout=out, check=True)
    columns = COLUMNS[arguments[0]]
    digest = of_changes(path, columns, "order_id") if arguments[0] == "cdc" else of_records(path, columns)
    return Workload(warmed(path), json.loads(figures.read_text()), columns, digest)


def warmed(path: Path) -> Path:
    with path.open("rb") as file:
        while file.read(1 << 20):
            pass
    return path


def in_two_files(workload: Workload, key: re.Pattern[bytes] | None = None) -> Path:
    """A folder with the lines dealt out in turn, or by the integer that `key` captures, so that its order holds."""

    def deal(folder: Path) -> None:
        with (
            workload.path.open("rb") as lines,
            (folder / "0.jsonl").open("wb") as even,
            (folder / "1.jsonl").open("wb") as odd,
        ):
            for number, line in enumerate(lines):
                (odd if (int(key.findall(line)[0]) if key else number) % 2 else even).write(line)

    folder = cached_input(f"{workload.path.stem}-in-two{'-by-key' if key else ''}", deal)
    for path in folder.glob("*.jsonl"):
        warmed(path)
    return folder


def derive(workload: Workload, suffix: str, respell: Callable[[Iterator[list[bytes]]], Iterator[bytes]]) -> Workload:
    """The same flat records in another spelling. `respell` gets each as its `"key":value` members."""
    path = workload.path.with_suffix(suffix)
    if not path.exists():
        print(f"Generating {path}", file=sys.stderr)
        draft = path.with_suffix(".draft")
        with workload.path.open("rb") as lines, draft.open("wb") as out:
            out.writelines(respell(line[1:-2].split(b",") for line in lines))  # No value has a comma.
        draft.rename(path)
    return replace(workload, path=warmed(path))


def with_shuffled_keys(workload: Workload) -> Workload:
    def respell(records: Iterator[list[bytes]]) -> Iterator[bytes]:
        chance = random.Random(1)
        for members in records:
            chance.shuffle(members)
            yield b"{" + b",".join(members) + b"}\n"

    return derive(workload, ".shuffled.jsonl", respell)


def as_csv(workload: Workload) -> Workload:
    def respell(records: Iterator[list[bytes]]) -> Iterator[bytes]:
        for number, members in enumerate(records):
            pairs = [member.partition(b":") for member in members]
            if number == 0:
                yield b",".join(key.strip(b'"') for key, _, _ in pairs) + b"\n"
            yield b",".join(b"" if value == b"null" else value.strip(b'"') for _, _, value in pairs) + b"\n"

    return derive(workload, ".csv", respell)
