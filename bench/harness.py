"""Measures programs side by side: same cores, same run, interleaved, by medians."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import duckdb

from bench.results import Measurement

CORES = 2
MEMORY_LIMIT = "2GiB"  # Of a SQL engine.
OWN_TIMES = "seconds"

Command = Sequence[str | Path]


class BenchmarkError(Exception):
    """A side failed or gave a wrong result, so there is nothing to compare."""


class Size(int):
    """The default of an option that --size scales."""


@dataclass(frozen=True)
class Side:
    """A process for each run. To leave out its start-up, it writes its wall and CPU seconds to the file OWN_TIMES."""

    name: str
    command: Command  # Runs in an empty folder, and leaves its output there.
    check: Callable[[Path], None] | None = None  # Given that folder, raises BenchmarkError if the output is wrong.
    prints: str | None = None  # All that it must print.


@dataclass(frozen=True)
class Trial:
    """A side that measures and checks each run itself, as one must whose process stays up."""

    name: str
    run: Callable[[], Measurement]


class Meter:
    """What a running process uses from now on."""

    def __init__(self, process: int) -> None:
        self._folder = Path(f"/proc/{process}")
        (self._folder / "clear_refs").write_text("5")  # Sets its peak memory to what it holds now.
        self._cpu_start = self._cpu_total()
        self._start = time.perf_counter()

    def _cpu_total(self) -> float:
        fields = (self._folder / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def read(self) -> Measurement:
        wall = time.perf_counter() - self._start
        kilobytes = (self._folder / "status").read_text().partition("VmHWM:")[2].split()[0]
        return Measurement(wall, self._cpu_total() - self._cpu_start, int(kilobytes) * 1024, 0)


def program() -> Path:
    return Path(os.environ["CALVE_BINARY"]).resolve()


def connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "threads": CORES,
            "memory_limit": MEMORY_LIMIT,
        }
    )


def bytes_in(folder: Path) -> int:
    """Without Hadoop's checksum files, which no object store would hold."""
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file() and file.suffix != ".crc")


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


def pin_to_cores() -> str:
    """Pins this process, and so every side. Returns what the cores are."""
    cores = sorted(os.sched_getaffinity(0))[:CORES]
    os.sched_setaffinity(0, cores)
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"{len(cores)} cores of {model[1] if model else os.uname().machine}"


def measure(side: Side | Trial) -> Measurement:
    """Runs a side once, and checks its output. The check is not timed."""
    os.sync()  # No side pays for what an earlier one left unwritten.
    try:
        found = side.run() if isinstance(side, Trial) else run_process(side)
    except BenchmarkError as error:
        raise BenchmarkError(f"{side.name}: {error}") from None
    print(f"  {side.name}: {found.wall_seconds:.3f} s, {found.cpu_seconds:.2f} s of CPU", file=sys.stderr)
    return found


def run_process(side: Side) -> Measurement:
    env = {name: value for name, value in os.environ.items() if not name.startswith(("CALVE_", "PYICEBERG_"))}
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
            raise BenchmarkError(f"exited {result.returncode}:\n{result.stderr}")
        if side.prints not in (None, result.stderr):  # The timer sends both of its streams there.
            raise BenchmarkError(f"printed {result.stderr!r}, not {side.prints!r}")
        wall, cpu, peak = map(float, result.stdout.split())
        if (folder / OWN_TIMES).exists():
            wall, cpu = map(float, (folder / OWN_TIMES).read_text().split())
            (folder / OWN_TIMES).unlink()
        size = bytes_in(folder)
        if side.check:
            side.check(folder)
    return Measurement(wall, cpu, peak, size)


def medians(samples: Sequence[Measurement]) -> Measurement:
    return Measurement(*map(statistics.median, zip(*map(astuple, samples), strict=True)))


def compare(sides: Sequence[Side | Trial], runs: int, warm_up: Sequence[Side | Trial] = ()) -> dict[str, Measurement]:
    """The median of each figure over rounds in which every side runs once. Each round starts one side further on."""
    for side in warm_up:
        measure(replace(side, name=f"{side.name}, to warm up"))
    samples: dict[str, list[Measurement]] = {side.name: [] for side in sides}
    for start in range(runs):
        for step in range(len(sides)):
            side = sides[(start + step) % len(sides)]
            samples[side.name].append(measure(side))
    return {name: medians(measured) for name, measured in samples.items()}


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
