// The datasets, one dataset, one transform, and the builds.

import { address, badge, bytes, count, duration, html, number, stateName, table, time, tone } from "./dom.js";
import { drawing } from "./lineage.js";

const datasetLink = (dataset) => html("a", { href: address({ view: "dataset", dataset }), class: "handle" }, dataset);
const transformLink = (transform) => html("a", { href: address({ view: "transform", transform }) }, transform.split("::").at(-1));
const quiet = (...text) => html("p", { class: "quiet" }, text);
const failure = (text) => text && html("pre", { class: "error" }, text);

function origin({ sources, transforms, orphans }, handle) {
  const source = sources.find(({ dataset }) => dataset === handle);
  if (source) return `pulled from ${source.from}`;
  const producer = transforms.find((step) => step.outputs.includes(handle));
  if (producer) return [transformLink(producer.id), " ", badge(tone(producer), stateName(producer))];
  return orphans.includes(handle) ? badge("stale", "no transform produces it any more") : "loaded";
}

export function datasets(overview) {
  if (!overview.datasets.length) return quiet("The lake has no datasets yet.");
  const isDue = (handle) => overview.compactions_due.some((due) => due.dataset === handle);
  const row = ({ handle, kind, rows, files, bytes: size, updated_at }) => [
    datasetLink(handle),
    kind,
    number(rows),
    [isDue(handle) && [badge("stale", "compaction is due"), " "], number(files)],
    bytes(size),
    time(updated_at),
    origin(overview, handle),
  ];
  return table(["Dataset", "Kind", "Rows", "Files", "Size", "Updated (UTC)", "From"], overview.datasets.map(row), [2, 3, 4]);
}

export async function dataset(overview, { dataset: handle }, fetchData) {
  const { kind, columns, sample, problem, history } = await fetchData("dataset", { dataset: handle });
  const [{ rows, files, bytes: size, model }] = history;
  const heading = ({ name, type, is_key }) => [name, html("small", {}, is_key ? `${type} · key` : type)];
  const numeric = (columns ?? []).flatMap(({ type }, at) => (/^([iuf]\d|decimal)/.test(type) ? [at] : []));
  const cell = (value) => (value === null ? html("i", { class: "quiet" }, "null") : html("bdi", {}, value));
  const pairs = (title, values) => [html("h2", {}, title), table(["Name", "Value"], Object.entries(values).map(([name, value]) => [name, JSON.stringify(value)]))];
  const snapshot = (at) => [
    at.snapshot,
    time(at.created_at),
    [at.exact_operation, at.restores && ` to ${at.restores}`, at.is_expired && " (expired)"],
    number(at.rows_written),
    number(at.rows),
    number(at.files),
    at.author,
  ];
  return [
    html("h1", { class: "handle" }, handle),
    quiet(columns ? `${count(rows, "row")}, ${count(columns.length, "column")}` : kind, ` · ${count(files, "file")}, ${bytes(size)} · `, origin(overview, handle)),
    model && [pairs("Parameters", model.parameters), pairs("Metrics", model.metrics)],
    html("h2", {}, columns ? "Columns and first rows" : "First files"),
    failure(problem),
    html("div", { class: "sample" }, table(columns?.map(heading) ?? ["Path", "Size"], sample.map((row) => row.map(cell)), numeric)),
    html("h2", {}, "History"),
    table(["Snapshot", "When (UTC)", "Operation", "Rows written", "Rows", "Files", "By"], history.map(snapshot), [0, 3, 4, 5]),
  ];
}

function runTable(runs) {
  const total = (rows) => number(Object.values(rows).reduce((sum, rows) => sum + rows, 0));
  const tones = { built: "fresh", passed: "fresh", aborted: "stale", warned: "stale", failed: "failed" };
  const check = ({ dataset, check, outcome, failing_rows }) =>
    html("div", {}, badge(tones[outcome], outcome), ` ${dataset}: ${check}`, failing_rows > 0 && ` (${count(failing_rows, "row")})`);
  const row = (run) => [
    time(run.started_at),
    transformLink(run.transform),
    badge(tones[run.status], run.status),
    total(run.rows_read),
    total(run.rows_written),
    duration(run.milliseconds),
    html("div", { class: "notes" }, run.reason, run.checks.map(check), run.warnings.map((warning) => html("pre", { class: "error stale" }, warning)), failure(run.error)),
  ];
  return html("div", { class: "runs" }, table(["When (UTC)", "Transform", "Result", "Read", "Wrote", "Time", "Why, checks and errors"], runs.map(row), [3, 4, 5]));
}

export async function transform(overview, { transform: id }, fetchData) {
  const [step, runs] = [overview.transforms.find((step) => step.id === id), await fetchData("runs", { transform: id })];
  const sink = overview.sinks.find(({ dataset }) => `sync ${dataset}` === id);
  return [
    html("h1", {}, step?.name ?? id, " ", step && badge(tone(step), stateName(step))),
    quiet(step ? [step.place, step.is_incremental && "incremental", step.is_auto && "maintained", step.reason].filter(Boolean).join(" · ") : (sink?.reason ?? "This program has no such transform.")),
    step && html("div", { class: "canvas" }, drawing(overview, (node) => node.step === step)),
    html("h2", {}, "Runs"),
    runs.length ? runTable(runs) : quiet("It has never run."),
  ];
}

export async function builds(_overview, _place, fetchData) {
  const byBuild = new Map();
  for (const run of await fetchData("runs")) byBuild.set(run.build, [run, ...(byBuild.get(run.build) ?? [])]);
  const build = ([id, runs]) => {
    const spent = runs.reduce((sum, run) => sum + run.milliseconds, 0);
    const [{ user, host, git_commit }] = runs;
    const who = [user && `by ${user}`, host && `on ${host}`, git_commit && `at ${git_commit}`].filter(Boolean).join(" ");
    return [html("h2", {}, id, html("small", {}, ` ${count(runs.length, "run")} in ${duration(spent)} ${who}`)), runTable(runs)];
  };
  return byBuild.size ? [...byBuild].map(build) : quiet("Nothing has been built yet.");
}
