"""A rig that starts `threadline` by forking a process which has imported it, since imports are most of a test's time.

Each is a real process that runs the real command. What a command starts in turn, it starts from cold.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from multiprocessing import forkserver
from pathlib import Path

from bridge.cli import main
from bridge.sandbox.rig import COMMAND, Rig

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(["tests.preloaded"])
# Python reads these only as it starts.
_START_VARIABLES = ("PYTHON", "LANG", "LC_")


@cache
def _fork_server(module):
    server = forkserver.ForkServer()
    server.set_forkserver_preload(["tests.preloaded", module])
    return server


def fork_with(module, monkeypatch):
    """For the rest of the test, commands are forked from a process that has imported this module too."""
    monkeypatch.setattr(forkserver, "connect_to_new_process", _fork_server(module).connect_to_new_process)


class ForkingRig(Rig):
    def spawn(self, *argv, env=None, cwd=None, stdout=None):
        if argv[: len(COMMAND)] != COMMAND or stdout or _needs_cold_start(env):
            return super().spawn(*argv, env=env, cwd=cwd, stdout=stdout)
        (log := self._log(len(self._processes))).write_text("")
        process = Forked(argv[len(COMMAND) :], self.environment | (env or {}), cwd, (os.devnull, log, log))
        self._processes.append(process)
        return process

    def run(self, *args, stdin="", env=None):
        if _needs_cold_start(env):
            return super().run(*args, stdin=stdin, env=env)
        with tempfile.TemporaryDirectory() as folder:
            typed, *outputs = streams = [Path(folder, name) for name in ("in", "out", "errors")]
            typed.write_bytes(os.fsencode(stdin))
            process = Forked(args, self.environment | (env or {}), None, streams)
            try:
                status = process.wait(90)
            finally:
                process.kill()
            return subprocess.CompletedProcess(args, status, *(os.fsdecode(each.read_bytes()) for each in outputs))


class Forked:
    """As much of `Popen` as the tests use."""

    def __init__(self, args, environment, folder, streams):
        self.args = args
        self._process = _forks.Process(target=_run, args=(args, environment, folder or Path.cwd(), streams))
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _needs_cold_start(variables):
    return any(name.startswith(_START_VARIABLES) for name in variables or ())


def _run(args, environment, folder, streams):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600), number)
    sys.stdin = os.fdopen(0, closefd=False)
    sys.argv = ["threadline", *args]
    main()
