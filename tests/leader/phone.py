"""The owner's app and Telegram, around a profile that runs in the test's own process."""

from itertools import count

from bridge.leader.inbound.router import Router
from bridge.leader.outbound.operations import OperationSender
from bridge.leader.outbound.threads import Threads
from routing.calls import Accepted
from routing.targets import LEADER_SEAT, Target
from tests.leader.in_process import OWNER

TOPIC = 900


class Phone:
    """`answers` holds the outcomes of the methods that are not to succeed."""

    def __init__(self, profile):
        self.profile, self.calls, self.answers, self._ids = profile, [], {}, count(100)
        # The bot's messages as they now read.
        self.shown = {}
        profile.store.seats.bind_thread(LEADER_SEAT, Target(OWNER, 1), "Threadline")

    def poll(self, *updates):
        updates = [each | {"update_id": next(self._ids)} for each in updates]
        self.profile.wiring.get(Router).store_batch(self.profile.store.bot.poll_position()[0], updates)

    def write(self, kind="message", **content):
        message = {"message_id": next(self._ids), "date": int(self.profile.clock.now), "message_thread_id": TOPIC}
        message |= {"chat": {"id": OWNER}, "from": {"id": OWNER}} | content
        self.poll({kind: message})
        return message

    def type_in_all(self, text, *, is_name_implicit=True):
        self.write(forum_topic_created={"name": text, "is_name_implicit": is_name_implicit})
        return self.write(text=text)

    def last(self):
        self.send()
        return self.shown[max(self.shown)]

    def buttons(self, message=None):
        rows = (message or self.last()).get("reply_markup", {}).get("inline_keyboard", ())
        return {each["text"]: each["callback_data"] for row in rows for each in row}

    def tap(self, label, message=None):
        message = message or self.last()
        data = next(data for text, data in self.buttons(message).items() if label in text)
        self.poll({"callback_query": {"id": "1", "from": {"id": OWNER}, "message": message, "data": data}})

    def call(self, call):
        message_id = call.params["message_id"] if call.method == "editMessageText" else next(self._ids)
        thread_id = message_id if call.method == "createForumTopic" else call.params.get("message_thread_id")
        message = {"message_id": message_id, "chat": {"id": call.params["chat_id"]}, "message_thread_id": thread_id}
        self.calls.append((call, message))
        if "text" in call.params:
            self.shown[message_id] = self.shown.get(message_id, message) | call.params
        return self.answers.get(call.method, Accepted(message))

    def send(self):
        sender = self.profile.wiring.get(OperationSender)
        for seat in self.profile.store.seats.all():
            self.profile.wiring.get(Threads).open(seat.id, self)
            while sender.advance(seat.id, self) or sender.advance(seat.id, self, is_background=True):
                pass

    def wait(self, seconds, *, is_sending=True, is_polling=True):
        for step in (0, seconds, 5):
            self.profile.clock.now += step
            if is_polling:
                self.poll()
            if is_sending:
                self.send()
            self.profile.wait(0)

    def made(self, method):
        self.send()
        return [call.params for call, _ in self.calls if call.method == method]

    def inbox(self, kind="message", seat_id=None):
        updates = self.profile.store.inbox.oldest(seat_id or self.profile.seat, 100)
        return [each[kind] for each in updates if kind in each]
