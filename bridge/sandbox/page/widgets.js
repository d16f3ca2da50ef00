import { byId, fill } from "./dom.js";

const drawn = new WeakMap();

// Draws only the items that changed, so that the rest keep their focus, selection and opened spoilers.
export function reconcile(parent, items, draw) {
  const before = new Map([...parent.children].map((node) => [drawn.get(node), node]));
  const nodes = items.map((item) => {
    const signature = JSON.stringify(item);
    const node = before.get(signature) ?? draw(item);
    before.delete(signature);
    drawn.set(node, signature);
    return node;
  });
  before.forEach((node) => node.remove());
  nodes.forEach((node, at) => parent.children[at] === node || parent.insertBefore(node, parent.children[at] ?? null));
}

let toastTimer;

export function toast(text, seconds = 3) {
  fill(byId("toast"), text).hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), seconds * 1000);
}

export const copy = (text) => navigator.clipboard.writeText(text).then(() => toast("Copied"));
