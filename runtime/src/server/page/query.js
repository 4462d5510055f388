// Runs a `SELECT` on the server, for the SQL box and the summaries.

import { place } from "./address.js";
import { html, replace } from "./dom.js";
import { readRows } from "./rows.js";
import { request } from "./server.js";
import { failure, quiet } from "./widgets.js";

export const MOST_ROWS = 1000;

// A name enters a statement only through one of these two.
const quoted = (text, mark) => mark + text.replaceAll(mark, mark + mark) + mark;
export const columnName = (name) => quoted(name, '"');

/** On the branch that is shown. */
export function tableName(handle, snapshot) {
  const { branch } = place();
  return quoted(`${handle}${branch ? `:${branch}` : ""}${snapshot ? `@${snapshot}` : ""}`, "'");
}

export async function select(statement, stop) {
  // One row more than is shown tells whether there are more.
  const limit = MOST_ROWS + 1;
  const read = (reply) => readRows(reply, limit);
  const { columns, rows } = await request("api/v1/sql/statements", {
    body: { statement, format: "json", limit },
    stop,
    read,
  });
  return { columns, rows: rows.slice(0, MOST_ROWS), isCut: rows.length > MOST_ROWS };
}

/** A place for the result of queries. `run` takes work that gives elements, and hands it the signal of a Stop button. */
export function resultBox() {
  const element = html("div", { class: "result" });
  let latest;
  const run = async (work) => {
    latest?.abort();
    const own = (latest = new AbortController());
    replace(
      element,
      quiet("Waiting for the server… ", html("button", { type: "button", click: () => own.abort() }, "Stop")),
    );
    const content = await work(own.signal).catch((error) =>
      error.name === "AbortError" ? quiet("Stopped.") : failure(error.message),
    );
    if (own === latest) replace(element, content);
  };
  return { element, run };
}
