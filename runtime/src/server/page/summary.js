// A column's line, with the button that summarises it. The queries name a snapshot, so they agree with each other.

import { link } from "./address.js";
import { cell } from "./cells.js";
import { chart } from "./chart.js";
import { html } from "./dom.js";
import { count, number } from "./format.js";
import { columnName, resultBox, select, tableName } from "./query.js";
import { scaleOf } from "./scales.js";
import { isNested, typeNote } from "./types.js";
import { facts, quiet, table } from "./widgets.js";

const COMMONEST = 10;

const named = (expressions) => expressions.map((expression, at) => `${expression} AS c${at}`).join(", ");

async function histogram(ask, { measure, condition, edges, literal, spell }, filled) {
  const where = `WHERE ${condition}`;
  const [[measured, least, greatest, ...ends]] = await ask(
    ["count(*)", `min(${measure})`, `max(${measure})`, "min(v)", "max(v)"],
    where,
  );
  const unmeasured = filled - Number(measured);
  const note = unmeasured > 0 && quiet(`The histogram leaves out ${count(unmeasured, "row")} with NaN or infinity.`);
  if (least === null) return note;

  const starts = edges(least, greatest);
  // Comparing with each edge cannot overflow or round, as dividing by the bins' width could.
  const [atLeast] = await ask(
    ["count(*)", ...starts.slice(1).map((edge) => `count_if(${measure} >= ${literal(edge)})`)],
    where,
  );
  const bar = (start, at) => ({
    value: Number(atLeast[at]) - Number(atLeast[at + 1] ?? 0),
    label: `from ${spell(start)}${at + 1 < starts.length ? `, below ${spell(starts[at + 1])}` : ""}`,
  });
  return [chart({ caption: "Histogram", bars: starts.map(bar), spell: (rows) => count(rows, "row"), ends }), note];
}

async function commonest(ask, { name, type }, filled, distinct) {
  const values = await ask(["v", "count(*)"], `WHERE v IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ${COMMONEST}`);
  const row = ([text, rows]) => [
    cell(text, { name, isNested: isNested(type) }),
    number(Number(rows)),
    html("meter", { value: rows, max: filled }),
  ];
  return [
    table(["Value", "Rows", "Share"], values.map(row), { numeric: [1] }),
    distinct > COMMONEST && quiet(`Only the ${COMMONEST} commonest values are shown.`),
  ];
}

async function summary(source, column, stop) {
  const from = `FROM (SELECT ${columnName(column.name)} AS v FROM ${source}) t`;
  const ask = async (expressions, rest = "") =>
    (await select(`SELECT ${named(expressions)} ${from} ${rest}`, stop)).rows;
  const [rows, filled, distinct] = (await ask(["count(*)", "count(v)", "count(DISTINCT v)"]))[0].map(Number);
  const scale = scaleOf(column.type);
  return [
    facts(count(rows, "row"), count(rows - filled, "null"), count(distinct, "distinct value")),
    filled > 0 && (await (scale ? histogram(ask, scale, filled) : commonest(ask, column, filled, distinct))),
  ];
}

export function columnLine({ descriptions }, dataset, snapshot, column) {
  const [{ name }, result, source] = [column, resultBox(), tableName(dataset, snapshot)];
  // A column may be named `constructor`, which every object inherits.
  const comments = new Map(Object.entries(descriptions[dataset]?.columns ?? {}));
  return html(
    "div",
    { class: "column" },
    link({ view: "column", dataset, column: name }, name, "handle"),
    html("small", { class: "handle" }, typeNote(column)),
    html("span", { class: "comment" }, comments.get(name)),
    html(
      "button",
      { "aria-label": `Summarise ${name}`, click: () => result.run((stop) => summary(source, column, stop)) },
      "Summarise",
    ),
    result.element,
  );
}
