"""Which generations are live, judged by the requests that they hold open."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from bridge.clock import Clock
from bridge.leader.messages import Reply
from bridge.leader.store.credentials import CredentialTable, Generation
from routing.callers import is_live
from routing.failures import Refusal, unavailable


class Hold(Enum):
    UPDATES = auto()
    ATTACHMENT = auto()


_RIVAL = "terminated by other getUpdates request; make sure that only one bot instance is running"


@dataclass
class Liveness:
    credentials: CredentialTable
    clock: Clock
    _held: dict[tuple[str, Hold], Reply] = field(default_factory=dict)
    _seen_at: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # The leader's downtime counts against nobody.
        self._started_at = self.clock.monotonic()

    def is_live(self, generation: Generation) -> bool:
        seen_at = self._seen_at.get(generation.id, self._started_at if generation.listens else None)
        return is_live(
            holds_poll=any((generation.id, hold) in self._held for hold in Hold),
            seconds_since_poll=None if seen_at is None else self.clock.monotonic() - seen_at,
            process_is_gone=generation.pid is not None and not process_exists(generation.pid),
        )

    def current(self, seat_id: int) -> Generation | None:
        return next(iter(self.credentials.open_generations(seat_id)), None)

    def is_attended(self, seat_id: int) -> bool:
        generation = self.current(seat_id)
        return generation is not None and self.is_live(generation)

    def attended_seats(self) -> set[int]:
        return set(filter(self.is_attended, self.credentials.seats_with_open_generations()))

    def departed(self) -> list[Generation]:
        """Local followers whose process is gone. One that holds a request open needs no looking for."""
        quiet = (each for each in self.credentials.local_generations() if (each.id, Hold.ATTACHMENT) not in self._held)
        return [each for each in quiet if each.pid and not process_exists(each.pid)]

    def has_left(self, seat_id: int) -> bool:
        """Whether the name had a follower that has gone. A program that only ever makes calls never leaves."""
        if generation := self.current(seat_id):
            return bool(generation.listens) and not self.is_live(generation)
        return self.credentials.count_generations(seat_id) > 0

    def is_for_scripts(self, seat_id: int) -> bool:
        """Whether only the operator's guests have ever used the name, so that nobody is missing from it."""
        return not (self.credentials.count_generations(seat_id) or self.credentials.has_key(seat_id))

    def see(self, generation: str) -> None:
        self._seen_at[generation] = self.clock.monotonic()

    def hold(self, generation: str, hold: Hold, reply: Reply, at_timeout: Callable[[], object]) -> None:
        """As at Telegram, a second poll ends the one that was waiting."""
        if older := self.release(generation, hold):
            older.refuse(unavailable(_RIVAL, 409))
        self._held[generation, hold] = reply

        def give_up() -> None:
            if self._held.get((generation, hold)) is reply:
                self.release(generation, hold)
            at_timeout()

        reply.on_give_up = give_up

    def release(self, generation: str, hold: Hold) -> Reply | None:
        reply = self._held.pop((generation, hold), None)
        if reply:
            self.see(generation)
        return reply

    def end(self, generation: str, refusal: Refusal) -> None:
        for hold in Hold:
            if reply := self.release(generation, hold):
                reply.refuse(refusal)
        self._seen_at.pop(generation, None)

    def release_all(self) -> None:
        """Ends each held request the way a timeout would, which any library takes in its stride."""
        for reply in list(self._held.values()):
            reply.on_give_up()


def process_exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
