"""What is read from each agent's own records. Context fill always comes from the protocol."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from bridge.cards import events as activity
from bridge.follower.agents import claude_files
from bridge.follower.agents.acp import reply_usage
from bridge.usage.calls import LoggedCall
from bridge.usage.formats.opencode import OpenCodeLog
from bridge.usage.sessions import SessionLog


class CallLog(Protocol):
    is_found: bool
    # Each path that may hide calls, and why.
    unreadable: dict[str, str]

    def poll(self, *, turn_is_over: bool = False) -> list[LoggedCall]: ...


@dataclass(frozen=True, slots=True)
class UsageSource:
    # What the agent calls itself in `initialize`.
    own_name: str = ""
    # A session's model calls. Where they cannot be read, the protocol's figures are used.
    open_log: Callable[[str], CallLog] | None = None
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
        read_usage=reply_usage.of_codex,
    ),
    "gemini": UsageSource(
        "gemini-cli", partial(SessionLog, "gemini"), telemetry_delay=1.2, read_usage=reply_usage.of_gemini
    ),
    "opencode": UsageSource("opencode", OpenCodeLog, keeps_cost=True),
    "pi": UsageSource("pi-acp", partial(SessionLog, "pi")),
    UNKNOWN: UsageSource(),
}


def source_of(own_name: str, short_name: str) -> str:
    """A key of SOURCES, which is also the `source` in `threadline usage`."""
    by_own_name = (source for source, rule in SOURCES.items() if own_name and rule.own_name == own_name.lower())
    return next(by_own_name, short_name if short_name in SOURCES else UNKNOWN)
