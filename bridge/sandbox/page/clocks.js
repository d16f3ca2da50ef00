// Draws a `tg-time` as the apps do: in the reader's own zone, or relative to now and kept up to date.

import { element } from "./dom.js";

const RELATIVE = new Intl.RelativeTimeFormat("en");
const UNITS = [[86400, "day"], [3600, "hour"], [60, "minute"], [1, "second"]];
const PARTS = {
  w: { weekday: "short" },
  W: { weekday: "long" },
  d: { year: "2-digit", month: "2-digit", day: "2-digit" },
  D: { year: "numeric", month: "long", day: "numeric" },
  t: { hour: "2-digit", minute: "2-digit" },
  T: { hour: "2-digit", minute: "2-digit", second: "2-digit" },
};

export function clock(unixTime, format) {
  const date = new Date(unixTime * 1000);
  if (format.toLowerCase() === "r") return element("span", { className: "clock relative", date }, fromNow(date));
  const options = Object.assign({}, ...[...format].map((letter) => PARTS[letter]));
  return element("span", { className: "clock" }, date.toLocaleString([], options));
}

function fromNow(date) {
  const seconds = (date - Date.now()) / 1000;
  const [size, unit] = UNITS.find(([size]) => Math.abs(seconds) >= size) ?? UNITS.at(-1);
  return RELATIVE.format(Math.trunc(seconds / size), unit);
}

setInterval(() => {
  for (const each of document.querySelectorAll(".clock.relative")) each.textContent = fromNow(each.date);
}, 1000);
