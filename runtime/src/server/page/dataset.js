// The view of one dataset, as it is now or as one snapshot left it.

import { link } from "./address.js";
import { dataTable } from "./cells.js";
import { html } from "./dom.js";
import { bytes, count, number, time } from "./format.js";
import { historyOf } from "./history.js";
import { tableName } from "./query.js";
import { fetchData } from "./server.js";
import { hasData, origin } from "./states.js";
import { columnLine } from "./summary.js";
import { isNested, isNumeric, typeNote } from "./types.js";
import { description, facts, failure, heading, message, quiet, section, spacer, table } from "./widgets.js";

/** The graph has cards for datasets that were never written. */
function isAwaited(overview, handle) {
  const named = [
    overview.transforms.map(({ inputs, outputs }) => [inputs, outputs]),
    [...overview.sources, ...overview.sinks].map(({ dataset }) => dataset),
  ];
  return !hasData(overview, handle) && named.flat(Infinity).includes(handle);
}

function modelCard({ parameters, metrics }) {
  const pairs = (title, values) => {
    const rows = Object.entries(values).map(([name, value]) => [name, JSON.stringify(value)]);
    return section(title, rows.length ? table(["Name", "Value"], rows) : quiet("It has none."));
  };
  return [pairs("Parameters", parameters), pairs("Metrics", metrics)];
}

function firstRows({ limits }, { kind, columns, sample, problem, rows, files }) {
  const [noun, total] = kind === "table" ? ["row", rows] : ["file", files];
  const describe = (column) => ({
    ...column,
    note: typeNote(column),
    isNumeric: isNumeric(column.type),
    isNested: isNested(column.type),
  });
  const shown =
    kind === "table" ? (columns ?? []).map(describe) : [{ name: "Path" }, { name: "Size", isNumeric: true }];
  return section(
    `First ${noun}s`,
    failure(problem) || [
      sample.length < total && quiet(`Only the first ${number(sample.length)} of ${count(total, noun)} are shown.`),
      dataTable(shown, sample, limits.cell_characters),
    ],
  );
}

export async function dataset(overview, { dataset: handle = "", snapshot }) {
  const said = description(overview.descriptions[handle]?.description);
  if (isAwaited(overview, handle))
    return [heading(handle), said, facts("It has no data yet", origin(overview, handle))];

  const contents = await fetchData("dataset", { dataset: handle, snapshot });
  const { kind, rows, files, history } = contents;
  const columns = kind === "table" ? contents.columns : null;
  const shown = snapshot ?? history[0].snapshot;
  // It may be older than all that the history lists.
  const entry = history.find((at) => String(at.snapshot) === String(shown));
  const query = `SELECT *\nFROM ${tableName(handle, snapshot)}`;
  const latest = link({ view: "dataset", dataset: handle }, "Go to the latest snapshot");
  return [
    heading(handle, spacer(), columns && link({ view: "sql", query }, "Query it")),
    snapshot &&
      message("plain", `This is snapshot ${snapshot}`, entry && `, of ${time(entry.created_at)} UTC`, ". ", latest),
    said,
    facts(
      columns ? `${count(rows, "row")}, ${count(columns.length, "column")}` : kind,
      [count(files, "file"), entry && `, ${bytes(entry.bytes)}`],
      // A producer's state says nothing of an earlier snapshot.
      !snapshot && origin(overview, handle),
    ),
    entry?.model && modelCard(entry.model),
    firstRows(overview, contents),
    columns &&
      section(
        "Columns",
        html(
          "div",
          { class: "columns" },
          columns.map((column) => columnLine(overview, handle, shown, column)),
        ),
      ),
    historyOf(overview, handle, contents, shown),
  ];
}
