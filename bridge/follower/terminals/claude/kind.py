from pathlib import Path

from bridge.election.leader_record import read_leader_record
from bridge.election.watchdog import answers
from bridge.follower.terminals.claude import plugin
from bridge.follower.terminals.claude.terminal import ClaudeTerminal
from bridge.follower.terminals.kind import TerminalKind
from bridge.follower.terminals.plugin_pipe import PluginPipe
from bridge.follower.terminals.settings import load_terminal_settings
from bridge.home import Home


def _is_left_out(folder: Path) -> bool:
    return load_terminal_settings(Home.find().config_file).leaves_out(folder)


def _has_leader() -> bool:
    return (leader := read_leader_record(Home.find())) is not None and answers(leader.url)


CLAUDE = TerminalKind(
    "claude",
    "Claude Code",
    connect=lambda report, _: ClaudeTerminal(report, PluginPipe(), _is_left_out, _has_leader),
    oldest_version=(2, 1, 341),
    upgrade="claude update",
    find_block=plugin.find_block,
    files=plugin.plugin_files,
)
