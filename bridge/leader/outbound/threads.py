"""Opens a seat's thread, and replaces it when the user has really deleted it."""

import math
import time
from collections.abc import Generator
from dataclasses import replace
from functools import partial
from itertools import islice

from bridge.leader.outbound.job import retry_until_stored
from bridge.leader.outbound.outbox import Dispatcher
from bridge.telegram.api import Transport
from routing.calls import Accepted, Call, Json, Outcome, Rejected, ThreadMissing, Unknown
from routing.failures import Refusal
from routing.targets import Seat, Target, chat_of, target_of
from routing.threads import Evidence, was_deleted

LEADER_TITLE = "Threadline"
# Telegram echoes a new topic as an update, which settles a creation whose answer was lost.
ECHO_WAIT = 3.0
DISTRUST_FOR = 900.0
SIBLINGS_ASKED = 3

Inquiry = Generator[Call, Outcome, None]


def title_of(seat: Seat) -> str:
    return seat.name or LEADER_TITLE


class Threads:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._landed_at: dict[int, float] = {}
        # Until a replacement takes a message, the fault may not be a deletion, so the chat gets no other.
        self._unproven: dict[int, tuple[int, float]] = {}
        # Seats whose sends landed in All. They send nothing more until they have had their replacement.
        self._awaiting_turn: set[int] = set()

    def seconds_until_opening(self, seat_id: int, chat_id: int) -> float:
        with self._store.lock:
            if seat_id in self._awaiting_turn and not self._claim_replacement(seat_id, chat_id):
                return 1.0
        asked_at = self._store.seats.thread_asked_at(seat_id)
        return 0 if asked_at is None else min(ECHO_WAIT, asked_at + ECHO_WAIT - time.time())

    def open(self, seat_id: int, transport: Transport) -> Outcome | None:
        with self._store.transaction():
            seat, chats = self._store.seats.get(seat_id), self._store.bot.chats()
            try:
                if seat is None or target_of(seat, chats):
                    return None
            except Refusal:
                return None
            self._store.seats.set_thread_asked(seat_id, asked=True)
        chat_id = chat_of(seat, chats)
        outcome = transport.call(Call("createForumTopic", {"chat_id": chat_id, "name": title_of(seat)}))
        retry_until_stored(lambda: self._settle_opening(seat, chat_id, outcome))
        if isinstance(outcome, Rejected) and "not a forum" in outcome.description:
            transport.call(Call("getMe"))
        return outcome

    def adopt(self, chat_id: int, thread_id: int, title: str) -> None:
        """Binds a thread that Telegram says the bot has made, if a seat is still waiting to hear of it."""
        for seat in self._store.seats.all():
            is_waiting = seat.thread_id is None and self._store.seats.thread_asked_at(seat.id) is not None
            if is_waiting and title_of(seat) == title and not self._store.seats.thread_owner(chat_id, thread_id):
                self._bind(seat, Target(chat_id, thread_id))
                self._dispatcher.wake(seat.id)

    def confirm_landing(self, seat_id: int, target: Target, messages: list[Json]) -> bool:
        """Telegram has been known to put a send for a deleted thread in All. Such a message is taken back."""
        strays = [message for message in messages if message.get("message_thread_id") != target.thread_id]
        if target.thread_id is None or not strays:
            self._landed_at[target.chat_id] = time.monotonic()
            if self._unproven.get(target.chat_id, (None,))[0] == seat_id:
                del self._unproven[target.chat_id]
            return True
        if self._dispatcher.target(seat_id) == target:
            self._awaiting_turn.add(seat_id)
            self._retire(seat_id, target)
        elif (seat := self._store.seats.get(seat_id)) and seat.roams:
            return True  # It has no thread to replace, and would only stray again.
        for stray in strays:
            self._dispatcher.chore(seat_id, "deleteMessage", chat_id=target.chat_id, message_id=stray["message_id"])
        return False

    def inquire(self, seat_id: int, target: Target, missing_since: float, last_attempt_at: float) -> Inquiry:
        """Yields the calls that gather evidence about a missing thread, and replaces it if the evidence says so."""
        yield Call("getMe")
        if self._dispatcher.target(seat_id) != target or target.thread_id is None:
            return
        landed_at = self._landed_at.get(target.chat_id, -math.inf)
        evidence = Evidence(time.monotonic() - missing_since, others_work=missing_since < landed_at < last_attempt_at)
        titles = self._store.seats.thread_titles(target.chat_id)
        own = _probe(target.chat_id, target.thread_id, titles.pop(target.thread_id))
        if not evidence.others_work:
            evidence = replace(evidence, topic_exists=_exists((yield own)), sibling_exists=not titles)
        for thread_id, title in islice(titles.items(), SIBLINGS_ASKED):
            if evidence.topic_exists is False and not was_deleted(evidence):
                evidence = replace(evidence, sibling_exists=_exists((yield _probe(target.chat_id, thread_id, title))))
                if evidence.sibling_exists:
                    # A fault of the whole chat may have ended between the two questions.
                    evidence = replace(evidence, topic_exists=_exists((yield own)))
        with self._store.transaction():
            is_current = self._dispatcher.target(seat_id) == target
            if is_current and was_deleted(evidence) and self._claim_replacement(seat_id, target.chat_id):
                self._retire(seat_id, target)

    def _claim_replacement(self, seat_id: int, chat_id: int) -> bool:
        now = time.monotonic()
        if now < self._unproven.get(chat_id, (0, -math.inf))[1] + DISTRUST_FOR:
            return False
        self._store.after_rollback(partial(self._unproven.pop, chat_id, None))
        self._unproven[chat_id] = seat_id, now
        self._awaiting_turn.discard(seat_id)
        return True

    def _retire(self, seat_id: int, target: Target) -> None:
        self._store.seats.retire_thread(seat_id, target.chat_id)
        self._dispatcher.notify(seat_id, "This thread takes the place of one that was deleted.")

    def _bind(self, seat: Seat, target: Target) -> None:
        self._store.seats.bind_thread(seat.id, target, title_of(seat))
        if target.chat_id < 0:
            self._dispatcher.group_topics.add(target)

    def _settle_opening(self, seat: Seat, chat_id: int, outcome: Outcome) -> None:
        with self._store.transaction():
            match outcome:
                case Accepted({"message_thread_id": int(thread_id)}) if self._store.seats.get(seat.id):
                    self._bind(seat, Target(chat_id, thread_id))
                case Accepted() | Unknown():
                    self._store.seats.set_thread_asked(seat.id, asked=True)
                case _:
                    self._store.seats.set_thread_asked(seat.id, asked=False)


def _probe(chat_id: int, thread_id: int, title: str) -> Call:
    """Renames a topic to the name that it has. Chat actions and empty edits would succeed on a deleted one."""
    return Call("editForumTopic", {"chat_id": chat_id, "message_thread_id": thread_id, "name": title})


def _exists(outcome: Outcome) -> bool | None:
    match outcome:
        case Accepted() | Rejected(changed_nothing=True):
            return True
        case ThreadMissing():
            return False
        case Rejected(description=description) if description.endswith(("TOPIC_ID_INVALID", "TOPIC_DELETED")):
            return False
        case _:
            return None
