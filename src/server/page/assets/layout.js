// How the bytes are spread over files and partitions.

import { view } from "./api.js";
import { bar, histogram, legend } from "./charts.js";
import { bytes, count, plural } from "./format.js";
import { href } from "./route.js";
import { card, chooser, code, empty, later, pagedGrid } from "./widgets.js";

const ORDERS = [
  ["value", "Value"],
  ["bytes", "Size"],
  ["files", "Files"],
  ["records", "Records"],
];

async function sizes(route, snapshot) {
  const { items } = await view(route, "sizes", { snapshot });
  if (items.length === 0) return empty("No files.");
  const upper = (bucket) => (bucket.below_bytes === null ? "∞" : bytes(bucket.below_bytes));
  const columns = items.map((bucket) => {
    const range = `${bytes(bucket.from_bytes)} to ${upper(bucket)}`;
    const part = (kind, value, noun) => ({ kind, value, title: `${range}: ${plural(value, noun)}` });
    return {
      edge: bytes(bucket.from_bytes),
      parts: [part("data", bucket.data_files, "data file"), part("deletes", bucket.delete_files, "delete file")],
    };
  });
  const total = (key) => items.reduce((sum, bucket) => sum + bucket[key], 0);
  return [
    legend([
      ["data", plural(total("data_files"), "data file")],
      ["deletes", plural(total("delete_files"), "delete file")],
    ]),
    histogram("Files by size", columns, upper(items.at(-1))),
  ];
}

async function partitions(route, snapshot) {
  const order = route.order ?? "value";
  const ask = (offset) => view(route, "partitions", { snapshot, order, offset, limit: 50 });
  const first = await ask(0);
  if (first.total === 0) return empty("No files.");
  if (first.total === 1 && first.items[0].partition === "") return empty("These files are not partitioned.");
  const measure = order === "value" ? "bytes" : order;
  const columns = [
    { title: "Partition", cell: (item) => (item.partition ? code(item.partition) : "Not partitioned") },
    {
      title: `Share of ${measure}`,
      kind: "wide",
      cell: (item) => bar(Number(item[measure]) / (Number(first.largest) || 1)),
    },
    { title: "Size", kind: "number", cell: (item) => bytes(item.bytes) },
    { title: "Records", kind: "number", cell: (item) => count(item.records) },
    { title: "Data files", kind: "number", cell: (item) => count(item.files) },
    { title: "Delete files", kind: "number", cell: (item) => count(item.delete_files) },
  ];
  return [
    chooser("order", "Order by", ORDERS, order, (by) => href({ ...route, order: by })),
    pagedGrid(columns, first, ask),
  ];
}

export function layoutTab(route, table) {
  const snapshot = route.snapshot ?? table.snapshot_id ?? undefined;
  return [
    card(
      "Files by size",
      later(() => sizes(route, snapshot)),
    ),
    card(
      "Partitions",
      later(() => partitions(route, snapshot)),
    ),
  ];
}
