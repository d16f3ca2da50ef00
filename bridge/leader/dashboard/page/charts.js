// Cost by day, agent and model. Stripes mark a bar that is a lower bound, and an unknown cost has no height at all.

import { byId } from "./dom.js";
import { list, make, meter, show, sized } from "./widgets.js";
import { cost, day, dotted, money, plural } from "./words.js";

const GROUPS_SHOWN = 8;

const price = (row) => cost(row.cost_usd, row.is_lower_bound);
const dayOf = (row) => day(new Date(`${row.name}T00:00`));
const dearest = (rows) => Math.max(0, ...rows.map((row) => row.cost_usd));
const stripes = (row) => (row.is_lower_bound ? "partial" : "");

export function drawCosts(costs) {
  const { calls } = costs.totals;
  show("total", calls > 0 && dotted(price(costs.totals), plural(calls, "call")));
  show("by-day", calls ? columns(costs.day) : make("p.note", "No model calls were recorded in this period."));
  show("by-agent", bars(costs.agent));
  show("by-model", bars(costs.model));
  show("caveats", costs.caveats.join("\n"));
  byId("by-agent").closest(".pair").hidden = !calls;
}

// The least round figure that is no less than the amount.
function ceiling(amount) {
  const power = 10 ** Math.floor(Math.log10(amount));
  return [1, 2, 3, 4, 5, 6, 8, 10].find((step) => step * power >= amount) * power;
}

function columns(days) {
  const known = dearest(days);
  const top = ceiling(Math.max(known, 0.02));
  const column = (row, at) => {
    const words = dotted(dayOf(row), row.calls ? price(row) : "no calls", row.calls && plural(row.calls, "call"));
    const bar = row.calls > 0 && sized(make(`i.${stripes(row)}`), row.cost_usd / top);
    const mark = price(row) === "?" ? make("b", "?") : bar;
    const node = make(at < days.length / 2 ? "li" : "li.late", mark, make("span.tip", words));
    return Object.assign(node, { tabIndex: row.calls ? 0 : -1, ariaLabel: words });
  };
  const ticks = [days[0], days[days.length >> 1], days.at(-1)].map((row) => make("span", dayOf(row)));
  return make("figure",
    make("div.scale", [top, top / 2, 0].map((amount) => make("span", known > 0 && money(amount)))),
    make("ol", days.map(column)),
    make("div.dates", ticks));
}

function bars(rows) {
  const top = dearest(rows);
  const bar = (row) => make("li",
    make("div.line", make("span", row.name), make("b", price(row))),
    meter(row.cost_usd / top, stripes(row)));
  const rest = rows.slice(GROUPS_SHOWN);
  const others = rest.length > 0 && {
    name: `${rest.length} more`,
    cost_usd: rest.reduce((total, row) => total + row.cost_usd, 0),
    is_lower_bound: rest.some((row) => row.is_lower_bound),
  };
  return list([...rows.slice(0, GROUPS_SHOWN), others].filter(Boolean).map(bar));
}
