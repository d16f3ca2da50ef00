"""Which of an agent's modes ask more. ACP does not say, so this goes by the ids that agents are known to use."""

# From the modes that ask the most to those that ask nothing. A mode for planning is no setting for every session.
_BY_CAUTION = (
    ("read-only",),
    ("default",),
    ("acceptEdits", "autoEdit", "workspace-write"),
    ("auto", "agent"),
    ("bypassPermissions", "agent-full-access", "yolo"),
)
_RANKS = {mode: rank for rank, modes in enumerate(_BY_CAUTION) for mode in modes}


def asks_more(mode: str, than: str) -> bool:
    """False unless both are known."""
    return mode in _RANKS and than in _RANKS and _RANKS[mode] < _RANKS[than]
