// A table's page: its name, its tabs, and the choice of snapshot.

import { view } from "./api.js";
import { breadcrumbs } from "./catalog.js";
import { html } from "./dom.js";
import { filesTab } from "./files.js";
import { layoutTab } from "./layout.js";
import { overviewTab } from "./overview.js";
import { href, tabHref } from "./route.js";
import { rowsTab } from "./rows.js";
import { schemaTab } from "./schema.js";
import { snapshotsTab } from "./snapshots.js";
import { streamsTab } from "./streams.js";
import { badge, chooser, later } from "./widgets.js";

// `draw` takes the route and the table's overview.
const TABS = [
  { name: "overview", title: "Overview", draw: overviewTab },
  { name: "schema", title: "Schema", draw: schemaTab },
  { name: "snapshots", title: "Snapshots", draw: snapshotsTab },
  { name: "files", title: "Files", draw: filesTab, showsSnapshot: true },
  { name: "layout", title: "Layout", draw: layoutTab, showsSnapshot: true },
  { name: "rows", title: "Rows", draw: rowsTab, showsSnapshot: true },
  { name: "streams", title: "Streams", draw: streamsTab },
];

function snapshotChooser(route, table) {
  const refs = table.refs.filter((ref) => ref.name !== "main");
  const options = [["", "Current"], ...refs.map((ref) => [ref.snapshot_id, `${ref.name} (${ref.type})`])];
  const chosen = route.snapshot ?? "";
  if (!options.some(([id]) => id === chosen)) options.push([chosen, chosen]);
  return chooser("snapshot", "Snapshot", options, chosen, (snapshot) => href({ ...route, snapshot }));
}

export async function tablePage(route) {
  const table = await view(route, "overview");
  const chosen = TABS.find((tab) => tab.name === route.tab) ?? TABS[0];
  const tabLink = (tab) => {
    const target = tabHref(route, tab.name, tab.showsSnapshot ? { snapshot: route.snapshot } : {});
    return html("a", { id: `tab-${tab.name}`, href: target, "aria-current": tab === chosen && "page" }, tab.title);
  };
  return [
    breadcrumbs(route.ns),
    html(
      "header",
      {},
      html("h1", {}, route.table),
      badge(`Iceberg v${table.format_version}`),
      chosen.showsSnapshot && snapshotChooser(route, table),
    ),
    html("nav", { class: "tabs", "aria-label": "Views of the table" }, TABS.map(tabLink)),
    later(() => chosen.draw(route, table)),
  ];
}
