// Threadline's mod. It passes events to a follower process, and makes the calls that come back.
// No handler waits for that process but the one for permissions, and Claude shows its own dialog meanwhile.
import { argv } from './command.js'

let token
// It uses the `$` of the session's start, which outlasts any turn.
let send = () => {}
let lastRequest = 0
const requests = new Map()

async function sendSession($) {
  send('session', { id: await $.session.id(), turns: await $.session.turns(), model: await $.session.model() })
}

function decide($, { request, decision }) {
  const open = requests.get(request)
  if (!open) return
  open.decision = decision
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
  for (const request of requests.keys()) decide($, { request })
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
  on('session.append', { door: ['response', 'tool-result'] }, ($, e, next) => (send(e.door, e), next(e)))
  on('prompt.edit', ($, e, next) => (send('edit', {}), next(e)))
  on('prompt.submit', ($, e, next) => (send('submit', e), next(e)))
  on('turn.start', ($, e, next) => (send('turn', e), next(e)))
  on('turn.complete', ($, e, next) => (send('complete', e), next(e)))
  on('tool.call', async ($, e, next) => {
    send('tool', e)
    const done = await next(e)
    send('result', { id: e.tool_use_id, text: done.deny ?? done.text, failed: Boolean(done.deny || done.isError) })
    return done
  })
  on('classic.PermissionRequest', async ($, e, next) => {
    if (!token) return next(e)
    // A handler has ten seconds, but for its time in calls of `$`. So it waits for the end of a `cat`.
    const request = ++lastRequest
    const open = { waiter: { token: (await $.process.open({ argv: ['cat'] })).token } }
    requests.set(request, open)
    send('request', { ...e, request })
    await $.process.read(open.waiter).catch(() => $.process.close(open.waiter))
    requests.delete(request)
    return open.decision ? { decision: open.decision } : next(e)
  })
}
