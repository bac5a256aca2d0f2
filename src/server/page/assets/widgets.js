// The parts that pages are made of.

import { html, replace } from "./dom.js";
import { count } from "./format.js";

export const empty = (...text) => html("p", { class: "empty" }, text);
export const note = (...text) => html("p", { class: "note" }, text);
export const code = (text) => html("code", {}, text);
export const badge = (text, kind = "") => html("span", { class: `badge ${kind}` }, text);
export const link = (href, ...text) => html("a", { href }, text);
export const card = (title, ...body) => html("section", { class: "card" }, html("h2", {}, title), body);

export function failure(error, retry) {
  const button = retry && html("button", { type: "button", onclick: retry }, "Try again");
  return html("div", { class: "failure", role: "alert" }, html("span", {}, error.message), button);
}

/** Stands for what `make` gives in the end, or for its error. */
export function later(make) {
  const box = html("div");
  const run = async () => {
    box.setAttribute("aria-busy", "true");
    replace(box, html("p", { class: "loading" }, "Loading…"));
    try {
      replace(box, await make());
    } catch (error) {
      replace(box, failure(error, run));
    }
    box.removeAttribute("aria-busy");
  };
  run();
  return box;
}

/** A node of a tree. `make` is called when it is first opened. */
export function branch(label, make, open = false) {
  const node = html("details", { open }, html("summary", {}, label));
  const load = () => {
    if (node.open && node.children.length === 1) node.append(later(make));
  };
  node.addEventListener("toggle", load);
  load();
  return node;
}

/**
 * Fills `list` with a first page, and gives the button that adds the next ones. A page has `nodes` and, unless it is
 * the last, `next` to fetch another; `left` may say how many items remain.
 */
export function pages(list, first) {
  const footer = html("div", { class: "more" });
  const add = (page) => {
    list.append(...page.nodes);
    if (!page.next) return footer.remove();
    const more = async () => {
      if (footer.hasAttribute("aria-busy")) return;
      footer.setAttribute("aria-busy", "true");
      try {
        add(await page.next());
      } catch (error) {
        replace(footer, failure(error, more));
      }
      footer.removeAttribute("aria-busy");
    };
    // The button stays the same element, and so keeps the focus.
    button.onclick = more;
    button.textContent = page.left ? `Show more (${count(page.left)} left)` : "Show more";
    if (button.parentNode !== footer) replace(footer, button);
  };
  const button = html("button", { type: "button" });
  add(first);
  return first.next ? footer : null;
}

/** A view's answer as a page for pages(). `ask(offset)` fetches another, and `draw(item, index)` makes a node. */
export function viewPage(answer, ask, draw) {
  const end = answer.offset + answer.items.length;
  return {
    nodes: answer.items.map((item, at) => draw(item, answer.offset + at)),
    left: answer.total - end,
    next: end < answer.total && (async () => viewPage(await ask(end), ask, draw)),
  };
}

// A column is { title, cell(item), kind }, where the kind is a class such as "number".

export function gridRow(columns, item) {
  const cells = columns.map((column) => html("td", { class: column.kind }, column.cell(item)));
  return html("tr", {}, cells);
}

export function gridAround(columns, body) {
  const titles = columns.map((column) => html("th", { scope: "col", class: column.kind }, column.title));
  return html("div", { class: "grid" }, html("table", {}, html("thead", {}, html("tr", {}, titles)), body));
}

export function grid(columns, items) {
  const rows = items.map((item) => gridRow(columns, item));
  return gridAround(columns, html("tbody", {}, rows));
}

/** A grid of a view's items, with a button for the rest. */
export function pagedGrid(columns, answer, ask) {
  const body = html("tbody");
  const first = viewPage(answer, ask, (item) => gridRow(columns, item));
  return [gridAround(columns, body), pages(body, first)];
}

/** Names and values. A pair whose value is null is left out. */
export function facts(pairs) {
  const known = pairs.filter(([, value]) => value !== null);
  return html(
    "dl",
    {},
    known.map(([name, value]) => [html("dt", {}, name), html("dd", {}, value)]),
  );
}

/** A drop-down list of [value, text] that goes to `target(value)`. */
export function chooser(id, label, options, chosen, target) {
  const select = html(
    "select",
    { id, onchange: () => location.assign(target(select.value)) },
    options.map(([value, text]) => html("option", { value, selected: value === chosen }, text)),
  );
  return html("span", { class: "chooser" }, html("label", { for: id }, label), select);
}
