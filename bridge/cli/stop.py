import os
import signal
from contextlib import suppress
from functools import partial

import click

from bridge.cli.common import ignored_profile_option, operator_home, say

DRAIN_SECONDS = 20.0


@click.command()
@ignored_profile_option
def stop() -> None:
    """Stop the leader and any standby, once calls in flight have ended."""
    from bridge import backoff
    from bridge.election import election
    from bridge.election.leader_record import read_leader_record
    from bridge.election.locks import is_locked
    from bridge.errors import ThreadlineError

    home = operator_home()
    election.halt(home, election.Halt.STOP)
    signalled: set[int] = set()

    def is_gone_after(signal_number: int) -> bool:
        # Looked up each time, since a leader that was starting has no record at first.
        if record := read_leader_record(home):
            signalled.add(record.pid)
            with suppress(ProcessLookupError):
                os.kill(record.pid, signal_number)
        return not (is_locked(election.leader_lock(home)) or is_locked(election.standby_lock(home)))

    for signal_number, seconds in ((signal.SIGTERM, DRAIN_SECONDS), (signal.SIGKILL, 2)):
        if backoff.wait_for(partial(is_gone_after, signal_number), seconds):
            say("The leader has stopped." if signalled else "No leader was running.")
            return
    raise ThreadlineError("a leader or standby is suspended and did not stop; find it with `ps` and end it")
