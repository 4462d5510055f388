// Runs as a table, and as a chart of their times.

import { transformLink } from "./address.js";
import { chart } from "./chart.js";
import { html } from "./dom.js";
import { count, duration, number, time } from "./format.js";
import { badge, failure, table } from "./widgets.js";

/** Of a run's status, and of a check's outcome. */
const TONES = {
  built: "fresh",
  passed: "fresh",
  aborted: "stale",
  warned: "stale",
  quarantined: "stale",
  failed: "failed",
};

const toneOf = (run) => (run.status === "built" && run.warnings.length > 0 ? "stale" : TONES[run.status]);

function rowTotal(byDataset) {
  const parts = Object.entries(byDataset);
  const title = parts.map(([dataset, rows]) => `${dataset}: ${number(rows)}`).join("\n");
  return html("span", { title }, number(parts.reduce((sum, [, rows]) => sum + rows, 0)));
}

function notes({ reason, checks, warnings, error }) {
  const check = ({ dataset, check, outcome, failing_rows }) =>
    html(
      "div",
      {},
      badge(TONES[outcome], outcome),
      ` ${dataset}: ${check}`,
      failing_rows > 0 && ` (${count(failing_rows, "row")})`,
    );
  const warning = (text) => html("pre", { class: "message stale" }, text);
  return html("div", { class: "notes" }, reason, checks.map(check), warnings.map(warning), failure(error));
}

export function runTable(runs) {
  const row = (run) => [
    time(run.started_at),
    transformLink(run.transform),
    [
      badge(TONES[run.status], run.status),
      " ",
      run.warnings.length > 0 && badge("stale", count(run.warnings.length, "warning")),
    ],
    rowTotal(run.rows_read),
    rowTotal(run.rows_written),
    duration(run.milliseconds),
    notes(run),
  ];
  const header = ["When (UTC)", "Transform", "Result", "Read", "Wrote", "Time", "Why, checks and errors"];
  return table(header, runs.map(row), { kind: "runs stacked", numeric: [3, 4, 5], rowKinds: runs.map(toneOf) });
}

export function runChart(newestFirst) {
  const runs = [...newestFirst].reverse();
  return chart({
    caption: "Time of each run",
    bars: runs.map((run) => ({
      value: run.milliseconds,
      label: `${time(run.started_at)}, ${run.status}`,
      tone: toneOf(run),
    })),
    spell: duration,
    ends: [runs[0], runs.at(-1)].map(({ started_at }) => time(started_at)),
  });
}
