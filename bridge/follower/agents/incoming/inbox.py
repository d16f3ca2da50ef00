"""Reads an inbox: gestures become turns, and all else is handed on at once. It blocks, so a worker runs it."""

import threading
import time
from collections.abc import Callable, Container
from contextlib import suppress

from msgspec import Struct

from bridge.client.follower import Follower
from bridge.client.turns import Turn
from bridge.follower.agents.incoming.command_words import begins_sentence
from bridge.follower.agents.incoming.gestures import GestureCollector
from routing.calls import Json
from routing.commands import command_of

# A poll does not wait while a gesture is unconfirmed, so the inbox is looked at this often instead.
GLANCE_SECONDS = 0.03
# A longer number may not fit in one of SQLite's integers.
MAX_ID_DIGITS = 18
# These are confirmed before they are carried out, so a restart cannot repeat them.
AT_MOST_ONCE = ("sh",)


class Queued(Struct, frozen=True):
    """A turn may have become claimable."""


class CommandTyped(Struct, frozen=True):
    name: str
    argument: str = ""
    # Prompts that were sent after the command have higher ids.
    update_id: int | None = None
    # For a command that was given with a button: the only turn that it is meant for.
    turn_id: int | None = None


class SteeringOffered(Struct, frozen=True):
    """A message that came during a turn. The leader waits to hear what becomes of it."""

    turn: Turn


class CapReached(Struct, frozen=True):
    """A spend cap stops this turn or, with no id, whatever the agent is doing."""

    turn_id: int | None
    reason: str


class Edited(Struct, frozen=True):
    message: Json


class Tapped(Struct, frozen=True):
    """A button whose data is `verb:number`."""

    id: str
    verb: str
    number: int


InboxEvent = Queued | SteeringOffered | CommandTyped | CapReached | Edited | Tapped


class OutdatedIds(Exception):
    """A restore gave the waiting messages new ids, so all from here on are read again."""


class Backlog(Struct, frozen=True):
    """What waited as the follower started. The wait for the rest of its gesture passes while the agent starts."""

    last_update_id: int = 0
    seen_at: float = 0.0

    @classmethod
    def peek(cls, client: Follower) -> "Backlog":
        return cls(max((update["update_id"] for update in client.poll(0, 0)), default=0), time.monotonic())


class InboxReader:
    def __init__(
        self, client: Follower, commands: Container[str], hear: Callable[[InboxEvent], object], backlog: Backlog
    ) -> None:
        self._client = client
        self._commands = commands
        self._hear = hear
        self._backlog = backlog
        self._gestures = GestureCollector()
        self._unseen = 0

    def read_until(self, stopped: threading.Event, handing_on: threading.Lock) -> None:
        """Updates stay in the inbox for as long as another thread holds the lock."""
        while True:
            updates = self._next_updates()
            if stopped.is_set():
                return
            with handing_on, suppress(OutdatedIds):
                self._take_all(updates)

    def _take_all(self, updates: list[Json]) -> None:
        now = time.monotonic()
        for update in updates:
            if update["update_id"] >= self._unseen:
                self._unseen = update["update_id"] + 1
                has_waited = update["update_id"] <= self._backlog.last_update_id
                self._take(update, self._backlog.seen_at if has_waited else now)
        self._queue(self._gestures.close_if_due(now))

    def _next_updates(self) -> list[Json]:
        if gathering := self._gestures.update_ids:
            time.sleep(max(0, min(GLANCE_SECONDS, self._gestures.deadline - time.monotonic())))
            return self._client.poll(gathering[0], 0)
        return self._client.poll(self._unseen)

    def _take(self, update: Json, now: float) -> None:
        match update:
            case {"message": message}:
                self._take_message(update["update_id"], message, now)
            case {"edited_message": message}:
                self._hear(Edited(message))
            case {"callback_query": tap}:
                self._hear(read_tap(tap))
            # Retry repeats a turn's id, but no turn starts while a cap is reached. So if none is, this is old news.
            case {"stop_turn": {"turn_id": turn_id, "reason": reason}} if self._client.is_paused():
                self._hear(CapReached(turn_id, reason))
            case {"paused": {"reason": reason}} if self._client.is_paused():
                self._hear(CapReached(None, reason))
            case {"stop_asked": {"turn_id": turn_id}}:
                self._queue(self._gestures.close())
                self._hear(CommandTyped("stop", "", update["update_id"], turn_id))
            case {"turn_ready": _}:
                self._hear(Queued())

    def _take_message(self, update_id: int, message: Json, now: float) -> None:
        command = command_of(message)
        is_prompt = command is None or command.name not in self._commands or begins_sentence(command)
        # Whatever follows /stop, the turn must not run on.
        if command and (command.name == "stop" or not is_prompt):
            self._queue(self._gestures.close())
            if command.name in AT_MOST_ONCE:
                self._client.poll(update_id + 1, 0)
            self._hear(CommandTyped(command.name, command.argument, update_id))
        if is_prompt:
            self._queue(self._gestures.add(update_id, message, now))

    def _queue(self, update_ids: tuple[int, ...]) -> None:
        if update_ids:
            if not (turn := self._client.try_to_steer_turn(*update_ids)):
                self._gestures, self._unseen = GestureCollector(), update_ids[0]
                raise OutdatedIds
            self._hear(SteeringOffered(turn) if turn.state == "steering" else Queued())


def read_tap(tap: Json) -> Tapped:
    """Telegram does not check a tap's data against the message's buttons."""
    verb, _, number = tap.get("data", "").partition(":")
    is_id = number.isdecimal() and len(number) <= MAX_ID_DIGITS and int(number) > 0
    return Tapped(tap["id"], verb, int(number)) if is_id else Tapped(tap["id"], "", 0)
