"""Opens a seat's thread, and replaces it when the user has really deleted it."""

from collections.abc import Generator
from dataclasses import dataclass, replace
from itertools import islice

from bridge.leader.jobs import retry_until_stored
from bridge.leader.outbound.notices import Notices
from bridge.leader.outbound.outbox import Outbox
from bridge.leader.store import Store
from bridge.telegram.api import Transport
from routing.calls import Accepted, ApiCall, Json, Outcome, Rejected, ThreadMissing, Unknown
from routing.failures import Refusal
from routing.targets import LEADER_SEAT, GroupTopics, Seat, Target, chat_of, target_of
from routing.threads import Evidence, was_deleted

LEADER_TITLE = "Threadline"
# Telegram echoes a new topic as an update, which settles a creation whose answer was lost.
ECHO_WAIT = 3.0
SIBLINGS_ASKED = 3

Inquiry = Generator[ApiCall, Outcome, None]


def title_of(seat: Seat) -> str:
    return seat.name or LEADER_TITLE


@dataclass
class Threads:
    store: Store
    outbox: Outbox
    notices: Notices
    group_topics: GroupTopics

    def seconds_until_opening(self, seat_id: int, chat_id: int) -> float:
        evidence = self.store.thread_evidence
        with self.store.transaction():
            if evidence.has_strayed(seat_id) and not evidence.claim_replacement(chat_id, seat_id):
                return 1.0
        asked_at = self.store.seats.thread_asked_at(seat_id)
        return 0 if asked_at is None else min(ECHO_WAIT, asked_at + ECHO_WAIT - self.store.clock.time())

    def open(self, seat_id: int, transport: Transport) -> Outcome | None:
        with self.store.transaction():
            seat, chats = self.store.seats.get(seat_id), self.store.bot.chats()
            try:
                if seat is None or target_of(seat, chats):
                    return None
            except Refusal:
                return None
            self.store.seats.set_thread_asked(seat_id, asked=True)
        chat_id = chat_of(seat, chats)
        outcome = transport.call(ApiCall("createForumTopic", {"chat_id": chat_id, "name": title_of(seat)}))
        retry_until_stored(lambda: self._settle_opening(seat, chat_id, outcome))
        if isinstance(outcome, Rejected) and "not a forum" in outcome.description:
            transport.call(ApiCall("getMe"))
        return outcome

    def adopt(self, chat_id: int, thread_id: int, title: str) -> None:
        """Binds a thread that Telegram says the bot has made, if a seat is still waiting to hear of it."""
        for seat in self.store.seats.all():
            is_waiting = seat.thread_id is None and self.store.seats.thread_asked_at(seat.id) is not None
            if is_waiting and title_of(seat) == title and not self.store.seats.thread_owner(chat_id, thread_id):
                self._bind(seat, Target(chat_id, thread_id))
                self.outbox.wake(seat.id)

    def confirm_landing(self, seat_id: int, target: Target, messages: list[Json]) -> bool:
        """Telegram has been known to put a send for a deleted thread in All. Such a message is taken back."""
        # A call that forwards several messages answers with their ids alone.
        strays = [each for each in messages if "chat" in each and each.get("message_thread_id") != target.thread_id]
        if target.thread_id is None or not strays:
            self.store.thread_evidence.note_landing(target.chat_id, seat_id)
            return True
        if self.outbox.target(seat_id) == target:
            self.store.thread_evidence.note_stray(seat_id)
            self._retire(seat_id, target)
        elif (seat := self.store.seats.get(seat_id)) and seat.roams:
            return True  # It has no thread to replace, and would only stray again.
        for stray in strays:
            self.outbox.chore(seat_id, "deleteMessage", chat_id=target.chat_id, message_id=stray["message_id"])
        return False

    def inquire(self, seat_id: int, target: Target, missing_since: float, last_attempt_at: float) -> Inquiry:
        """Yields the calls that gather evidence about a missing thread, and replaces it if the evidence says so."""
        yield ApiCall("getMe")
        if self.outbox.target(seat_id) != target or target.thread_id is None:
            return
        others_work = self.store.thread_evidence.has_landed_between(target.chat_id, missing_since, last_attempt_at)
        evidence = Evidence(self.store.clock.monotonic() - missing_since, others_work)
        titles = self.store.seats.thread_titles(target.chat_id)
        own = _probe(target.chat_id, target.thread_id, titles.pop(target.thread_id))
        if not evidence.others_work:
            evidence = replace(evidence, topic_exists=_exists((yield own)), sibling_exists=not titles)
        for thread_id, title in islice(titles.items(), SIBLINGS_ASKED):
            if evidence.topic_exists is False and not was_deleted(evidence):
                evidence = replace(evidence, sibling_exists=_exists((yield _probe(target.chat_id, thread_id, title))))
                if evidence.sibling_exists:
                    # A fault of the whole chat may have ended between the two questions.
                    evidence = replace(evidence, topic_exists=_exists((yield own)))
        with self.store.transaction():
            is_gone = self.outbox.target(seat_id) == target and was_deleted(evidence)
            if is_gone and self.store.thread_evidence.claim_replacement(target.chat_id, seat_id):
                self._retire(seat_id, target)

    def _retire(self, seat_id: int, target: Target) -> None:
        self.store.seats.retire_thread(seat_id, target.chat_id)
        self.notices.say(seat_id, "This thread takes the place of one that was deleted.")

    def _bind(self, seat: Seat, target: Target) -> None:
        self.store.seats.bind_thread(seat.id, target, title_of(seat))
        if target.chat_id < 0:
            self.group_topics.add(target)

    def _settle_opening(self, seat: Seat, chat_id: int, outcome: Outcome) -> None:
        with self.store.transaction():
            match outcome:
                case Accepted({"message_thread_id": int(thread_id)}) if self.store.seats.get(seat.id):
                    self._bind(seat, Target(chat_id, thread_id))
                case Accepted({"message_thread_id": int(thread_id)}):  # The name was removed meanwhile.
                    self.outbox.chore(LEADER_SEAT, "deleteForumTopic", chat_id=chat_id, message_thread_id=thread_id)
                case Accepted() | Unknown():
                    self.store.seats.set_thread_asked(seat.id, asked=True)
                case _:
                    self.store.seats.set_thread_asked(seat.id, asked=False)


def _probe(chat_id: int, thread_id: int, title: str) -> ApiCall:
    """Renames a topic to the name that it has. Chat actions and empty edits would succeed on a deleted one."""
    return ApiCall("editForumTopic", {"chat_id": chat_id, "message_thread_id": thread_id, "name": title})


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
