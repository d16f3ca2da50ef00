"""The agents whose terminals can be followed."""

from bridge.follower.terminals.kind import TerminalKind

KINDS: dict[str, TerminalKind] = {}
