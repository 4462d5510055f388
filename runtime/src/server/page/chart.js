// A bar chart.

import { address } from "./address.js";
import { html, svg } from "./dom.js";

const HEIGHT = 90;

/**
 * A bar has a `value`, a `label` that shows when it is pointed at, and maybe a `tone` and a view that it `opens`.
 * `spell` turns a value into text, and `ends` are the texts under the first and the last bar.
 */
export function chart({ caption, bars, spell, ends }) {
  const most = Math.max(0, ...bars.map(({ value }) => value));
  // Of its slot. A few bars should not become slabs.
  const share = Math.min(0.84, bars.length / 8);
  const bar = ({ value, label, tone = "plain", opens }, at) => {
    // The least value above zero must not look like zero.
    const height = value > 0 ? Math.max(2, (HEIGHT * value) / most) : 0;
    return svg(
      opens ? "a" : "g",
      { class: `bar ${tone}`, href: opens && address(opens), tabindex: opens && -1 },
      svg("title", {}, `${label}: ${spell(value)}`),
      svg("rect", { class: "slot", x: at, width: 1, height: HEIGHT }),
      svg("rect", { x: at + (1 - share) / 2, y: HEIGHT - height, width: share, height }),
    );
  };
  const size = { width: Math.min(900, Math.max(320, 24 * bars.length)), height: HEIGHT };
  return html(
    "figure",
    { class: "chart" },
    html("figcaption", {}, caption, html("small", {}, `up to ${spell(most)}`)),
    svg("svg", { ...size, viewBox: `0 0 ${bars.length} ${HEIGHT}`, preserveAspectRatio: "none" }, bars.map(bar)),
    html(
      "div",
      { class: "ends" },
      ends.map((end) => html("small", {}, end)),
    ),
  );
}
