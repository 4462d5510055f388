// A layered layout, left to right: columns by longest path, order by barycentre, then heights that
// keep each node near its neighbours. An edge that skips columns gets a lane through them.

export const WIDTH = 208;
const COLUMN_GAP = 64;
const ROW_GAP = 12;
const MARGIN = 20;

const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** Gives each node an `x` and a `y`, and each edge its `lanes`. Nodes come with every source before its readers. */
export function layOut(nodes, edges) {
  for (const node of nodes) Object.assign(node, { column: 0, left: [], right: [] });
  for (const { from, to } of edges) to.column = Math.max(to.column, from.column + 1);
  // A source stands just before its first reader.
  for (const node of nodes.filter((node) => node.column === 0)) {
    const readers = edges.filter((edge) => edge.from === node).map((edge) => edge.to.column);
    if (readers.length) node.column = Math.min(...readers) - 1;
  }
  const columns = [];
  const put = (node) => (columns[node.column] ??= []).push(node);
  nodes.forEach(put);
  for (const edge of edges) {
    const link = (from, to) => from.right.includes(to) || (from.right.push(to), to.left.push(from));
    let last = edge.from;
    edge.lanes = [];
    while (last.column + 1 < edge.to.column) {
      // The edges from one node share their lane, which keeps a much-read table from filling the page.
      if (!last.lane) put((last.lane = { column: last.column + 1, height: 0, left: [], right: [] }));
      link(last, last.lane);
      edge.lanes.push((last = last.lane));
    }
    link(last, edge.to);
  }

  columns.forEach((column) => settle(column, () => 0));
  const centre = (node) => node.y + node.height / 2;
  for (let sweep = 0; sweep < 24; sweep++) {
    const isForward = sweep % 2 === 1;
    for (const column of isForward ? columns : [...columns].reverse()) {
      for (const node of column) {
        const neighbours = sweep >= 16 ? [...node.left, ...node.right] : isForward ? node.left : node.right;
        node.wanted = neighbours.length ? mean(neighbours.map(centre)) : centre(node);
      }
      column.sort((a, b) => a.wanted - b.wanted);
      settle(column, (node) => node.wanted - node.height / 2);
    }
  }

  const all = columns.flat();
  const top = Math.min(...all.map((node) => node.y));
  for (const node of all) {
    node.x = MARGIN + node.column * (WIDTH + COLUMN_GAP);
    node.y += MARGIN - top;
  }
  return {
    width: columns.length * (WIDTH + COLUMN_GAP) - COLUMN_GAP + 2 * MARGIN,
    height: Math.max(...all.map((node) => node.y + node.height)) + MARGIN,
  };
}

/** Puts a column's nodes, in order and without overlap, as near to where they want to be as they can get. */
function settle(column, wantedTop) {
  const blocks = [];
  let offset = 0;
  for (const node of column) {
    node.offset = offset;
    offset += node.height + ROW_GAP;
    let block = { nodes: [node], sum: wantedTop(node) - node.offset };
    const shift = ({ nodes, sum }) => sum / nodes.length;
    while (blocks.length && shift(blocks.at(-1)) > shift(block)) {
      const above = blocks.pop();
      block = { nodes: above.nodes.concat(block.nodes), sum: above.sum + block.sum };
    }
    blocks.push(block);
  }
  for (const { nodes, sum } of blocks) for (const node of nodes) node.y = node.offset + sum / nodes.length;
}
