"""Starts a leader by forking a process that has already imported it, since the imports are most of a test's time.

It is a real process that runs `threadline leader`. Tests of how leaders start use `Rig.start_leader` instead.
"""

import multiprocessing
import os
import sys

from bridge.cli import main

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload([__name__, "bridge.cli.leader", "actors.leader.process"])


def fork_leader(environment, log):
    process = _forks.Process(target=_lead, args=(environment, log), daemon=True)
    process.start()
    return process.pid


def _lead(environment, log):
    os.setsid()
    os.environ.clear()
    os.environ.update(environment)
    output = os.open(log, os.O_WRONLY | os.O_CREAT, 0o600)
    for stream in (sys.stdout, sys.stderr):
        os.dup2(output, stream.fileno())
    sys.argv = ["threadline", "leader"]
    main()
