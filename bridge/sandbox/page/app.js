// Draws the page from the sandbox's newest state. The address's fragment says which chat and thread are on show.

import { Composer } from "./composer.js";
import { byId, element, fill } from "./dom.js";
import { reconcile } from "./widgets.js";
import { drawDraft, drawMessage, firstLine, isService, reveal, summary, threadOf, timeOf } from "./message.js";

const ALL = { id: 0, name: "All", icon_color: 0x8e9aa6 };
const SCROLLED_AWAY_PIXELS = 120;

let state = { chats: [] };
let isConnected = false;
let expiryTimer;
// The newest message read, by chat and thread. It is kept across a reload.
const read = JSON.parse(sessionStorage.read ?? "{}");
const composer = new Composer(place);

const inThread = (thread) => (message) => !thread || threadOf(message) === thread;
const rings = (chat, message) => message.from.id !== state.viewer && !chat.silent.includes(message.message_id);
const current = (passing, thread) =>
  passing.filter((each) => each.until * 1000 > Date.now() && (!thread || each.thread === thread));

function place() {
  const [key, wanted] = location.hash.slice(1).split("/");
  const chat = state.chats.find((each) => each.key === key) ?? state.chats[0];
  const topic = chat?.topics.find((each) => each.id === Number(wanted)) ?? ALL;
  return { chat, topic, thread: topic.id };
}

function go(chatKey, thread) {
  history.replaceState(null, "", `#${chatKey}/${thread}`);
  draw();
  byId("scroller").scrollTop = 0;
}

// A chat opens where the viewer last wrote.
function open(chat) {
  go(chat.key, threadOf(chat.messages.findLast((message) => message.from.id === state.viewer) ?? {}));
}

// How many messages are unread, and whether any of them rang.
function unread(chat, thread) {
  const isNew = (message) => message.message_id > (read[`${chat.key}/${threadOf(message)}`] ?? 0);
  const isNews = (message) => message.from.id !== state.viewer && !isService(message);
  const messages = chat.messages.filter(inThread(thread)).filter(isNews).filter(isNew);
  return { count: messages.length, hasRung: messages.some((message) => rings(chat, message)) };
}

function activity(chat, thread) {
  const [action] = current(chat.actions, thread).filter((each) => each.text !== "cancel");
  return action && (action.text.startsWith("upload") ? "sending a file…" : "typing…");
}

function draw() {
  const { chat, topic, thread } = place();
  if (!chat) return;
  composer.follow();
  const messages = chat.messages.filter(inThread(thread));
  for (const message of messages) read[`${chat.key}/${threadOf(message)}`] = message.message_id;
  sessionStorage.read = JSON.stringify(read);

  const status = isConnected ? `${chat.is_private ? "bot" : "group"} in the sandbox` : "connecting…";
  fill(byId("title"), chat.title);
  fill(byId("status"), (isConnected && activity(chat, thread)) || status);
  const count = messages.filter((message) => !isService(message)).length;
  const subtitle = activity(chat, thread) ?? `${count} message${count === 1 ? "" : "s"}`;
  fill(byId("heading"), element("h2", {}, topic.name), element("p", {}, subtitle));
  drawChats(chat);
  drawTabs(chat, thread);
  drawPinned(chat.pinned.map((id) => messages.find((message) => message.message_id === id)).findLast(Boolean));
  drawMessages(chat, thread, messages);
  drawKeyboard(chat.keyboard);
  const hints = new Map(chat.is_private ? Object.entries(state.hints) : []);
  drawHints(hints.get(topic.name) ?? hints.get("*") ?? []);

  // Typing and drafts run out by the clock, which no event announces.
  const expiries = current([...chat.actions, ...chat.drafts]).map((each) => each.until * 1000 - Date.now());
  clearTimeout(expiryTimer);
  if (expiries.length) expiryTimer = setTimeout(draw, Math.min(...expiries) + 10);
}

const badge = ({ count, hasRung }) => count && element("span", { className: hasRung ? "unread" : "unread silent" }, String(count));

