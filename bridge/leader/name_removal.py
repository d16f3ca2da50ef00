"""Removes a follower's name, with its keys and its backlog."""

from bridge.leader.access.auth import Auth
from bridge.leader.feature import Component
from bridge.leader.hooks import RemovingName
from bridge.leader.registry import Registry
from bridge.leader.store.operations import OperationTable
from bridge.leader.store.ownership import OwnershipTable
from routing.failures import Reason, Refusal
from routing.targets import LEADER_SEAT, Seat


class NameRemoval(Component):
    operations: OperationTable
    ownership: OwnershipTable
    auth: Auth
    registry: Registry

    def remove(self, seat: Seat) -> None:
        """Its thread stays in the chat, for the owner to keep or delete."""
        because = f"{seat.name!r} was removed"
        self.registry.emit(RemovingName(seat))
        self.auth.end_access(seat.id, because)
        for op in self.operations.at_seat(seat.id):
            self.outbox.fail(op, Refusal(Reason.TARGET_UNAVAILABLE, because))
        self.ownership.drop_seat(seat.id)
        self.seats.remove(seat.id)

    def delete_thread_if_unused(self, seat: Seat) -> None:
        """Deleting a thread deletes its messages, so one that the owner has written in stays."""
        target = self.outbox.target(seat.id)
        if target and target.thread_id and not self.ownership.has_owners_words(target):
            self.outbox.chore(
                LEADER_SEAT, "deleteForumTopic", chat_id=target.chat_id, message_thread_id=target.thread_id
            )
