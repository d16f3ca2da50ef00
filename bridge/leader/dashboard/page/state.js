// Draws the inspection report.

import { list, make, meter, show } from "./widgets.js";
import { age, cost, dotted, moment, money, plural } from "./words.js";

const EVENTS_SHOWN = 8;
const NEAR_CAP = 0.8;
// In the order in which followers are listed.
const TONES = {
  "waiting for you": "warn", paused: "bad", working: "busy", idle: "good", away: "quiet", "scripts only": "quiet",
  failing: "bad", "waiting for room": "warn", starting: "busy", parked: "quiet",
};

const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);
const line = (left, right) => make("div.line", make("b", left), make("span", right));

export function drawState({ leader, profiles, followers, actors, alerts }) {
  const named = (item, name) => (profiles.length > 1 ? `${item.profile}/${name}` : name);
  const listed = (key) => profiles.flatMap((of) => of[key].map((item) => ({ ...item, profile: of.name, of })));
  const events = (key) => listed(key).sort((a, b) => b.at - a.at).slice(0, EVENTS_SHOWN);
  const isRunning = (profile) => actors.some(({ kind, name }) => kind === "Profile" && name === profile.name);
  const isWhole = profiles.filter(isRunning).every((profile) => profile.answering);
  const unlessUnknown = (words) => (isWhole ? words : "Not known while a profile is not answering.");
  const waiting = [
    ...followers.filter((follower) => follower.state === "waiting for you"),
    ...profiles.filter((profile) => profile.unnamed_questions).map(() => ({ name: "a script" })),
  ];

  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}Threadline`;
  const bots = profiles.map((profile) => profile.bot && `@${profile.bot}`);
  show("leader", dotted(...bots, `up ${age(leader.uptime_seconds)}`));
  show("process", `pid ${leader.pid} · epoch ${leader.epoch}`);
  show("alerts", alerts.map((alert) => make("li.alert", alert)));
  show("tiles", tiles(profiles, followers, waiting, isWhole));
  show("followers", followers.length
    ? followerTable(followers, named)
    : make("p.note", unlessUnknown("None yet. Start one with “threadline follower -- COMMAND”.")));
  show("chats", list(listed("chats").map((each) => chat(each, named)), "No chat has been written to yet."));
  const caps = listed("caps").map((each) => cap(each, named));
  show("caps", list(caps, unlessUnknown("None. Set one with “threadline budget”.")));

  const unknown = events("unknown_outcomes").map((each) => event(each, named));
  const advice = "Telegram never confirmed these. Look in the thread before you send one again.";
  show("unknown", list(unknown, "None since this leader started."), unknown.length > 0 && make("p.note", advice));
  const failures = events("failures").map((each) => event(each, named, each.reason));
  show("failures", list(failures, "None since this leader started."));
  show("actors", tree(actors, null));
}

function tiles(profiles, followers, waiting, isWhole) {
  const count = (number) => (isWhole ? String(number) : number ? `≥${number}` : "?");
  const tile = (title, figure, detail, tone = "") =>
    make(`div.${tone}`, make("dt", title), make("dd.figure", figure), make("dd", detail));
  const todays = profiles.flatMap((profile) => profile.today ?? []);
  const isLowerBound = !isWhole || todays.some((today) => today.is_lower_bound);
  const outgoing = sum(profiles, (profile) => profile.outbox ?? 0);
  const incoming = sum(followers, (follower) => follower.inbox + follower.turns);
  const names = waiting.map((follower) => follower.name).join(", ");
  return [
    tile("Waiting for you", count(waiting.length), names || (isWhole && "no open questions"), names && "warn"),
    tile("Followers live", count(sum(followers, (follower) => follower.live)), `of ${count(followers.length)}`),
    tile("Queued", count(incoming + outgoing), `${count(incoming)} in · ${count(outgoing)} out`),
    tile("Cost today", todays.length || !isWhole ? cost(sum(todays, (today) => today.cost_usd), isLowerBound) : "–",
      todays.length || !isWhole ? "list-price estimate" : "no calls reported"),
  ];
}

function followerTable(followers, named) {
  const rank = (follower) => Object.keys(TONES).indexOf(follower.state);
  const row = ({ name, state, inbox, turns, outbox, today, ...follower }) => make("tr",
    make("td", make("b", named(follower, name)), make(`span.pill.${TONES[state]}`, state)),
    [inbox, turns, outbox].map((depth) => make(depth ? "td" : "td.quiet", String(depth))),
    today ? make("td", cost(today.cost_usd, today.is_lower_bound)) : make("td.quiet", "–"));
  const headings = ["Name", "Inbox", "Turns", "Outbox", "Today"].map((heading) => make("th", heading));
  return make("table", make("tr", headings), followers.toSorted((a, b) => rank(a) - rank(b)).map(row));
}

function chat(budget, named) {
  const title = (budget.chat_id > 0 ? budget.of.owner : budget.of.group) ?? `Chat ${budget.chat_id}`;
  const perMinute = (rate) => Math.round(rate * 60).toLocaleString("en");
  const slowed = budget.slowed_for > 0 &&
    `slowed from ${perMinute(budget.full_rate)} for another ${age(budget.slowed_for)}`;
  const used = `${budget.last_minute} in the last minute${budget.is_busy ? ", so cards wait" : ""}`;
  const standing = budget.flood_wait
    ? make("span.bad", `flood wait, ${age(Math.ceil(budget.flood_wait))}`)
    : `${Number(budget.tokens.toFixed(1))} of ${plural(budget.burst, "call")} in hand`;
  return make("li", line(named(budget, title), standing), meter(budget.tokens / budget.burst),
    make("p.note", dotted(`up to ${perMinute(budget.rate)} calls a minute`, slowed, used, `${budget.waiting} waiting`)));
}

function cap(limit, named) {
  const share = limit.reached ? 1 : limit.spent_usd / limit.limit_usd;
  const spent = cost(limit.spent_usd, limit.is_lower_bound || limit.spent_usd === null);
  const remarks = [limit.reached && "reached", limit.spent_usd === null && "reports no costs"];
  return make("li",
    line(named(limit, limit.follower ?? "All followers"), `${spent} of ${money(limit.limit_usd)}`),
    meter(share, limit.reached ? "bad" : share >= NEAR_CAP ? "warn" : ""),
    make("p.note", dotted(limit.period, "at list prices", ...remarks)));
}

function event(failure, named, reason) {
  const what = named(failure, dotted(failure.follower, failure.operation));
  return make("li", line(what, moment(failure.at)), reason && make("p.note", reason));
}

function tree(actors, parent) {
  const children = actors.filter((each) => each.parent?.kind === parent?.kind && each.parent?.name === parent?.name);
  return children.length > 0 && make("ul", children.map((each) => make("li", actor(each), tree(actors, each))));
}

function actor({ kind, name, alive, state, stuck, busy_seconds, mailbox, restarts, last_error }) {
  const tone = !alive || stuck ? "bad" : restarts ? "warn" : "good";
  const facts = dotted(
    stuck ? `stuck for ${age(busy_seconds)}` : state,
    mailbox && `${mailbox} in its mailbox`,
    restarts && `${plural(restarts, "restart")}, the last after ${last_error}`);
  return make("div.actor",
    make("span", make(`i.dot.${tone}`), make("b", kind), " ", name),
    make(tone === "good" ? "span.note" : `span.note.${tone}`, facts));
}
