"""Finds and describes followers by name, for the features that list them or let the owner pick one."""

from collections.abc import Callable

from bridge.leader.access.liveness import Liveness
from bridge.leader.feature import Component
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.operations import OperationTable
from bridge.protocol.parts import Buttons
from bridge.protocol.results import FollowerPlace
from routing.callers import checked_name
from routing.failures import invalid
from routing.targets import LEADER_SEAT, Room, Seat

MAX_CHOICES = 60


class Followers(Component):
    updates: InboxTable
    operations: OperationTable
    liveness: Liveness

    def all(self) -> list[Seat]:
        return [seat for seat in self.seats.all() if seat.id != LEADER_SEAT]

    def named(self, name: str) -> Seat:
        if (seat := self.seats.named(checked_name(name))) is None:
            raise invalid(f"no follower is named {name!r}; see `threadline followers list`", 404)
        return seat

    def place_of(self, seat: Seat) -> FollowerPlace:
        chats, generation = self.bot.chats(), self.liveness.current(seat.id)
        return FollowerPlace(
            name=seat.name,
            chat_id=chats.chat_id(seat),
            thread_id=None if chats.is_classic(seat) else seat.thread_id,
            generation=generation.id if generation else None,
            pid=generation.pid if generation else None,
            live=self.liveness.is_attended(seat.id),
            inbox=self.updates.depth(seat.id),
            outbox=self.operations.load(seat.id)[0],
        )

    def buttons(self, data_for: Callable[[Seat], str]) -> Buttons:
        """For those in the private chat: two to a row, and the running ones first."""
        is_running = {seat: self.liveness.is_attended(seat.id) for seat in self.all() if seat.room == Room.PRIVATE}
        seats = sorted(is_running, key=lambda seat: not is_running[seat])[:MAX_CHOICES]
        buttons = [(f"{'🟢' if is_running[seat] else '💤'} {seat.name}", data_for(seat)) for seat in seats]
        return [buttons[start : start + 2] for start in range(0, len(buttons), 2)]

    def group_only_notice(self) -> str | None:
        """For a bot that has followers, such as a persona, but none in the private chat."""
        seats = self.all()
        if not seats or any(seat.room == Room.PRIVATE for seat in seats):
            return None
        who = f"{seats[0].name} works" if len(seats) == 1 else "this bot's followers work"
        if title := self.bot.chat_names()[1]:
            return f"Nobody reads this chat: {who} only in the group “{title}”. Write there instead."
        return f"Nobody reads this chat: {who} only in a group. Pair one with: threadline pair --group"

    def retitle(self, seat_id: int, title: str) -> None:
        if (target := self.outbox.target(seat_id)) and target.thread_id:
            self.seats.retitle_thread(target.chat_id, target.thread_id, title)
            where = {"chat_id": target.chat_id, "message_thread_id": target.thread_id}
            self.outbox.chore(seat_id, "editForumTopic", is_awaited=False, name=title, **where)

    def give_chat_to(self, seat: Seat) -> None:
        """In Classic Mode."""
        self.bot.set_classic_seat(seat.id)
        self.outbox.wake_all()
