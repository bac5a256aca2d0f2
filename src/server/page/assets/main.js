// Draws the page that the address names, again whenever it changes.

import { isSignedIn, session, signOut } from "./api.js";
import { breadcrumbs, catalogTree, markTree, namespacePage } from "./catalog.js";
import { html, replace } from "./dom.js";
import { currentRoute } from "./route.js";
import { signInPage } from "./sign_in.js";
import { tablePage } from "./table.js";
import { failure, later } from "./widgets.js";

const [main, tree, filter, signOutButton, skipButton] = ["main", "catalog", "filter", "sign-out", "skip"].map((id) =>
  document.getElementById(id),
);

let latestDraw = 0; // An answer for an address that has been left is dropped.
let isSigningIn = false;

async function draw() {
  if (isSigningIn) return;
  const thisDraw = ++latestDraw;
  const route = currentRoute();
  const name = route.table === undefined ? route.ns : [...route.ns, route.table];
  document.title = name.length ? `${name.join(".")} · Calve` : "Calve";
  markTree(tree, true);
  main.setAttribute("aria-busy", "true");
  const page = await (route.table === undefined ? namespacePage : tablePage)(route).catch((error) => [
    breadcrumbs(name.slice(0, -1)),
    html("h1", {}, name.at(-1) ?? "Catalog"),
    failure(error, draw),
  ]);
  if (thisDraw !== latestDraw) return;
  replace(main, page);
  main.removeAttribute("aria-busy");
  window.scrollTo(0, 0);
}

function start() {
  isSigningIn = false;
  signOutButton.hidden = !isSignedIn();
  filter.hidden = false;
  replace(tree, later(catalogTree));
  draw();
}

function askToSignIn() {
  if (isSigningIn) return;
  isSigningIn = true;
  latestDraw++;
  replace(main, signInPage(isSignedIn(), start));
  signOut();
  replace(tree);
  signOutButton.hidden = filter.hidden = true;
  main.removeAttribute("aria-busy");
  main.querySelector("input").focus();
}

session.addEventListener("unauthorized", askToSignIn);
window.addEventListener("hashchange", draw);
filter.addEventListener("input", () => markTree(tree, false));
skipButton.addEventListener("click", () => main.focus());
signOutButton.addEventListener("click", () => {
  signOut();
  replace(main);
  start();
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.matches("input, select")) return;
  event.preventDefault();
  filter.focus();
});
start();
