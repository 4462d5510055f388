// The view of the build log, with its filters.

import { datasetLink, goWith } from "./address.js";
import { html } from "./dom.js";
import { count, duration, shortName } from "./format.js";
import { runTable } from "./runs.js";
import { fetchData } from "./server.js";
import { capNote, heading, message, options, quiet, section } from "./widgets.js";

const OUTCOMES = ["built", "warned", "aborted", "failed"];

const hasOutcome = (run, outcome) => (outcome === "warned" ? run.warnings.length > 0 : run.status === outcome);

/** It sets the part `key` of the address. Its id lets it keep the focus when the view is drawn again. */
function filter(key, label, pairs, chosen) {
  const change = ({ target }) => goWith({ [key]: target.value });
  return html("select", { id: key, "aria-label": label, change }, options([["", `Any ${key}`], ...pairs], chosen));
}

/** The log also has loads, syncs and transforms that are gone. */
function transformChoices({ transforms }, runs, chosen) {
  const ids = new Set([...transforms.map(({ id }) => id), ...runs.map((run) => run.transform), chosen].filter(Boolean));
  return [...ids].map((id) => [id, shortName(id)]).sort(([, a], [, b]) => a.localeCompare(b));
}

function build([id, runs]) {
  const spent = runs.reduce((sum, run) => sum + run.milliseconds, 0);
  const [{ user, host, git_commit }] = runs;
  const who = [user && `by ${user}`, host && `on ${host}`, git_commit && `at ${git_commit}`].filter(Boolean).join(" ");
  return section([id, html("small", {}, ` ${count(runs.length, "run")} in ${duration(spent)} ${who}`)], runTable(runs));
}

export async function builds(overview, { outcome, transform }) {
  // One transform's runs reach further back than its share of everyone's.
  const [all, own] = await Promise.all([fetchData("runs"), transform && fetchData("runs", { transform })]);
  const runs = own || all;
  const byBuild = new Map();
  for (const run of runs.filter((run) => !outcome || hasOutcome(run, outcome))) {
    byBuild.set(run.build, [run, ...(byBuild.get(run.build) ?? [])]);
  }
  const claimed = overview.building.map((handle, at) => [at > 0 && ", ", datasetLink(handle)]);
  return [
    heading(
      "Builds",
      filter(
        "outcome",
        "Outcome",
        OUTCOMES.map((name) => [name, name]),
        outcome,
      ),
      filter("transform", "Transform", transformChoices(overview, all, transform), transform),
    ),
    claimed.length > 0 && message("building", "A build is running. It has claimed ", claimed, "."),
    capNote(runs, overview.limits.runs, "run"),
    byBuild.size ? [...byBuild].map(build) : quiet(all.length ? "No run matches." : "Nothing has been built yet."),
  ];
}
