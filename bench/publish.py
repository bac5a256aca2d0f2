"""Puts saved results into the manual: a chart, and the tables between two marks in performance.md."""

from collections.abc import Sequence
from pathlib import Path

from bench import chart, results
from bench.harness import BenchmarkError
from bench.results import Result

CHART, PAGE = "performance.svg", "performance.md"
START, END = "<!-- `./dev bench chart` writes from here -->", "<!-- to here -->"


def markdown(rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in rows]
    return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])


def section(saved: Sequence[Result]) -> str:
    blocks = [f"![Calve's ratio to each peer, with the targets]({CHART})", markdown(results.summary_cells(saved))]
    for result in saved:
        for comparison in result.comparisons:
            about = f"**{comparison.title}.** `./dev bench {result.name} --runs {result.options['runs']}`"
            about += "" if result.options["size"] == 1 else f" with `--size {result.options['size']}`"
            blocks += [about, markdown(comparison.cells())]
    return "\n\n".join(blocks)


def publish(files: Sequence[Path], docs: Path) -> None:
    for file in files:
        if not file.exists() or results.load(file).error is not None:
            raise BenchmarkError(f"{file} is missing or tells of a failure; run `./dev bench {file.stem}` first")
    saved = [results.load(file) for file in files]
    before, _, rest = (docs / PAGE).read_text().partition(START)
    _, has_marks, after = rest.partition(END)
    if not has_marks:
        raise BenchmarkError(f"{docs / PAGE} lacks the marks {START} and {END}")
    (docs / CHART).write_text(chart.draw(saved))
    (docs / PAGE).write_text(f"{before}{START}\n\n{section(saved)}\n\n{END}{after}")
    print(f"Wrote {docs / CHART} and {docs / PAGE}")
