"""What is read from each agent's own records. Context fill always comes from the protocol."""

from bridge.cards import events as activity
from bridge.follower.agents import claude_files
from bridge.json_values import count_at, dig, items_at, text_at
from bridge.known_agents import SHORT_NAMES, KnownAgent

UNKNOWN = "acp"
SOURCES = SHORT_NAMES | {UNKNOWN: KnownAgent(log="")}


def source_of(own_name: str, short_name: str) -> str:
    """A key of SOURCES, which is also the `source` in `threadline usage`."""
    by_own_name = (source for source, agent in SOURCES.items() if own_name and agent.own_name == own_name.lower())
    return next(by_own_name, short_name if short_name in SOURCES else UNKNOWN)


def is_open_elsewhere(source: str, session: str) -> bool:
    """Whether another live program has a session open. Codex refuses to open such a session by itself."""
    return source == "claude" and claude_files.is_open_elsewhere(session)


def read_usage(source: str, reply: object) -> activity.Call | None:
    """A reply's `usage` means something different for each agent. This reads that of those which sum the turn.

    None for a turn on several models, since one model's price for all of it could be too high.
    """
    usage, by_model = dig(reply, "usage"), items_at(dig(reply, "_meta", "quota"), "model_usage")
    all_input = sum(count_at(usage, key) or 0 for key in SOURCES[source].reply_input)
    if len(by_model) != 1 or not 0 < all_input <= activity.MAX_CALL_TOKENS:
        return None
    model = text_at(by_model[0], "model")
    return activity.Call(
        model=None if model in ("", "auto") else model,
        input=all_input,
        cached=count_at(usage, "cachedReadTokens") or 0,
        cache_write=count_at(usage, "cachedWriteTokens"),
        output=count_at(usage, "outputTokens"),
        is_sum=True,
    )
