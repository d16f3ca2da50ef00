// Threadline's mod. It passes events to a follower process, and makes the calls that come back.
// No handler waits for that process but the one for permissions, and the desk can answer meanwhile.
import { argv } from './command.js'

let token
// It uses the `$` of the session's start, which outlasts any turn.
let send = () => {}
let lastRequest = 0
const requests = new Map()

async function sendSession($) {
  send('session', { id: await $.session.id(), turns: await $.session.turns(), model: await $.session.model() })
}

// Claude keeps a subagent's dialog back until the handler has returned. So a line says that, and typing ends the wait.
function showHeld($) {
  const isHeld = [...requests.values()].some((each) => each.isSubagents)
  $.ui.status(isHeld ? 'A subagent asks for approval. Press Space to answer here, or answer on the phone' : undefined)
}

function noteTyping($) {
  send('edit', {})
  for (const [request, open] of requests) if (open.isSubagents) decide($, { request, decision: null, isDesks: true })
}

function decide($, { request, ...answer }) {
  const open = requests.get(request)
  if (!open || 'decision' in open) return
  Object.assign(open, answer)
  $.process.end(open.waiter).catch(() => {})
}

async function call($, { id, method, args }) {
  const methods = {
    submit: () => $.prompt.submit(args),
    abort: () => $.turn.abort(args),
    tool: () => $.tool.call(args),
    command: () => $.command.run(args),
    commands: () => $.command.list(),
    log: () => $.ui.log(args.text),
    decide: () => decide($, args),
  }
  try {
    send('reply', { id, result: await methods[method]() })
  } catch (error) {
    send('reply', { id, error: String(error.message ?? error) })
  }
}

async function serve($) {
  token = (await $.process.open({ argv })).token
  send = (event, data) => token && $.process.send({ token, text: JSON.stringify({ event, data }) + '\n' }).catch(() => {})
  await sendSession($)
  for (let rest = '', piece; !(piece = await $.process.read({ token })).exit; ) {
    const lines = (rest + piece.text).split('\n')
    rest = lines.pop()
    for (const line of lines) void call($, JSON.parse(line))
  }
}

function letGo($) {
  token = undefined
  for (const request of requests.keys()) decide($, { request, decision: null })
}

export function register(on) {
  on('session.start', ($, e, next) => {
    if (e.isInteractive) serve($).catch(() => {}).finally(() => letGo($))
    return next(e)
  })
  on('session.load', async ($, e, next) => {
    const loaded = await next(e)
    if (token) await sendSession($)
    return loaded
  })
  on('session.state', ($, e, next) => (send('state', e), next(e)))
  on('session.measure', ($, e, next) => (send('measure', e), next(e)))
  // Tools are read from these rows, since any hook on `tool.call` keeps Claude from moving a fetch to the background.
  on('session.append', { door: ['response', 'tool-result'] }, ($, e, next) => (send(e.door, e), next(e)))
  on('prompt.edit', ($, e, next) => (noteTyping($), next(e)))
  on('prompt.submit', ($, e, next) => (send('submit', e), next(e)))
  on('turn.start', async ($, e, next) => {
    if (token) send('turn', { ...e, folder: await $.session.root() })
    return next(e)
  })
  on('turn.complete', ($, e, next) => (send('complete', e), next(e)))
  on('classic.PermissionRequest', async ($, e, next) => {
    if (!token) return next(e)
    // A handler has ten seconds, but for its time in calls of `$`. So it waits for the end of a `cat`.
    const request = ++lastRequest
    const open = { waiter: { token: (await $.process.open({ argv: ['cat'] })).token }, isSubagents: Boolean(e.agent_id) }
    requests.set(request, open)
    send('request', { ...e, request })
    showHeld($)
    await $.process.read(open.waiter).catch(() => $.process.close(open.waiter))
    requests.delete(request)
    showHeld($)
    send('closed', { request, isDesks: Boolean(open.isDesks) })
    return open.decision ? { decision: open.decision } : next(e)
  })
}
