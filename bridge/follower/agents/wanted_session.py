"""Which session an agent is to open, and what to select in it."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from bridge.follower.agents.events import Category, Option
from bridge.follower.agents.modes import as_careful_as, asks_more

# A mode may approve things unasked, and speed costs more, so neither goes on to another session.
SESSIONS_OWN: tuple[Category, ...] = ("mode", "speed")


class WantedSession(Struct, frozen=True):
    """It is a new one if it has no id."""

    session_id: str | None = None
    choices: Mapping[Category, str] = {}
    # For a session with no mode among its choices, if it asks more than the one that the agent opens it in.
    careful_mode: str = ""
    # The mode of the agent that this one takes over from.
    inherited_mode: str = ""
    # A copy of the session is wanted, which ends at this cursor.
    fork_at: str = ""
    # To the owner it is the present session, with a turn taken back or put back.
    is_rewound: bool = False
    wants_history: bool = False

    def for_another(self, session_id: str | None) -> "WantedSession":
        kept = {category: value for category, value in self.choices.items() if category not in SESSIONS_OWN}
        return WantedSession(session_id, kept, self.careful_mode, self.inherited_mode)

    def choice(self, category: Category, current: str, offered: Iterable[Option] = ()) -> str:
        if category != "mode":
            return self.choices.get(category, current)
        usual = self.careful_mode if asks_more(self.careful_mode, than=current) else current
        return as_careful_as(self.inherited_mode, self.choices.get(category, usual), [each.id for each in offered])
