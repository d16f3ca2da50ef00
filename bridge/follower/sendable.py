"""Opens a file that is to be sent, unless sending it would give away a credential."""

import re
from pathlib import Path
from typing import IO

from bridge.client.snapshots import BLOCK_BYTES, snapshot
from bridge.election.leader_record import leader_record_path, read_leader_record
from bridge.errors import ThreadlineError
from bridge.home import Home

_BOT_TOKEN = re.compile(rb":(?<=[0-9]{6}:)[\w-]{35}(?=[^\w-])")
# Longer than a token or the leader's secret.
_OVERLAP_BYTES = 256


def open_sendable(path: Path, home: Home) -> IO[bytes]:
    """A copy, so that what is sent is what was checked. The caller closes it."""
    real = path.resolve()
    if _is_in_a_home(real, home):
        raise ThreadlineError(f"{path} is in Threadline's own home, and nothing there is ever sent")
    # Files under /proc, a process's environment among them, pass for regular but have no size.
    if not (real.is_file() and real.stat().st_size):
        raise ThreadlineError(f"{path} is missing, empty or not a regular file")
    copy = snapshot(real)
    # A copy or a hard link can be anywhere.
    if _holds_credential(copy, home):
        copy.close()
        raise ThreadlineError(f"{path} holds a bot token or the leader's secret; send a copy without it")
    copy.seek(0)
    return copy


def _holds_credential(file: IO[bytes], home: Home) -> bool:
    leader = read_leader_record(home)
    window = b""
    while block := file.read(BLOCK_BYTES):
        window = window[-_OVERLAP_BYTES:] + block
        if _BOT_TOKEN.search(window) or (leader and leader.secret.encode() in window):
            return True
    # A token is known by the character after it, which one at the very end lacks.
    return bool(_BOT_TOKEN.search(window + b"\n"))


def _is_in_a_home(real: Path, home: Home) -> bool:
    """An MCP client may not pass THREADLINE_HOME on, so a home is also known by the leader's record in it."""
    known = {place.resolve() for place in (home.state, home.config_file, home.config_file.parent)}
    return any(place in known or leader_record_path(Home.at(place)).exists() for place in (real, *real.parents))
