"""Each follower's inbox, served with the semantics of Telegram's own `getUpdates`."""

from dataclasses import field
from functools import partial

from bridge.leader.access.liveness import Hold, Liveness
from bridge.leader.feature import Component
from bridge.leader.launchers import Launchers
from bridge.leader.messages import Favour, Reply
from bridge.leader.store.credentials import CredentialTable
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.ownership import OwnershipTable
from bridge.leader.store.stand_ins import StandInTable
from routing.callers import Author, Caller
from routing.calls import Json
from routing.inbound import UPDATE_KINDS
from routing.targets import Seat, Target

MAX_BATCH = 100
MAX_POLL_SECONDS = 50
# Telegram ignores an offset further ahead than this, such as one that a bot saved before it became a follower.
OFFSET_SLACK = 10
# Libraries keep an id in 32 bits, so there must be room left above it.
MAX_UPDATE_ID = 2 * 10**9
_THREAD_FIELDS = ("message_thread_id", "is_topic_message")


def as_typed_in(message: Json, thread_id: int | None) -> Json:
    moved = {key: value for key, value in message.items() if key not in _THREAD_FIELDS}
    return moved | {"message_thread_id": thread_id, "is_topic_message": True} if thread_id else moved


class Inbox(Component):
    credentials: CredentialTable
    updates: InboxTable
    ownership: OwnershipTable
    stand_ins: StandInTable
    liveness: Liveness
    launchers: Launchers
    # For each seat whose poll is being held, its generation and its limit.
    _readers: dict[int, tuple[str, int]] = field(default_factory=dict)

    def deliver(self, seat_id: int, kind: str, body: Json) -> None:
        allowed = self.credentials.allowed_updates(seat_id)
        if kind in allowed if allowed else kind != "message_reaction":
            chat_id = body.get("message", body).get("chat", {}).get("id", 0)
            self.signal(seat_id, kind, self.stand_ins.for_program(seat_id, chat_id, body))

    def signal(self, seat_id: int, kind: str, body: Json) -> None:
        """Past the follower's filter, for the kinds of update that are the leader's own."""
        self.updates.add(seat_id, kind, body)
        self.launchers.wake(seat_id)
        if seat_id in self._readers:
            self.commits.after_commit(partial(self._serve_reader, seat_id))

    def signal_if_attended(self, seat_id: int, kind: str, body: Json) -> None:
        """For news that would be stale by the time a follower came."""
        if self.liveness.is_attended(seat_id):
            self.signal(seat_id, kind, body)

    def deliver_message(self, seat_id: int, kind: str, message: Json, typed_in: Target) -> None:
        """The follower comes to own the message, and sees it as if it had been typed in its own thread."""
        self.ownership.add_message(seat_id, Author.USER, typed_in, message)
        # In a group, a message only ever goes to whoever has its topic.
        is_own_thread = typed_in.chat_id < 0 or self.seats.thread_owner(typed_in.chat_id, typed_in.thread_id) == seat_id
        if not is_own_thread and (home := self.outbox.target(seat_id)) != typed_in:
            message = as_typed_in(message, home.thread_id if home else None)
            if home and home.thread_id:
                self.actors.tell(Favour(home))
        self.deliver(seat_id, kind, message)

    def get_updates(self, caller: Caller, params: Json, reply: Reply) -> None:
        seat_id, generation = caller.seat.id, caller.stamp
        kinds = params.get("allowed_updates")
        self.credentials.mark_listening(generation, kinds and [kind for kind in kinds if kind in UPDATE_KINDS])
        self.seats.note_absence(seat_id, noted=False)
        self.liveness.see(generation)
        offset = params.get("offset", 0)
        if self.updates.is_restored(seat_id):
            # Its offset, and the batch that it has seen above that, would otherwise pass over messages that are new.
            self.updates.renumber_from(seat_id, min(offset, MAX_UPDATE_ID) + MAX_BATCH)
        next_id = self.updates.next_id(seat_id)
        if offset and offset <= next_id + OFFSET_SLACK:
            self.updates.confirm_below(seat_id, offset if offset > 0 else max(0, next_id + offset))
        limit = min(max(params.get("limit", MAX_BATCH), 1), MAX_BATCH)
        updates = self.updates.oldest(seat_id, limit)
        if updates or params.get("timeout", 0) <= 0:
            self.commits.after_commit(partial(reply.succeed, updates))
        else:
            self.commits.after_commit(partial(self._hold_reader, seat_id, generation, limit, reply))

    def drop_pending(self, seat_id: int) -> None:
        self.updates.confirm_below(seat_id, self.updates.next_id(seat_id))

    def note_absences(self) -> None:
        for seat_id in self.updates.waiting_unremarked():
            seat = None if self.liveness.is_attended(seat_id) else self.seats.get(seat_id)
            if seat and (text := self._absence_of(seat)):
                self.seats.note_absence(seat_id, noted=True)
                if not seat.roams:
                    self.notices.say(seat_id, text)

    def _absence_of(self, seat: Seat) -> str:
        """Empty while a launcher is there to start it, and to say if it cannot."""
        if agent := self.launchers.record_of(seat.id):
            absence = self.launchers.absence(agent.launcher)
            return absence and f"💤 Messages here will wait for {seat.name}. {absence}"
        if self.liveness.is_for_scripts(seat.id):
            return f"📨 Only scripts write here. Messages will wait, in case a follower named {seat.name} starts."
        return f"💤 {seat.name} is not running. Messages here will wait for it."

    def _hold_reader(self, seat_id: int, generation: str, limit: int, reply: Reply) -> None:
        self._readers[seat_id] = generation, limit
        self.liveness.hold(generation, Hold.UPDATES, reply, partial(reply.succeed, []))

    def _serve_reader(self, seat_id: int) -> None:
        if (reader := self._readers.pop(seat_id, None)) and (reply := self.liveness.release(reader[0], Hold.UPDATES)):
            reply.succeed(self.updates.oldest(seat_id, limit=reader[1]))
