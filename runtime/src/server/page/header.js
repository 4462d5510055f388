// The bar at the top. Its controls outlast the views, and so keep the focus.

import { TRUNK, address, goWith } from "./address.js";
import { html, replace } from "./dom.js";
import { options } from "./widgets.js";

const TABS = { lineage: "Lineage", datasets: "Datasets", builds: "Builds", sql: "SQL" };

const tabs = Object.entries(TABS).map(([view, title]) => ({ view, element: html("a", {}, title) }));
replace(
  document.querySelector("nav"),
  tabs.map(({ element }) => element),
);

const chooser = document.querySelector("#branch");
// A snapshot of one branch may be none of another's.
chooser.addEventListener("change", () =>
  goWith({ branch: chooser.value === TRUNK ? null : chooser.value, snapshot: null }),
);

export function updateHeader({ tab, branch = TRUNK, branches, isLocked }) {
  document.querySelector("header").classList.toggle("locked", isLocked);
  for (const { view, element } of tabs) {
    element.href = address({ view });
    element.ariaCurrent = view === tab ? "page" : null;
  }
  const names = [...new Set([TRUNK, ...branches.map(({ name }) => name), branch])];
  replace(
    chooser,
    options(
      names.map((name) => [name, name]),
      branch,
    ),
  );
  chooser.hidden = names.length === 1;
}
