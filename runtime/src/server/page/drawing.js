// Draws the graph as cards and arrows.

import { address } from "./address.js";
import { svg } from "./dom.js";
import { LINE, TITLE, graphOf, relatives } from "./graph.js";
import { WIDTH, layOut } from "./layout.js";
import { quiet } from "./widgets.js";

const shorten = (text, room) => (text.length > room ? `${text.slice(0, 8)}…${text.slice(9 - room)}` : text);
const handle = (text, y) => svg("text", { x: 12, y, class: "handle" }, shorten(text, 27));

/** All of a card is one link. Links cannot nest, so those of its outputs lie over it. */
function card({ name, step, state, reason, isOutside, opens, x, y, height }) {
  const title = step
    ? [
        svg("text", { x: 12, y: 19, class: "name" }, shorten(name, 18)),
        svg("text", { x: WIDTH - 10, y: 18, class: "state" }, state.name),
      ]
    : handle(isOutside ? `${name} ↗` : name, 18);
  const tip = svg("title", {}, [name, reason, step?.description].filter(Boolean).join("\n"));
  const output = (dataset, row) =>
    svg(
      "a",
      { href: address({ view: "dataset", dataset }) },
      svg("title", {}, dataset),
      handle(dataset, TITLE + LINE * row + 12),
    );
  return svg(
    "g",
    { class: `node ${state?.tone ?? "source"}`, transform: `translate(${x} ${y})` },
    svg("a", { href: address(opens) }, tip, svg("rect", { width: WIDTH, height, rx: step ? 6 : TITLE / 2 }), title),
    step?.outputs.map(output),
  );
}

function curve({ from, row, lanes, to }) {
  let [x, y] = [from.x + WIDTH, from.y + row];
  let path = `M${x} ${y}`;
  for (const stop of [...lanes, to]) {
    const [middle, level] = [(x + stop.x) / 2, stop.y + Math.min(stop.height, TITLE) / 2];
    path += `C${middle} ${y} ${middle} ${level} ${stop.x} ${level}${stop === to ? "m-6 -3.5l6 3.5l-6 3.5" : `h${WIDTH}`}`;
    [x, y] = [stop.x + WIDTH, level];
  }
  return svg("path", { d: path, class: "edge" });
}

/** Draws what `isWanted` picks, with its upstream and downstream. Pointing at a card picks out its lineage. */
export function drawing(overview, isWanted) {
  const whole = graphOf(overview);
  const shown = relatives(whole.nodes.filter(isWanted), whole.edges);
  const nodes = whole.nodes.filter((node) => shown.has(node));
  const edges = whole.edges.filter(({ from, to }) => shown.has(from) && shown.has(to));
  if (!nodes.length) return quiet("Nothing to show.");

  const { width, height } = layOut(nodes, edges);
  for (const edge of edges) edge.element = curve(edge);
  for (const node of nodes) {
    const light = (lit) => {
      for (const other of nodes) other.element.classList.toggle("dim", !lit.has(other));
      for (const { from, to, element } of edges) element.classList.toggle("dim", !lit.has(from) || !lit.has(to));
    };
    node.element = card(node);
    for (const event of ["pointerenter", "focusin"])
      node.element.addEventListener(event, () => light(relatives([node], edges)));
    for (const event of ["pointerleave", "focusout"]) node.element.addEventListener(event, () => light(shown));
  }
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, width, height },
    [...edges, ...nodes].map(({ element }) => element),
  );
}
