// Turns a text and its Bot API entities into nodes. Offsets count UTF-16 units, as JavaScript's strings do.

import { clock } from "./clocks.js";
import { element } from "./dom.js";
import { copy } from "./widgets.js";

const TAGS = { bold: "b", italic: "i", underline: "u", strikethrough: "s", code: "code", blockquote: "blockquote" };
const BLOCKS = ["pre", "blockquote", "expandable_blockquote"];
const SAFE_LINK = /^(https?|mailto|tg):/i;

export function formatted(text, entities = []) {
  const spans = entities
    .map((entity) => ({ ...entity, end: entity.offset + entity.length }))
    .sort((a, b) => a.offset - b.offset || b.end - a.end || BLOCKS.indexOf(b.type) - BLOCKS.indexOf(a.type));
  return stretch(text, 0, text.length, spans);
}

export function link(url, properties, ...children) {
  const target = SAFE_LINK.test(url) ? { href: url, title: url, target: "_blank", rel: "noreferrer" } : {};
  return element("a", { ...properties, ...target }, children);
}

function stretch(text, start, end, spans) {
  const nodes = [];
  while (start < end) {
    const [span, ...others] = spans.filter((each) => each.end > start && each.offset < end);
    if (!span) return [...nodes, text.slice(start, end)];
    const [from, to] = [Math.max(span.offset, start), Math.min(span.end, end)];
    nodes.push(text.slice(start, from), wrap(span, text.slice(from, to), stretch(text, from, to, others)));
    // A block ends its own line.
    start = BLOCKS.includes(span.type) && text[to] === "\n" ? to + 1 : to;
    spans = others;
  }
  return nodes;
}

function wrap(span, source, children) {
  const onclick = (event) => event.currentTarget.classList.toggle("open");
  switch (span.type) {
    case "pre": {
      const label = element("button", { title: "Copy", onclick: () => copy(source) }, span.language ?? "copy");
      return element("div", { className: "code" }, label, element("pre", {}, children));
    }
    case "expandable_blockquote":
      return element("blockquote", { className: "expandable", onclick }, element("div", {}, children));
    case "spoiler":
      return element("span", { className: "spoiler", onclick }, children);
    case "text_link":
      return link(span.url, {}, children);
    case "url":
      return link(SAFE_LINK.test(source) ? source : `http://${source}`, {}, children);
    case "date_time":
      return span.date_time_format ? clock(span.unix_time, span.date_time_format) : element("span", {}, children);
    case "bot_command":
      return element("a", { className: "command" }, children);
    case "mention":
    case "text_mention":
      return element("a", {}, children);
    default:
      return element(Object.hasOwn(TAGS, span.type) ? TAGS[span.type] : "span", {}, children);
  }
}
