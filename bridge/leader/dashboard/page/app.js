// Trades the link's ticket for a token, and keeps the page up to date while it is in view.

import { drawCosts } from "./charts.js";
import { byId } from "./dom.js";
import { show } from "./widgets.js";
import { drawState } from "./state.js";

const STATE_SECONDS = 2;
const ENDED = "This link has been used or has expired, or the leader has restarted. " +
  "Run “threadline inspect --web” for a new one.";

class NotAdmitted extends Error {}

async function request(path, bearer, method = "GET") {
  const headers = { Authorization: `Bearer ${bearer}` };
  const response = await fetch(path, { method, headers, signal: AbortSignal.timeout(30_000) });
  if (response.status === 401) throw new NotAdmitted();
  if (!response.ok) throw new Error((await response.json()).description);
  return response.json();
}

// Unlike a cookie, this storage is closed to other ports of the same host.
const read = (path) => request(path, sessionStorage.getItem(location.pathname));

async function signIn() {
  const ticket = location.hash.slice(1);
  history.replaceState(null, "", location.pathname);
  if (ticket) sessionStorage.setItem(location.pathname, (await request("session", ticket, "POST")).token);
}

function showStatus(status, notice = "") {
  document.body.dataset.status = status;
  show("status", status);
  show("notice", notice);
  byId("notice").hidden = !notice;
}

let chartedSpend;

// The charts take longer to work out than the tile, so they are fetched when today's cost has changed.
async function keepChartsInStep({ profiles }) {
  const spend = JSON.stringify([new Date().toDateString(), profiles.map((profile) => profile.today)]);
  if (spend !== chartedSpend && await refreshCosts()) chartedSpend = spend;
}

async function refreshState() {
  try {
    const state = await read("state");
    await keepChartsInStep(state);
    drawState(state);
    document.querySelector("main").hidden = false;
    showStatus("live");
  } catch (error) {
    if (error instanceof NotAdmitted) showStatus("ended", ENDED);
    else showStatus("offline", "The leader is not answering. What is shown is out of date.");
  }
}

async function refreshCosts() {
  const chosen = () => document.querySelector("#period :checked").value;
  const days = chosen();
  try {
    const costs = await read(`costs?days=${days}`);
    if (days === chosen()) drawCosts(costs);
    return true;
  } catch (error) {
    show("caveats", `These list-price estimates could not be brought up to date. ${error.message}`);
    return false;
  }
}

async function repeat(refresh, seconds) {
  while (document.body.dataset.status !== "ended") {
    if (document.hidden) await new Promise((shown) => addEventListener("visibilitychange", shown, { once: true }));
    await refresh();
    await new Promise((due) => setTimeout(due, seconds * 1000));
  }
}

// If this fails, the first report says why.
await signIn().catch(() => {});
byId("period").addEventListener("change", refreshCosts);
repeat(refreshState, STATE_SECONDS);
