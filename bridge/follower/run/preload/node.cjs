// Loaded into each Node process under `threadline run`. Node ignores HTTPS_PROXY, and libraries bring their own
// agents, but fetch and every agent end in tls.connect. Connections to other hosts are left as they are.
const tls = require("node:tls");

const connect = tls.connect;
const path = process.env.THREADLINE_RUN_SOCKET;

tls.connect = function (options, ...rest) {
  const isToTelegram = path && options?.host === "api.telegram.org" && !options.socket;
  const { host, port, ...kept } = isToTelegram ? options : {};
  return connect.call(this, isToTelegram ? { ...kept, path, servername: host } : options, ...rest);
};
require("node:module").syncBuiltinESMExports();
