"""Checks the ids in an allowed Bot API call against the leader's records, and sends it on its way."""

from bridge.leader.access.scopes import Scopes
from bridge.leader.feature import LATER, Component, OnMethod
from bridge.leader.features.proxy.local_answers import LocalAnswers
from bridge.leader.features.proxy.own_commands import OwnCommands
from bridge.leader.features.proxy.stored_calls import StoredCalls
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.messages import Admitted, DirectCall, DirectDownload, Download, ShowStatus
from bridge.leader.outbound.threads import title_of
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.ownership import OwnershipTable
from bridge.leader.store.stand_ins import StandInTable
from bridge.telegram.poller import CONNECTING
from routing.callers import Author, Caller
from routing.calls import ApiCall, Json
from routing.failures import forbidden, invalid, unavailable
from routing.methods import Effect, Proxied
from routing.stand_ins import stand_in_of_file
from routing.targets import MessageId, Room, Target, chat_of


class Proxy(Component):
    updates: InboxTable
    ownership: OwnershipTable
    stand_ins: StandInTable
    stored_calls: StoredCalls
    own_commands: OwnCommands
    local_answers: LocalAnswers
    inbox: Inbox
    scopes: Scopes

    @OnMethod(Proxied)
    def call(self, proxied: Proxied, request: Admitted) -> object:
        caller, call, reply = request.caller, proxied.call, request.reply
        self.diagnostics.count_dropped(caller.seat.name, call.method, proxied.dropped)
        for file_id in proxied.file_ids:
            self._check_file(caller, file_id)
        match proxied.effect:
            case Effect.SEND:
                if proxied.is_copy:
                    call = call.with_params(from_chat_id=(chat_id := self._checked_source(caller, proxied)))
                    self.stored_calls.send_waiting_edits([MessageId(chat_id, each) for each in proxied.message_ids])
                if call.params.get("allow_adding_options") and caller.seat.room == Room.GROUP:
                    raise forbidden(
                        "allow_adding_options is refused: this key does not hear all of the group's members"
                    )
                topic = self._checked_topic(caller, call)
                call = self._with_own_reply(caller, call.without("chat_id", "message_thread_id"))
                return self.stored_calls.admit(request, call, topic)
            case Effect.CHANGE:
                chat_id = self._own_chat(caller, call.params)
                messages = [MessageId(chat_id, each) for each in proxied.message_ids]
                for message in messages:
                    self._check_change(caller, call, message)
                return self.stored_calls.admit_change(request, call.with_params(chat_id=chat_id), messages)
            case Effect.RENAME:
                self._check_rename(caller, call)
                return self.stored_calls.admit(request, call.without("chat_id", "message_thread_id"))
            case Effect.STATUS:
                if caller.role != Author.FOLLOWER:
                    call = call.without("can_stop", "keep_on_stop")  # Only the follower would hear the press.
                topic = self._checked_topic(caller, call)
                call = call.without("message_thread_id").with_params(message_thread_id=topic and topic.thread_id)
                self.actors.tell(ShowStatus(caller.seat.id, DirectCall(call, caller, reply)))
            case Effect.ANSWER_TAP:
                tap_id = call.params.get("callback_query_id", "")
                if caller.role != Author.FOLLOWER or not self.ownership.owns_tap(caller.seat.id, tap_id):
                    raise forbidden("a key answers taps on its own messages only")
                self.actors.tell(DirectCall(call, caller, reply))
            case Effect.GET_FILE:
                self._check_file(caller, call.params.get("file_id", ""))
                call = self.stand_ins.for_telegram(caller.seat.id, call)
                if stand_in_of_file(call.params["file_id"]):
                    raise invalid("wrong file_id or the file is temporarily unavailable")
                self.actors.tell(DirectCall(call, caller, reply))
            case Effect.GET_STICKERS:
                if not caller.seat.roams:
                    raise forbidden("only a whole-group key reads sticker sets")
                self.actors.tell(DirectCall(call, caller, reply))
            case Effect.LOCAL if call.method == "getUpdates":
                caller.check_is_follower()
                self.inbox.get_updates(caller, call.params, reply)
            case Effect.LOCAL:
                return self._answer_locally(caller, call)
        return LATER

    @OnMethod(Download)
    def download(self, params: Download, request: Admitted) -> object:
        if (path := self.ownership.download_path(request.caller.seat.id, params.alias)) is None:
            raise forbidden("a key downloads only the paths that getFile gave it, for a day")
        self.actors.tell(DirectDownload(path, request.caller, request.reply))
        return LATER

    def _check_change(self, caller: Caller, call: ApiCall, message: MessageId) -> None:
        owned = self.ownership.message(*message)
        if not (owned and caller.may_touch(owned.seat_id, owned.author)):
            raise forbidden("a key acts on its own messages only")
        is_in_all = owned.thread_id is None and message.chat_id > 0 and self.bot.chats().threaded
        is_in_all = is_in_all and not self.stand_ins.is_unsent(caller.seat.id, message.message_id)
        if is_in_all and call.method.startswith(("edit", "stop", "pin")):
            raise forbidden("in Threaded Mode nothing is written to All, so that message can only be deleted")

    def _checked_source(self, caller: Caller, proxied: Proxied) -> int:
        """The chat that is copied from. A forward shows its message, so a guest is held to those of its own key."""
        chat_id = self._own_chat(caller, proxied.call.params, "from_chat_id")
        for message_id in proxied.message_ids:
            owned = self.ownership.message(chat_id, message_id)
            is_own = owned and owned.seat_id == caller.seat.id and caller.may_touch(owned.seat_id, owned.author)
            if not (owned and is_own) or (caller.role == Author.GUEST and owned.key_id != caller.key_id):
                raise forbidden("a key copies and forwards its own messages only")
        return chat_id

    def _check_rename(self, caller: Caller, call: ApiCall) -> None:
        if caller.role != Author.FOLLOWER or caller.seat.roams:
            raise forbidden("a topic is renamed only by the follower whose own it is")
        self._checked_topic(caller, call)
        if self.bot.chats().is_classic(caller.seat):
            raise invalid("the chat is not a forum")
        titles = self.seats.thread_titles(self._own_chat(caller, call.params))
        taken = [title for thread_id, title in titles.items() if thread_id != caller.seat.thread_id]
        taken += [title_of(seat) for seat in self.seats.all() if seat.id != caller.seat.id]
        if " ".join(call.params.get("name", "").split()).casefold() in map(str.casefold, taken):
            raise forbidden("that is another thread's name, and the owner could take this one for it")

    def _own_chat(self, caller: Caller, params: Json, key: str = "chat_id") -> int:
        chat_id = chat_of(caller.seat, self.bot.chats())
        if params.get(key, chat_id) != chat_id:
            raise forbidden("a key reaches its own chat only")
        return chat_id

    def _checked_topic(self, caller: Caller, call: ApiCall) -> Target | None:
        """Checks the address that the caller gave. Its own thread is None: that is filled in just before transport."""
        chat_id, thread_id = self._own_chat(caller, call.params), call.params.get("message_thread_id")
        if self.scopes.may_roam_to(caller.seat, topic := Target(chat_id, thread_id or None)):
            return topic
        if thread_id and self.seats.thread_owner(chat_id, thread_id) != caller.seat.id:
            raise forbidden("a key reaches its own thread only")
        return None

    def _with_own_reply(self, caller: Caller, call: ApiCall) -> ApiCall:
        if (anchor := call.params.get("reply_parameters")) is None:
            return call
        self._own_chat(caller, anchor)
        # A stored send goes to whichever thread is its follower's by then.
        is_unsent = self.stand_ins.is_unsent(caller.seat.id, anchor["message_id"])
        if not (self.scopes.can_reply_to(caller, caller.seat, anchor["message_id"]) or is_unsent):
            return call.without("reply_parameters")
        if caller.role == Author.GUEST:
            # Telegram refuses a quote that is not in the message, so one could be used to guess at its words.
            anchor = {key: value for key, value in anchor.items() if not key.startswith("quote")}
        return call.with_params(reply_parameters=anchor)

    def _check_file(self, caller: Caller, file_id: str) -> None:
        authors = self.ownership.file_authors(caller.seat.id, file_id)
        is_own = any(caller.may_touch(caller.seat.id, author) for author in authors)
        if is_own and caller.role == Author.GUEST and (stand_in := stand_in_of_file(file_id)):
            # Unlike Telegram's own ids, a stand-in can be guessed.
            stored = self.ownership.message(chat_of(caller.seat, self.bot.chats()), stand_in)
            is_own = stored is not None and stored.key_id == caller.key_id
        if not is_own:
            raise forbidden("a key uses only the files that it has sent or received")

    def _answer_locally(self, caller: Caller, call: ApiCall) -> object:
        seat_id = caller.seat.id
        match call.method:
            case "getMe":
                if (bot := self.bot.identity()) is None:
                    raise unavailable(CONNECTING, 503)
                return bot
            case "getWebhookInfo":
                waiting = self.updates.depth(seat_id)
                return {"url": "", "has_custom_certificate": False, "pending_update_count": waiting}
            case "getMyCommands":
                return self.own_commands.listed(caller, call)
            case "setMyCommands" | "deleteMyCommands":
                self.own_commands.replace(caller, call)
            case "deleteWebhook" | "setWebhook" if call.params.get("drop_pending_updates"):
                caller.check_is_follower()
                self.inbox.drop_pending(seat_id)
            case method if method in LocalAnswers.METHODS:
                if "chat_id" in call.params:
                    self._own_chat(caller, call.params)
                return self.local_answers.answer(caller, call)
        return True
