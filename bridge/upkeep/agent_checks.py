"""Checks that the agents on PATH could take a prompt: that Node.js is new enough, and that they are logged in."""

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
from bridge.follower.agents.presets import PRESETS
from bridge.follower.agents.process.environment import Secrets
from bridge.follower.agents.process.setup import examined
from bridge.follower.agents.program import Program
from bridge.follower.agents.settings import AgentSettings
from bridge.home import Home
from bridge.upkeep.findings import Finding, failed, note, ok

ANSWER_SECONDS = 20


def check_agents(home: Home, settings: AgentSettings) -> Iterator[Finding]:
    environment = Secrets.find(os.environ, home.config_file).withheld_from(os.environ)
    programs = (Program.expand((name,), Path.cwd(), settings.commands) for name in {**PRESETS, **settings.commands})
    installed = [program for program in programs if shutil.which(program.command[0])]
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
