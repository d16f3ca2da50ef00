"""Takes the press of a draft's Stop button to the follower whose thread showed the draft."""

from bridge.leader.feature import Component
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.launchers import Launchers
from routing.calls import Json
from routing.targets import LEADER_SEAT


class DraftStops(Component):
    inbox: Inbox
    launchers: Launchers

    def deliver(self, stop: Json) -> None:
        """It names no sender. Drafts show only in private chats, so one in the owner's chat is the owner's."""
        chats, chat_id, thread_id = self.bot.chats(), stop["chat"]["id"], stop.get("message_thread_id")
        if chat_id != chats.owner_id:
            return
        seat_id = self.seats.thread_owner(chat_id, thread_id) if chats.threaded else chats.classic_seat
        # A launched agent's drafts have no such button, so this is not its own, and must not wake it.
        if seat_id and seat_id != LEADER_SEAT and not self.launchers.record_of(seat_id):
            self.inbox.deliver(seat_id, "stopped_message_generation", stop)
