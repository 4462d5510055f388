// Asks for the token, and shows the view that the address names.

import { address, html, place, present } from "./dom.js";
import { lineage } from "./lineage.js";
import { builds, dataset, datasets, transform } from "./views.js";

const VIEWS = new Map(Object.entries({ lineage, datasets, dataset, transform, builds }));
const TABS = { lineage: "Lineage", datasets: "Datasets", builds: "Builds" };

class Unauthorised extends Error {}

async function fetchData(route, subject = {}) {
  const token = sessionStorage.getItem("token");
  if (!token) throw new Unauthorised("");
  const query = new URLSearchParams({ branch: place().branch ?? "main", ...subject });
  const headers = { authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}` };
  const reply = await fetch(`page/${route}?${query}`, { headers, cache: "no-store" });
  if (reply.status === 401) throw new Unauthorised("That is not this server's token.");
  const body = await reply.json();
  if (!reply.ok) throw new Error(body.detail[0]?.msg ?? body.detail);
  return body;
}

function tokenForm(problem) {
  const field = html("input", { type: "password", "aria-label": "Token", autofocus: "", required: "" });
  const submit = (event) => {
    event.preventDefault();
    sessionStorage.setItem("token", field.value.trim().replace(/^GWENLAKE_API_KEY=/, ""));
    show();
  };
  return html(
    "form",
    { submit },
    html("h1", {}, "Enter the token"),
    html("p", { class: "quiet" }, "It is the one that was given to serve, or that serve printed as GWENLAKE_API_KEY."),
    html("div", { class: "tools" }, field, html("button", {}, "Open")),
    problem && html("pre", { class: "error" }, problem),
  );
}

function navigation(at, branches) {
  const current = { dataset: "datasets", transform: "lineage" }[at.view] ?? at.view ?? "lineage";
  const tab = ([view, title]) => html("a", { href: address({ view }), "aria-current": view === current && "page" }, title);
  const option = (name) => html("option", { selected: name === at.branch && "" }, name);
  const change = ({ target }) => (location.hash = address({ ...place(), branch: target.value }));
  return [
    html("nav", {}, Object.entries(TABS).map(tab)),
    html("span", { class: "spacer" }),
    branches.length > 0 && html("select", { "aria-label": "Branch", change }, ["main", ...branches.map(({ name }) => name)].map(option)),
    html("button", { click: show }, "Refresh"),
  ];
}

let latest = 0;

async function show() {
  const turn = ++latest;
  const { token, ...at } = place();
  if (token) {
    // A fragment is never sent to a server; this keeps it out of the history too.
    sessionStorage.setItem("token", token);
    history.replaceState(null, "", address(at));
  }
  let [branches, content] = [[], null];
  try {
    const overview = await fetchData("overview");
    branches = overview.branches;
    content = await (VIEWS.get(at.view) ?? lineage)(overview, at, fetchData);
  } catch (error) {
    if (error instanceof Unauthorised) [branches, content] = [null, tokenForm(error.message)];
    else content = [html("pre", { class: "error" }, error.message), at.branch && html("a", { href: "#" }, "Go to the trunk")];
  }
  if (turn !== latest) return;
  document.querySelector("header").replaceChildren(...present([html("b", {}, "Lakeform"), branches && navigation(at, branches)]));
  document.querySelector("main").replaceChildren(...present([content]));
}

addEventListener("hashchange", show);
show();
