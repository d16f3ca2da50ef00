// Rich messages: draws their blocks, and makes blocks of a formatted paste.

import { clock } from "./clocks.js";
import { element } from "./dom.js";
import { link } from "./entities.js";
import { fileUrl } from "./server.js";
import { copy } from "./widgets.js";

const TAGS = {
  bold: "b", italic: "i", underline: "u", strikethrough: "s", code: "code", marked: "mark", subscript: "sub", superscript: "sup",
  mention: "a", text_mention: "a", mathematical_expression: "i",
};
const STYLES = { B: "bold", STRONG: "bold", I: "italic", EM: "italic", U: "underline", S: "strikethrough", CODE: "code" };
// A paste with none of these fits an ordinary message.
const RICH_ONLY = "h1, h2, h3, h4, h5, h6, ul, ol, table, img[src^='data:']";
const BLOCK_LEVEL = `${RICH_ONLY}, p, div, pre, blockquote, hr`;

// With no `chatKey`, it is for a summary: pictures are not loaded, and code has no label.
export const drawBlocks = (chatKey, blocks = []) => blocks.map((block) => drawBlock(chatKey, block));

// The blocks of pasted HTML, or null if it is to be pasted as text. A parsed document runs and loads nothing.
export function pastedBlocks(html) {
  const { body } = new DOMParser().parseFromString(html, "text/html");
  body.querySelectorAll("script, style").forEach((node) => node.remove());
  return body.querySelector(RICH_ONLY) && readBlocks(body);
}

function drawBlock(chatKey, block) {
  const content = [drawText(block.text), drawBlocks(chatKey, block.blocks), drawCredit(block.credit)];
  const caption = block.caption && element("p", { className: "caption" }, drawText(block.caption), drawCredit(block.caption.credit));
  switch (block.type) {
    case "heading":
      return element("p", { className: `heading size-${block.size}` }, element("b", {}, content));
    case "pre": {
      const code = element("pre", {}, content);
      const label = chatKey && element("button", { title: "Copy", onclick: () => copy(code.textContent) }, block.language ?? "copy");
      return element("div", { className: "code" }, label, code);
    }
    case "blockquote":
    case "pullquote":
      return element("blockquote", { className: block.type }, content);
    case "expandable_blockquote":
      return element("blockquote", { className: "expandable", onclick: toggle }, element("div", {}, content));
    case "footer":
    case "thinking":
      return element("p", { className: "caption" }, content);
    case "divider":
      return element("hr", {});
    case "anchor":
      return null;
    case "details":
      return element("details", { open: block.is_open }, element("summary", {}, element("p", {}, drawText(block.summary))), content);
    case "list":
      return element("div", { className: "list" }, block.items.map((item) => drawItem(chatKey, item)));
    case "table":
      return [caption, drawTable(block)];
    case "buttons":
      return element("p", { className: `row ${block.align ?? ""}` }, block.buttons.map(drawButton));
    case "collage":
    case "slideshow":
      return [element("div", { className: "gallery" }, content), caption];
    case "photo": {
      const src = chatKey && block.photo.at?.(-1) && fileUrl(chatKey, block.photo.at(-1));
      return [element("p", { className: "photo" }, element("img", { alt: "Photo", ...(src && { src }) })), caption];
    }
    case "map":
      return [element("p", {}, `📍 ${block.location.latitude}, ${block.location.longitude}`), caption];
    case "mathematical_expression":
      return element("p", {}, element("i", {}, block.expression));
    default: {
      const file = block[block.type];
      return [element("p", {}, content, file && `📎 ${file.file_name ?? block.type.replace("_", " ")}`), caption];
    }
  }
}

function drawItem(chatKey, { label = "•", has_checkbox, is_checked, blocks }) {
  const box = has_checkbox && (is_checked ? "☑" : "☐");
  const marker = box ? `${label} ${box}`.replace("• ", "") : label;
  return element("div", { className: "item" }, element("p", {}, marker), element("div", {}, drawBlocks(chatKey, blocks)));
}

function drawTable(table) {
  const drawCell = ({ text, is_header, align, valign, colspan = 1, rowspan = 1 }) =>
    element(is_header ? "th" : "td", { className: `${align} ${valign}`, colSpan: colspan, rowSpan: rowspan }, drawText(text));
  const className = ["bordered", "striped", "compact"].filter((look) => table[`is_${look}`]).join(" ");
  return element("table", { className }, table.cells.map((row) => element("tr", {}, row.map(drawCell))));
}

// Only one with an address does anything here.
const drawButton = ({ text, url = "" }) => link(url, { className: "button" }, drawText(text));
const drawCredit = (credit) => credit && element("cite", {}, drawText(credit));
const toggle = (event) => event.currentTarget.classList.toggle("open");

function drawText(text) {
  if (!text || typeof text === "string") return text;
  if (Array.isArray(text)) return text.map(drawText);
  const inner = drawText(text.text ?? text.alternative_text ?? text.expression);
  switch (text.type) {
    case "url":
      return link(text.url, {}, inner);
    case "spoiler":
      return element("span", { className: "spoiler", onclick: toggle }, inner);
    case "date_time":
      return text.date_time_format ? clock(text.unix_time, text.date_time_format) : inner;
    case "bot_command":
      return element("a", { className: "command" }, inner);
    case "button":
      return drawButton(text.button);
    default:
      return element(Object.hasOwn(TAGS, text.type) ? TAGS[text.type] : "span", {}, inner);
  }
}

function readBlocks(parent) {
  const [blocks, loose] = [[], []];
  const endParagraph = () => {
    const nodes = loose.splice(0);
    if (nodes.some((node) => node.textContent.trim())) blocks.push({ type: "paragraph", text: nodes.map(readText) });
  };
  for (const node of parent.childNodes) {
    if (node.matches?.(BLOCK_LEVEL) || node.querySelector?.(BLOCK_LEVEL)) endParagraph(), blocks.push(readBlock(node));
    else if (node.nodeType !== Node.COMMENT_NODE) loose.push(node);
  }
  endParagraph();
  return blocks.flat();
}

function readBlock(node) {
  if (/^H[1-6]$/.test(node.tagName)) return { type: "heading", size: Number(node.tagName[1]), text: readText(node) };
  switch (node.tagName) {
    case "PRE":
      return { type: "pre", text: node.textContent };
    case "BLOCKQUOTE":
      return { type: "blockquote", blocks: readBlocks(node) };
    case "HR":
      return { type: "divider" };
    case "IMG":
      return { type: "photo", base64: node.src.split(",")[1] };
    case "UL":
    case "OL": {
      const label = (at) => (node.tagName === "OL" ? `${node.start + at}.` : "•");
      return { type: "list", items: [...node.children].map((item, at) => ({ label: label(at), blocks: readBlocks(item) })) };
    }
    case "TABLE": {
      const cell = (each) => ({ text: readText(each), is_header: each.tagName === "TH", align: "left", valign: "top" });
      return { type: "table", is_bordered: true, cells: [...node.rows].map((row) => [...row.cells].map(cell)) };
    }
    default:
      return readBlocks(node);
  }
}

function readText(node) {
  if (node.nodeType === Node.TEXT_NODE) return node.data.replace(/\s+/g, " ");
  if (node.tagName === "BR") return "\n";
  const text = [...node.childNodes].map(readText);
  if (node.tagName === "A" && node.href) return { type: "url", text, url: node.href };
  return Object.hasOwn(STYLES, node.tagName) ? { type: STYLES[node.tagName], text } : text;
}
