// The small parts that the views share.

import { html } from "./dom.js";
import { count } from "./format.js";

/** A view's first line. `title` also names the browser's tab. */
export const heading = (title, ...beside) => html("div", { class: "tools" }, html("h1", {}, title), beside);

export const section = (title, ...content) => html("section", {}, html("h2", {}, title), content);
export const spacer = () => html("span", { class: "spacer" });
export const badge = (tone, text = tone) => html("span", { class: `badge ${tone}` }, text);
export const quiet = (...text) => html("p", { class: "quiet" }, text);
export const message = (tone, ...text) => html("div", { class: `message ${tone}` }, text);
export const failure = (text) => text && html("pre", { class: "message failed" }, text);
export const description = (text) => text && html("p", { class: "description" }, text);

/** Those of the parts that are there, on one line. */
export const facts = (...parts) => quiet(parts.filter(Boolean).map((part, at) => [at > 0 && " · ", part]));

/** The server sends the newest items up to a limit, so a list that long may have lost older ones. */
export const capNote = (items, limit, noun) =>
  items.length >= limit && quiet(`Only the last ${count(limit, noun)} are shown.`);

/** The options of a `select`, from pairs of a value and its text. */
export const options = (pairs, chosen) =>
  pairs.map(([value, text]) => html("option", { value, selected: value === chosen && "" }, text));

/**
 * Columns whose index is in `numeric` are set right, and `rowKinds` has a class for each row.
 * On a narrow screen, a table of the kind `stacked` has a block for each row, whose cells carry their own labels.
 */
export function table(header, rows, { kind = "", numeric = [], rowKinds = [] } = {}) {
  const isStacked = kind.includes("stacked");
  const cells = (tag, row) =>
    row.map((cell, at) =>
      html(tag, { class: numeric.includes(at) && "number", "data-label": isStacked && header[at] }, cell),
    );
  const body = rows.map((row, at) => html("tr", { class: rowKinds[at] }, cells("td", row)));
  return html(
    "div",
    { class: `table ${kind}` },
    html("table", {}, html("thead", {}, html("tr", {}, cells("th", header))), html("tbody", {}, body)),
  );
}
