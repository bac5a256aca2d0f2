"""Inputs made by generate.py, kept in the cache folder."""

import hashlib
import json
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.harness import cache_folder

GENERATOR = Path(__file__).with_name("generate.py")


@dataclass(frozen=True)
class Workload:
    path: Path
    expected: dict[str, int]  # "rows", and "sum_COLUMN" for some columns.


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
    return Workload(warmed(path), json.loads(figures.read_text()))


def warmed(path: Path) -> Path:
    with path.open("rb") as file:
        while file.read(1 << 20):
            pass
    return path


def derive(workload: Workload, suffix: str, respell: Callable[[Iterator[list[bytes]]], Iterator[bytes]]) -> Workload:
    """The same flat records in another spelling. `respell` gets each as its `"key":value` members."""
    path = workload.path.with_suffix(suffix)
    if not path.exists():
        print(f"Generating {path}", file=sys.stderr)
        draft = path.with_suffix(".draft")
        with workload.path.open("rb") as lines, draft.open("wb") as out:
            out.writelines(respell(line[1:-2].split(b",") for line in lines))  # No value has a comma.
        draft.rename(path)
    return Workload(warmed(path), workload.expected)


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
