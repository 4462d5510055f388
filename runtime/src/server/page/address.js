// The address's fragment names the view, its subject and the branch, so that every view can be linked to.

import { html } from "./dom.js";
import { shortName } from "./format.js";

export const TRUNK = "main";

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** The address of another view on the same branch. */
export function address(to) {
  const entries = Object.entries({ branch: place().branch, ...to }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

/** Shows this view again, with a part of its address changed. */
export const goWith = (change) => (location.hash = address({ ...place(), ...change }));

/** Changes a part of the address to match what is already shown. */
export const remember = (change) => history.replaceState(null, "", address({ ...place(), ...change }));

export const link = (to, text, kind) => html("a", { href: address(to), class: kind }, text);
export const datasetLink = (dataset) => link({ view: "dataset", dataset }, dataset, "handle");
export const transformLink = (transform, text = shortName(transform)) => link({ view: "transform", transform }, text);
