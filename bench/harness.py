"""Measures programs side by side: same cores, same run, interleaved, by medians."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from pathlib import Path

CORES = 2
MEGABYTE = 1e6

Command = Sequence[str | Path]


class BenchmarkError(Exception):
    """A side failed or gave a wrong result, so there is nothing to compare."""


@dataclass(frozen=True)
class Side:
    name: str
    command: Command  # Runs in an empty folder, and leaves its output there.
    check: Callable[[Path], None]  # Given that folder, raises BenchmarkError if the output is wrong. Not timed.


@dataclass(frozen=True)
class Measurement:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: float
    output_bytes: float


@dataclass(frozen=True)
class Target:
    name: str
    value: float
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def cache_folder() -> Path:
    folder = Path(os.environ["CALVE_CACHE"]) / "bench"
    folder.mkdir(exist_ok=True)
    return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """On the cache's disk, because /tmp may be memory, where fsync is free."""
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=cache_folder()) as folder:
        yield Path(folder)


def pin_to_cores() -> None:
    """Pins this process, and so every side."""
    cores = sorted(os.sched_getaffinity(0))[:CORES]
    os.sched_setaffinity(0, cores)
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{len(cores)} cores of {model[1] if model else os.uname().machine}; load average {os.getloadavg()[0]:.1f}")


def measure(side: Side) -> Measurement:
    """Runs a side once, and checks its output."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("CALVE_", "PYICEBERG_"))}
    os.sync()  # No side pays for what an earlier one left unwritten.
    with scratch_folder() as folder:
        timer: Command = [sys.executable, "-S", Path(__file__).with_name("timer.py")]
        result = subprocess.run(
            [*timer, *side.command],
            cwd=folder,
            env={**env, "HOME": str(folder), "XDG_CONFIG_HOME": str(folder)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            raise BenchmarkError(f"{side.name} exited {result.returncode}:\n{result.stderr}")
        wall, cpu, peak = map(float, result.stdout.split())
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        try:
            side.check(folder)
        except BenchmarkError as error:
            raise BenchmarkError(f"{side.name}: {error}") from None
    print(f"  {side.name}: {wall:.2f} s", file=sys.stderr)
    return Measurement(wall, cpu, peak, size)


def compare(sides: Sequence[Side], runs: int) -> dict[str, Measurement]:
    """The median of each figure over rounds in which every side runs once. Each round starts one side further on."""
    samples: dict[str, list[Measurement]] = {side.name: [] for side in sides}
    for start in range(runs):
        for step in range(len(sides)):
            side = sides[(start + step) % len(sides)]
            samples[side.name].append(measure(side))
    return {
        name: Measurement(*map(statistics.median, zip(*map(astuple, measured), strict=True)))
        for name, measured in samples.items()
    }


def compare_warm(sides: Mapping[str, Callable[[], float]], runs: int) -> dict[str, float]:
    """As compare(), for calls into processes that stay up. Each call checks its own result and returns its seconds."""
    names = list(sides)
    samples: dict[str, list[float]] = {name: [] for name in names}
    for start in range(runs):
        for step in range(len(names)):
            name = names[(start + step) % len(names)]
            samples[name].append(sides[name]())
            print(f"  {name}: {samples[name][-1]:.3f} s", file=sys.stderr)
    return {name: statistics.median(seconds) for name, seconds in samples.items()}


def checked_seconds(side: str, result: Mapping[str, float], expected: Mapping[str, int]) -> float:
    """The "seconds" of a result that has the expected figures."""
    found = {name: result[name] for name in expected}
    if found != expected:
        raise BenchmarkError(f"{side} found {found}, not {expected}")
    return result["seconds"]


def cached_input(name: str, make: Callable[[Path], None]) -> Path:
    """A folder in the cache, which `make` fills the first time."""
    folder = cache_folder() / name
    if not (folder / ".ready").exists():
        print(f"Generating {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        make(folder)
        (folder / ".ready").touch()
    return folder


def report_measurements(results: dict[str, Measurement]) -> None:
    width = max(map(len, results))
    print(f"\n{'':{width}}  {'wall s':>8}  {'CPU s':>8}  {'peak MB':>8}  {'output MB':>9}")
    for name, result in results.items():
        print(
            f"{name:{width}}  {result.wall_seconds:8.2f}  {result.cpu_seconds:8.2f}"
            f"  {result.peak_bytes / MEGABYTE:8.0f}  {result.output_bytes / MEGABYTE:9.1f}"
        )


def report_targets(targets: Sequence[Target]) -> bool:
    """Whether all were met."""
    width = max(len(target.name) for target in targets)
    print()
    for target in targets:
        bound = f"at most {target.at_most:g}" if target.at_least is None else f"at least {target.at_least:g}"
        print(f"{target.name:{width}}  {target.value:8.3f}  {bound:13} {'met' if target.met else 'MISSED'}")
    return all(target.met for target in targets)
