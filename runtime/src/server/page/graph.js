// The pipeline as a graph: a node for each transform with its outputs, and one for each source, each connection,
// each sink and each dataset that no transform produces. A node `opens` a view.

import { stateOf } from "./states.js";

/** The heights of a card's title, and of each output under it. */
export const TITLE = 28;
export const LINE = 20;

/** Nodes come with every source before its readers, and edges in the order of their readers. */
export function graphOf(overview) {
  const [nodes, edges, outlets] = [[], [], new Map()];
  const add = (node) => {
    nodes.push({ height: TITLE, ...node });
    return nodes.at(-1);
  };
  // Where the edges from a dataset or a connection start. The two may have the same name.
  const outlet = (key, node) => {
    if (!outlets.has(key)) outlets.set(key, { from: add(node), row: TITLE / 2 });
    return outlets.get(key);
  };
  const ofDataset = (name) => outlet(name, { name, opens: { view: "dataset", dataset: name } });
  const ofConnection = (name) =>
    outlet(`/${name}`, { name, isOutside: true, opens: { view: "connection", connection: name } });

  for (const { dataset, from } of overview.sources) {
    const source = add({ name: from, isOutside: true, opens: { view: "dataset", dataset } });
    edges.push({ from: source, row: TITLE / 2, to: ofDataset(dataset).from });
  }
  for (const step of overview.transforms) {
    const read = [...step.inputs.map(ofDataset), ...step.connections.map(ofConnection)];
    const [height, opens] = [TITLE + LINE * step.outputs.length + 2, { view: "transform", transform: step.id }];
    const node = add({ name: step.name, step, state: stateOf(overview, step), reason: step.reason, height, opens });
    step.outputs.forEach((output, at) => outlets.set(output, { from: node, row: TITLE + LINE * at + LINE / 2 - 2 }));
    edges.push(...read.map((start) => ({ ...start, to: node })));
  }
  for (const sink of overview.sinks) {
    const [start, opens] = [ofDataset(sink.dataset), { view: "transform", transform: `sync ${sink.dataset}` }];
    const reason = sink.last_error ?? sink.reason;
    edges.push({
      ...start,
      to: add({ name: sink.to, isOutside: true, state: stateOf(overview, sink), reason, opens }),
    });
  }
  return { nodes, edges };
}

/** The nodes, with all that they read from and all that reads from them. */
export function relatives(nodes, edges) {
  const [above, below] = [new Set(nodes), new Set(nodes)];
  for (const { from, to } of edges) if (below.has(from)) below.add(to);
  for (const { from, to } of [...edges].reverse()) if (above.has(to)) above.add(from);
  return new Set([...above, ...below]);
}
