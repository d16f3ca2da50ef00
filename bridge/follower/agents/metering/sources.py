"""What is read from each agent's own records. Context fill always comes from the protocol."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from bridge.cards import events as activity
from bridge.follower.agents import claude_files
from bridge.json_values import count_at, dig, items_at, text_at
from bridge.usage.formats.opencode import OpenCodeLog
from bridge.usage.sessions import SessionLog


class UsageSource(Struct, frozen=True):
    # What the agent calls itself in `initialize`.
    own_name: str = ""
    # A session's model calls. Where they cannot be read, the protocol's figures are used.
    open_log: Callable[[str], SessionLog | OpenCodeLog] | None = None
    # Whether another live program has a session open. Codex refuses to open such a session by itself.
    is_open_elsewhere: Callable[[str], bool] = lambda _: False
    # Whether it is Claude's adapter, which gives its totals and takes a limit.
    has_totals: bool = False
    # For an agent whose telemetry is read: the longest that it holds an event back, in seconds.
    telemetry_delay: float | None = None
    # The counts in its reply to a prompt, where their meaning is known.
    read_usage: Callable[[object], activity.Call | None] = lambda _: None
    # Whether a new process goes on from the running cost that the last one stated.
    keeps_cost: bool = False


def _read_reply(reply: object, parts_of_input: tuple[str, ...] = ("inputTokens",)) -> activity.Call | None:
    """A reply's `usage` means something different for each agent. This reads that of those which sum the turn.

    None for a turn on several models, since one model's price for all of it could be too high.
    """
    usage, by_model = dig(reply, "usage"), items_at(dig(reply, "_meta", "quota"), "model_usage")
    all_input = sum(count_at(usage, key) or 0 for key in parts_of_input)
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


UNKNOWN = "acp"
SOURCES = {
    "claude": UsageSource(
        "@agentclientprotocol/claude-agent-acp",
        partial(SessionLog, "claude"),
        claude_files.is_open_elsewhere,
        has_totals=True,
    ),
    "codex": UsageSource(
        "@agentclientprotocol/codex-acp",
        partial(SessionLog, "codex"),
        telemetry_delay=0.4,
        read_usage=partial(_read_reply, parts_of_input=("inputTokens", "cachedReadTokens", "cachedWriteTokens")),
    ),
    "gemini": UsageSource("gemini-cli", partial(SessionLog, "gemini"), telemetry_delay=1.2, read_usage=_read_reply),
    "opencode": UsageSource("opencode", OpenCodeLog, keeps_cost=True),
    "pi": UsageSource("pi-acp", partial(SessionLog, "pi")),
    UNKNOWN: UsageSource(),
}


def source_of(own_name: str, short_name: str) -> str:
    """A key of SOURCES, which is also the `source` in `threadline usage`."""
    by_own_name = (source for source, rule in SOURCES.items() if own_name and rule.own_name == own_name.lower())
    return next(by_own_name, short_name if short_name in SOURCES else UNKNOWN)
