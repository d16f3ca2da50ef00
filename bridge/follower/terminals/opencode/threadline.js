// Threadline's plugin. It passes events to a follower process, and makes the calls that come back. It waits for nothing.
import { spawn } from "node:child_process"
import { createInterface } from "node:readline"
import { isMainThread } from "node:worker_threads"

const [program, ...words] = COMMAND
const MAX_UNREAD_BYTES = 64 * 2 ** 20
let follower, server

function send(event, data) {
  if (follower.stdin.writableLength > MAX_UNREAD_BYTES) follower.stdin.destroy()
  if (follower.stdin.writable) follower.stdin.write(JSON.stringify({ event, data }) + "\n")
}

async function call(line) {
  const { id, method, args } = JSON.parse(line)
  try {
    send("reply", { id, result: (await server.request({ method, ...args, throwOnError: true })).data })
  } catch (error) {
    send("reply", { id, error: error.data?.message || error.message || JSON.stringify(error) })
  }
}

export const Threadline = async ({ client, directory }) => {
  // Only the terminal runs its server in a worker: `run`, `serve` and `acp` do not.
  if (isMainThread || directory !== process.cwd()) return {}
  server = client._client
  if (!follower) { // OpenCode comes here again whenever it reloads its settings.
    follower = spawn(program, [...words, `${process.pid}`], { detached: true, stdio: ["pipe", "pipe", "ignore"] })
    for (const each of [follower, follower.stdin]) each.on("error", () => {})
    createInterface(follower.stdout).on("line", (line) => call(line).catch(() => {}))
    send("ready", {})
  }
  return {
    event: async ({ event }) => send(event.type, event.properties),
    "chat.message": async (_, { message, parts }) => send("prompt", { ...message, parts: parts.filter((each) => each.type === "text") }),
  }
}
