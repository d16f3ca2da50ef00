"""Stores a batch of Telegram's updates, each with whoever owns its thread or message."""

import logging
from dataclasses import replace

from bridge.errors import StoreUnavailable
from bridge.leader.feature import AgentMenu, Component, Typed
from bridge.leader.hooks import (
    CommandRouted,
    MessageEdited,
    ModeChanged,
    NobodyAddressed,
    OwnerResponded,
    StrangerWrote,
    UnboundTopicUsed,
)
from bridge.leader.inbound.buttons import INACTIVE, ButtonRouter
from bridge.leader.inbound.draft_stops import DraftStops
from bridge.leader.inbound.inbox import Inbox, as_typed_in
from bridge.leader.inbound.reply_keyboards import ReplyKeyboards
from bridge.leader.inbound.typed_answers import TypedAnswers
from bridge.leader.inbound.votes import Votes
from bridge.leader.messages import Favour
from bridge.leader.outbound.notices import Notice
from bridge.leader.outbound.threads import Threads
from bridge.leader.registry import Registry
from bridge.leader.store.offers import OfferKind, OfferTable
from bridge.leader.store.ownership import OwnershipTable
from routing.callers import Author
from routing.calls import Json
from routing.commands import LEADERS_PREFIX, is_overridden
from routing.inbound import TELEGRAM_KEEPS_SECONDS, Arrival, is_heard, read_update
from routing.reply_keyboards import pressed_in
from routing.targets import LEADER_SEAT, Chats, GroupTopics, Target

log = logging.getLogger(__name__)

# A tap or a vote can overtake the answer that names its message. This is how long it waits for that answer.
UNCLAIMED_SECONDS = 3.0


