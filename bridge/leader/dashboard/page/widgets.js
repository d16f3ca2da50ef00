import { byId, element, fill } from "./dom.js";

// `what` is a tag and its classes, as in "span.pill.idle".
export function make(what, ...children) {
  const [tag, ...classes] = what.split(".");
  return element(tag, { className: classes.join(" ").trim() }, children);
}

// Leaves an unchanged part alone, so that it keeps its selection and focus.
export function show(id, ...children) {
  const [node, draft] = [byId(id), make("div", children)];
  if (draft.innerHTML !== node.innerHTML) fill(node, ...draft.childNodes);
}

// The page's policy bars style attributes, but not this.
export function sized(node, share) {
  node.style.setProperty("--share", Math.min(1, share || 0).toFixed(3));
  return node;
}

export const meter = (share, tone = "") => make("div.meter", sized(make(`i.${tone}`), share));
export const list = (items, ifEmpty) => (items.length ? make("ul", items) : make("p.note", ifEmpty));
