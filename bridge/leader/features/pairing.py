"""Pairs a profile with its owner, or with one of the owner's groups, by a one-time code."""

import secrets
import string

from bridge.leader.feature import Component, OnHook, OnMethod
from bridge.leader.hooks import StrangerWrote, Unpairing
from bridge.leader.messages import Admitted
from bridge.leader.registry import Registry
from bridge.leader.store.bot import PairingCode
from bridge.leader.store.cards import CardTable
from bridge.leader.store.credentials import digest
from bridge.leader.store.offers import OfferKind, OfferTable
from bridge.leader.store.operations import OperationTable
from bridge.protocol.methods import GetPairing, OpenPairing, Unpair
from bridge.protocol.results import PairingLink, PairingStatus
from bridge.telegram.poller import CONNECTING
from routing.calls import Json
from routing.failures import Reason, Refusal, invalid, unavailable
from routing.inbound import Arrival
from routing.targets import LEADER_SEAT, THREADED_MODE_HELP, Room, Seat
from routing.words import is_typed

# Nothing that reads as another character, since the code may be typed.
_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"
CODE_LENGTH = 12
GUESSES_PER_USER = 5
GUESSES_IN_ALL = 50


class Pairing(Component):
    operations: OperationTable
    cards: CardTable
    offers: OfferTable
    registry: Registry

    @OnMethod(OpenPairing)
    def open(self, params: OpenPairing, _: Admitted) -> PairingLink:
        if problem := self.diagnostics.poll_problem:
            raise unavailable(problem, 503 if problem == CONNECTING else 502)
        username, group = (self.bot.identity() or {})["username"], params.group
        chats, (owner, title) = self.bot.chats(), self.bot.chat_names()
        if group and chats.owner_id is None:
            raise Refusal(Reason.TARGET_UNAVAILABLE, "pair your private chat first; run `threadline pair`")
        if chats.group_id if group else chats.owner_id:
            other, flag = (title, " --group") if group else (owner, "")
            raise invalid(f"this profile is already paired with {other}; run `threadline unpair{flag}` first", 409)
        code = "".join(secrets.choice(_ALPHABET) for _ in range(CODE_LENGTH))
        room = Room.GROUP if group else Room.PRIVATE
        self.bot.set_pairing(PairingCode(digest(code), room.value, self.clock.time() + params.seconds, []))
        return PairingLink(code, f"https://t.me/{username}?{'startgroup' if group else 'start'}={code}")

    @OnMethod(GetPairing)
    def progress(self, params: GetPairing, _: Admitted) -> PairingStatus:
        """A code that can no longer be used is refused."""
        stored = self.bot.pairing()
        if stored is None or stored.code_hash != digest(params.code):
            raise invalid("this code was replaced by a newer one", 410)
        chats, (owner, title) = self.bot.chats(), self.bot.chat_names()
        if stored.room == Room.GROUP and chats.group_id:
            return PairingStatus(title, chats.group_is_forum)
        if stored.room == Room.PRIVATE and chats.owner_id:
            return PairingStatus(owner, chats.threaded)
        if problem := _why_closed(stored, self.clock.time()):
            raise invalid(f"{problem}; run `threadline pair` again", 410)
        return PairingStatus(None, problem=self.diagnostics.poll_problem)

    @OnHook(StrangerWrote)
    def consider(self, event: StrangerWrote) -> None:
        """Takes a message from a chat that is not paired as a guess. A wrong one gets no answer."""
        arrival = event.arrival
        stored, sender = self.bot.pairing(), arrival.sender_id
        if stored is None or sender is None or arrival.kind != "message" or _why_closed(stored, self.clock.time()):
            return
        if stored.room == Room.GROUP:
            is_eligible = arrival.chat_id < 0 and sender == self.bot.chats().owner_id
        else:
            is_eligible = arrival.chat_id == sender
        guess = _code_in(arrival)
        if not is_eligible or not guess or stored.wrong_guesses.count(sender) >= GUESSES_PER_USER:
            return
        if not secrets.compare_digest(digest(guess), stored.code_hash):
            self.bot.set_pairing(stored._replace(wrong_guesses=[*stored.wrong_guesses, sender]))
            return
        self.bot.set_pairing(stored._replace(expires_at=0))
        if self.bot.is_another_chat(arrival.chat_id):
            for seat in self._seats(group=stored.room == Room.GROUP):
                self.seats.forget_conversation(seat.id)
        if stored.room == Room.GROUP:
            self._pair_group(arrival.chat_id, arrival.chat)
        else:
            self._pair_owner(sender, arrival.body["from"])
        self.outbox.wake_all()

    @OnMethod(Unpair, is_done_once=True)
    def unpair(self, params: Unpair, _: Admitted) -> bool:
        """Names keep their threads, which are used again if the same chat is paired again."""
        chats, group = self.bot.chats(), params.group
        if not (chats.group_id if group else chats.owner_id):
            raise Refusal(Reason.TARGET_UNAVAILABLE, f"no {'group' if group else 'chat'} is paired with this profile")
        for seat in self._seats(group=group):
            self.outbox.fence(self.operations.at_seat(seat.id), "the chat was unpaired")
            self.cards.drop_unsent(seat.id)
            self.registry.emit(Unpairing(seat))
        self.bot.set_pairing(None)
        self.bot.set_group(None, None, is_forum=False)
        if not group:
            self.bot.set_owner(None, None)
            for kind in OfferKind:
                for offer in self.offers.since(kind):
                    self.offers.delete(offer.id)
        return True

    def _seats(self, *, group: bool) -> list[Seat]:
        """The group's, or all: a group is paired only for as long as its owner is."""
        return [seat for seat in self.seats.all() if seat.room != Room.PRIVATE or not group]

    def _pair_owner(self, user_id: int, user: Json) -> None:
        self.bot.set_owner(user_id, f"@{user['username']}" if "username" in user else str(user.get("first_name")))
        if self.bot.chats().threaded:
            how = "Each follower that you start gets a thread of its own."
        else:
            how = f"One follower has this chat at a time. For a thread each, {THREADED_MODE_HELP}."
        self.notices.say(LEADER_SEAT, f"🧵 Paired. Only you are heard here. {how}", ring=True)

    def _pair_group(self, chat_id: int, chat: Json) -> None:
        title = str(chat.get("title", chat_id))
        self.bot.set_group(chat_id, title, is_forum=bool(chat.get("is_forum")))
        self.notices.say(LEADER_SEAT, f"🧵 Paired with the group {title}.")


def _code_in(arrival: Arrival) -> str:
    """After /start or, in a private chat, alone. A code that was copied from somewhere may come formatted as code."""
    if command := arrival.command:
        given = command.argument if command.name == "start" else ""
    else:
        given = arrival.words if arrival.chat_id > 0 and is_typed(arrival.body) else ""
    return given.strip(f"`{string.whitespace}").upper()


def _why_closed(code: PairingCode, now: float) -> str | None:
    if len(code.wrong_guesses) >= GUESSES_IN_ALL:
        return "the code was withdrawn after too many wrong guesses"
    return "the code expired" if now >= code.expires_at else None
