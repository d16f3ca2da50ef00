"""What a terminal reports besides the events of any agent."""

from collections.abc import Callable

from msgspec import Struct

from bridge.follower.agents import events


class DeskPrompted(Struct, frozen=True):
    """Words that the phone did not send have gone to the agent. They begin a turn, or join the one that is running.

    They are empty for a turn that the agent began by itself, as when a background task has ended.
    """

    text: str


class AnsweredAtDesk(Struct, frozen=True):
    """The desk's answer to a request for permission, or to a form, is the one that counted."""

    request_id: str


class DialogChanged(Struct, frozen=True):
    """Whether something is open at the desk that would hold a prompt up. The phone's are then not sent."""

    is_open: bool


class SeenAtDesk(Struct, frozen=True):
    """Such as a key press. `DeskPrompted` with words, and `AnsweredAtDesk`, count as this too."""


class TerminalClosed(Struct, frozen=True):
    """Always the last event, and reported by the link. `problem` is empty if the terminal has really gone."""

    problem: str = ""


DeskEvent = DeskPrompted | AnsweredAtDesk | DialogChanged | SeenAtDesk | TerminalClosed
TerminalEvent = events.Event | DeskEvent
TerminalSink = Callable[[TerminalEvent], object]
