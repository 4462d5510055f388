// Tables of the user's data. Each row is one line, and a value that needs more opens in a dialog.

import { html, replace } from "./dom.js";
import { count } from "./format.js";
import { message, spacer, table } from "./widgets.js";

const SHORT = 60;

async function copy(element) {
  // A page that came over plain HTTP from another machine has no `clipboard`.
  if (navigator.clipboard) return navigator.clipboard.writeText(element.textContent);
  getSelection().selectAllChildren(element);
  if (!document.execCommand("copy")) throw new Error("the browser refused");
}

function showWhole(name, text, limit) {
  const [value, said] = [html("pre", { tabindex: 0 }, text), html("small", { role: "status" })];
  const click = () =>
    copy(value).then(
      () => replace(said, "Copied"),
      () => replace(said, "The browser refused. Select the text, and copy it."),
    );
  // The server counts code points, and ends a value that it cut with one more.
  const isCut = text.length > limit && [...text].length > limit;
  const dialog = html(
    "dialog",
    { close: () => dialog.remove() },
    html(
      "div",
      { class: "tools" },
      html("b", {}, name),
      spacer(),
      said,
      html("button", { click }, "Copy"),
      html("button", { click: () => dialog.close() }, "Close"),
    ),
    isCut && message("stale", `The value is cut after ${count(limit, "character")}. The SQL box gives all of it.`),
    value,
  );
  document.querySelector("main").append(dialog);
  dialog.showModal();
}

/** `limit` is the number of characters at which the server cuts a value. */
export function cell(text, { name, isNested }, limit = Infinity) {
  if (text === null) return html("i", { class: "quiet" }, "null");
  if (!isNested && text.length <= SHORT && !/[\n\r]/.test(text)) return html("bdi", {}, text);
  const start = text.slice(0, SHORT).replace(/\r?\n|\r/g, "↵") + (text.length > SHORT ? "…" : "");
  return html(
    "button",
    { class: "cell", title: "Show all of it", click: () => showWhole(name, text, limit) },
    html("bdi", {}, start),
  );
}

/** A column has a `name`, and maybe a `note`, `isNumeric` and `isNested`. A row has texts and nulls. */
export function dataTable(columns, rows, limit) {
  return table(
    columns.map(({ name, note }) => [name, note && html("small", {}, note)]),
    rows.map((row) => row.map((text, at) => cell(text, columns[at], limit))),
    { kind: "data", numeric: columns.flatMap(({ isNumeric }, at) => (isNumeric ? [at] : [])) },
  );
}
