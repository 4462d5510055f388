// The view of one column: where it comes from, and what uses it.

import { datasetLink, link, transformLink } from "./address.js";
import { html } from "./dom.js";
import { fetchData } from "./server.js";
import { hasData } from "./states.js";
import { columnLine } from "./summary.js";
import { badge, facts, failure, heading, quiet, section } from "./widgets.js";

const MARKS = { rows: ["plain", "decides rows"], unknown: ["stale", "unknown"] };

function branchOf({ transforms }, { dataset, column, transform, link: kind }) {
  const step = transforms.find(({ name, id }) => name === transform || id === transform);
  return html(
    "li",
    {},
    column === null
      ? datasetLink(dataset)
      : link({ view: "column", dataset, column }, `${dataset} › ${column}`, "handle"),
    MARKS[kind] && [" ", badge(...MARKS[kind])],
    html("small", {}, " through ", step ? transformLink(step.id, transform) : transform),
  );
}

/** The links come depth first, and those of the first level have the depth 1. */
function tree(overview, links) {
  const path = [html("div", { class: "tree" })];
  for (const each of links) {
    const parent = path[each.depth - 1];
    if (parent.lastChild?.nodeName !== "UL") parent.append(html("ul"));
    path[each.depth] = parent.lastChild.appendChild(branchOf(overview, each));
  }
  return path[0];
}

function trees(overview, { upstream, downstream }) {
  return [
    section("Comes from", upstream.length ? tree(overview, upstream) : quiet("It is computed from no other column.")),
    section("Is used by", downstream.length ? tree(overview, downstream) : quiet("Nothing in this pipeline uses it.")),
  ];
}

export async function column(overview, { dataset = "", column: name = "" }) {
  const [lineage, contents] = await Promise.all([
    // A column can be summarised even if the pipeline's plans cannot be made.
    fetchData("column", { dataset, column: name }).then(
      (links) => trees(overview, links),
      (error) => failure(error.message),
    ),
    hasData(overview, dataset) && fetchData("dataset", { dataset }),
  ]);
  const stored = contents.columns?.find((column) => column.name === name);
  return [
    heading(`${dataset} › ${name}`),
    facts(["A column of ", datasetLink(dataset)]),
    stored && html("div", { class: "columns" }, columnLine(overview, dataset, contents.history[0].snapshot, stored)),
    lineage,
  ];
}
