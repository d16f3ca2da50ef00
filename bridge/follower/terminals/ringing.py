"""When the phone rings for a terminal: for its own turns, and for what has waited with nobody at the desk."""

from msgspec.structs import replace

from bridge.follower.agents.outgoing.answer import Answer
from bridge.follower.terminals.ports import TerminalEffects
from bridge.text import one_line

MAX_QUOTED = 150


class Ringing:
    def __init__(self, effects: TerminalEffects, after_seconds: float) -> None:
        self._effects = effects
        self._after_seconds = after_seconds
        self._is_phones_turn = False
        # It has rung for something that waited, and nobody has been at the desk since.
        self._is_desk_empty = False
        # What was shown silently: the open request, and the answer that nobody may have seen.
        self._request = self._answer = ""
        self._ring_at: float | None = None

    @property
    def is_immediate(self) -> bool:
        return self._is_phones_turn or self._is_desk_empty

    def begin_desk_turn(self) -> None:
        self._is_phones_turn = False

    def note_phone_prompt(self) -> None:
        self._is_phones_turn, self._request, self._answer = True, "", ""

    def note_phone(self) -> None:
        """Whoever uses the thread has seen its last answer."""
        self._answer = ""

    def note_desk(self) -> None:
        self._is_desk_empty, self._answer = False, ""
        if self._request:
            self._wait()

    def note_request(self, summary: str) -> None:
        if not self.is_immediate:
            self._request = summary
            self._wait()

    def end_requests(self) -> None:
        self._request = ""

    def applied_to(self, answer: Answer) -> Answer:
        if self.is_immediate or not answer.rings:
            return answer
        self._answer = one_line(answer.problem or answer.markdown.replace("**", "").replace("`", ""), MAX_QUOTED)
        self._wait()
        return replace(answer, rings=False)

    def ring_if_due(self) -> None:
        ring_at, self._ring_at = self._ring_at, None
        if ring_at is None or not (self._request or self._answer):
            return
        if (seconds := ring_at - self._effects.now()) > 0:
            self._ring_at = ring_at
            self._effects.ring_later(seconds)
        else:
            self._effects.notify(f"🔔 {self._request or self._answer}", rings=True)
            self._is_desk_empty, self._request, self._answer = True, "", ""

    def _wait(self) -> None:
        """One timer serves, however many keys are pressed."""
        if self._ring_at is None:
            self._effects.ring_later(self._after_seconds)
        self._ring_at = self._effects.now() + self._after_seconds
