// The graph: a card for each transform with its outputs, and one for each source, each sink and each dataset that no transform produces.

import { address, badge, html, stateName, svg, tone } from "./dom.js";
import { WIDTH, layOut } from "./layout.js";

const TITLE = 28;
const LINE = 20;
const shorten = (text, room) => (text.length > room ? `${text.slice(0, 8)}…${text.slice(9 - room)}` : text);

function graphOf({ sources, transforms, sinks }) {
  const [nodes, edges, homes] = [[], [], new Map()];
  const add = (node) => (nodes.push(node), node);
  const source = (key, node) => homes.get(key) ?? homes.set(key, { node: add(node), row: TITLE / 2 }).get(key);
  for (const { dataset, from } of sources) {
    const origin = add({ name: from, height: TITLE, isConnection: true });
    edges.push({ from: origin, row: TITLE / 2, to: source(dataset, { name: dataset, height: TITLE }).node });
  }
  for (const step of transforms) {
    const from = [
      ...step.inputs.map((name) => source(name, { name, height: TITLE })),
      ...step.connections.map((name) => source(`/${name}`, { name, height: TITLE, isConnection: true })),
    ];
    const node = add({ name: step.name, step, height: TITLE + LINE * step.outputs.length + 2 });
    step.outputs.forEach((output, at) => homes.set(output, { node, row: TITLE + LINE * at + LINE / 2 - 2 }));
    edges.push(...from.map(({ node: origin, row }) => ({ from: origin, row, to: node })));
  }
  for (const sink of sinks) {
    const { node: from, row } = source(sink.dataset, { name: sink.dataset, height: TITLE });
    edges.push({ from, row, to: add({ name: sink.to, height: TITLE, isConnection: true, sink }) });
  }
  return { nodes, edges };
}

/** The nodes, with all that they read from and all that reads from them. Edges are in the order of their readers. */
function relatives(nodes, edges) {
  const [above, below] = [new Set(nodes), new Set(nodes)];
  for (const { from, to } of edges) if (below.has(from)) below.add(to);
  for (const { from, to } of [...edges].reverse()) if (above.has(to)) above.add(from);
  return new Set([...above, ...below]);
}

function card({ name, step, sink, isConnection, x, y, height }) {
  const label = (text, top, kind, to, room) =>
    svg(to ? "a" : "g", { href: to && address(to) }, svg("title", {}, text), svg("text", { x: 12, y: top, class: kind }, shorten(text, room)));
  const frame = svg("rect", { width: WIDTH, height, rx: step ? 6 : TITLE / 2 });
  const at = `translate(${x} ${y})`;
  if (!step) {
    const title = label(isConnection ? `${name} ↗` : name, 18, "handle", !isConnection && { view: "dataset", dataset: name }, 27);
    const why = sink && svg("title", {}, sink.last_error ?? sink.reason);
    return svg("g", { class: `node ${sink ? tone(sink) : "source"}`, transform: at }, why, frame, title);
  }
  return svg(
    "g",
    { class: `node ${tone(step)}`, transform: at },
    frame,
    label(name, 19, "name", { view: "transform", transform: step.id }, 19),
    svg("text", { x: WIDTH - 10, y: 18, class: "state" }, svg("title", {}, step.reason), stateName(step)),
    step.outputs.map((dataset, row) => label(dataset, TITLE + LINE * row + 12, "handle", { view: "dataset", dataset }, 27)),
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
  if (!nodes.length) return html("p", { class: "quiet" }, "Nothing to show.");

  const { width, height } = layOut(nodes, edges);
  for (const edge of edges) edge.element = curve(edge);
  for (const node of nodes) {
    const light = (lit) => {
      for (const other of nodes) other.element.classList.toggle("dim", !lit.has(other));
      for (const { from, to, element } of edges) element.classList.toggle("dim", !lit.has(from) || !lit.has(to));
    };
    node.element = card(node);
    for (const event of ["pointerenter", "focusin"]) node.element.addEventListener(event, () => light(relatives([node], edges)));
    for (const event of ["pointerleave", "focusout"]) node.element.addEventListener(event, () => light(shown));
  }
  return svg("svg", { viewBox: `0 0 ${width} ${height}`, width, height }, [...edges, ...nodes].map(({ element }) => element));
}

export function lineage(overview, { find = "" }) {
  const { transforms, problem } = overview;
  if (problem) return html("pre", { class: "error" }, problem);
  const canvas = html("div", { class: "canvas whole" });
  let zoom = 1;
  const size = () => canvas.querySelector("svg")?.viewBox.baseVal;
  const scale = (to) => {
    zoom = Math.min(2, Math.max(0.1, to));
    if (size()) for (const side of ["width", "height"]) canvas.firstChild.setAttribute(side, size()[side] * zoom);
  };
  const draw = (text) => {
    const words = ({ name, step }) => (step ? [step.id, tone(step), step.state, ...step.outputs] : [name]);
    canvas.replaceChildren(drawing(overview, (node) => words(node).some((word) => word.toLowerCase().includes(text.trim().toLowerCase()))));
    scale(zoom);
  };
  const fit = () => size() && scale(Math.min(1, (canvas.clientWidth - 8) / size().width, (canvas.clientHeight - 8) / size().height));
  const input = ({ target }) => (history.replaceState(null, "", address({ find: target.value })), draw(target.value));
  const total = (name) => transforms.filter((step) => tone(step) === name).length;
  draw(find);
  return [
    html(
      "div",
      { class: "tools" },
      html("input", { type: "search", value: find, placeholder: "Find a transform, a dataset or a state", "aria-label": "Find", input }),
      ["fresh", "stale", "failed"].map((name) => badge(name, `${total(name)} ${name}`)),
      html("span", { class: "spacer" }),
      html("button", { "aria-label": "Zoom out", click: () => scale(zoom / 1.25) }, "−"),
      html("button", { "aria-label": "Zoom in", click: () => scale(zoom * 1.25) }, "+"),
      html("button", { click: fit }, "Fit"),
    ),
    canvas,
  ];
}
