"""Inputs made by generate.py, kept in the cache folder."""

import hashlib
import json
import subprocess
import sys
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
    with path.open("rb") as file:
        while file.read(1 << 20):
            pass
    return Workload(path, json.loads(figures.read_text()))
