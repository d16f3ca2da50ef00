"""Reads a file that an agent wants to send, unless sending it would give away a credential."""

import re
from pathlib import Path

from bridge.errors import ThreadlineError
from bridge.home import Home
from bridge.leadership.notice import notice_path, read_notice
from routing.methods import MAX_UPLOAD_BYTES

_BOT_TOKEN = re.compile(rb":(?<=[0-9]{6}:)[\w-]{35}(?![\w-])")


def read_sendable(path: Path, home: Home) -> bytes:
    real = path.resolve()
    if _is_in_a_home(real, home):
        raise ThreadlineError(f"{path} is in Threadline's own home, and nothing there is ever sent")
    # Files under /proc, a process's environment among them, pass for regular but have no size.
    if not (real.is_file() and (size := real.stat().st_size)):
        raise ThreadlineError(f"{path} is missing, empty or not a regular file")
    if size > MAX_UPLOAD_BYTES:
        raise ThreadlineError(f"{path} is over Telegram's limit of {MAX_UPLOAD_BYTES // 2**20} MiB; split it")
    with real.open("rb") as stream:
        content = stream.read(size)
    # A copy or a hard link can be anywhere.
    leader = read_notice(home)
    if _BOT_TOKEN.search(content) or (leader and leader.secret.encode() in content):
        raise ThreadlineError(f"{path} holds a bot token or the leader's secret; send a copy without it")
    return content


def _is_in_a_home(real: Path, home: Home) -> bool:
    """An MCP client may not pass THREADLINE_HOME on, so a home is also known by the leader's notice in it."""
    known = {place.resolve() for place in (home.state, home.config_file, home.config_file.parent)}
    return any(place in known or notice_path(Home.at(place)).exists() for place in (real, *real.parents))
