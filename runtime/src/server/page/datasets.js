// The view that lists the datasets.

import { datasetLink } from "./address.js";
import { html } from "./dom.js";
import { bytes, number, time } from "./format.js";
import { origin } from "./states.js";
import { badge, heading, quiet, table } from "./widgets.js";

export function datasets(overview) {
  const isDue = (handle) => overview.compactions_due.some((due) => due.dataset === handle);
  const firstParagraph = (handle) => overview.descriptions[handle]?.description?.split("\n\n")[0];
  const row = ({ handle, kind, rows, files, bytes: size, updated_at }) => [
    datasetLink(handle),
    kind,
    number(rows),
    [isDue(handle) && [badge("stale", "compaction is due"), " "], number(files)],
    bytes(size),
    time(updated_at),
    origin(overview, handle),
    html("div", { class: "notes" }, firstParagraph(handle)),
  ];
  const header = ["Dataset", "Kind", "Rows", "Files", "Size", "Updated (UTC)", "From", "Description"];
  const rows = overview.datasets.map(row);
  return [
    heading("Datasets"),
    rows.length ? table(header, rows, { kind: "stacked", numeric: [2, 3, 4] }) : quiet("The lake has no datasets yet."),
  ];
}
