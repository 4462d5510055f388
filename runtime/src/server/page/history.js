// A dataset's snapshots, as a chart and as a table. Each one that can still be read is a link.

import { link } from "./address.js";
import { chart } from "./chart.js";
import { count, number, time } from "./format.js";
import { capNote, section, table } from "./widgets.js";

/** `shown` is the id of the snapshot that the view has. */
export function historyOf({ limits }, dataset, { kind, history }, shown) {
  const opens = ({ snapshot, is_expired }) => !is_expired && { view: "dataset", dataset, snapshot };
  const isShown = ({ snapshot }) => String(snapshot) === String(shown);
  const unit = kind === "table" ? "row" : "file";
  const bar = (at) => ({
    value: kind === "table" ? at.rows : at.files,
    label: `Snapshot ${at.snapshot}, ${time(at.created_at)}`,
    tone: isShown(at) ? "plain" : "source",
    opens: opens(at),
  });
  const row = (at) => [
    opens(at) ? link(opens(at), at.snapshot) : at.snapshot,
    time(at.created_at),
    [at.exact_operation, at.restores && ` to ${at.restores}`, at.is_expired && " (expired)"],
    number(at.rows_written),
    number(at.rows),
    number(at.files),
    `${at.author} ${at.imported.length > 3 ? `${at.imported[0]} and ${at.imported.length - 1} more` : at.imported.join(", ")}`.trim(),
  ];
  return section(
    "History",
    chart({
      caption: `The ${unit}s in each snapshot`,
      bars: history.map(bar).reverse(),
      spell: (value) => count(value, unit),
      ends: [history.at(-1), history[0]].map(({ created_at }) => time(created_at)),
    }),
    capNote(history, limits.history, "snapshot"),
    table(["Snapshot", "When (UTC)", "Operation", "Rows written", "Rows", "Files", "By"], history.map(row), {
      kind: "history",
      numeric: [0, 3, 4, 5],
      rowKinds: history.map((at) => isShown(at) && "shown"),
    }),
  );
}
