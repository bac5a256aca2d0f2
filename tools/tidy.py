"""Runs clang-tidy on each unity unit, skipping those that have passed with the same contents."""

import hashlib
import json
import os
import re
import subprocess
import time
from collections.abc import Set
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tools.includes import include_closure, included_files


@dataclass(frozen=True)
class Unit:
    file: Path
    command: str
    sources: frozenset[Path]  # The .cc files that it compiles.
    inputs: frozenset[Path]  # Those, and every header of ours that they reach.


def read_units(root: Path, build: Path) -> list[Unit]:
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        sources = {target for _, target in included_files(file, [])} if file.is_relative_to(build) else {file}
        inputs = include_closure(file, [root / "src", root / "include", root / "tests"]) - {file} | sources
        units.append(Unit(file, entry["command"], frozenset(sources), frozenset(inputs)))
    return units


def fingerprint(unit: Unit, root: Path) -> str:
    """Covers all that decides the result, but not where the checkout is.

    The command names the environment's folder, which stands for the libraries' headers and clang-tidy itself.
    """
    digest = hashlib.sha256(unit.command.replace(str(root), "").encode())
    for file in sorted(unit.inputs | {root / ".clang-tidy", root / "tools/tidy.py"}):
        digest.update(f"\0{file.relative_to(root)}\0".encode() + file.read_bytes())
    return digest.hexdigest()


def check_unit(unit: Unit, root: Path, build: Path, passed: Path, fix: bool) -> bool:
    mark = passed / fingerprint(unit, root)
    if mark.exists():
        return True
    started = time.monotonic()
    command = [
        "clang-tidy",
        f"-p={build}",
        f"--config-file={root / '.clang-tidy'}",
        f"--header-filter=^{re.escape(str(root))}/(src|include|python|tests)/",
        f"--extra-arg=--sysroot={os.environ['CALVE_ENV']}/x86_64-conda-linux-gnu/sysroot",
        "--quiet",
        *(["--fix"] if fix else []),
        str(unit.file),
    ]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    findings = result.stdout.replace(f"{root}/", "") if result.returncode != 0 else ""
    print(f"  {unit.file.name}: {time.monotonic() - started:.0f} s\n{findings}", end="", flush=True)
    # A file that was edited meanwhile has not been checked.
    if result.returncode == 0 and mark.name == fingerprint(unit, root):
        mark.touch()
    return result.returncode == 0


def tidy(root: Path, files: Set[Path], fix: bool) -> bool:
    """Checks the units that compile any of the files or, given only headers, those that include one."""
    build = (root / "build/release").resolve()
    passed = Path(os.environ["CALVE_CACHE"]) / "tidy"
    passed.mkdir(exist_ok=True)
    units = read_units(root, build)
    chosen = [unit for unit in units if unit.sources & files] or [unit for unit in units if unit.inputs & files]
    chosen.sort(key=lambda unit: -sum(file.stat().st_size for file in unit.inputs))
    # Two units would each apply the same fix to a header that they share.
    with ThreadPoolExecutor(1 if fix else len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check_unit(unit, root, build, passed, fix), chosen))
    return all(results)
