"""What each agent's terminal implements."""

from abc import ABC, abstractmethod

from bridge.follower.agents import events
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.wanted_session import WantedSession
from bridge.follower.terminals.desk_events import TerminalSink
from routing.calls import Json

ONLY_AT_DESK = "this terminal lets only the desk do that"
# The id to open for a terminal that has no session before its first prompt. It gets a `switch` before the phone's.
NO_SESSION_YET = "none yet"


class LiveTerminal(ABC):
    """One live terminal, as the state machines' `Controls`. All of it runs on one event loop.

    Calls begin in order, only once `Opened` has been reported, and none waits for another to end. Whatever comes of one
    is reported, and `report` never blocks, with or without a leader. Nothing in the agent may wait for this process.

    | When | Report |
    |---|---|
    | It has a session, at first and after each change | `Opened`, by way of `open_session` |
    | Words that are not ours reach the agent | `DeskPrompted`. Never for those of `prompt` or `steer` |
    | It speaks, uses a tool or plans | `TextChunk`, `ToolChanged`, `Planned` |
    | It asks | `PermissionAsked` or `FormAsked`, under an id that is never used again, and `ToolPermission` |
    | The desk has answered that, or it has lapsed | `AnsweredAtDesk`, or `RequestWithdrawn` |
    | A turn ends, whoever began it | `TurnEnded` or `TurnFailed`, once. The reason is `cancelled` if it was stopped |
    | It knows its context's fill, or its running cost | `Gauged`. Calls are read from the session's log |
    | It knows its model, mode or commands | `Configured`, whose selectors may have no options, and `CommandsOffered` |
    | Somebody types, or opens a menu | `SeenAtDesk`, `DialogChanged` |

    Never report `Exited`, `Woke` or `TasksListed`. They lead to restarting the agent, which is not ours to end.
    """

    def __init__(self, report: TerminalSink) -> None:
        self.report = report
        self.session_id = ""

    @abstractmethod
    async def run(self) -> None:
        """Reports what happens, and returns when the terminal has closed.

        It is cancelled if Threadline lets go first, and must then leave the terminal working. The words of a
        `ThreadlineError`, raised here or by any call, are shown in the thread as the reason for letting go.
        """

    @abstractmethod
    async def prompt(self, prompt: Prompt) -> None:
        """Begins a turn, as the user. The text names the attached files, and may be a slash command of the agent's.

        If the desk has just begun one, report a single `TurnEnded`, once both are over.
        """

    @abstractmethod
    async def cancel(self) -> None:
        """Stops the running turn, with its commands and its requests. There may be none by now."""

    @abstractmethod
    async def decide(self, request_id: str, option: events.Option | None) -> None:
        """With no option, the request is left to the desk and needs no further report. An unknown id does nothing."""

    async def answer_form(self, request_id: str, action: events.FormAction, content: Json) -> None:  # noqa: B027
        """Like `decide`, where `cancel` leaves it to the desk. Only a terminal that reports `FormAsked` needs this."""

    async def steer(self, prompt: Prompt) -> None:
        """Adds to the running turn, and reports `Steered` once. It must not begin a turn if that one has ended."""
        self.report(events.Steered(is_taken=False))

    async def warn(self, text: str) -> None:  # noqa: B027
        """Shows a line at the desk, if the terminal has a place for one. The model is not told."""

    async def switch(self, wanted: WantedSession) -> None:
        """For /new, where it has no id, and /sessions. Ends with `open_session` or `stay_in_session`."""
        self.stay_in_session(ONLY_AT_DESK)

    async def reopen(self, wanted: WantedSession) -> None:
        self.report(events.Opened(self.session_id, is_unchanged=True))

    async def choose(self, category: events.Category, option: events.Option) -> None:
        self.report(events.Chosen(category, option, ONLY_AT_DESK))

    async def list_sessions(self) -> None:
        self.report(events.SessionsListed(()))

    async def read_quota(self) -> None:  # noqa: B027
        """May report `QuotaRead`."""

    def open_session(self, session_id: str, *, is_new: bool, can_steer: bool, since: float | None = None) -> None:
        """The id is the one in the agent's log, by which its ACP adapter resumes it. A new one has had no prompt.

        `since` is when its first turn here began, by the wall clock, if that was before now.
        """
        self.session_id = session_id
        self.report(events.Opened(session_id, is_new, can_steer=can_steer, in_terminal_since=since))

    def stay_in_session(self, because: str) -> None:
        self.report(events.NotOpened(because))
        self.report(events.Opened(self.session_id, is_unchanged=True))
