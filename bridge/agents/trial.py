"""Starts an agent once before its name is made, since the leader never removes a name or a thread by itself."""

import queue

from bridge.agents import events
from bridge.agents.connection import connect
from bridge.agents.dialogue import Wanted
from bridge.agents.keeper import explain_failed_start
from bridge.agents.setup import Setup
from bridge.errors import ThreadlineError


def try_out(setup: Setup) -> None:
    """Raises unless it opens a session. The process cannot be kept: it has no key, because there is no name yet."""
    reported: queue.SimpleQueue[events.Event] = queue.SimpleQueue()
    connection = connect(setup.program, setup.environment, Wanted(), reported.put)
    try:
        while not isinstance(event := reported.get(), events.Opened):
            if isinstance(event, events.Exited):
                raise ThreadlineError(explain_failed_start(setup.program, event))
    finally:
        if connection:
            connection.close()
