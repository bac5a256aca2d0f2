// Requests to the server that the page came from. Paths are relative, so a proxy may put it under a prefix.

const TOKEN_KEY = "calve.token";
const LIST_PAGE_SIZE = 200;

export const isSignedIn = () => sessionStorage.getItem(TOKEN_KEY) !== null;
export const signOut = () => sessionStorage.removeItem(TOKEN_KEY);

/** Gets an "unauthorized" event when the server wants a token, or another one. */
export const session = new EventTarget();

async function send(path, options) {
  let response;
  try {
    response = await fetch(path, { cache: "no-store", ...options });
  } catch {
    throw new Error("The server does not answer. Is calve serve still running?");
  }
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const message = body?.error?.message ?? body?.error_description ?? `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status });
}

const bearer = (token) => (token === null ? {} : { Authorization: `Bearer ${token}` });

async function get(path, parameters) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  const query = given.map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join("&");
  const token = sessionStorage.getItem(TOKEN_KEY);
  try {
    return await send(query ? `${path}?${query}` : path, { headers: bearer(token) });
  } catch (error) {
    const isRefused = error.status === 401 || error.status === 419;
    if (isRefused && token === sessionStorage.getItem(TOKEN_KEY)) session.dispatchEvent(new Event("unauthorized"));
    throw error;
  }
}

/** Keeps the token for this browser tab, if the server takes it. */
export async function signInWithToken(token) {
  if (!/^[ -~]+$/.test(token)) throw new Error("A token has only printable ASCII characters.");
  await send("v1/config", { headers: bearer(token) });
  sessionStorage.setItem(TOKEN_KEY, token);
}

export async function signInAsClient(id, secret) {
  const body = new URLSearchParams({ grant_type: "client_credentials", client_id: id, client_secret: secret });
  await signInWithToken((await send("v1/oauth/tokens", { method: "POST", body })).access_token);
}

const joined = (ns) => ns.join("\x1f");
const namespacePath = (ns) => `namespaces/${encodeURIComponent(joined(ns))}`;

async function listing(path, parameters, itemsOf, pageToken = "") {
  const answer = await get(path, { ...parameters, pageToken, pageSize: LIST_PAGE_SIZE });
  const token = answer["next-page-token"];
  return { items: itemsOf(answer), next: token && (() => listing(path, parameters, itemsOf, token)) };
}

// Each gives `items` and, unless they are the last, `next` to fetch more.

export const listNamespaces = (parent) =>
  listing("v1/namespaces", { parent: parent.length ? joined(parent) : undefined }, (answer) => answer.namespaces);

export const listTables = (ns) =>
  listing(`v1/${namespacePath(ns)}/tables`, {}, (answer) => answer.identifiers.map(({ name }) => name));

export const view = ({ ns, table }, name, parameters = {}) =>
  get(`calve/v1/${namespacePath(ns)}/tables/${encodeURIComponent(table)}/${name}`, parameters);
