// Requests to the server, with the token, and the ways in which they fail.

import { TRUNK, place } from "./address.js";

export class Unauthorised extends Error {}
export class Unreachable extends Error {}

export const keepToken = (token) => sessionStorage.setItem("token", token);

let visit = new AbortController();

/** Ends the requests of the view before, so that the server stops its queries. The signal ends with this view. */
export function startVisit() {
  visit.abort();
  visit = new AbortController();
  return visit.signal;
}

/** A `body` is posted as JSON. `read` gets a reply that succeeded, and `stop` is a signal that ends the request. */
export async function request(path, { body, stop, read = (reply) => reply.json() } = {}) {
  const token = sessionStorage.getItem("token");
  if (!token) throw new Unauthorised("");
  // A header cannot hold every character, and a token with such a one is merely wrong.
  const headers = { authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}`, "content-type": "application/json" };
  const signal = stop ? AbortSignal.any([visit.signal, stop]) : visit.signal;
  try {
    const reply = await fetch(path, {
      method: body ? "POST" : "GET",
      body: JSON.stringify(body),
      headers,
      signal,
      cache: "no-store",
    });
    if (!reply.ok) throw await refusal(reply);
    return await read(reply);
  } catch (error) {
    // That is all that a browser tells of a connection that failed.
    throw error instanceof TypeError ? new Unreachable("The server cannot be reached.") : error;
  }
}

async function refusal(reply) {
  if (reply.status === 401) return new Unauthorised("That is not this server's token.");
  const detail = (await reply.json().catch(() => null))?.detail;
  if (detail) return new Error(detail[0]?.msg ?? detail);
  // Lakeform always gives a detail, so this comes from a proxy in front of it.
  if (reply.status >= 502) return new Unreachable(`The server cannot be reached: its proxy answered ${reply.status}.`);
  return new Error(`The request failed with the status ${reply.status}.`);
}

/** Asks one of the page's own routes about the branch that is shown. */
export function fetchData(route, subject = {}) {
  const given = Object.entries({ branch: place().branch ?? TRUNK, ...subject }).filter(
    ([, value]) => value !== undefined,
  );
  return request(`page/${route}?${new URLSearchParams(given)}`);
}
