"""Which thread a caller may write in, and which messages it may answer."""

from bridge.leader.access.liveness import Liveness
from bridge.leader.feature import Component
from bridge.leader.store.ownership import OwnershipTable
from bridge.leader.store.turns import TurnState, TurnTable
from routing.callers import Author, Caller
from routing.failures import forbidden
from routing.targets import LEADER_SEAT, GroupTopics, Scope, Seat, Target, chat_of, check_named_scope, target_of


class Scopes(Component):
    turns: TurnTable
    ownership: OwnershipTable
    liveness: Liveness
    group_topics: GroupTopics

    def resolve(self, caller: Caller, scope: Scope = "instance") -> Seat:
        """The seat whose queue takes the work."""
        chats, seat = self.bot.chats(), caller.seat
        if caller.role == Author.GUEST and caller.key_id is None and chats.is_classic(seat):
            # The operator's guests can always send, whichever follower has the chat.
            seat = self.seats.get(LEADER_SEAT) or seat
        if not isinstance(scope, Target):
            is_running = scope == "active-turn" and self.turns.oldest(seat.id, TurnState.RUNNING) is not None
            check_named_scope(scope, seat, chats, turn_is_running=is_running)
            return seat
        if scope == target_of(seat, chats) or self.may_roam_to(seat, scope):
            return seat
        if caller.role != Author.OPERATOR:
            raise forbidden("a key reaches its own thread only")
        return self._live_seat_at(scope)

    def may_roam_to(self, seat: Seat, target: Target) -> bool:
        is_in_group = seat.roams and target.chat_id == self.bot.chats().group_id
        # Telegram reads an id as 32 bits, so a larger one could wrap around to a follower's topic.
        return is_in_group and 0 <= (target.thread_id or 0) < 2**31 and target not in self.group_topics

    def can_reply_to(self, caller: Caller, seat: Seat, message_id: int) -> bool:
        """Refuses another thread's message. False for one of its own that is elsewhere, such as in All."""
        chats = self.bot.chats()
        owned, target = (self.ownership.message(chat_of(seat, chats), message_id), target_of(seat, chats))
        if seat.roams:
            # Bots do not see each other's messages, so a message that is not on record is no sign of mischief.
            return owned is not None and owned.seat_id == seat.id
        is_here = bool(owned and target and owned.thread_id == target.thread_id)
        if not (owned and (owned.seat_id == seat.id or (is_here and caller.role == Author.OPERATOR))):
            raise forbidden("a reply must be to a message in the caller's own thread")
        return is_here

    def _live_seat_at(self, target: Target) -> Seat:
        seat_id = self.seats.thread_owner(target.chat_id, target.thread_id)
        seat = self.seats.get(seat_id) if seat_id else None
        if not (seat and self.outbox.target(seat.id) == target and self.liveness.is_attended(seat.id)):
            raise forbidden("the operator reaches the leader's thread and those of live followers only")
        return seat
