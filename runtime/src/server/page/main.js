// Shows the view that the address names, and never lets an old one pass for current.

import { place, remember } from "./address.js";
import { builds } from "./builds.js";
import { column } from "./column.js";
import { dataset } from "./dataset.js";
import { datasets } from "./datasets.js";
import { replace } from "./dom.js";
import { fault, statusFault } from "./faults.js";
import { updateHeader } from "./header.js";
import { connection, lineage } from "./lineage.js";
import { Unauthorised, Unreachable, fetchData, keepToken, startVisit } from "./server.js";
import { sql } from "./sql.js";
import { transform } from "./transform.js";

/** Each takes the overview and the address's parts, and gives elements of which one is a `heading`. */
const VIEWS = new Map(Object.entries({ lineage, connection, transform, datasets, dataset, column, builds, sql }));
const TAB_OF = { connection: "lineage", transform: "lineage", dataset: "datasets", column: "datasets" };
const PATIENCE_MS = 2000;
const RETRY_MS = 2000;

const [main, notice] = ["main", "#notice"].map((selector) => document.querySelector(selector));

/** A fragment is never sent to a server; this keeps the token out of the history too. */
function takeToken() {
  const { token } = place();
  if (!token) return;
  keepToken(token);
  remember({ token: null });
}

async function load(view, at) {
  let branches = [];
  try {
    const overview = await fetchData("overview");
    branches = overview.branches;
    return { branches, content: [statusFault(overview), await VIEWS.get(view)(overview, at)] };
  } catch (error) {
    return { branches, error, content: fault(error, show) };
  }
}

function draw(content) {
  const focused = document.activeElement?.id;
  replace(main, content);
  document.title = `${main.querySelector("h1").textContent} · Lakeform`;
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  // A browser honours `autofocus` only once.
  main.querySelector("[autofocus]")?.focus();
}

async function show({ keepsScroll = false } = {}) {
  takeToken();
  const [visit, at] = [startVisit(), place()];
  const view = VIEWS.has(at.view) ? at.view : "lineage";
  main.ariaBusy = "true";
  const waiting = setTimeout(
    () => replace(notice, "The server has not answered yet. What you see may be out of date."),
    PATIENCE_MS,
  );
  const { branches, error, content } = await load(view, at);
  clearTimeout(waiting);
  if (visit.aborted) return;

  main.ariaBusy = null;
  replace(notice);
  updateHeader({ tab: TAB_OF[view] ?? view, branch: at.branch, branches, isLocked: error instanceof Unauthorised });
  draw(content);
  if (!keepsScroll) scrollTo(0, 0);
  if (error instanceof Unreachable) setTimeout(() => visit.aborted || show(), RETRY_MS);
}

history.scrollRestoration = "manual";
addEventListener("hashchange", () => show());
// A link to the address that is already open causes no `hashchange`.
addEventListener("click", ({ target }) => target.closest("a")?.getAttribute("href") === location.hash && show());
document.querySelector("#refresh").addEventListener("click", () => show({ keepsScroll: true }));
show();
