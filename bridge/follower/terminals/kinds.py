"""The agents whose terminals can be followed."""

from bridge.follower.terminals.claude.kind import CLAUDE
from bridge.follower.terminals.codex.kind import CODEX
from bridge.follower.terminals.kind import TerminalKind
from bridge.follower.terminals.opencode.kind import OPENCODE

KINDS: dict[str, TerminalKind] = {kind.name: kind for kind in (CLAUDE, CODEX, OPENCODE)}
