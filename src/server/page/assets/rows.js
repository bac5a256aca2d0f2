import { view } from "./api.js";
import { html } from "./dom.js";
import { plural } from "./format.js";
import { href } from "./route.js";
import { card, empty, grid, later, note } from "./widgets.js";

const NUMBERS = new Set(["int", "long", "float", "double", "decimal"]);

async function preview(route) {
  const answer = await view(route, "rows", { snapshot: route.snapshot, where: route.where });
  if (answer.rows.length === 0) return empty(route.where ? "No row matches." : "No rows.");
  const columns = answer.columns.map(({ name, type }, at) => ({
    title: [name, html("small", {}, type)],
    kind: NUMBERS.has(type) ? "number" : undefined,
    cell: (row) => (row[at] === null ? html("em", {}, "null") : html("div", {}, row[at])),
  }));
  const rows = grid(columns, answer.rows);
  rows.classList.add("rows");
  rows.tabIndex = 0; // To scroll it by keyboard.
  return [rows, note(`${answer.more ? "The first " : ""}${plural(answer.rows.length, "row")}.`)];
}

export function rowsTab(route) {
  const where = html("input", {
    id: "where",
    value: route.where,
    placeholder: "A SQL predicate, such as id > 100 AND country = 'NO'",
    spellcheck: "false",
    autocomplete: "off",
  });
  const onsubmit = (event) => {
    event.preventDefault();
    location.assign(href({ ...route, where: where.value.trim() }));
  };
  const label = html("label", { for: "where" }, "Where");
  const form = html(
    "form",
    { class: "where", onsubmit },
    label,
    where,
    html("button", { id: "apply", type: "submit" }, "Apply"),
  );
  return card(
    "Rows",
    form,
    later(() => preview(route)),
  );
}
