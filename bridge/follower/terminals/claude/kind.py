from bridge.follower.terminals.claude import plugin
from bridge.follower.terminals.claude.mod_pipe import ModPipe
from bridge.follower.terminals.claude.terminal import ClaudeTerminal
from bridge.follower.terminals.kind import TerminalKind

CLAUDE = TerminalKind(
    "claude",
    "Claude Code",
    lambda report, _: ClaudeTerminal(report, ModPipe()),
    plugin.find_problem,
    plugin.plugin_files,
)
