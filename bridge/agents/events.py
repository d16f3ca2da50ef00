"""What a running agent reports, in order. Nothing here depends on the protocol's SDK."""

from concurrent.futures import Future
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Opened:
    """The agent has a session, and takes prompts."""


@dataclass(frozen=True, slots=True)
class Said:
    text: str


@dataclass(frozen=True, slots=True)
class ToolStarted:
    title: str


@dataclass(frozen=True, slots=True)
class Option:
    id: str
    name: str
    kind: str


@dataclass(frozen=True, slots=True)
class PermissionAsked:
    """The agent waits until `decision` holds one of its options, or None for none of them."""

    title: str
    tool_input: object
    options: tuple[Option, ...]
    decision: Future[Option | None]


@dataclass(frozen=True, slots=True)
class TurnEnded:
    stop_reason: str


@dataclass(frozen=True, slots=True)
class TurnFailed:
    error: str


@dataclass(frozen=True, slots=True)
class Exited:
    """Always the last event. `problem` completes the words "the agent"."""

    problem: str


Event = Opened | Said | ToolStarted | PermissionAsked | TurnEnded | TurnFailed | Exited