function drawChats(shown) {
  const chats = state.chats.map((chat) => [chat.key, chat.title, chat === shown, unread(chat)]);
  byId("chats").hidden = chats.length < 2;
  reconcile(byId("chats"), chats, ([key, title, isShown, news]) => {
    const onclick = () => open(state.chats.find((chat) => chat.key === key));
    return element("button", { ariaCurrent: String(isShown), onclick }, title, badge(news));
  });
}

function drawTabs(chat, thread) {
  const tabs = [ALL, ...chat.topics].map((topic) => {
    const last = chat.messages.findLast(inThread(topic.id));
    const preview = activity(chat, topic.id) ?? (last && summary(last));
    return [chat.key, topic, preview, last && timeOf(last), unread(chat, topic.id), topic.id === thread];
  });
  reconcile(byId("tabs"), tabs, ([chatKey, topic, preview, time, news, isShown]) => {
    const icon = element("span", { className: "icon" }, topic.id ? [...topic.name][0] : "≡");
    icon.style.setProperty("--color", `#${topic.icon_color.toString(16).padStart(6, "0")}`);
    // On the press too: a busy thread's tab can be redrawn before the release, and the click is then lost.
    const select = () => go(chatKey, topic.id);
    return element(
      "button",
      { role: "tab", ariaLabel: topic.name, ariaSelected: String(isShown), onmousedown: select, onclick: select },
      [icon, element("b", {}, topic.name), element("time", {}, time), element("p", {}, preview), badge(news)],
    );
  });
}

function drawPinned(message) {
  const bar = fill(byId("pinned"), message && [element("b", {}, "Pinned message"), firstLine(message)]);
  Object.assign(bar, { hidden: !message, onclick: () => reveal(message.message_id) });
}

function drawHints(hints) {
  byId("hints").hidden = !hints.length;
  reconcile(byId("hints"), hints, ([label, words]) =>
    element("button", { title: words, onclick: () => composer.suggest(words) }, label),
  );
}

function drawKeyboard(rows) {
  byId("keyboard").hidden = !rows.length;
  const button = (label) => element("button", { onclick: () => composer.say(label) }, label);
  reconcile(byId("keyboard"), rows, (row) => element("div", { className: "buttons" }, row.map(button)));
}

function drawMessages(chat, thread, messages) {
  const labelOf = (message) => {
    const sender = !chat.is_private && message.from.id !== state.viewer && message.from.first_name;
    const topic = !thread && chat.topics.find((each) => each.id === threadOf(message));
    return [sender, topic?.name].filter(Boolean).join(" · ");
  };
  const runOf = (message) => message && !isService(message) && `${message.from.id}/${threadOf(message)}`;
  const shown = messages.map((message, at) => ({
    message,
    chatKey: chat.key,
    isOwn: message.from.id === state.viewer,
    label: runOf(message) !== runOf(messages[at - 1]) && labelOf(message),
    endsRun: runOf(message) !== runOf(messages[at + 1]),
    rings: rings(chat, message),
    reaction: chat.reactions[message.message_id],
    ownReaction: chat.own_reactions[message.message_id],
    ownVote: chat.own_votes[message.poll?.id],
  }));
  const drafts = current(chat.drafts, thread).map((each) => ({ ...each, chatKey: chat.key, canStop: chat.stoppable.includes(each.thread) }));
  const items = [...shown, ...drafts];
  reconcile(byId("messages"), items, (item) => (item.message ? drawMessage(item, composer) : drawDraft(item)));
}

byId("messages").onclick = ({ target }) => {
  const command = target.closest(".command");
  if (command) composer.say(command.textContent);
};
// The list is reversed, so its top is 0 at the newest message, and negative above it.
byId("scroller").onscroll = ({ target }) => (byId("latest").hidden = target.scrollTop > -SCROLLED_AWAY_PIXELS);
byId("latest").onclick = () => (byId("scroller").scrollTop = 0);
window.onhashchange = draw;

const events = new EventSource("events");
events.onmessage = (event) => {
  [state, isConnected] = [JSON.parse(event.data), true];
  if (!location.hash && state.chats.length) open(state.chats[0]);
  else draw();
};
events.onerror = () => {
  isConnected = false;
  draw();
};
