"""Waits for Codex's daemon, and starts a follower for each terminal that uses it. It joins no thread itself."""

import asyncio
import hashlib
import os
import subprocess
from contextlib import suppress

from bridge.follower.launcher.environment import KEY_VARIABLE, stored_environment, when_stored
from bridge.follower.launcher.pid_file import PidFile
from bridge.follower.terminals.codex.daemon import RECONNECT_SECONDS, Daemon, DaemonError, connect, socket_path
from bridge.follower.terminals.codex.threads import Arrivals, Thread, terminal_of
from bridge.follower.terminals.installation import installation_of
from bridge.follower.terminals.kind import serve_command
from bridge.follower.terminals.settings import load_terminal_settings
from bridge.home import Home

LOOK_SECONDS = 1.0


class Watcher:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._stored_at = when_stored(home)
        self._environment = stored_environment(home) | {KEY_VARIABLE: ""}
        self._followers: list[subprocess.Popen[bytes]] = []

    async def run(self) -> None:
        """Returns once it is uninstalled, or another environment has been stored, which may name another daemon."""
        while self._is_wanted():
            with suppress(DaemonError):
                async with connect(socket_path(self._environment)) as daemon:
                    await self._watch(daemon)
            await asyncio.sleep(RECONNECT_SECONDS)

    def _is_wanted(self) -> bool:
        self._followers = [each for each in self._followers if each.poll() is None]
        return bool(installation_of("codex", self._home)) and when_stored(self._home) == self._stored_at

    async def _watch(self, daemon: Daemon) -> None:
        arrivals = Arrivals()
        await self._follow(daemon, await arrivals.already_loaded(daemon))
        while self._is_wanted():
            if thread := await arrivals.take(daemon, await daemon.next_message(LOOK_SECONDS)):
                await self._follow(daemon, [thread])

    async def _follow(self, daemon: Daemon, threads: list[Thread]) -> None:
        """Each terminal's last thread among these."""
        for thread in threads:
            if thread.is_subagent:  # Every client is joined to one unasked, which would keep it loaded.
                await daemon.try_call("thread/unsubscribe", threadId=thread.id)
        latest = {await terminal_of(daemon, thread): thread for thread in threads}
        for pid, thread in latest.items():
            if pid and not load_terminal_settings(self._home.config_file).leaves_out(thread.folder):
                self._start_follower(pid, thread)

    def _start_follower(self, pid: int, thread: Thread) -> None:
        """It inherits a lock for its terminal and folder, so that neither this nor a later watcher starts a second."""
        folder, place = self._home.folder("terminals"), hashlib.sha256(os.fsencode(thread.folder)).hexdigest()[:16]
        for path in folder.glob("codex-*.lock"):
            if not PidFile(path).is_held:
                path.unlink()
        if not thread.folder.is_dir() or (lock := PidFile(folder / f"codex-{pid}-{place}.lock").take()) is None:
            return
        try:
            follower = subprocess.Popen(
                [*serve_command("codex", self._home), str(pid), thread.id],
                cwd=thread.folder,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[lock],
                start_new_session=True,
            )
        finally:
            os.close(lock)
        self._followers.append(follower)
