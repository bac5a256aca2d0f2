import { view } from "./api.js";
import { legend, stepChart } from "./charts.js";
import { html } from "./dom.js";
import { count, moment, plural } from "./format.js";
import { tabHref } from "./route.js";
import { badge, branch, card, code, empty, facts, later, link, note, pagedGrid } from "./widgets.js";

export const NO_SNAPSHOT = "No snapshot yet: nothing has been written to this table.";

export const snapshotLink = (route, snapshot) => link(tabHref(route, "files", { snapshot }), code(snapshot));

async function timeline(route) {
  const { total, items } = await view(route, "timeline");
  if (total === 0) return empty(NO_SNAPSHOT);
  const drawn = items.filter((item) => item.total_records !== null && !Number.isNaN(Date.parse(item.committed_at)));
  if (drawn.length === 0) return empty("The snapshots' writers recorded no totals.");
  const points = drawn.map((item) => ({
    time: Date.parse(item.committed_at),
    value: Math.max(Number(item.total_records), 0),
    kind: item.operation ?? "unknown",
    title: `${item.operation ?? "Snapshot"} at ${moment(item.committed_at)}: ${plural(item.total_records, "record")}`,
    href: tabHref(route, "files", { snapshot: item.snapshot_id }),
  }));
  const kinds = [...new Set(points.map((point) => point.kind))].sort();
  return [
    legend(kinds.map((kind) => [kind, kind])),
    stepChart("Records over time", points, moment(drawn[0].committed_at), moment(drawn.at(-1).committed_at)),
    drawn.length < total && note(`${count(drawn.length)} of the ${count(total)} snapshots of main are drawn.`),
  ];
}

export const timelineCard = (route) =>
  card(
    "Records over time",
    later(() => timeline(route)),
  );

function summary(snapshot) {
  const entries = Object.entries(snapshot.summary).map(([key, value]) => [code(key), code(value)]);
  return branch("Summary", () => facts([["Parent", snapshot.parent_id && code(snapshot.parent_id)], ...entries]));
}

const signed = (sign, number) => (number ? `${sign}${count(number)}` : "");

async function history(route) {
  const ask = (offset) => view(route, "snapshots", { offset, limit: 50 });
  const first = await ask(0);
  if (first.total === 0) return empty("None yet.");
  const columns = [
    { title: "Committed", kind: "whole", cell: (item) => moment(item.committed_at) },
    {
      title: "Operation",
      kind: "whole",
      cell: (item) => item.operation && [html("i", { class: item.operation }), item.operation],
    },
    { title: "Snapshot", kind: "whole", cell: (item) => snapshotLink(route, item.snapshot_id) },
    { title: "Added", kind: "number", cell: (item) => signed("+", item.added_records) },
    { title: "Removed", kind: "number", cell: (item) => signed("−", item.deleted_records) },
    { title: "Records", kind: "number", cell: (item) => count(item.total_records) },
    { title: "Refs", cell: (item) => item.refs.map((name) => badge(name, "ref")) },
    { title: "Details", cell: summary },
  ];
  return pagedGrid(columns, first, ask);
}

export const snapshotsTab = (route) => [
  timelineCard(route),
  card(
    "Snapshots, newest first",
    later(() => history(route)),
  ),
];
