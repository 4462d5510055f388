// The view of one transform, or of another step in the build log, such as `load shop.orders`.

import { datasetLink, link } from "./address.js";
import { html } from "./dom.js";
import { drawing } from "./drawing.js";
import { shortName } from "./format.js";
import { runChart, runTable } from "./runs.js";
import { fetchData } from "./server.js";
import { stateBadge } from "./states.js";
import { capNote, description, facts, heading, quiet, section } from "./widgets.js";

function aboutTransform(overview, step) {
  const tags = step.tags.map((tag) => link({ view: "lineage", find: `tag:${tag}` }, tag, "badge plain"));
  return [
    heading(step.name, stateBadge(overview, step), tags),
    description(step.description),
    facts(step.place, step.is_incremental && "incremental", step.is_auto && "maintained", step.reason),
    html(
      "div",
      { class: "canvas" },
      drawing(overview, (node) => node.step === step),
    ),
  ];
}

function aboutOtherStep(overview, id) {
  const sink = overview.sinks.find(({ dataset }) => `sync ${dataset}` === id);
  const handle = id.match(/^\S+ (\S+)$/)?.[1];
  // Lakeform's own steps are in no module.
  const isGone = id.includes("::") && !overview.problem;
  return [
    heading(shortName(id), sink && stateBadge(overview, sink)),
    facts(
      handle && datasetLink(handle),
      sink && `to ${sink.to}`,
      sink?.reason,
      isGone && "This program has no such transform.",
    ),
  ];
}

export async function transform(overview, { transform: id = "" }) {
  const [step, runs] = [overview.transforms.find((step) => step.id === id), await fetchData("runs", { transform: id })];
  return [
    step ? aboutTransform(overview, step) : aboutOtherStep(overview, id),
    section(
      "Runs",
      runs.length
        ? [runChart(runs), capNote(runs, overview.limits.runs, "run"), runTable(runs)]
        : quiet("It has never run."),
    ),
  ];
}
