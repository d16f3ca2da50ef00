// How numbers are written.

const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });

export const money = (amount) => (amount > 0 && amount < 0.01 ? "<$0.01" : DOLLARS.format(amount));
export const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const dotted = (...facts) => facts.filter(Boolean).join(" · ");

// Unknown is never zero.
export const cost = (known, isLowerBound) => (isLowerBound ? (known ? `≥${money(known)}` : "?") : money(known));

export function age(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export const day = (date) => date.toLocaleDateString([], { day: "numeric", month: "short" });

export function moment(seconds) {
  const date = new Date(seconds * 1000);
  return date.toDateString() === new Date().toDateString()
    ? date.toLocaleTimeString()
    : `${day(date)}, ${date.toLocaleTimeString()}`;
}
