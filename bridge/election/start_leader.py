"""Starts a leader in the background, as tmux starts its server."""

import os
import subprocess
import sys
import threading
from pathlib import Path

import bridge
from bridge.config import load_config
from bridge.election.election import leader_lock
from bridge.election.locks import open_lock, try_lock
from bridge.errors import ThreadlineError
from bridge.home import Home


class StartingLeader(subprocess.Popen[bytes]):
    def __init__(self, home: Home, lock: int) -> None:
        self._errors = home.folder() / "leader.err"
        self._errors.touch(mode=0o600)
        with self._errors.open("wb") as errors:
            super().__init__(
                [sys.executable, "-m", "bridge", "leader", "--lock-fd", str(lock)],
                # Not the user's folder, where `-m` would find any `bridge` or `actors` of their own first.
                cwd=Path(bridge.__file__).parents[1],
                env=os.environ | home.variables,
                stdin=subprocess.DEVNULL,
                stdout=errors,
                stderr=errors,
                pass_fds=[lock],
                start_new_session=True,
            )
        threading.Thread(target=self.wait, name="reaper", daemon=True).start()

    def check(self) -> None:
        """Raises the leader's own error if it could not start."""
        if (self.returncode or 0) > 0:
            last_line = self._errors.read_text(errors="replace").strip().rpartition("\n")[2]
            raise ThreadlineError(last_line.removeprefix("threadline: ") or "the leader could not start")


def start_leader(home: Home, profile: str) -> StartingLeader | None:
    """None if one is starting already. The child inherits the lock, so however many try at once, one starts."""
    config = load_config(home.config_file)
    # A leader started from here has this environment, and would leave a profile down for want of its variable.
    for name in (profile, *(name for name, other in config.profiles.items() if other.token_env)):
        config.token(name)
    lock = open_lock(leader_lock(home))
    try:
        return StartingLeader(home, lock) if try_lock(lock) else None
    finally:
        os.close(lock)
