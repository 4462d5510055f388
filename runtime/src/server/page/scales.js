// How a histogram cuts the range of a column `v` into bins.
//
// A scale has the SQL of its `measure`, and of the condition for a value to have one. `edges` gives the start of each
// bin from the least and the greatest measure, `literal` an edge as SQL, and `spell` an edge as text.

import { isFractional, isWhole } from "./types.js";

const BINS = 20;

/** In `BigInt`, since a double cannot tell large integers apart. */
function wholeEdges(least, greatest) {
  const [start, end, edges] = [BigInt(least), BigInt(greatest), []];
  const width = (end - start) / BigInt(BINS) + 1n;
  for (let edge = start; edge <= end; edge += width) edges.push(edge);
  return edges;
}

function fractionalEdges(least, greatest) {
  const [start, end] = [Number(least), Number(greatest)];
  // Dividing first keeps the widest range finite.
  const width = end / BINS - start / BINS;
  // An edge is rounded before it is counted by, so its label is both short and true.
  const unit = 10 ** (Math.floor(Math.log10(width)) - 2);
  const edge = (at) => Number((Math.round(start / unit + at * (width / unit)) * unit).toPrecision(15));
  const inner = Array.from({ length: BINS - 1 }, (_, at) => edge(at + 1));
  return [start, ...new Set(inner.filter((edge) => edge > start && edge <= end))];
}

const WHOLE = { measure: "v", condition: "v IS NOT NULL", edges: wholeEdges, literal: String, spell: String };

const FRACTIONAL = {
  measure: "CAST(v AS DOUBLE)",
  condition: "isfinite(CAST(v AS DOUBLE))",
  edges: fractionalEdges,
  literal: (edge) => `CAST('${edge}' AS DOUBLE)`,
  spell: String,
};

/** Counts in units of so many seconds since 1970. `shorten` gets an edge as `2024-01-31T10:00:00.000Z`. */
const ofTime = (seconds, shorten) => ({
  ...WHOLE,
  measure: `CAST(floor(epoch(v) / ${seconds}) AS BIGINT)`,
  spell: (edge) => shorten(new Date(Number(edge) * seconds * 1000).toISOString()),
});

/** Nothing for a type whose values have no distance between them. */
export function scaleOf(type) {
  if (isWhole(type)) return WHOLE;
  if (isFractional(type)) return FRACTIONAL;
  if (type === "date") return ofTime(86_400, (moment) => moment.split("T")[0]);
  const zone = type.includes(",") ? " UTC" : "";
  if (type.startsWith("datetime")) return ofTime(1, (moment) => moment.replace("T", " ").replace(".000Z", zone));
}
