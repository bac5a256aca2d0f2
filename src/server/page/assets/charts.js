// Charts in SVG. Places across are percentages, so a chart fits any width while its text keeps its size.

import { html, svg } from "./dom.js";
import { compact } from "./format.js";

const TOP = 10;
const BOTTOM = 160;
const HEIGHT = 184;

const percent = (fraction) => `${(fraction * 100).toFixed(3)}%`;

// Whole, round values from 0 to at least `largest`.
function scaleFor(largest) {
  const least = Math.max(largest / 4, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= least);
  const ticks = Array.from({ length: Math.max(Math.ceil(largest / step), 1) + 1 }, (_, at) => at * step);
  return { ticks, y: (value) => BOTTOM - (value / ticks.at(-1)) * (BOTTOM - TOP) };
}

function frame(label, scale, ...marks) {
  const lines = scale.ticks.map((tick) => [
    svg("line", { class: "rule", x1: 0, x2: "100%", y1: scale.y(tick), y2: scale.y(tick) }),
    svg("text", { x: -10, y: scale.y(tick) + 4, "text-anchor": "end" }, compact(tick)),
  ]);
  const plot = svg("svg", { width: "100%", height: HEIGHT, role: "group", "aria-label": label }, lines, marks);
  return html("div", { class: "chart" }, plot);
}

const axisLabel = (at, anchor, text) => svg("text", { x: percent(at), y: HEIGHT - 4, "text-anchor": anchor }, text);

/** Entries are [class, text]. */
export function legend(entries) {
  const keys = entries.map(([kind, text]) => html("span", {}, html("i", { class: kind }), text));
  return html("p", { class: "legend" }, keys);
}

/** A value that holds until the next point. A point has `time`, `value`, `kind`, `title` and `href`. */
export function stepChart(label, points, firstLabel, lastLabel) {
  const times = points.map((point) => point.time);
  const start = Math.min(...times);
  const span = Math.max(...times) - start;
  const x = (point) => (span > 0 ? (point.time - start) / span : 1);
  const scale = scaleFor(Math.max(...points.map((point) => point.value)));
  const steps = points.map((point) => `H${x(point)}V${scale.y(point.value)}`).join("");
  const line = `M${x(points[0])} ${scale.y(points[0].value)}${steps}`;
  const stretched = svg(
    "svg",
    { width: "100%", height: HEIGHT, viewBox: `0 0 1 ${HEIGHT}`, preserveAspectRatio: "none" },
    svg("path", { class: "area", d: `${line}V${BOTTOM}H${x(points[0])}z` }),
    svg("path", { class: "line", d: line }),
  );
  // The list of snapshots has the same links for the keyboard.
  const dots = points.map((point) =>
    svg(
      "a",
      { href: point.href, tabindex: -1 },
      svg("title", {}, point.title),
      svg("circle", {
        class: point.kind,
        cx: percent(x(point)),
        cy: scale.y(point.value),
        r: points.length > 100 ? 3 : 5,
      }),
    ),
  );
  return frame(
    label,
    scale,
    stretched,
    dots,
    span > 0 && axisLabel(0, "start", firstLabel),
    axisLabel(1, "end", lastLabel),
  );
}

/** Stacked columns. A column has `edge`, the label of its left side, and `parts` with `value`, `kind` and `title`. */
export function histogram(label, columns, lastEdge) {
  const total = (column) => column.parts.reduce((sum, part) => sum + part.value, 0);
  const scale = scaleFor(Math.max(...columns.map(total)));
  const width = 1 / Math.max(columns.length, 6);
  const labelEvery = Math.ceil(columns.length / 12);
  const marks = columns.map((column, at) => {
    let top = BOTTOM;
    const parts = column.parts.filter((part) => part.value > 0);
    return parts.map((part) => {
      const height = Math.max(BOTTOM - scale.y(part.value), 2);
      top -= height;
      const box = { x: percent((at + 0.04) * width), width: percent(0.92 * width), y: top, height, rx: 2 };
      return svg("rect", { class: part.kind, ...box }, svg("title", {}, part.title));
    });
  });
  const edges = [...columns.map((column) => column.edge), lastEdge];
  const labels = edges.map((edge, at) => at % labelEvery === 0 && axisLabel(at * width, "middle", edge));
  return frame(label, scale, marks, labels);
}

/** One bar in a row of a grid. */
export function bar(fraction) {
  const filled = svg("rect", { class: "data", width: percent(Math.max(fraction, 0.004)), height: 12, rx: 2 });
  return svg("svg", { class: "bar", height: 12, "aria-hidden": "true" }, filled);
}
