"""The plugin that `install` writes, and whether OpenCode here will run it."""

import json
import os
from importlib.resources import files
from pathlib import Path

from bridge.follower.terminals.desk_events import TerminalSink
from bridge.follower.terminals.kind import TerminalKind
from bridge.follower.terminals.opencode.desk import Desk
from bridge.follower.terminals.opencode.terminal import OpenCodeTerminal
from bridge.follower.terminals.plugin_pipe import PluginPipe
from bridge.usage.paths import expand

PLUGIN = "threadline.js"


def _connect(report: TerminalSink, words: tuple[str, ...]) -> OpenCodeTerminal:
    [pid] = words
    return OpenCodeTerminal(report, PluginPipe(), Desk.of_process(int(pid)))


def _find_block() -> str:
    if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        return "OPENCODE_PURE keeps OpenCode from loading plugins; unset it"
    return ""


def _plugin_files(command: tuple[str, ...]) -> dict[Path, str]:
    folder = expand(os.environ.get("XDG_CONFIG_HOME") or "~/.config") / "opencode" / "plugins"
    return {folder / PLUGIN: files(__package__).joinpath(PLUGIN).read_text().replace("COMMAND", json.dumps(command))}


OPENCODE = TerminalKind(
    "opencode",
    "OpenCode",
    connect=_connect,
    oldest_version=(1, 19),
    upgrade="opencode upgrade",
    find_block=_find_block,
    files=_plugin_files,
)
