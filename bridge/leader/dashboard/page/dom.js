// Strings become text nodes, so no name or error is ever read as markup.

export const byId = (id) => document.getElementById(id);

// `what` is a tag and its classes, as in "span.pill.idle".
export function element(what, ...children) {
  const [tag, ...classes] = what.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  node.append(...present(children));
  return node;
}

// Leaves an unchanged part alone, so that it keeps its selection and focus.
export function fill(id, ...children) {
  const [node, draft] = [byId(id), element("div", children)];
  if (draft.innerHTML !== node.innerHTML) node.replaceChildren(...draft.childNodes);
}

// The page's policy bars style attributes, but not this.
export function sized(node, share) {
  node.style.setProperty("--share", Math.min(1, share || 0).toFixed(3));
  return node;
}

export const meter = (share, tone = "") => element("div.meter", sized(element(`i.${tone}`), share));
export const list = (items, ifEmpty) => (items.length ? element("ul", items) : element("p.note", ifEmpty));

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);
