// Rich messages: draws their blocks, and makes blocks of a formatted paste.

import { element } from "./dom.js";
import { link } from "./entities.js";
import { fileUrl } from "./server.js";

const TAGS = { bold: "b", italic: "i", underline: "u", strikethrough: "s", code: "code", marked: "mark" };
const STYLES = { B: "bold", STRONG: "bold", I: "italic", EM: "italic", U: "underline", S: "strikethrough", CODE: "code" };
// A paste with none of these fits an ordinary message.
const RICH_ONLY = "h1, h2, h3, h4, h5, h6, ul, ol, table, img[src^='data:']";
const BLOCK_LEVEL = `${RICH_ONLY}, p, div, pre, blockquote, hr`;

// With no `chatKey`, pictures are not loaded.
export const drawBlocks = (chatKey, blocks = []) => blocks.map((block) => drawBlock(chatKey, block));

// The blocks of pasted HTML, or null if it is to be pasted as text. A parsed document runs and loads nothing.
export function pastedBlocks(html) {
  const { body } = new DOMParser().parseFromString(html, "text/html");
  body.querySelectorAll("script, style").forEach((node) => node.remove());
  return body.querySelector(RICH_ONLY) && readBlocks(body);
}

function drawBlock(chatKey, block) {
  const content = [drawText(block.text), drawBlocks(chatKey, block.blocks)];
  const caption = drawText(block.caption);
  switch (block.type) {
    case "heading":
      return element("p", {}, element("b", {}, content));
    case "pre":
      return element("div", { className: "code" }, element("pre", {}, content));
    case "blockquote":
    case "expandable_blockquote":
    case "pullquote":
      return element("blockquote", {}, content);
    case "divider":
      return element("hr", {});
    case "details":
      return element("details", { open: block.is_open }, element("summary", {}, drawText(block.summary)), content);
    case "list":
      return block.items.map((item) =>
        element("div", { className: "item" }, item.label ?? "•", element("div", {}, drawBlocks(chatKey, item.blocks))),
      );
    case "table": {
      const cell = ({ is_header, text }) => element(is_header ? "th" : "td", {}, drawText(text));
      return [caption, element("table", {}, block.cells.map((row) => element("tr", {}, row.map(cell))))];
    }
    case "photo": {
      const src = chatKey && block.photo.at?.(-1) && fileUrl(chatKey, block.photo.at(-1));
      return element("p", { className: "photo" }, element("img", { alt: "Photo", ...(src && { src }) }), caption);
    }
    default:
      return element("p", {}, content, block.expression, block[block.type]?.file_name, caption);
  }
}

function drawText(text) {
  if (!text || typeof text === "string") return text;
  if (Array.isArray(text)) return text.map(drawText);
  const inner = drawText(text.text ?? text.alternative_text ?? text.expression);
  if (text.type === "url") return link(text.url, {}, inner);
  return element(Object.hasOwn(TAGS, text.type) ? TAGS[text.type] : "span", {}, inner);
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
      return { type: "table", cells: [...node.rows].map((row) => [...row.cells].map(cell)) };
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
