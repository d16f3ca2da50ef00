"""Clears away the topics that Telegram's apps open, one for each message typed in All.

Deleting a topic deletes its messages. So a topic is on record only while it holds nothing but the one command or
routed message that it was made for, and only a topic on record is ever deleted.
"""

from bridge.leader.feature import Component, Every, OnHook
from bridge.leader.hooks import (
    ProfileStarted,
    RestoringBackup,
    RoutingEnded,
    StrangerWrote,
    UnboundTopicUsed,
    Unpairing,
)
from bridge.leader.store.app_topics import AppTopic, AppTopicTable
from bridge.leader.store.offers import OfferKind, OfferTable
from bridge.leader.store.operations import OperationKind, OperationState, OperationTable
from routing.calls import ApiCall, Json
from routing.commands import is_command
from routing.gestures import continues
from routing.inbound import TELEGRAM_KEEPS_SECONDS, Arrival
from routing.targets import LEADER_SEAT, Target

# From a command's answer, or the last tap under it.
READING_SECONDS = 600.0
# From the routing of a message. It is time to see where it went, or to write more.
ROUTED_SECONDS = 20.0
# A leader that is connected hears from Telegram more often than this.
POLL_GAP_SECONDS = 70.0
REVIEW_SECONDS = 5.0


class AppTopics(Component):
    topics: AppTopicTable
    offers: OfferTable
    operations: OperationTable

    @OnHook(UnboundTopicUsed)
    def follow(self, event: UnboundTopicUsed) -> None:
        self._follow(event.arrival)

    @OnHook(StrangerWrote)
    def follow_pairing(self, event: StrangerWrote) -> None:
        """The command that pairs a chat comes before its sender is the owner."""
        arrival, code = event.arrival, self.bot.pairing()
        if not arrival.thread_id or arrival.chat_id != arrival.sender_id:
            return
        place, is_pairing = Target(arrival.chat_id, arrival.thread_id), code and self.clock.time() < code.expires_at
        has_just_paired = arrival.chat_id == self.bot.chats().owner_id
        if (is_pairing and arrival.is_service) or has_just_paired:
            self._follow(arrival)
        elif self.topics.get(place):
            self._keep(place)

    def _follow(self, arrival: Arrival) -> None:
        place, body = Target(arrival.chat_id, arrival.thread_id), arrival.body
        if body.get("forum_topic_created", {}).get("is_name_implicit"):
            self.topics.add(place)
        elif (topic := self.topics.get(place)) is None:
            return
        elif arrival.kind == "callback_query":
            self._postpone(place, READING_SECONDS)
        elif arrival.kind == "message" and not arrival.is_service and _is_first_send(topic, body):
            self.topics.set_last_message(place, body)
            self._postpone(place, READING_SECONDS)
        else:
            self._keep(place)

    @OnHook(RoutingEnded)
    def settle(self, event: RoutingEnded) -> None:
        if event.are_originals_needed:
            self._keep(event.typed_in)
        else:
            self._postpone(event.typed_in, ROUTED_SECONDS)

    @OnHook(ProfileStarted)
    def withdraw_deletions(self, _: ProfileStarted) -> None:
        """What the owner wrote while no leader ran has to be read first."""
        for topic in self.topics.all():
            self._withdraw_deletion(topic.place)

    @OnHook(RestoringBackup)
    def keep_all(self, _: RestoringBackup) -> None:
        """The owner may have written in any of them since the backup."""
        for topic in self.topics.all():
            self._keep(topic.place)

    @OnHook(Unpairing)
    def keep_unrouted(self, event: Unpairing) -> None:
        """Messages that wait to be routed are about to be forgotten, and are then to be seen nowhere else."""
        for topic in self.topics.all() if event.seat.id == LEADER_SEAT else ():
            self._keep(topic.place)

    @Every(REVIEW_SECONDS, first_after=REVIEW_SECONDS)
    def review(self) -> None:
        now = self.clock.time()
        for topic in self.topics.all():
            place = topic.place
            # After a day, something that the owner wrote there may have expired before a leader read it.
            if self.operations.result(_operation_name(place)) or now - topic.opened_at > TELEGRAM_KEEPS_SECONDS:
                self._keep(place)
            elif topic.clear_at is None or self.operations.named(_operation_name(place)):
                continue
            elif self._is_answer_unsent(place):
                self._postpone(place, READING_SECONDS)
            elif topic.clear_at <= now and self._is_up_to_date(place) and not self._holds_unrouted(place):
                params = {"chat_id": place.chat_id, "message_thread_id": place.thread_id}
                deletion = ApiCall("deleteForumTopic", params)
                self.outbox.post_own(LEADER_SEAT, OperationKind.TIDYING, [deletion], _operation_name(place))

    def _is_answer_unsent(self, place: Target) -> bool:
        # The deletion of a view has no parts.
        waiting = (op for op in self.operations.at_seat(LEADER_SEAT) if op.progress.parts and not op.is_chore)
        return any(self.operations.part(op.id, 0).params.get("message_thread_id") == place.thread_id for op in waiting)

    def _is_up_to_date(self, place: Target) -> bool:
        """Whether all that the owner has written there has been read."""
        chats, (_, polled_at) = self.bot.chats(), self.bot.poll_position()
        is_connected = polled_at is not None and self.clock.time() - polled_at < POLL_GAP_SECONDS
        return is_connected and chats.threaded and chats.owner_id == place.chat_id

    def _holds_unrouted(self, place: Target) -> bool:
        held = (*self.offers.since(OfferKind.ROUTE), *self.offers.since(OfferKind.FORWARD))
        return any(offer.payload["thread_id"] == place.thread_id for offer in held)

    def _postpone(self, place: Target, seconds: float) -> None:
        self._withdraw_deletion(place)
        self.topics.set_clear_at(place, self.clock.time() + seconds)

    def _keep(self, place: Target) -> None:
        self._withdraw_deletion(place)
        self.topics.forget(place)

    def _withdraw_deletion(self, place: Target) -> None:
        if op := self.operations.named(_operation_name(place)):
            if op.state == OperationState.SENDING:
                self.outbox.fence([op], "the topic is in use again")
            else:
                self.outbox.discard(op)


def _is_first_send(topic: AppTopic, message: Json) -> bool:
    last = topic.last_message
    return last is None or (not is_command(last) and continues(last, message))


def _operation_name(place: Target) -> str:
    return f"clear topic {place.chat_id} {place.thread_id}"
