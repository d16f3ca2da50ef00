// Draws the inspection report.

import { element, fill, list, meter } from "./dom.js";
import { age, cost, dotted, moment, money, plural } from "./words.js";

const EVENTS_SHOWN = 8;
const NEAR_CAP = 0.8;
// In the order in which followers are listed.
const TONES = {
  "waiting for you": "warn", paused: "bad", working: "busy", idle: "good", away: "quiet", "scripts only": "quiet",
};

const sum = (items, amount) => items.reduce((total, item) => total + amount(item), 0);
const line = (left, right) => element("div.line", element("b", left), element("span", right));

export function drawState({ leader, profiles, followers, actors, alerts }) {
  const named = (item, name) => (profiles.length > 1 ? `${item.profile}/${name}` : name);
  const listed = (key) => profiles.flatMap((of) => of[key].map((item) => ({ ...item, profile: of.name, of })));
  const events = (key) => listed(key).sort((a, b) => b.at - a.at).slice(0, EVENTS_SHOWN);
  const isRunning = (profile) => actors.some(({ kind, name }) => kind === "Profile" && name === profile.name);
  const isWhole = profiles.filter(isRunning).every((profile) => profile.answering);
  const unlessUnknown = (words) => (isWhole ? words : "Not known while a profile is not answering.");
  const waiting = followers.filter((follower) => follower.state === "waiting for you");

  document.title = `${waiting.length ? `(${waiting.length}) ` : ""}Threadline`;
  const bots = profiles.map((profile) => profile.bot && `@${profile.bot}`);
  fill("leader", dotted(...bots, `up ${age(leader.uptime_seconds)}`));
  fill("process", `pid ${leader.pid} · epoch ${leader.epoch}`);
  fill("alerts", alerts.map((alert) => element("li.alert", alert)));
  fill("tiles", tiles(profiles, followers, waiting, isWhole));
  fill("followers", followers.length
    ? followerTable(followers, named)
    : element("p.note", unlessUnknown("None yet. Start one with “threadline follower -- COMMAND”.")));
  fill("chats", list(listed("chats").map((each) => chat(each, named)), "No chat has been written to yet."));
  const caps = listed("caps").map((each) => cap(each, named));
  fill("caps", list(caps, unlessUnknown("None. Set one with “threadline budget”.")));

  const unknown = events("unknown_outcomes").map((each) => event(each, named));
  const advice = "Telegram never confirmed these. Look in the thread before you send one again.";
  fill("unknown", list(unknown, "None since this leader started."), unknown.length > 0 && element("p.note", advice));
  const failures = events("failures").map((each) => event(each, named, each.reason));
  fill("failures", list(failures, "None since this leader started."));
  fill("actors", tree(actors, null));
}

function tiles(profiles, followers, waiting, isWhole) {
  const count = (number) => (isWhole ? number : number ? `≥${number}` : "?");
  const tile = (title, figure, detail, tone = "") =>
    element(`div.${tone}`, element("dt", title), element("dd.figure", figure), element("dd", detail));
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
  const row = ({ name, state, inbox, turns, outbox, today, ...follower }) => element("tr",
    element("td", element("b", named(follower, name)), element(`span.pill.${TONES[state]}`, state)),
    [inbox, turns, outbox].map((depth) => element(depth ? "td" : "td.quiet", depth)),
    today ? element("td", cost(today.cost_usd, today.is_lower_bound)) : element("td.quiet", "–"));
  const headings = ["Name", "Inbox", "Turns", "Outbox", "Today"].map((heading) => element("th", heading));
  return element("table", element("tr", headings), followers.toSorted((a, b) => rank(a) - rank(b)).map(row));
}

function chat(budget, named) {
  const title = (budget.chat_id > 0 ? budget.of.owner : budget.of.group) ?? `Chat ${budget.chat_id}`;
  const perMinute = (rate) => Math.round(rate * 60).toLocaleString("en");
  const slowed = budget.slowed_for > 0 &&
    `slowed from ${perMinute(budget.full_rate)} for another ${age(budget.slowed_for)}`;
  const used = `${budget.last_minute} in the last minute${budget.is_busy ? ", so cards wait" : ""}`;
  const standing = budget.flood_wait
    ? element("span.bad", `flood wait, ${age(Math.ceil(budget.flood_wait))}`)
    : `${Number(budget.tokens.toFixed(1))} of ${plural(budget.burst, "call")} in hand`;
  return element("li", line(named(budget, title), standing), meter(budget.tokens / budget.burst),
    element("p.note", dotted(`up to ${perMinute(budget.rate)} calls a minute`, slowed, used, `${budget.waiting} waiting`)));
}

function cap(limit, named) {
  const share = limit.reached ? 1 : limit.spent_usd / limit.limit_usd;
  const spent = cost(limit.spent_usd, limit.is_lower_bound || limit.spent_usd === null);
  const remarks = [limit.reached && "reached", limit.spent_usd === null && "reports no costs"];
  return element("li",
    line(named(limit, limit.follower ?? "All followers"), `${spent} of ${money(limit.limit_usd)}`),
    meter(share, limit.reached ? "bad" : share >= NEAR_CAP ? "warn" : ""),
    element("p.note", dotted(limit.period, "at list prices", ...remarks)));
}

function event(failure, named, reason) {
  const what = named(failure, dotted(failure.follower, failure.operation));
  return element("li", line(what, moment(failure.at)), reason && element("p.note", reason));
}

function tree(actors, parent) {
  const children = actors.filter((each) => each.parent?.kind === parent?.kind && each.parent?.name === parent?.name);
  return children.length > 0 && element("ul", children.map((each) => element("li", actor(each), tree(actors, each))));
}

function actor({ kind, name, alive, state, stuck, busy_seconds, mailbox, restarts, last_error }) {
  const tone = !alive || stuck ? "bad" : restarts ? "warn" : "good";
  const facts = dotted(
    stuck ? `stuck for ${age(busy_seconds)}` : state,
    mailbox && `${mailbox} in its mailbox`,
    restarts && `${plural(restarts, "restart")}, the last after ${last_error}`);
  return element("div.actor",
    element("span", element(`i.dot.${tone}`), element("b", kind), " ", name),
    element(tone === "good" ? "span.note" : `span.note.${tone}`, facts));
}
