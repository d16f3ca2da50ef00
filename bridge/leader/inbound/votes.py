"""Takes a poll's news to the follower that sent the poll. Such an update names no chat, so only the record can tell."""

from bridge.leader.feature import Component
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.launchers import Launchers
from bridge.leader.store.ownership import OwnedPoll, OwnershipTable
from bridge.leader.store.stand_ins import StandInTable
from routing.calls import Json
from routing.targets import MessageId

# The field that names the poll, in each kind of update.
_ID_FIELDS = {"poll": "id", "poll_answer": "poll_id"}


class Votes(Component):
    ownership: OwnershipTable
    stand_ins: StandInTable
    inbox: Inbox
    launchers: Launchers

    def poll_of(self, update: Json) -> OwnedPoll | None:
        kind = _kind_of(update)
        return self.ownership.poll(str(update[kind][_ID_FIELDS[kind]])) if kind else None

    def deliver(self, update: Json) -> bool:
        """False if it is about a poll that is not on record."""
        if (kind := _kind_of(update)) is None:
            return True
        if (poll := self.poll_of(update)) is None:
            return False
        body, field = update[kind], _ID_FIELDS[kind]
        # A launched agent sends no polls. This one is from a program that had its name, and must not wake it.
        if self._is_heard(kind, body, poll) and not self.launchers.record_of(poll.seat_id):
            known_as = self.stand_ins.poll_id(poll.seat_id, MessageId(poll.chat_id, poll.message_id), body[field])
            self.inbox.deliver(poll.seat_id, kind, body | {field: known_as})
        return True

    def _is_heard(self, kind: str, body: Json, poll: OwnedPoll) -> bool:
        """A vote counts like a tap, so only the owner's is heard. A whole-group key hears everyone."""
        chats, seat = self.bot.chats(), self.seats.get(poll.seat_id)
        if seat is None or poll.chat_id != chats.chat_id(seat):
            return False
        if seat.roams:
            return True
        if kind == "poll_answer":
            return bool(body.get("user", {}).get("id") == chats.owner_id)
        # A tally does not say who changed it, and in a group that may be anyone.
        return poll.chat_id == chats.owner_id or bool(body.get("is_closed"))


def _kind_of(update: Json) -> str | None:
    return next((kind for kind in _ID_FIELDS if kind in update), None)
