// Namespaces and their tables: the tree at the side, and a namespace's own page.

import { listNamespaces, listTables, view } from "./api.js";
import { html, replace } from "./dom.js";
import { bytes, count, moment } from "./format.js";
import { currentRoute, href } from "./route.js";
import { branch, card, code, empty, gridAround, link, pages } from "./widgets.js";

const NOTHING = { items: [] };

// A client may be let through a namespace, to one inside it, without the right to list its tables.
const unlessForbidden = (error) => (error.status === 403 ? NOTHING : Promise.reject(error));

const contentsOf = (ns) =>
  Promise.all([listNamespaces(ns), ns.length ? listTables(ns).catch(unlessForbidden) : NOTHING]);
const isWithin = (ns, parent) => parent.every((level, at) => ns[at] === level);

function listPage({ items, next }, draw) {
  return { nodes: items.map(draw), next: next && (async () => listPage(await next(), draw)) };
}

function list(listing, draw, kind) {
  const items = html("ul", { class: kind });
  const first = listPage(listing, (item) => html("li", {}, draw(item)));
  return listing.items.length > 0 || listing.next ? [items, pages(items, first)] : null;
}

function markTable(anchor) {
  const { ns, table } = currentRoute();
  anchor.ariaCurrent = anchor.getAttribute("href") === href({ ns, table }) ? "page" : null;
  anchor.hidden = !anchor.textContent.toLowerCase().includes(document.getElementById("filter").value.toLowerCase());
  return anchor;
}

const namespaceOfNode = new WeakMap();

/** Brings the tree in line with the address and the filter. */
export function markTree(tree, openRoute) {
  tree.querySelectorAll("a").forEach(markTable);
  if (!openRoute) return;
  for (const node of tree.querySelectorAll("details")) {
    if (isWithin(currentRoute().ns, namespaceOfNode.get(node))) node.open = true;
  }
}

export async function catalogTree(ns = []) {
  const [namespaces, tables] = await contentsOf(ns);
  const drawNamespace = (child) => {
    const open = isWithin(currentRoute().ns, child) || (ns.length === 0 && namespaces.items.length <= 5);
    const node = branch(child.at(-1), () => catalogTree(child), open);
    namespaceOfNode.set(node, child);
    return node;
  };
  const lists = [list(namespaces, drawNamespace), list(tables, (table) => markTable(link(href({ ns, table }), table)))];
  return lists.some(Boolean) ? lists : empty(ns.length ? "No tables" : "No namespaces");
}

export function breadcrumbs(ns) {
  const levels = ns.map((level, at) => link(href({ ns: ns.slice(0, at + 1) }), level));
  const steps = [link(href({ ns: [] }), "Catalog"), ...levels].map((step) => html("span", {}, step));
  return html("nav", { class: "crumbs", "aria-label": "Breadcrumbs" }, steps);
}

const TABLE_COLUMNS = [
  { title: "Table" },
  { title: "Records", kind: "number", cell: (table) => count(table.total_records) },
  { title: "Data files", kind: "number", cell: (table) => count(table.data_files) },
  { title: "Size", kind: "number", cell: (table) => bytes(table.total_bytes) },
  { title: "Updated", kind: "whole", cell: (table) => moment(table.updated_at) },
];

// A table's figures cost a read of its metadata, so they are fetched when its row comes into sight.
function tableRow(route) {
  const name = html("td", {}, link(href(route), route.table));
  const row = html("tr", {}, name, html("td", { colspan: 4 }));
  const watcher = new IntersectionObserver(async (changes) => {
    if (!changes.some((change) => change.isIntersecting)) return;
    watcher.disconnect();
    try {
      const table = await view(route, "overview");
      row.lastChild.replaceWith(...TABLE_COLUMNS.slice(1).map((c) => html("td", { class: c.kind }, c.cell(table))));
    } catch (error) {
      replace(row.lastChild, html("span", { class: "problem" }, error.message));
    }
  });
  watcher.observe(row);
  return row;
}

function tablesCard(ns, tables) {
  const body = html("tbody");
  const first = listPage(tables, (table) => tableRow({ ns, table }));
  return card("Tables", gridAround(TABLE_COLUMNS, body), pages(body, first));
}

export async function namespacePage({ ns }) {
  const [namespaces, tables] = await contentsOf(ns);
  const children = list(namespaces, (child) => link(href({ ns: child }), child.at(-1)), "tiles");
  const hasTables = tables.items.length > 0 || Boolean(tables.next);
  const example = code(`calve ingest events.jsonl ${ns.length ? ns.join(".") : "demo"}.events`);
  return [
    ns.length > 0 && breadcrumbs(ns.slice(0, -1)),
    html("h1", {}, ns.at(-1) ?? "Catalog"),
    children && card("Namespaces", children),
    hasTables && tablesCard(ns, tables),
    !children && !hasTables && card("No tables yet", empty("To make one: ", example)),
  ];
}
