"""The plugin that `install` writes, and whether OpenCode here will run it."""

import json
import os
import re
from importlib.resources import files
from pathlib import Path

from bridge.follower.agents.process.group import output_of
from bridge.follower.terminals.desk_events import TerminalSink
from bridge.follower.terminals.kind import TerminalKind
from bridge.follower.terminals.opencode.desk import Desk
from bridge.follower.terminals.opencode.terminal import OpenCodeTerminal
from bridge.follower.terminals.plugin_pipe import PluginPipe
from bridge.usage.paths import expand

PLUGIN = "threadline.js"
OLDEST_VERSION = (1, 19)
VERSION_SECONDS = 20


def _connect(report: TerminalSink, words: tuple[str, ...]) -> OpenCodeTerminal:
    [pid] = words
    return OpenCodeTerminal(report, PluginPipe(), Desk.of_process(int(pid)))


def _find_problem() -> str:
    printed = output_of(("opencode", "--version"), Path.home(), os.environ, VERSION_SECONDS)
    if not (found := re.match(rb"(\d+)\.(\d+)\.(\d+)", printed)):
        return "`opencode --version` gave no version; reinstall OpenCode"
    if tuple(map(int, found.groups())) < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        return f"OpenCode {found[0].decode()} is older than {oldest}, which the plugin needs; run `opencode upgrade`"
    if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
        return "OPENCODE_PURE keeps OpenCode from loading plugins; unset it"
    return ""


def _plugin_files(command: tuple[str, ...]) -> dict[Path, str]:
    folder = expand(os.environ.get("XDG_CONFIG_HOME") or "~/.config") / "opencode" / "plugins"
    return {folder / PLUGIN: files(__package__).joinpath(PLUGIN).read_text().replace("COMMAND", json.dumps(command))}


OPENCODE = TerminalKind("opencode", "OpenCode", _connect, _find_problem, _plugin_files)
