import { signInAsClient, signInWithToken } from "./api.js";
import { html, replace } from "./dom.js";
import { card, failure, note } from "./widgets.js";

// The inputs have no names, so a browser could never put them into an address.
function signInForm(fields, action, signIn, done) {
  const inputs = fields.map(([, type]) => html("input", { type, required: true, autocomplete: "off" }));
  const outcome = html("div");
  const onsubmit = async (event) => {
    event.preventDefault();
    try {
      await signIn(...inputs.map((input) => input.value.trim()));
      done();
    } catch (error) {
      replace(outcome, failure(error));
    }
  };
  const labelled = fields.map(([label], at) => html("label", {}, label, inputs[at]));
  return html("form", { onsubmit }, labelled, html("button", { type: "submit", class: "primary" }, action), outcome);
}

export function signInPage(wasSignedIn, done) {
  const client = [
    ["Client id", "text"],
    ["Client secret", "password"],
  ];
  return html(
    "div",
    { class: "sign-in" },
    html("h1", {}, "Sign in"),
    note(wasSignedIn ? "The server no longer accepts your token." : "This catalog needs a token."),
    card("With a token", signInForm([["Bearer token", "password"]], "Sign in", signInWithToken, done)),
    card("As a client", signInForm(client, "Get a token", signInAsClient, done)),
    note("The token is kept until you sign out or close this tab."),
  );
}
