"""Draws Calve's ratios to its peers as an SVG bar chart, with each target marked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from xml.sax.saxutils import escape

from bench.results import Result, Target

TITLES = {
    "json": "JSON file to table",
    "kafka": "Kafka JSON to table",
    "debezium": "Debezium to keyed table",
    "compact": "Compaction of small files with deletes",
    "tpch": "TPC-H",
    "count": "Counting a small table, whole process",
}
WIDTH, LEFT, RIGHT, TOP, ROW = 860, 300, 730, 78, 22
# The page's theme need not be the system's, so the chart brings its own background.
STYLE = """
svg { --paper: #ffffff; --ink: #1f2328; --grid: #d1d9e0; --met: #2f81d8; --missed: #d9730d }
@media (prefers-color-scheme: dark) { svg { --paper: #0d1117; --ink: #e6edf3; --grid: #3d444d } }
text { font: 13px system-ui, sans-serif; fill: var(--ink) }
.paper { fill: var(--paper) } .met { fill: var(--met) } .missed { fill: var(--missed) }
.grid { stroke: var(--grid) } .even { stroke: var(--ink) } .target { stroke: var(--ink); stroke-width: 3 }
.title { font-weight: 600 } .middle { text-anchor: middle }
"""


def advantage(target: Target) -> tuple[float, float]:
    """The ratio and its bound, turned so that more is better for Calve."""
    if target.at_least is not None:
        return target.value, target.at_least
    assert target.at_most is not None
    return 1 / target.value, 1 / target.at_most


@dataclass(frozen=True)
class Axis:
    """Logarithmic, between two powers of 2."""

    low: int
    high: int

    def x(self, ratio: float) -> float:
        return round(LEFT + (math.log2(ratio) - self.low) / (self.high - self.low) * (RIGHT - LEFT), 1)


def text(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" class="{style}">{escape(words)}</text>'


def upright(x: float, top: float, bottom: float, style: str) -> str:
    return f'<line x1="{x}" x2="{x}" y1="{top}" y2="{bottom}" class="{style}"/>'


def bar(target: Target, axis: Axis, y: int) -> list[str]:
    ratio, goal = advantage(target)
    start, end = sorted((axis.x(1), axis.x(ratio)))
    verdict = "met" if target.met else "missed"
    return [
        text(28, y + 15, target.name),
        f'<rect x="{start}" y="{y + 4}" width="{max(end - start, 1):.1f}" height="14" class="{verdict}"/>',
        upright(axis.x(goal), y + 1, y + 21, "target"),
        text(RIGHT + 16, y + 15, f"{ratio:.{2 if ratio < 10 else 0}f}×{'' if target.met else ', missed'}"),
    ]


def draw(results: Sequence[Result]) -> str:
    powers = [math.log2(ratio) for result in results for target in result.targets for ratio in advantage(target)]
    axis = Axis(math.floor(min(0, *powers)), math.ceil(max(1, *powers)))
    rows, y = [], TOP
    for result in results:
        rows.append(text(16, y + 17, TITLES[result.name], "title"))
        y += ROW
        for target in result.targets:
            rows += bar(target, axis, y)
            y += ROW
        y += 6
    grid = []
    for power in range(axis.low, axis.high + 1):
        x = axis.x(2**power)
        grid += [upright(x, TOP, y, "grid" if power else "even"), text(x, TOP - 6, f"{2**power:g}×", "middle")]
    title = "How many times faster or leaner Calve is than each peer"
    height = y + 12
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" width="{WIDTH}" role="img">',
            f"<title>{title}</title><style>{STYLE}</style>",
            f'<rect width="{WIDTH}" height="{height}" rx="6" class="paper"/>',
            text(16, 26, title, "title"),
            text(16, 46, f"{results[0].machine}. The scale is logarithmic, and a thick mark is the target."),
            *grid,
            *rows,
            "</svg>\n",
        ]
    )
