"""Shows a text in a thread, and then gives it to the follower as the owner's prompt, under that message's id.

So reactions, progress and the answer all attach to the message, and nothing runs that the owner cannot see.
"""

import secrets

from bridge.cards.formats import escape
from bridge.leader.feature import Component
from bridge.leader.inbound.inbox import Inbox, as_typed_in
from bridge.leader.outbound.notices import quoted
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.operations import OperationKind, OperationTable
from bridge.leader.store.prompts import PromptTable, UnshownPrompt
from bridge.leader.store.turns import UNFINISHED, TurnTable
from bridge.protocol.parts import silent, view_parts
from bridge.text import plural
from routing.commands import as_plain_prompt
from routing.failures import invalid
from routing.queued_prompts import QUEUED_AS
from routing.targets import Seat, chat_of

MAX_UNFINISHED = 100
MAX_LENGTH = 64_000
# One message holds this many characters of any kind, and a heading.
MAX_SHOWN = 1800
FOLDED_FROM = 300
# Stands for the id of a message that could not be shown. Nothing replies or reacts to it.
NO_MESSAGE = 0


class PromptQueue(Component):
    prompts: PromptTable
    operations: OperationTable
    updates: InboxTable
    turns: TurnTable
    inbox: Inbox

    def add(self, seat: Seat, text: str, heading: str) -> str:
        """`heading` is HTML that says where the prompt comes from. Returns the prompt's name."""
        self.check(seat, text)
        if len(self.unfinished(seat.id)) >= MAX_UNFINISHED:
            raise invalid(f"{MAX_UNFINISHED} queued prompts already wait for {seat.name!r}; let it catch up", 409)
        name = f"prompt {secrets.token_hex(8)}"
        self.prompts.add(UnshownPrompt(name, seat.id, text, shown_by=name))
        self.notices.say(seat.id, f"{heading}\n{as_quote(text)}", parse_mode="html", name=name)
        return name

    def check(self, seat: Seat, text: str) -> None:
        chat_of(seat, self.bot.chats())
        if seat.roams:
            raise invalid(f"{seat.name!r} has the whole group, and so no thread to be prompted in")
        if not text.strip():
            raise invalid("the prompt is empty")
        if len(text) > MAX_LENGTH:
            raise invalid(f"a prompt holds at most {MAX_LENGTH:,} characters; put the rest in a file, and name that")

    def unfinished(self, seat_id: int) -> set[str]:
        """The names of those that are yet to be shown, are unread, or are in a turn that waits or runs."""
        unread = (update.get("message", {}) for update in self.updates.oldest(seat_id, self.updates.depth(seat_id)))
        taken = (message for turn in self.turns.all_in(seat_id, *UNFINISHED) for message in turn.messages)
        return {*self.prompts.names_at(seat_id), *(each[QUEUED_AS] for each in (*unread, *taken) if QUEUED_AS in each)}

    def hand_over_shown(self) -> None:
        for prompt in self.prompts.no_longer_sending():
            if shown := self.operations.last_message(prompt.shown_by):
                self._hand_over(prompt, shown.message_id)
            elif prompt.shown_by == prompt.name:
                self._show_stand_in(prompt)
            else:
                self._hand_over(prompt, NO_MESSAGE)

    def hand_over_unshown(self) -> None:
        for prompt in self.prompts.no_longer_sending():
            self._hand_over(prompt, NO_MESSAGE)

    def _show_stand_in(self, prompt: UnshownPrompt) -> None:
        """A send that may have landed is not repeated, but the turn still needs a message with a known id."""
        text = f"📥 Telegram did not confirm that it showed {quoted([{'text': prompt.text}])}. It is queued, once."
        operation = f"{prompt.name} stand-in"
        self.outbox.post_own(prompt.seat_id, OperationKind.ALERT, silent(view_parts(text)), operation)
        self.prompts.set_shown_by(prompt.name, operation)

    def _hand_over(self, prompt: UnshownPrompt, message_id: int) -> None:
        self.prompts.delete(prompt.name)
        seat, chats = self.seats.get(prompt.seat_id), self.bot.chats()
        assert seat
        chat_id, target = chats.chat_id(seat), self.outbox.target(seat.id)
        message = {
            "message_id": message_id,
            "date": int(self.clock.time()),
            "chat": {"id": chat_id, "type": "private" if chat_id == chats.owner_id else "supergroup"},
            "from": {"id": chats.owner_id, "is_bot": False, "first_name": self.bot.chat_names()[0] or "Owner"},
            # Some bot libraries know a command by its slash alone.
            "text": as_plain_prompt(prompt.text),
            QUEUED_AS: prompt.name,
        }
        self.inbox.deliver(seat.id, "message", as_typed_in(message, target.thread_id if target else None))


def as_quote(text: str) -> str:
    quote = f"<blockquote{' expandable' if len(text) > FOLDED_FROM else ''}>{escape(text[:MAX_SHOWN])}</blockquote>"
    return f"{quote}\n… and {plural(len(text) - MAX_SHOWN, 'more character')}" if len(text) > MAX_SHOWN else quote
