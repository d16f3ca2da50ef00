"""The operator's view of follower names and their standing keys."""

from bridge.config import BudgetConfig
from bridge.leader.access.auth import Auth
from bridge.leader.access.liveness import Liveness
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store.credentials import KeyKind
from routing.callers import Author, checked_name
from routing.calls import Json
from routing.failures import Reason, Refusal, invalid
from routing.targets import LEADER_SEAT, Room, Seat, chat_of


class Names:
    def __init__(
        self, bot_id: str, dispatcher: Dispatcher, attachments: Auth, presence: Liveness, budget: BudgetConfig
    ) -> None:
        self._bot_id = bot_id
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._attachments = attachments
        self._presence = presence
        self._budgeted = {name.lower() for name in budget.followers}

    def followers(self) -> list[Json]:
        keys = self._store.credentials.standing_keys()
        return [
            self.describe(seat) | {"key_created_at": keys[seat.id].created_at if seat.id in keys else None}
            for seat in self._store.seats.all()
            if seat.id != LEADER_SEAT
        ]

    def describe(self, seat: Seat) -> Json:
        chats, generation = self._store.bot.chats(), self._presence.current(seat.id)
        return {
            "name": seat.name,
            "chat_id": chats.chat_id(seat),
            "thread_id": None if chats.is_classic(seat) else seat.thread_id,
            "generation": generation and generation.id,
            "pid": generation and generation.pid,
            "live": self._presence.is_attended(seat.id),
            "inbox": self._store.inbox.depth(seat.id),
            "outbox": self._store.outbox.load(seat.id)[0],
        }

    def add_key(self, name: str, room: Room | None) -> Json:
        chat_of(Seat(LEADER_SEAT, "", Room.PRIVATE, None), self._store.bot.chats())
        seat = self._attachments.seat_for(name, room)
        if seat.id in self._store.credentials.standing_keys():
            raise invalid(f"{seat.name!r} already has a key; replace it with `threadline key rotate`", 409)
        return self._issue(seat)

    def rotate_key(self, name: str) -> Json:
        seat = self.named(name)
        self._end_access(seat, f"the key of {seat.name!r} was rotated")
        return self._issue(seat)

    def revoke_key(self, name: str) -> bool:
        seat = self.named(name)
        because = f"the key of {seat.name!r} was revoked"
        if not self._end_access(seat, because):
            raise invalid(f"{seat.name!r} has no key; see `threadline key list`", 404)
        self._dispatcher.fence(
            [op for op in self._store.outbox.at_seat(seat.id) if op.author != Author.LEADER], because
        )
        self._store.cards.drop_unsent(seat.id)
        return True

    def rename(self, name: str, to: str) -> bool:
        seat, to = self.named(name), checked_name(to)
        if (other := self._store.seats.named(to)) and other.id != seat.id:
            raise invalid(f"the name {other.name!r} is taken; choose another", 409)
        if seat.name.lower() in self._budgeted and to.lower() not in self._budgeted:
            raise invalid(
                f"the config has a budget for {seat.name!r}; give {to!r} one there first, so that it still holds", 409
            )
        self._store.seats.rename(seat.id, to)
        self._store.inherit_spend(seat.id, to)
        if (target := self._dispatcher.target(seat.id)) and target.thread_id:
            self._store.seats.retitle_thread(target.chat_id, target.thread_id, to)
            self._dispatcher.tidy(
                seat.id, "editForumTopic", chat_id=target.chat_id, message_thread_id=target.thread_id, name=to
            )
        return True

    def remove(self, name: str) -> bool:
        """Forgets the name and its backlog. Its thread stays in the chat, for the user to keep or delete."""
        seat = self.named(name)
        if self._presence.is_attended(seat.id):
            raise invalid(f"{seat.name!r} is running; stop it first", 409)
        because = f"{seat.name!r} was removed"
        self._end_access(seat, because)
        for op in self._store.outbox.at_seat(seat.id):
            self._dispatcher.fail(op, Refusal(Reason.TARGET_UNAVAILABLE, because))
        self._store.seats.remove(seat.id)
        return True

    def _end_access(self, seat: Seat, because: str) -> bool:
        if generation := self._presence.current(seat.id):
            self._attachments.end(generation, because)
        if key := self._store.credentials.standing_keys().get(seat.id):
            self._dispatcher.fence(
                [op for op in self._store.outbox.issued_by(None, key.id) if not op.outlives_caller], because
            )
            self._store.credentials.delete_key(key.id)
        return bool(generation or key)

    def _issue(self, seat: Seat) -> Json:
        return {
            "key": self._store.credentials.issue_key(self._bot_id, seat.id, KeyKind.STANDING),
            **self.describe(seat),
        }

    def named(self, name: str) -> Seat:
        seat = self._store.seats.named(checked_name(name))
        if seat is None:
            raise invalid(f"no follower is named {name!r}; see `threadline followers list`", 404)
        return seat
