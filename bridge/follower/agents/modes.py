"""Which of an agent's modes ask more. ACP does not say, so this goes by the ids that agents are known to use."""

from collections.abc import Iterable

# From the modes that ask the most to those that ask nothing. A mode for planning is no setting for every session.
_BY_CAUTION = (
    ("read-only",),
    ("default", "approve"),
    ("acceptEdits", "autoEdit", "auto-edit", "smart_approve", "workspace-write"),
    ("auto", "agent"),
    ("bypassPermissions", "agent-full-access", "yolo"),
)
_RANKS = {mode: rank for rank, modes in enumerate(_BY_CAUTION) for mode in modes}
# Between two agents, planning counts too, since it changes nothing.
_RANKS_WITH_PLAN = _RANKS | {"plan": 0, "chat": 0}


def asks_more(mode: str, than: str) -> bool:
    """False unless both are known."""
    return mode in _RANKS and than in _RANKS and _RANKS[mode] < _RANKS[than]


def may_ask_less(mode: str, than: str) -> bool:
    """For the modes of two agents. One that is not known may ask nothing, or may ask about everything."""
    return bool(than) and mode != than and _RANKS_WITH_PLAN.get(mode, len(_BY_CAUTION)) > _RANKS_WITH_PLAN.get(than, 0)


def as_careful_as(other: str, mode: str, offered: Iterable[str]) -> str:
    """`mode`, unless it asks less than another agent's. Then the nearest that does not, or else the most careful."""
    known = sorted((each for each in offered if each in _RANKS), key=_RANKS.__getitem__)
    if not (known and other in _RANKS_WITH_PLAN and may_ask_less(mode, than=other)):
        return mode
    return next((each for each in reversed(known) if not may_ask_less(each, than=other)), known[0])
