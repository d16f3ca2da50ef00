"""Classic Mode, in which the bot has no threads and one follower has the chat: /use, and the news of a switch."""

from bridge.leader.feature import Component, OnButton, OnCommand, OnHook, Tap, Typed
from bridge.leader.followers import Followers
from bridge.leader.hooks import ModeChanged
from bridge.leader.outbound.notices import Notice
from routing.targets import LEADER_SEAT, THREADED_MODE_HELP, Room, Seat


class ClassicMode(Component):
    followers: Followers

    @OnCommand("use", "Pick the follower that has this chat, in Classic Mode", is_in_menu=False)
    def use(self, typed: Typed) -> Notice | str | None:
        if self.bot.chats().threaded:
            return None if typed.seat_id else "Each follower has a thread of its own, so there is nothing to switch."
        seat = self.seats.named(typed.argument.strip()) if typed.argument.strip() else None
        if seat and seat.room == Room.PRIVATE:
            return Notice(self._give_chat_to(seat), is_from_leader_seat=True)
        choices = self.followers.buttons(lambda seat: f"use:{seat.id}")
        nobody = self.followers.group_only_notice() or "No follower has been started yet."
        question = "Which follower should have this chat?" if choices else nobody
        return Notice(question, choices, is_from_leader_seat=True)

    @OnButton("use")
    def pick(self, _: Tap, seat_id: int) -> str | None:
        return self._give_chat_to(seat) if (seat := self.seats.get(seat_id)) else None

    @OnHook(ModeChanged)
    def announce(self, _: ModeChanged) -> None:
        chats = self.bot.chats()
        if chats.threaded:
            text = "Threaded Mode is on. Each follower now has a thread of its own."
        else:
            text = f"Threaded Mode is off, so one follower has this chat. Choose it with /use, or {THREADED_MODE_HELP}."
        if chats.owner_id:
            self.notices.say(LEADER_SEAT, text)

    def _give_chat_to(self, seat: Seat) -> str:
        self.followers.give_chat_to(seat)
        return f"{seat.name} has this chat now."
