import { view } from "./api.js";
import { html } from "./dom.js";
import { tabHref } from "./route.js";
import { badge, card, chooser, code, pagedGrid } from "./widgets.js";

const indent = (depth) => Array.from({ length: depth }, () => html("span", { class: "indent" }));

const COLUMNS = [
  { title: "Id", kind: "number narrow", cell: (field) => field.id },
  {
    title: "Column",
    kind: "whole",
    cell: (field) => [indent(field.depth), field.name, field.key && badge("key", "ref")],
  },
  { title: "Type", kind: "whole", cell: (field) => code(field.type) },
  { title: "Required", cell: (field) => (field.required ? "Yes" : "") },
  { title: "Default", cell: (field) => field.default !== null && code(field.default) },
  { title: "Comment", cell: (field) => field.doc },
];

export async function schemaTab(route) {
  const schema = await view(route, "schema", { id: route.schema, limit: 500 });
  const ask = (offset) => view(route, "schema", { id: schema.id, offset, limit: 500 });
  const versions = schema.ids.map((id) => [String(id), id === schema.current_id ? `${id} (current)` : String(id)]);
  const target = (id) => tabHref(route, "schema", { schema: id });
  return card(
    "Columns",
    versions.length > 1 && chooser("schema", "Schema", versions, String(schema.id), target),
    pagedGrid(COLUMNS, schema, ask),
  );
}
