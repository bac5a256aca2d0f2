"""Runs the simulation for long, shows that it can fail, and runs the threaded code under ThreadSanitizer."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue

from tools.lint import ROOT, project_files

SEEDS_PER_BATCH = 1000
SEEDS_TO_CATCH = 5000
THREADED_TESTS = (
    "tests/cli/test_exactly_once.py",
    "tests/cli/test_upkeep.py",
    "tests/interop/test_keyed_ingest.py",
    "tests/routing/test_routed_files.py",
)


@dataclass(frozen=True)
class Mutant:
    """The source with one safeguard taken out."""

    name: str
    file: str
    safeguard: str
    replacement: str
    first_seed: int = 1  # For a fault so rare that a search from the start would take long.


MUTANTS = (
    Mutant(
        "no offset recheck",
        "src/stream/commit/checkpoint_commit.cc",
        "  if (checkpoint.overwrites) return;\n",
        "  if (checkpoint.number >= 0) return;\n",
    ),
    Mutant("no fsync of files", "src/storage/local_storage.cc", "    file_.Sync();\n", ""),
    Mutant("no fsync of folders", "src/storage/local_storage.cc", "O_RDONLY | O_DIRECTORY).Sync();", "O_RDONLY).fd();"),
    Mutant(
        "no fsync by readers", "src/storage/local_storage.cc", "status.stx_nlink > 1", "status.stx_nlink == 0", 22385
    ),
    Mutant(
        "no carry-over of deletes",
        "src/maintenance/compaction/swap.cc",
        "carried = carrier.Carry(group);",
        "carried = CarriedDeletes();",
    ),
)


def build_simulation(root: Path) -> Path:
    subprocess.run([root / "dev", "build", "calve_simulation"], check=True)
    return root / "build/release/calve_simulation"


def run_batches(program: Path, batches: Sequence[Sequence[object]]) -> bool:
    """Runs each batch on a core of its own, where the threads of a simulation hand over fastest."""
    cores: SimpleQueue[int] = SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)

    def run(batch: Sequence[object]) -> subprocess.CompletedProcess[str]:
        core = cores.get()
        command = ["taskset", "--cpu-list", str(core), str(program), *map(str, batch)]
        result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        cores.put(core)
        print(f"{' '.join(map(str, batch))}: {result.stdout.partition(' Faults:')[0]}", flush=True)
        return result

    with ThreadPoolExecutor(cores.qsize()) as pool:
        results = list(pool.map(run, batches))
    totals: Counter[str] = Counter()
    for result in results:
        totals.update({name: int(n) for n, name in re.findall(r"(\d+) (schedules|calm|steps|failed)\b", result.stdout)})
        totals.update(
            {name: int(n) for name, n in re.findall(r" ([a-z-]+)=(\d+)", result.stdout.partition("Faults")[2])}
        )
    print("In all:", ", ".join(f"{count:,} {name}" for name, count in totals.items()))
    return all(result.returncode == 0 for result in results)


def simulate(args: argparse.Namespace) -> bool:
    end = args.first + args.seeds
    sweeps = [("sweep", seed, 1) for seed in range(args.first, args.first + args.sweeps)]
    randoms = [("random", at, min(SEEDS_PER_BATCH, end - at)) for at in range(args.first, end, SEEDS_PER_BATCH)]
    return run_batches(build_simulation(ROOT), [*sweeps, *randoms])


def mutated(mutant: Mutant) -> str:
    source = (ROOT / mutant.file).read_text()
    if source.count(mutant.safeguard) != 1:
        raise SystemExit(f"{mutant.file} has changed: bring the mutant '{mutant.name}' in tools/soak.py up to date")
    return source.replace(mutant.safeguard, mutant.replacement)


def catch_mutants(_: argparse.Namespace) -> bool:
    copy = Path(os.environ["CALVE_CACHE"]) / "mutant"
    shutil.rmtree(copy, ignore_errors=True)
    for file in project_files([]):
        (copy / file.relative_to(ROOT)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy / file.relative_to(ROOT))
    missed = []
    for mutant in MUTANTS:
        (copy / mutant.file).write_text(mutated(mutant))
        command = [str(build_simulation(copy)), "random", str(mutant.first_seed), str(SEEDS_TO_CATCH)]
        lines = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout.splitlines()
        shutil.copy(ROOT / mutant.file, copy / mutant.file)
        if any(line.startswith("Failed:") for line in lines):
            print(f"Caught {mutant.name}, in {lines[-1].partition(' Faults:')[0]} First: {lines[0][:160]}", flush=True)
        else:
            missed.append(mutant.name)
    if missed:
        print(f"Missed: {', '.join(missed)}")
    return not missed


def find_races(_: argparse.Namespace) -> bool:
    return subprocess.run([ROOT / "dev", "test", "--threads", *THREADED_TESTS], cwd=ROOT, check=False).returncode == 0


PARTS = {"simulation": simulate, "mutants": catch_mutants, "races": find_races}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev soak", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--seeds", type=int, default=100_000, help="schedules with faults at random (default: 100000)")
    parser.add_argument("--sweeps", type=int, default=4, help="scenarios with each fault at each step (default: 4)")
    parser.add_argument("--first", type=int, default=1, help="the first seed (default: 1)")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(PARTS):
        parser.error(f"unknown part {', '.join(sorted(unknown))}")
    failed = [name for name in args.parts or PARTS if not PARTS[name](args)]
    print(f"Soak failed: {', '.join(failed)}" if failed else "Soak passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
