"""Checks the ids in an allowed Bot API call against the leader's records, and sends it on its way."""

from collections.abc import Callable
from functools import partial

from bridge.errors import StoreUnavailable
from bridge.leader.features.delivery import Delivery
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.messages import Request
from bridge.leader.outbound.operations import refusal_for
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.reply import Reply
from bridge.leader.store.operations import OperationKind
from bridge.telegram.api import Transport
from bridge.telegram.poller import CONNECTING
from routing.callers import Author, Caller
from routing.calls import Accepted, Call, Json, NotSent, Outcome, Throttled, Unknown
from routing.failures import Refusal, forbidden, try_later, unavailable
from routing.methods import Effect, Proxied
from routing.targets import Target, chat_of


class Proxy:
    def __init__(self, dispatcher: Dispatcher, delivery: Delivery, mailroom: Inbox) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._delivery = delivery
        self._mailroom = mailroom

    def handle(self, caller: Caller, proxied: Proxied, request: Request) -> None:
        call, reply = proxied.call, request.reply
        for file_id in proxied.file_ids:
            self._check_file(caller, file_id)
        match proxied.effect:
            case Effect.SEND:
                topic = self._checked_topic(caller, call)
                call = self._with_own_reply(caller, call.without("chat_id", "message_thread_id"))
                self._delivery.admit(caller, caller.seat.id, OperationKind.RAW, [call], request, topic)
            case Effect.CHANGE:
                chat_id = self._own_chat(caller, call.params)
                for message_id in proxied.changed_message_ids:
                    owned = self._store.ownership.message(chat_id, message_id)
                    if not (owned and caller.may_touch(owned.seat_id, owned.author)):
                        raise forbidden("a key acts on its own messages only")
                    is_in_all = owned.thread_id is None and chat_id > 0 and self._store.bot.chats().threaded
                    if is_in_all and call.method.startswith(("edit", "pin")):
                        raise forbidden(
                            "in Threaded Mode nothing is written to All, so that message can only be deleted"
                        )
                self._delivery.admit(
                    caller, caller.seat.id, OperationKind.RAW, [call.with_params(chat_id=chat_id)], request
                )
            case Effect.STATUS:
                topic = self._checked_topic(caller, call)
                call = call.without("message_thread_id").with_params(message_thread_id=topic and topic.thread_id)
                self._delivery.offer_status(caller, caller.seat.id, call, reply)
            case Effect.ANSWER_TAP:
                tap_id = call.params.get("callback_query_id", "")
                if caller.role != Author.FOLLOWER or not self._store.ownership.owns_tap(caller.seat.id, tap_id):
                    raise forbidden("a key answers taps on its own messages only")
                self._run_now(caller, reply, lambda transport: transport.call(call))
            case Effect.GET_FILE:
                self._check_file(caller, call.params.get("file_id", ""))
                self._run_now(caller, reply, partial(self._look_up_files, caller, call))
            case Effect.GET_STICKERS:
                if not caller.seat.roams:
                    raise forbidden("only a whole-group key reads sticker sets")
                self._run_now(caller, reply, partial(self._look_up_files, caller, call))
            case Effect.LOCAL if call.method == "getUpdates":
                self._mailroom.get_updates(as_follower(caller), call.params, reply)
            case Effect.LOCAL:
                self._store.after_commit(partial(reply.succeed, self._answer_locally(caller, call)))

    def download(self, caller: Caller, alias: str, reply: Reply) -> None:
        path = self._store.ownership.download_path(caller.seat.id, alias)
        if path is None:
            raise forbidden("a key downloads only the paths that getFile gave it, for a day")
        self._run_now(caller, reply, lambda transport: transport.download(path))

    def _own_chat(self, caller: Caller, params: Json) -> int:
        chat_id = chat_of(caller.seat, self._store.bot.chats())
        if params.get("chat_id", chat_id) != chat_id:
            raise forbidden("a key reaches its own chat only")
        return chat_id

    def _checked_topic(self, caller: Caller, call: Call) -> Target | None:
        """Checks the address that the caller gave. Its own thread is None: that is filled in just before transport."""
        chat_id, thread_id = self._own_chat(caller, call.params), call.params.get("message_thread_id")
        if self._delivery.may_roam_to(caller.seat, topic := Target(chat_id, thread_id or None)):
            return topic
        if thread_id and self._store.seats.thread_owner(chat_id, thread_id) != caller.seat.id:
            raise forbidden("a key reaches its own thread only")
        return None

    def _with_own_reply(self, caller: Caller, call: Call) -> Call:
        if (anchor := call.params.get("reply_parameters")) is None:
            return call
        self._own_chat(caller, anchor)
        if not self._delivery.can_reply_to(caller, caller.seat, anchor.get("message_id")):
            return call.without("reply_parameters")
        if caller.role == Author.GUEST:
            # Telegram refuses a quote that is not in the message, so one could be used to guess at its words.
            anchor = {key: value for key, value in anchor.items() if not key.startswith("quote")}
        return call.with_params(reply_parameters=anchor)

    def _check_file(self, caller: Caller, file_id: str) -> None:
        authors = self._store.ownership.file_authors(caller.seat.id, file_id)
        if not any(caller.may_touch(caller.seat.id, author) for author in authors):
            raise forbidden("a key uses only the files that it has sent or received")

    def _look_up_files(self, caller: Caller, call: Call, transport: Transport) -> Outcome:
        """The caller may use the files that the answer names, and download the one that has a path."""
        outcome = transport.call(call)
        if not isinstance(outcome, Accepted) or not isinstance(found := outcome.result, dict):
            return outcome
        with self._store.transaction():
            self._store.ownership.add_files(caller.seat.id, caller.role, found)
            if isinstance(path := found.get("file_path"), str):
                return Accepted(found | {"file_path": self._store.ownership.add_download(caller.seat.id, path)})
        return outcome

    def _run_now(self, caller: Caller, reply: Reply, attempt: Callable[[Transport], Outcome]) -> None:
        def errand(transport: Transport) -> None:
            try:
                self._store.credentials.check_valid(caller)
                match outcome := attempt(transport):
                    case Accepted(result):
                        reply.succeed(result)
                    case Throttled(seconds):
                        raise try_later(seconds)
                    case Unknown(cause):
                        raise refusal_for(NotSent(cause))  # These calls are safe to repeat.
                    case _:
                        raise refusal_for(outcome)
            except Refusal as refusal:
                reply.refuse(refusal)
            except StoreUnavailable as error:
                reply.refuse(error.refusal)

        self._store.after_commit(partial(self._dispatcher.wiring.run_unpaced, errand))

    def _answer_locally(self, caller: Caller, call: Call) -> object:
        seat_id = caller.seat.id
        match call.method:
            case "getMe":
                if (bot := self._store.bot.identity()) is None:
                    raise unavailable(CONNECTING, 503)
                return bot
            case "getWebhookInfo":
                waiting = self._store.inbox.depth(seat_id)
                return {"url": "", "has_custom_certificate": False, "pending_update_count": waiting}
            case "getMyCommands":
                return self._store.seats.commands(seat_id)
            case "setMyCommands" | "deleteMyCommands":
                self._store.seats.set_commands(as_follower(caller).seat.id, call.params.get("commands", []))
            case "deleteWebhook" if call.params.get("drop_pending_updates"):
                self._mailroom.drop_pending(as_follower(caller).seat.id)
        return True


def as_follower(caller: Caller) -> Caller:
    if caller.role != Author.FOLLOWER:
        raise forbidden("only the follower that is attached to a name reads its inbox and takes its turns")
    return caller
