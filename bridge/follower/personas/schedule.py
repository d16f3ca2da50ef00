"""When a persona's next turn starts. It keeps no clock of its own, and nothing that must survive a restart."""

from msgspec import Struct, field

from bridge import backoff
from bridge.follower.personas.messages import Said
from bridge.follower.personas.settings import PersonaSettings

# However long someone keeps typing, an answer waits no more than this many pauses.
LONGEST_BURST = 5
# Shortly before an hour's cache expires.
REFRESH_AFTER_SECONDS = 55 * 60


class Schedule(Struct):
    persona: PersonaSettings
    is_busy: bool = False
    is_paused: bool = False
    _is_addressed: bool = False
    _sampled: Said | None = None
    _is_on_chance: bool = False
    _speakers: set[int] = field(default_factory=set)
    _first_at: float = 0.0
    _last_at: float = 0.0
    _cool_at: float = 0.0
    _retry_at: float = 0.0
    _failures: int = 0
    _refresh_at: float | None = None

    def address(self, member: int, now: float) -> None:
        self._await_burst(member, now)
        self._is_addressed = True

    def sample(self, said: Said, now: float) -> None:
        """A chance that cannot be taken now is dropped. It is not kept, and goes to nobody else."""
        if self.is_busy or self.is_paused or self._is_waiting or now < max(self._cool_at, self._retry_at):
            return
        self._await_burst(said.author.id, now)
        self._sampled = said

    def hear(self, member: int, now: float) -> None:
        if member in self._speakers:
            self._last_at = now

    def starts_at(self) -> float | None:
        if self.is_busy or self.is_paused or not self._is_waiting:
            return None
        pause = self.persona.conduct.burst
        quiet_at = min(self._last_at + pause, self._first_at + LONGEST_BURST * pause) if self._speakers else 0
        return max(quiet_at, self._retry_at)

    def refreshes_at(self) -> float | None:
        """Once after a turn, so that a group that has gone quiet costs nothing more."""
        return None if self.is_busy or self.is_paused or self._is_waiting else self._refresh_at

    def start_refresh(self) -> None:
        self.is_busy, self._refresh_at = True, None

    def start(self, now: float) -> Said | None:
        """Returns the sampled message, if there is one."""
        self._refresh_at = now + REFRESH_AFTER_SECONDS if self.persona.keeps_warm else None
        sampled, self._is_on_chance = self._sampled, not self._is_addressed
        self.is_busy, self._is_addressed, self._sampled = True, False, None
        self._speakers.clear()
        return sampled

    def finish(self, now: float, *, is_due: bool, retry_after: float | None = None) -> None:
        """`retry_after` is given if the turn failed: the wait that the provider asked for, or 0."""
        self._failures = 0 if retry_after is None else self._failures + 1
        if retry_after is not None:
            self._retry_at = now + max(retry_after, backoff.delay(backoff.REFUSED, min(self._failures, 10)))
        if self._is_on_chance:
            self._cool_at = now + self.persona.conduct.cooldown
        self.is_busy, self._is_on_chance = False, False
        self._is_addressed |= is_due

    @property
    def _is_waiting(self) -> bool:
        return self._is_addressed or self._sampled is not None

    def _await_burst(self, member: int, now: float) -> None:
        self._first_at = self._first_at if self._speakers else now
        self._last_at = now
        self._speakers.add(member)
