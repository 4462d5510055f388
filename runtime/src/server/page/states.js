// What the overview says of a transform or a dataset. A tone is a class that sets a colour.

import { transformLink } from "./address.js";
import { badge } from "./widgets.js";

/** Of a transform, or of a sink, which has no outputs. */
export function stateOf({ building }, { state, last_error, outputs = [] }) {
  if (outputs.some((output) => building.includes(output))) return { tone: "building", name: "building" };
  if (state === "fresh") return { tone: "fresh", name: state };
  if (last_error) return { tone: "failed", name: "failed" };
  return { tone: state === "refused" ? "failed" : "stale", name: state };
}

export function stateBadge(overview, step) {
  const { tone, name } = stateOf(overview, step);
  return badge(tone, name);
}

/** Where a dataset comes from, which only the status tells. */
export function origin(overview, handle) {
  if (overview.problem) return null;
  const source = overview.sources.find(({ dataset }) => dataset === handle);
  if (source) return `pulled from ${source.from}`;
  const producer = overview.transforms.find((step) => step.outputs.includes(handle));
  if (producer) return [transformLink(producer.id), " ", stateBadge(overview, producer)];
  if (overview.orphans.includes(handle)) return badge("stale", "no transform produces it any more");
  return hasData(overview, handle) ? "loaded" : "no transform produces it";
}

export const hasData = ({ datasets }, handle) => datasets.some((entry) => entry.handle === handle);
