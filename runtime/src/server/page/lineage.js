// The view of the whole graph, and that of what one connection feeds.

import { remember } from "./address.js";
import { html, replace } from "./dom.js";
import { drawing } from "./drawing.js";
import { stateOf } from "./states.js";
import { badge, heading, quiet, spacer } from "./widgets.js";

const [LEAST_ZOOM, MOST_ZOOM] = [0.02, 2];

/** `tag:NAME` wants that very tag. Other text may be any part of a name, a state or a tag. */
function matcher(search) {
  const text = search.trim().toLowerCase();
  const tag = text.match(/^tag:(.+)/)?.[1];
  if (tag) return ({ step }) => step?.tags.some((own) => own.toLowerCase() === tag);
  return ({ name, state, step }) =>
    [name, state?.tone, state?.name, step?.id, step?.state, step?.outputs, step?.tags]
      .flat()
      .some((word) => word?.toLowerCase().includes(text));
}

function totals(overview) {
  const tones = overview.transforms.map((step) => stateOf(overview, step).tone);
  const total = (tone) => badge(tone, `${tones.filter((other) => other === tone).length} ${tone}`);
  return [["fresh", "stale", "failed"].map(total), tones.includes("building") && total("building")];
}

export function lineage(overview, { find = "" }) {
  if (overview.problem) return heading("Lineage");
  const canvas = html("div", { class: "canvas whole" });
  let zoom = 1;
  const size = () => canvas.querySelector("svg")?.viewBox.baseVal;
  const scale = (to) => {
    zoom = Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, to));
    if (size()) for (const side of ["width", "height"]) canvas.firstChild.setAttribute(side, size()[side] * zoom);
  };
  const fit = () =>
    size() && scale(Math.min(1, (canvas.clientWidth - 8) / size().width, (canvas.clientHeight - 8) / size().height));
  const draw = (search) => {
    replace(canvas, drawing(overview, matcher(search)));
    scale(zoom);
  };
  const input = ({ target }) => {
    draw(target.value);
    remember({ find: target.value });
  };
  draw(find);
  return [
    heading(
      "Lineage",
      html("input", {
        type: "search",
        value: find,
        placeholder: "Find a name, a state or a tag",
        "aria-label": "Find",
        input,
      }),
      totals(overview),
      spacer(),
      html(
        "span",
        { class: "group" },
        html("button", { "aria-label": "Zoom out", click: () => scale(zoom / 1.25) }, "−"),
        html("button", { "aria-label": "Zoom in", click: () => scale(zoom * 1.25) }, "+"),
        html("button", { click: fit }, "Fit"),
      ),
    ),
    canvas,
  ];
}

export function connection(overview, { connection: name = "" }) {
  return [
    heading(name),
    quiet("A connection, which lies outside the lake."),
    !overview.problem &&
      html(
        "div",
        { class: "canvas" },
        drawing(overview, ({ opens }) => opens.connection === name),
      ),
  ];
}
