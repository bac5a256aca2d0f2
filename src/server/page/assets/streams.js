// Each stream's position and freshness, fetched again while the tab is in sight.

import { view } from "./api.js";
import { html, replace } from "./dom.js";
import { age, bytes, count, moment, plural } from "./format.js";
import { tabHref } from "./route.js";
import { snapshotLink } from "./snapshots.js";
import { badge, card, code, empty, failure, grid, later, note, pagedGrid } from "./widgets.js";

const REFRESH_MS = 5000;

const when = (time, now) => [html("strong", {}, age(time, now)), html("small", {}, moment(time))];

function streamsCard(route, { now, watermark, streams }) {
  if (streams.length === 0) return card("Streams", empty("No stream has written to this table."));
  const name = ({ stream }) =>
    html("a", { id: `stream-${stream}`, href: tabHref(route, "streams", { stream }) }, stream);
  const columns = [
    { title: "Stream", cell: name },
    { title: "Last commit", kind: "whole", cell: (item) => when(item.committed_at, now) },
    { title: "Records", kind: "number", cell: (item) => count(item.records) },
    {
      title: "Position",
      cell: (item) => [item.position, item.doubt && html("p", { class: "problem" }, `In doubt: ${item.doubt}`)],
    },
  ];
  return card(
    "Streams",
    grid(columns, streams),
    watermark && note(`Watermark: ${moment(watermark)}, ${age(watermark, now)}.`),
  );
}

function consumersCard(route, { now, consumers }) {
  const columns = [
    { title: "Consumer", cell: (item) => [item.consumer, item.stale && badge("stale", "deletes")] },
    { title: "Read up to", kind: "whole", cell: (item) => when(item.committed_at, now) },
    { title: "Commits behind", kind: "number", cell: (item) => count(item.commits_behind) },
    { title: "Snapshot", cell: (item) => snapshotLink(route, item.snapshot_id) },
  ];
  return consumers.length > 0 && card("Consumers of changes", grid(columns, consumers));
}

function positionText(item) {
  if ("topic" in item) return `offset ${count(item.offset)}`;
  return item.position ?? `${plural(item.lines, "line")}, ${bytes(item.bytes)}`;
}

async function positions(route) {
  const ask = (offset) => view(route, "positions", { stream: route.stream, offset });
  const first = await ask(0);
  if (first.total === 0) return empty("It keeps no position.");
  const columns = [
    {
      title: "Source",
      cell: (item) => ("topic" in item ? [code(item.topic), `, partition ${item.partition}`] : code(item.file)),
    },
    { title: "Read up to", kind: "whole", cell: positionText },
  ];
  return pagedGrid(columns, first, ask);
}

export async function streamsTab(route) {
  const summary = async () => {
    const answer = await view(route, "streams");
    return [streamsCard(route, answer), consumersCard(route, answer)];
  };
  const live = html("div", {}, await summary());
  const refresh = async () => {
    if (!live.isConnected) return;
    const isSelecting = !getSelection().isCollapsed && getSelection().containsNode(live, true);
    if (!document.hidden && !isSelecting) replace(live, await summary().catch((error) => failure(error)));
    setTimeout(refresh, REFRESH_MS);
  };
  setTimeout(refresh, REFRESH_MS);
  return [
    live,
    route.stream !== undefined &&
      card(
        ["Sources of ", route.stream],
        later(() => positions(route)),
      ),
  ];
}