class Router(Component):
    buttons: ButtonRouter
    ownership: OwnershipTable
    offers: OfferTable
    reply_keyboards: ReplyKeyboards
    inbox: Inbox
    typed_answers: TypedAnswers
    votes: Votes
    draft_stops: DraftStops
    agent_menu: AgentMenu
    threads: Threads
    group_topics: GroupTopics
    registry: Registry
    has_unclaimed: bool = True
    _favoured_in_batch: Target | None = None

    def identify(self, bot: Json) -> None:
        with self.commits.transaction():
            known = self.bot.identity()
            if bot == known:
                return
            was_threaded = self.bot.chats().threaded
            self.bot.set_identity(bot)
            if known and was_threaded != self.bot.chats().threaded:
                self.registry.emit(ModeChanged())
            self.outbox.wake_all()

    def store_batch(self, polled_with: int | None, updates: list[Json]) -> None:
        """The updates and the offset that will confirm them commit together."""
        with self.commits.transaction():
            offset, polled_at = self.bot.poll_position()
            if offset != polled_with:
                return  # A poll that was given up for lost has stored this batch after all.
            if polled_at and self.clock.time() - polled_at > TELEGRAM_KEEPS_SECONDS and self.bot.chats().owner_id:
                self.notices.say(
                    LEADER_SEAT,
                    f"⚠️ The leader was away for {(self.clock.time() - polled_at) / 3600:.0f} hours. Telegram keeps "
                    "messages for 24, so anything that you sent before that is lost.",
                    ring=True,
                )
            if self.has_unclaimed:
                self.retry_unclaimed()
            self._favoured_in_batch = None
            for update in updates:
                self._route_alone(update, may_wait=True)
            # Once all is confirmed, no offset is sent: Telegram's ids can start again from a lower number.
            self.bot.set_offset(updates[-1]["update_id"] + 1 if updates else None)

    def retry_unclaimed(self) -> None:
        with self.commits.transaction():
            offers = self.offers.since(OfferKind.UNCLAIMED)
            self.commits.after_rollback(lambda: setattr(self, "has_unclaimed", True))
            self.has_unclaimed = bool(offers)
            for offer in offers:
                arrival = read_update(offer.payload)
                is_claimed = arrival and self.ownership.message(arrival.chat_id, arrival.message_id)
                if (
                    is_claimed
                    or self.votes.poll_of(offer.payload)
                    or not 0 <= self.clock.time() - offer.created_at < UNCLAIMED_SECONDS
                ):
                    self.offers.delete(offer.id)
                    self._route_alone(offer.payload, may_wait=False)

    def _route_alone(self, update: Json, *, may_wait: bool) -> None:
        arrival = None
        try:
            with self.commits.transaction():
                if arrival := read_update(update):
                    self._route(arrival, update if may_wait else None)
                elif "stopped_message_generation" in update:
                    self.draft_stops.deliver(update["stopped_message_generation"])
                elif not self.votes.deliver(update) and may_wait:
                    self._hold_unclaimed(update)
        except StoreUnavailable:
            raise
        except Exception as error:
            # Whatever is wrong with one update would be wrong at every poll, and would block all behind it.
            self.diagnostics.record("inbound", "update", f"skipped as malformed ({type(error).__name__})")
            group_users = self.setup.config.group_users
            if arrival and not arrival.is_service and is_heard(arrival, self.bot.chats(), group_users):
                log.exception("an update from the owner could not be handled")
                text = "⚠️ Something that you sent could not be handled. Please send it again."
                self.notices.say(LEADER_SEAT, text, ring=True)

    def _route(self, arrival: Arrival, waitable: Json | None) -> None:
        chats = self.bot.chats()
        if arrival.chat_id not in (chats.owner_id, chats.group_id):
            self.registry.emit(StrangerWrote(arrival))
            return
        self._track_chat(arrival, chats)
        if arrival.is_service or arrival.kind != "message":
            self._note_unbound_topic(arrival, chats)
        if arrival.is_service or arrival.kind == "my_chat_member":
            return
        place = Target(arrival.chat_id, arrival.thread_id)
        is_open_talk = arrival.chat_id == chats.group_id and place not in self.group_topics
        if is_open_talk and arrival.kind in ("message", "edited_message") and (seat := self.seats.roaming()):
            self.inbox.deliver_message(seat.id, arrival.kind, arrival.body, place)
        elif is_heard(arrival, chats, self.setup.config.group_users):
            self._route_heard(arrival, chats, waitable)
        elif arrival.kind == "callback_query":
            self.buttons.answer_tap(arrival, "Only the bot's owner can use this button.")

    def _route_heard(self, arrival: Arrival, chats: Chats, waitable: Json | None) -> None:
        if arrival.thread_id and (place := Target(arrival.chat_id, arrival.thread_id)) != self._favoured_in_batch:
            self._favoured_in_batch = place
            self.actors.tell(Favour(place))
        if arrival.kind == "message":
            self._route_message(arrival, chats)
        elif arrival.kind == "edited_message":
            self._route_edit(arrival)
        else:
            self._route_response(arrival, waitable)

    def _route_message(self, arrival: Arrival, chats: Chats) -> None:
        is_private = arrival.chat_id == chats.owner_id
        if not is_private and arrival.is_for_another_bot((self.bot.identity() or {})["username"]):
            return
        if arrival.thread_id is not None:
            seat_id = self.seats.thread_owner(arrival.chat_id, arrival.thread_id)
        elif is_private and not chats.threaded:
            seat_id = chats.classic_seat
        else:
            replied = self.ownership.message(arrival.chat_id, arrival.replies_to)
            seat_id = replied.seat_id if replied and is_private else None
        if seat_id is None:
            self._note_unbound_topic(arrival, chats)
        seat_id = None if seat_id == LEADER_SEAT else seat_id
        # A group's other topics are its members' own conversation.
        if not (seat_id or is_private):
            return
        if seat_id and arrival.sender_id == chats.owner_id:
            self.registry.emit(OwnerResponded(seat_id))
        command = arrival.command
        is_followers = command and seat_id and is_overridden(command.name, self.seats.commands(seat_id))
        is_answered = not is_followers and self._answer_command(arrival, seat_id)
        if command:
            self.registry.emit(CommandRouted(command.name, seat_id or LEADER_SEAT))
        if is_answered or (is_private and not is_followers and self.agent_menu.take(arrival)):
            return
        if seat_id:
            message = self.typed_answers.marked(arrival, seat_id)
            self.inbox.deliver_message(seat_id, "message", message, Target(arrival.chat_id, arrival.thread_id))
        else:
            self.registry.emit(NobodyAddressed(arrival))

    def _note_unbound_topic(self, arrival: Arrival, chats: Chats) -> None:
        is_owners_topic = arrival.thread_id and arrival.chat_id == arrival.sender_id == chats.owner_id
        if is_owners_topic and self.seats.thread_owner(arrival.chat_id, arrival.thread_id) is None:
            self.registry.emit(UnboundTopicUsed(arrival))

    def _answer_command(self, arrival: Arrival, seat_id: int | None) -> bool:
        """False if it is no command of the leader's. Any other belongs to the follower whose thread it is in."""
        command = arrival.command
        if command is None or (name := command.name.removeprefix(LEADERS_PREFIX)) not in self.registry.commands:
            return False
        if (answer := self.registry.commands[name][1](Typed(command.argument, seat_id))) is None:
            return False
        notice = Notice(answer) if isinstance(answer, str) else answer
        speaker = seat_id if seat_id and not notice.is_from_leader_seat else LEADER_SEAT
        thread_id = arrival.thread_id if speaker == LEADER_SEAT else None
        self.notices.say(speaker, notice.text, notice.buttons, parse_mode=notice.parse_mode, thread_id=thread_id)
        return True

    def _route_edit(self, arrival: Arrival) -> None:
        owned = self.ownership.message(arrival.chat_id, arrival.message_id)
        seat_id = owned.seat_id if owned else self.seats.thread_owner(arrival.chat_id, arrival.thread_id)
        seat_id = None if seat_id == LEADER_SEAT else seat_id
        if owned and owned.copy_id and (copy := self.ownership.message(arrival.chat_id, owned.copy_id)):
            # The follower knows a routed message by its copy.
            owned, body = copy, arrival.body | {"message_id": owned.copy_id}
            arrival = replace(arrival, body=as_typed_in(body, copy.thread_id), message_id=body["message_id"])
        if seat_id and arrival.chat_id > 0:
            if (prompt := self.agent_menu.as_prompt(arrival)) is None:
                return
            arrival = replace(arrival, body=prompt) if owned else arrival
        self.registry.emit(MessageEdited(arrival, seat_id))
        if seat_id:
            typed_in = Target(arrival.chat_id, owned.thread_id if owned else arrival.thread_id)
            self.inbox.deliver_message(seat_id, "edited_message", arrival.body, typed_in)

    def _route_response(self, arrival: Arrival, waitable: Json | None) -> None:
        """A tap or a reaction goes by the record of its message, never by anything that it carries."""
        owned = self.ownership.message(arrival.chat_id, arrival.message_id)
        is_tap = arrival.kind == "callback_query"
        if owned:
            self.registry.emit(OwnerResponded(owned.seat_id))
        if owned is None and waitable:
            self._hold_unclaimed(waitable)
        elif owned and is_tap and owned.author == Author.FOLLOWER and (pressed := pressed_in(arrival.body)):
            self.reply_keyboards.take_tap(arrival, owned.seat_id, pressed)
        elif owned and owned.author in (Author.FOLLOWER, Author.USER):
            if is_tap:
                self.ownership.add_tap(owned.seat_id, str(arrival.body["id"]))
            self.inbox.deliver(owned.seat_id, arrival.kind, arrival.body)
        elif is_tap and owned and owned.author == Author.LEADER:
            self.buttons.take_tap(arrival, owned.seat_id)
        elif is_tap:
            self.buttons.answer_tap(arrival, INACTIVE)

    def _hold_unclaimed(self, update: Json) -> None:
        self.offers.add(OfferKind.UNCLAIMED, update)
        self.has_unclaimed = True

    def _track_chat(self, arrival: Arrival, chats: Chats) -> None:
        """Follows what Telegram reports of a paired chat: its topics, its kind, and the bot's standing in it."""
        body = arrival.body
        if arrival.kind == "my_chat_member":
            self.outbox.wake_all()
        if arrival.chat_id == chats.group_id:
            if new_id := body.get("migrate_to_chat_id"):
                self.bot.move_group(arrival.chat_id, int(new_id))
            elif arrival.kind == "message" and bool(arrival.chat.get("is_forum")) != chats.group_is_forum:
                title = str(arrival.chat.get("title"))
                self.bot.set_group(arrival.chat_id, title, is_forum=not chats.group_is_forum)
                self.outbox.wake_all()
        if title := body.get("forum_topic_edited", {}).get("name"):
            self.seats.retitle_thread(arrival.chat_id, arrival.thread_id, str(title))
        if "forum_topic_created" in body and arrival.thread_id and body.get("from", {}).get("is_bot"):
            self.threads.adopt(arrival.chat_id, arrival.thread_id, body["forum_topic_created"]["name"])
