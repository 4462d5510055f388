// Builds elements. A child that is not a node becomes a text node, so data is never parsed as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined && value !== false) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

export const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** What the address says: the view, its subject, and the branch. */
export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The address of another view on the same branch. */
export function address(to) {
  const entries = Object.entries({ branch: place().branch, ...to }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

/** Columns whose index is in `numeric` are set right. */
export function table(header, rows, numeric = []) {
  const cells = (tag, row) => row.map((cell, at) => html(tag, { class: numeric.includes(at) && "number" }, cell));
  const body = rows.map((row) => html("tr", {}, cells("td", row)));
  return html(
    "div",
    { class: "table" },
    html("table", {}, html("thead", {}, html("tr", {}, cells("th", header))), html("tbody", {}, body)),
  );
}

export const badge = (tone, text = tone) => html("span", { class: `badge ${tone}` }, text);
export const number = (value) => (value === null ? "" : value.toLocaleString("en-US"));
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const time = (moment) => moment.slice(0, 19).replace("T", " ");
export const duration = (ms) => (ms < 1000 ? `${ms} ms` : `${(ms / 1000).toFixed(1)} s`);

export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return `${(value / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** A transform is fresh, stale or failed; its own state says more. */
export function tone({ state, last_error }) {
  if (state === "fresh") return "fresh";
  return last_error || state === "refused" ? "failed" : "stale";
}

export const stateName = (step) => (tone(step) === "failed" && step.last_error ? "failed" : step.state);
