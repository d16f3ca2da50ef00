from bridge.follower.terminals.claude import plugin
from bridge.follower.terminals.claude.terminal import ClaudeTerminal
from bridge.follower.terminals.kind import TerminalKind
from bridge.follower.terminals.plugin_pipe import PluginPipe

CLAUDE = TerminalKind(
    "claude",
    "Claude Code",
    lambda report, _: ClaudeTerminal(report, PluginPipe()),
    plugin.find_problem,
    plugin.plugin_files,
)
