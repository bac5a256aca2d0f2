import { view } from "./api.js";
import { html } from "./dom.js";
import { bytes, count, moment } from "./format.js";
import { snapshotLink, timelineCard } from "./snapshots.js";
import { card, code, empty, facts, grid, later, note } from "./widgets.js";

function figures(table) {
  const shown = [
    ["Records", count(table.total_records), "In data files, before deletes"],
    ["Size", bytes(table.total_bytes)],
    ["Data files", count(table.data_files)],
    ["Delete files", count(table.delete_files)],
    ["Snapshots", count(table.snapshots)],
  ];
  const tiles = shown.map(([name, value, title]) => html("p", { title }, name, html("strong", {}, value)));
  return html("div", { class: "figures" }, tiles);
}

function details(route, table) {
  return facts([
    ["Updated", moment(table.updated_at)],
    ["Current snapshot", table.snapshot_id && snapshotLink(route, table.snapshot_id)],
    ["Partitioning", table.partitioning ? code(table.partitioning) : "None"],
    ["Sort order", table.sort_order ? code(table.sort_order) : null],
    ["Key", table.key.length ? code(table.key.join(", ")) : null],
    ["Watermark", table.watermark && moment(table.watermark)],
    ["Location", code(table.location)],
    ["UUID", code(table.uuid)],
  ]);
}

async function health(route) {
  const measured = await view(route, "health");
  return facts([
    ["Upkeep", measured.upkeep ? "On" : "Off"],
    ["Small files", count(measured.small_files)],
    ["Position deletes", count(measured.position_deletes)],
    ["Equality deletes", count(measured.equality_deletes)],
    ["Manifests", `${count(measured.manifests)} (${bytes(measured.manifest_bytes)})`],
    ["Metadata file", bytes(measured.metadata_file_bytes)],
  ]);
}

function refs(route, table) {
  if (table.refs.length === 0) return empty("None yet.");
  const columns = [
    { title: "Name", cell: (ref) => ref.name },
    { title: "Type", cell: (ref) => ref.type },
    { title: "Snapshot", cell: (ref) => snapshotLink(route, ref.snapshot_id) },
  ];
  const left = table.ref_count - table.refs.length;
  return [grid(columns, table.refs), left > 0 && note(`And ${count(left)} more.`)];
}

export function overviewTab(route, table) {
  const properties = Object.entries(table.properties).map(([key, value]) => [code(key), code(value)]);
  return [
    figures(table),
    timelineCard(route),
    html(
      "div",
      { class: "pair" },
      card("Details", details(route, table)),
      card(
        "Health",
        later(() => health(route)),
      ),
      card("Properties", properties.length ? facts(properties) : empty("None.")),
      card("Branches and tags", refs(route, table)),
    ),
  ];
}
