// The tree from the metadata file down to a data file's metrics. Each level is fetched when it is opened.

import { view } from "./api.js";
import { html } from "./dom.js";
import { bytes, count, fileName, plural } from "./format.js";
import { NO_SNAPSHOT } from "./snapshots.js";
import { badge, branch, card, code, empty, facts, pagedGrid, pages, viewPage } from "./widgets.js";

const METRICS = [
  { title: "Column", cell: (item) => item.column },
  { title: "Size", kind: "number", cell: (item) => bytes(item.column_size) },
  { title: "Values", kind: "number", cell: (item) => count(item.value_count) },
  { title: "Nulls", kind: "number", cell: (item) => count(item.null_value_count) },
  { title: "Lower bound", cell: (item) => item.lower_bound !== null && code(item.lower_bound) },
  { title: "Upper bound", cell: (item) => item.upper_bound !== null && code(item.upper_bound) },
];

function label(kind, colour, location, ...about) {
  return [
    badge(kind, colour),
    html("code", { title: location }, fileName(location)),
    html("span", { class: "about" }, about.filter(Boolean).join(" · ")),
  ];
}

function level(answer, ask, draw) {
  const list = html("div");
  return [list, pages(list, viewPage(answer, ask, draw))];
}

// `place` is the snapshot, and the indexes that lead from it to the node.
function entryNode(route, place, entry) {
  const isData = entry.content === "data";
  const about = [entry.partition, plural(entry.records, isData ? "record" : "delete"), bytes(entry.bytes)];
  const heading = label(entry.content, isData ? "data" : "deletes", entry.location, ...about);
  const node = branch([heading, entry.status === "deleted" && badge("removed")], async () => {
    const ask = (offset) => view(route, "metrics", { ...place, offset });
    const hasColumns = isData || entry.content === "equality deletes";
    return [
      facts([
        ["Location", code(entry.location)],
        ["Status", entry.status],
        ["Snapshot", entry.snapshot_id && code(entry.snapshot_id)],
        ["Sequence number", entry.sequence_number],
        ["Deletes from", entry.referenced_data_file ? code(entry.referenced_data_file) : null],
      ]),
      hasColumns && pagedGrid(METRICS, await ask(0), ask),
    ];
  });
  node.classList.toggle("removed", entry.status === "deleted");
  return node;
}

function manifestNode(route, place, manifest, open) {
  const files = (number, status) => number > 0 && `${count(number)} ${status}`;
  const heading = label(
    manifest.content === "data" ? "manifest" : "delete manifest",
    "",
    manifest.location,
    files(manifest.added_files, "added"),
    files(manifest.existing_files, "existing"),
    files(manifest.deleted_files, "removed"),
    bytes(manifest.bytes),
  );
  const ask = (offset) => view(route, "entries", { ...place, offset });
  const entries = async () => level(await ask(0), ask, (item, entry) => entryNode(route, { ...place, entry }, item));
  return branch(heading, entries, open);
}

export async function filesTab(route) {
  const list = await view(route, "manifests", { snapshot: route.snapshot });
  // Later requests name the snapshot, so that a commit meanwhile does not shift the indexes.
  const snapshot = list.snapshot_id;
  const ask = (offset) => view(route, "manifests", { snapshot, offset });
  const draw = (item, manifest) => manifestNode(route, { snapshot, manifest }, item, list.total === 1);
  const manifests = () => (list.total > 0 ? level(list, ask, draw) : empty("The snapshot has no files."));
  const heading = label("manifest list", "ref", list.manifest_list, plural(list.total, "manifest"));
  const below = () => (snapshot === null ? empty(NO_SNAPSHOT) : branch(heading, manifests, true));
  const root = branch(label("metadata", "ref", list.metadata_location), below, true);
  return card(
    snapshot === null ? "Files" : ["Files of snapshot ", code(snapshot)],
    html("div", { class: "tree" }, root),
  );
}
