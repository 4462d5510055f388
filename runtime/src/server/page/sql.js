// The view with the SQL box. It is the server that refuses anything but a `SELECT`.

import { remember } from "./address.js";
import { dataTable } from "./cells.js";
import { html } from "./dom.js";
import { count, duration } from "./format.js";
import { MOST_ROWS, resultBox, select, tableName } from "./query.js";
import { facts, heading } from "./widgets.js";

async function answer(statement, stop) {
  const start = performance.now();
  const { columns, rows, isCut } = await select(statement, stop);
  const total = isCut ? `Only the first ${count(MOST_ROWS, "row")} are shown` : count(rows.length, "row");
  return [facts(total, duration(Math.round(performance.now() - start))), rows.length > 0 && dataTable(columns, rows)];
}

/** A query in the address is not run until it is asked for, since a link could then start costly work. */
export function sql({ datasets }, { query = "" }) {
  const example = tableName(datasets.find(({ kind }) => kind === "table")?.handle ?? "shop.orders");
  const result = resultBox();
  const keep = () => remember({ query: field.value });
  const submit = (event) => {
    event.preventDefault();
    keep();
    result.run((stop) => answer(field.value, stop));
  };
  const keydown = ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && field.form.requestSubmit();
  const looks = { rows: 6, spellcheck: "false", placeholder: `SELECT * FROM ${example}`, "aria-label": "Query" };
  const field = html("textarea", { ...looks, required: "", change: keep, keydown }, query);
  const hint = `Ctrl+Enter runs it too. One SELECT, with each dataset and its branch in single quotes, as in ${example}.`;
  return [
    heading("SQL"),
    html(
      "form",
      { submit },
      field,
      html("div", { class: "tools" }, html("button", {}, "Run"), html("small", {}, hint)),
    ),
    result.element,
  ];
}
