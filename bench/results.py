"""What benchmarks find: how it is printed, and how it is kept as JSON."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

MEGABYTE = 1e6


@dataclass(frozen=True)
class Measurement:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: float
    output_bytes: float


@dataclass(frozen=True)
class Comparison:
    """Sides that did the same job. Ratios are to the first."""

    title: str
    sides: Mapping[str, Measurement]

    def cells(self) -> list[list[str]]:
        """A heading, and a row for each side."""
        first = next(iter(self.sides.values()))
        rows = [["Side", "Wall s", "Ratio", "CPU s", "Peak MB", "Output MB"]]
        for name, side in self.sides.items():
            ratio = f"{side.wall_seconds / first.wall_seconds:.2f}"
            sizes = [f"{side.peak_bytes / MEGABYTE:,.0f}", f"{side.output_bytes / MEGABYTE:,.1f}"]
            rows.append([name, f"{side.wall_seconds:.3f}", ratio, f"{side.cpu_seconds:.2f}", *sizes])
        return rows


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

    @property
    def bound(self) -> str:
        return f"at most {self.at_most:g}" if self.at_least is None else f"at least {self.at_least:g}"


Findings = Sequence[Comparison | Target]


@dataclass(frozen=True)
class Result:
    """Of one benchmark. With an `error`, it has found nothing."""

    name: str
    machine: str
    options: Mapping[str, object]
    comparisons: list[Comparison] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    error: str | None = None

    @property
    def passed(self) -> bool:
        return self.error is None and all(target.met for target in self.targets)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{self.name}.json").write_text(json.dumps(asdict(self), indent=2) + "\n")


def load(path: Path) -> Result:
    saved = json.loads(path.read_text())
    saved["targets"] = [Target(**target) for target in saved["targets"]]
    saved["comparisons"] = [
        Comparison(each["title"], {name: Measurement(**side) for name, side in each["sides"].items()})
        for each in saved["comparisons"]
    ]
    return Result(**saved)


def summary_cells(results: Sequence[Result]) -> list[list[str]]:
    """A heading, and a row for each target and for each benchmark that failed."""
    rows = [["Benchmark", "Measure", "Measured", "Target", "Result"]]
    for result in results:
        if result.error is not None:
            rows.append([result.name, result.error.partition("\n")[0][:70], "", "", "FAILED"])
        for target in result.targets:
            verdict = "met" if target.met else "MISSED"
            rows.append([result.name, target.name, f"{target.value:.3f}", target.bound, verdict])
    return rows


def aligned(rows: Sequence[Sequence[str]], text_columns: int = 1) -> str:
    """The columns after the first `text_columns` stand to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(f"{cell:{'<' if at < text_columns else '>'}{widths[at]}}" for at, cell in enumerate(row))
        for row in rows
    )


def summary(results: Sequence[Result]) -> str:
    targets = [target for result in results for target in result.targets]
    failed = sum(result.error is not None for result in results)
    tally = f"{sum(target.met for target in targets)} of {len(targets)} targets met"
    tally += f"; {failed} of {len(results)} benchmarks failed" if failed else ""
    return f"{aligned(summary_cells(results), text_columns=2)}\n\n{tally}"
