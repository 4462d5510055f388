// Reads the SQL route's reply. `JSON.parse` would round large integers, and move a column such as `2024` to the front.

const TOKENS = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]/gs;

/** The names in one object, in order, each with its value's own JSON. */
function fieldsOf(object) {
  const fields = [];
  let [depth, name, start] = [0, null, null];
  for (const { 0: token, index } of object.matchAll(TOKENS)) {
    if (depth === 1 && start === null) {
      if (token === ":") start = index + 1;
      else if (token.startsWith('"')) name = JSON.parse(token);
    } else if (depth === 1 && (token === "," || token === "}")) {
      fields.push({ name, json: object.slice(start, index).trim() });
      start = null;
    }
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
  }
  return fields;
}

/** Each row has a line, between the list's opening and its end. A query's own `LIMIT` may let millions through. */
async function firstRowLines(reply, most) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  let [lines, rest] = [[], ""];
  while (lines.length <= most) {
    const { done, value } = await reader.read();
    if (done) break;
    const [first, ...others] = value.split("\n");
    lines = lines.concat(rest + first, others);
    rest = lines.pop();
  }
  await reader.cancel();
  return lines.slice(1, most + 1).filter((line) => line.startsWith("{"));
}

const textOf = ({ json }) => (json === "null" || json.startsWith('"') ? JSON.parse(json) : json);

/** At most so many rows, as `dataTable` takes them. Only rows name the columns. */
export async function readRows(reply, most) {
  const rows = (await firstRowLines(reply, most)).map(fieldsOf);
  const has = (at, pattern) => rows.some((row) => pattern.test(row[at].json));
  return {
    columns: (rows[0] ?? []).map(({ name }, at) => ({
      name,
      isNumeric: has(at, /^[-\d]/),
      isNested: has(at, /^[[{]/),
    })),
    rows: rows.map((row) => row.map(textOf)),
  };
}
