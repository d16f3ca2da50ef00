// Loaded into each Bun process under `threadline run`. Bun 1.3 hangs when it streams a body through a proxy's tunnel,
// which is how grammY uploads a file. So a body for Telegram's host is read whole first.
require("./node.cjs");
const nodeFetch = require("node-fetch"); // Bun's own.

function withWholeBodies(fetch) {
  async function wrapped(url, init) {
    const isStream = init?.body?.[Symbol.asyncIterator] && String(url).startsWith("https://api.telegram.org/");
    return fetch(url, isStream ? { ...init, body: await new Response(init.body).blob() } : init);
  }
  return Object.assign(wrapped, fetch);
}

globalThis.fetch = withWholeBodies(globalThis.fetch);
nodeFetch.default = withWholeBodies(nodeFetch.default);
