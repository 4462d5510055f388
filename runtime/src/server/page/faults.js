// What stands in the place of a view that cannot be shown.

import { link, place } from "./address.js";
import { html } from "./dom.js";
import { Unauthorised, Unreachable, keepToken } from "./server.js";
import { failure, heading, message, quiet } from "./widgets.js";

function tokenForm(problem, retry) {
  const field = html("input", { type: "password", "aria-label": "Token", autofocus: "", required: "" });
  const submit = (event) => {
    event.preventDefault();
    keepToken(field.value.trim().replace(/^GWENLAKE_API_KEY=/, ""));
    retry();
  };
  return html(
    "form",
    { class: "token", submit },
    heading("Enter the token"),
    quiet("It is the one that was given to serve, or that serve printed as GWENLAKE_API_KEY."),
    html("div", { class: "tools" }, field, html("button", {}, "Open")),
    failure(problem),
  );
}

export function fault(error, retry) {
  if (error instanceof Unauthorised) return tokenForm(error.message, retry);
  if (error instanceof Unreachable) {
    return [
      heading("No connection"),
      failure(error.message),
      quiet("This page keeps trying, and goes on when the server is back."),
    ];
  }
  const { branch, snapshot } = place();
  return [
    heading("Error"),
    failure(error.message),
    snapshot && quiet(link({ ...place(), snapshot: null }, "Go to the latest snapshot")),
    branch && quiet(link({ branch: null }, "Go to the trunk")),
  ];
}

/** Without a status the overview lists no transforms, which a view must not take to mean that there are none. */
export const statusFault = ({ problem }) =>
  problem &&
  message(
    "failed",
    html("b", {}, "The status failed, so freshness and producers are not shown."),
    html("pre", {}, problem),
  );
