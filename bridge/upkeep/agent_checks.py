"""Checks the programs that followers need, and that each agent on PATH is logged in and has a Node.js new enough."""

import os
import queue
import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path

from bridge.follower.agents import events
from bridge.follower.agents.acp.client import AcpClient
from bridge.follower.agents.acp.connection import Connection
from bridge.follower.agents.process.environment import Secrets
from bridge.follower.agents.process.setup import examined
from bridge.follower.agents.program import Program, commands_by_name
from bridge.follower.agents.settings import AgentSettings
from bridge.home import Home
from bridge.known_agents import SHORT_NAMES
from bridge.upkeep.findings import Finding, failed, note, ok

ANSWER_SECONDS = 20


def check_agents(home: Home, settings: AgentSettings) -> Iterator[Finding]:
    commands = commands_by_name(settings.commands)
    if found := [name for name, command in commands.items() if shutil.which(command[0])]:
        yield ok("agents", f"on PATH: {', '.join(found)}")
    else:
        fix = f"for Claude Code, run `{SHORT_NAMES['claude'].install}`"
        yield note("agents", f"none of {', '.join(commands)} is on PATH", fix)
    for name in (name for name in settings.commands if name not in found):
        yield note("agents", f"{name} is not on PATH", f"fix agents.commands.{name}")
    if settings.transcriber and not shutil.which(settings.transcriber[0]):
        yield failed("agents", f"the transcriber {settings.transcriber[0]} is not on PATH", "fix agents.transcriber")
    if shutil.which("ffmpeg"):
        yield ok("FFmpeg", "on PATH")
    else:
        yield note("FFmpeg", "not on PATH, so personas see a placeholder for each video", "install ffmpeg")
    environment = Secrets.find(os.environ, home.config_file).withheld_from(os.environ)
    installed = [Program.expand((name,), Path.cwd(), settings.commands) for name in found]
    with ThreadPoolExecutor() as pool:
        yield from filter(None, pool.map(partial(_check, environment=environment), installed))


def _check(program: Program, environment: Mapping[str, str]) -> Finding | None:
    program, name = examined(program, environment), program.short_name
    outcome = _ask_about_login(program, environment)
    if isinstance(outcome, events.Exited) and outcome.needs_login:
        return failed(name, "logged out", program.login_advice)
    if program.node_problem:
        return note(name, program.node_problem, "install a newer Node.js")
    if isinstance(outcome, events.Exited):
        return note(name, f"it {outcome.problem}", program.start_advice)
    return ok(name, "logged in") if outcome else None


def _ask_about_login(program: Program, environment: Mapping[str, str]) -> bool | events.Exited:
    """False if the agent runs and does not say."""
    outcomes: queue.SimpleQueue[bool | events.Exited] = queue.SimpleQueue()

    async def ask(client: AcpClient) -> None:
        outcomes.put(await client.check_login())

    def on_event(event: events.Event) -> None:
        if isinstance(event, events.Exited):
            outcomes.put(event)

    try:
        with closing(Connection(program, environment, ask, on_event)):
            return outcomes.get(timeout=ANSWER_SECONDS)
    except OSError as error:
        return events.Exited(f"could not be run: {error.strerror}")
    except queue.Empty:
        return events.Exited(f"did not answer in {ANSWER_SECONDS} s")
