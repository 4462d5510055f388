// Values as text. A number that the server does not know is blank.

export const number = (value) => value?.toLocaleString("en-US") ?? "";
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const time = (moment) => moment.slice(0, 19).replace("T", " ");

export function duration(ms) {
  if (ms < 1000) return `${ms} ms`;
  return ms < 120_000 ? `${(ms / 1000).toFixed(1)} s` : `${(ms / 60_000).toFixed(1)} min`;
}

export function bytes(value) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return `${(value / 1024 ** power).toFixed(power ? 1 : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** A transform's name without its crate's, as the command line has it. */
export const shortName = (id) => id.replace(/^\w+::/, "");
