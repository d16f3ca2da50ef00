// Draws one message.

import { byId, element } from "./dom.js";
import { copy, toast } from "./widgets.js";
import { formatted, link } from "./entities.js";
import { drawBlocks } from "./rich.js";
import { act, fileUrl } from "./server.js";
import { drawShared, sharedLine } from "./shared.js";

const FILE_KINDS = ["document", "video", "animation", "audio", "voice", "video_note", "sticker"];
const BUTTON_STYLES = ["success", "danger", "primary"];
const SERVICE = {
  forum_topic_created: ({ name }) => `Thread “${name}” was created`,
  forum_topic_edited: ({ name }) => `Thread was renamed to “${name}”`,
  forum_topic_closed: () => "Thread was closed",
  forum_topic_reopened: () => "Thread was reopened",
  pinned_message: (message) => `Pinned “${firstLine(message).textContent.slice(0, 30)}”`,
  migrate_from_chat_id: () => "The group became a supergroup",
};

const serviceKey = (message) => Object.keys(SERVICE).find((key) => key in message);
const fileKind = (message) => FILE_KINDS.find((kind) => kind in message);
const authorOf = (origin) => origin.sender_user?.first_name ?? origin.sender_user_name;
const drawWords = (chatKey, message, entities) =>
  message.rich_message
    ? element("div", { className: "rich" }, drawBlocks(chatKey, message.rich_message.blocks))
    : element("span", { className: "text" }, formatted(message.text ?? message.caption ?? "", entities));

export const isService = (message) => Boolean(serviceKey(message));
export const threadOf = (message) => (message.is_topic_message ? message.message_thread_id : 0);
export const timeOf = (message) => new Date(message.date * 1000).toLocaleTimeString([], { timeStyle: "short" });

// One line, with no spoiler given away.
export function summary(message) {
  const key = serviceKey(message);
  if (key) return SERVICE[key](message[key]);
  const text = drawWords(null, message, entitiesOf(message, "spoiler"));
  text.querySelectorAll("p, .item, td, th").forEach((block) => block.append(" "));
  text.querySelectorAll(".spoiler").forEach((spoiler) => spoiler.replaceWith("▒▒▒"));
  const line = text.textContent.replace(/\s+/g, " ").trim();
  return line || sharedLine(message) || (message.photo ? "Photo" : (message[fileKind(message)]?.file_name ?? "File"));
}

// As in a phone's pinned bar. Its clocks run, and its spoilers stay hidden.
export function firstLine(message) {
  const [line] = (message.text ?? "").split("\n");
  if (!line) return element("span", {}, summary(message));
  const words = element("span", {}, formatted(line, [...entitiesOf(message, "spoiler"), ...entitiesOf(message, "date_time")]));
  words.querySelectorAll(".spoiler").forEach((spoiler) => spoiler.replaceWith("▒▒▒"));
  return words;
}

export function reveal(messageId) {
  const row = byId(`message-${messageId}`);
  row?.scrollIntoView({ block: "center", behavior: "smooth" });
  row?.animate({ filter: ["brightness(0.8)", "none"] }, 1200);
}

export const quote = (title, message) => [element("b", {}, title), element("span", {}, summary(message))];

// `shown` is the message with all else that its drawing depends on.
export function drawMessage(shown, composer) {
  const { message, isOwn, label, endsRun } = shown;
  if (isService(message)) return element("div", { className: "service" }, summary(message));
  const replied = message.reply_to_message;
  const bubble = element(
    "div",
    { className: "bubble" },
    label && element("div", { className: "label" }, label),
    message.forward_origin && element("div", { className: "label" }, `Forwarded from ${authorOf(message.forward_origin)}`),
    replied &&
      !replied.forum_topic_created &&
      element(
        "button",
        { className: "quote", onclick: () => reveal(replied.message_id) },
        quote(replied.from.first_name, replied),
      ),
    drawFile(shown),
    drawShared(shown),
    drawWords(shown.chatKey, message, entitiesOf(message)),
    drawReactions(shown),
    element("time", {}, shown.rings && bell(), message.edit_date && "edited ", timeOf(message)),
  );
  const className = `${isOwn ? "own" : "other"} ${endsRun ? "last" : ""}`;
  return element(
    "article",
    { id: `message-${message.message_id}`, className, tabIndex: -1 },
    bubble,
    message.reply_markup?.inline_keyboard.map((row) =>
      element("div", { className: "buttons" }, row.map((button) => drawButton(shown, button))),
    ),
    drawTools(shown, composer),
  );
}

export function drawDraft({ text, chatKey, thread, canStop }) {
  const bubble = element("div", { className: "bubble" }, element("span", { className: "text" }, text || "Thinking"));
  const stop = element("button", { onclick: () => act(chatKey, "stop", { thread }) }, "Stop");
  return element("article", { className: "other last draft" }, bubble, canStop && element("div", { className: "buttons" }, stop));
}

function bell() {
  return element("span", { className: "bell", role: "img", ariaLabel: "Rang", title: "This message rings" }, "🔔 ");
}

function entitiesOf(message, type) {
  return (message.entities ?? message.caption_entities ?? []).filter((entity) => !type || entity.type === type);
}

function drawFile({ chatKey, message }) {
  const file = message.photo?.at(-1) ?? message[fileKind(message)];
  if (!file) return null;
  const href = fileUrl(chatKey, file);
  if (message.photo) return element("a", { href, className: "photo" }, element("img", { src: href, alt: "Photo" }));
  const size = file.file_size < 1024 ? `${file.file_size} B` : `${Math.round(file.file_size / 1024)} KB`;
  const name = element("b", {}, file.file_name ?? fileKind(message));
  return element("a", { href, className: "file" }, name, element("span", {}, size));
}

function drawReactions({ reaction, ownReaction }) {
  const chip = (emoji, className) => emoji && element("span", { className }, emoji);
  const chips = [chip(reaction, ""), chip(ownReaction, "chosen")];
  return (reaction || ownReaction) && element("span", { className: "reactions" }, chips);
}

function drawButton({ chatKey, message }, button) {
  const className = BUTTON_STYLES.includes(button.style) ? button.style : "";
  if (button.url) return link(button.url, { className }, button.text, " ↗");
  const onclick = async ({ currentTarget }) => {
    if (button.copy_text) return copy(button.copy_text.text);
    currentTarget.disabled = true;
    const answer = await act(chatKey, "tap", { message: message.message_id, data: button.callback_data });
    currentTarget.disabled = false;
    if (answer === null) toast("The bot did not answer.");
    if (answer?.text) toast(answer.text, answer.show_alert ? 8 : 3);
  };
  return element("button", { className, onclick, disabled: Boolean(button.disabled) || !(button.callback_data || button.copy_text) }, button.text);
}

function drawTools({ chatKey, message, isOwn, ownReaction }, composer) {
  const tool = (text, onclick) => element("button", { onclick }, text);
  const change = (action, details) => act(chatKey, action, { message: message.message_id, ...details });
  return element(
    "div",
    // The message keeps the focus, or the tools would vanish before the click was over.
    { className: "tools", onmousedown: (event) => event.preventDefault() },
    tool("👍", () => change("react", { emoji: ownReaction ? "" : "👍" })),
    tool("Reply", () => composer.replyTo(message)),
    isOwn && message.text && tool("Edit", () => composer.edit(message)),
    tool("Delete", () => change("delete")),
  );
}
