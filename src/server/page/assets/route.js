// All that a page shows is in its address, as in #/?ns=shop&ns=eu&table=orders&tab=rows&snapshot=12.

/** The namespace is a list of levels. All else is a string, or undefined. */
export function currentRoute() {
  const parameters = new URLSearchParams(location.hash.replace(/^#\/?/, ""));
  return { ...Object.fromEntries(parameters), ns: parameters.getAll("ns") };
}

export function href({ ns, ...rest }) {
  const given = Object.entries(rest).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams([...ns.map((level) => ["ns", level]), ...given]).toString();
  return query ? `#/?${query}` : "#/";
}

/** A tab of the route's table, without the route's other choices. */
export const tabHref = ({ ns, table }, tab, choices = {}) => href({ ns, table, tab, ...choices });
