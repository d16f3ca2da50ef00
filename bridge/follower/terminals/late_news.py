"""What a terminal did while the leader was away. The terminal waits for nobody, so this may be hours of work."""

from collections import deque
from typing import Generic, TypeVar

from bridge.follower.agents import events
from bridge.follower.terminals.desk_events import AnsweredAtDesk, DeskPrompted, SeenAtDesk

# Each is two messages or more, and the chat's allowance is better spent on the present.
MAX_TURNS = 4

_Ending = events.TurnEnded | events.TurnFailed
_PartOfTurn = events.WorkNews | _Ending | DeskPrompted | AnsweredAtDesk | SeenAtDesk

M = TypeVar("M")


class LateNews(Generic[M]):
    """Keeps the first turn, which the thread may have begun to show, and the latest. Spend is read from the log."""

    def __init__(self) -> None:
        self.messages: deque[M] = deque()

    def add(self, message: M) -> None:
        self.messages.append(message)
        if not isinstance(message, _Ending):
            return
        endings = [place for place, each in enumerate(self.messages) if isinstance(each, _Ending)]
        if len(endings) > MAX_TURNS:
            second_turn = range(endings[0] + 1, endings[1] + 1)
            self.messages = deque(
                each
                for place, each in enumerate(self.messages)
                if not (place in second_turn and isinstance(each, _PartOfTurn))
            )
