"""The `send` tool, a model's only public output. Every check comes before the network."""

import secrets
import threading
import time
from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager, suppress
from http import HTTPStatus

import msgspec
from msgspec import Struct, field

from bridge import backoff
from bridge.follower.personas.bots import PersonaBot
from bridge.follower.personas.messages import Said, read_message
from bridge.follower.personas.store import PersonaStore
from bridge.follower.personas.store.runs import Outcome
from bridge.follower.personas.transcript import Entry
from bridge.protocol.views import Handle, View
from bridge.render import render
from routing.calls import Json
from routing.failures import Reason, Refusal, invalid

TYPING_AFTER_SECONDS = 0.5
TYPING_EVERY_SECONDS = 4.0
MAX_SOURCE_LENGTH = 32_768
MAX_NOTICE_LENGTH = 3500
LEADER_REMEMBERS_SECONDS = 23 * 3600
# Repeats only what certainly did not go out.
_UNTIL_TAKEN = backoff.while_refused(lambda refusal: refusal.is_temporary and not _may_have_landed(refusal))


class Draft(Struct, frozen=True):
    markdown: str
    visible: str
    sticker_file_id: str | None
    parent: Said | None
    topic: int | None
    # What its calls to the leader are named after.
    name: str = field(default_factory=lambda: secrets.token_hex(8))


class Receipt(Struct, frozen=True):
    outcome: Outcome
    sent: list[Said] = field(default_factory=list)
    refusal: Refusal | None = None

    @property
    def is_final(self) -> bool:
        """Something is in the group, or may be."""
        return self.outcome in (Outcome.SENT, Outcome.PARTIAL, Outcome.UNKNOWN)

    def __str__(self) -> str:
        ids = "".join(f" #{said.id}" for said in self.sent)
        if self.outcome == Outcome.SENT:
            return f"ok{ids}"
        return f"no_retry: {self.outcome}{ids}" if self.is_final else f"error: {self.refusal}"


def read_draft(
    arguments: Json, store: PersonaStore, visible: Container[int], stickers: Mapping[str, str], topic: int | None
) -> Draft:
    """Raises a refusal whose words tell the model what to mend. `stickers` maps short ids to file ids."""
    # Models fill optional fields with null, "" and 0, and write numbers as they saw them.
    text, sticker, reply_to = (str(arguments.get(name) or "").strip() for name in ("message", "sticker", "reply_to"))
    if not (text or sticker):
        raise invalid("give a message or a sticker")
    chunks = render(text[:MAX_SOURCE_LENGTH], "markdown") if text else []
    if len(chunks) > 1 or len(text) > MAX_SOURCE_LENGTH:
        raise invalid("the message is too long, or has too much formatting; shorten it")
    if sticker and sticker not in stickers:
        raise invalid("that sticker is not listed")
    parent, number = None, reply_to.removeprefix("#")[:18]
    if reply_to:
        if not (number.isdecimal() and int(number) in visible):
            raise invalid("reply_to must be a message that you have been shown")
        parent = store.history.latest(int(number))
    return Draft(
        text, chunks[0].visible if chunks else "", stickers.get(sticker), parent, parent.topic if parent else topic
    )


def deliver(bot: PersonaBot, draft: Draft) -> Receipt:
    sent: list[Said] = []
    parent = draft.parent.as_parent() if draft.parent else None
    try:
        if draft.markdown:
            message_id = _send_text(bot, draft)
            sent.append(Said(message_id, int(time.time()), bot.user, draft.visible, draft.topic, parent))
        if draft.sticker_file_id:
            anchor = {"message_id": parent.id, "allow_sending_without_reply": True} if parent and not sent else None
            params = {"sticker": draft.sticker_file_id, "message_thread_id": draft.topic, "reply_parameters": anchor}
            sent.append(read_message(_UNTIL_TAKEN(bot.follower.call_under, draft.name, "sendSticker", **params)))
    except Refusal as refusal:
        if sent or _may_have_landed(refusal):
            return Receipt(Outcome.PARTIAL if sent else Outcome.UNKNOWN, sent, refusal)
        is_mendable = refusal.status == HTTPStatus.BAD_REQUEST and refusal.reason != Reason.TARGET_UNAVAILABLE
        return Receipt(Outcome.REFUSED if is_mendable else Outcome.UNSENT, sent, refusal)
    return Receipt(Outcome.SENT, sent)


def notify(bot: PersonaBot, said: Said, text: str) -> None:
    """Replies in our own words, which are no part of the chat that models read."""
    with suppress(Refusal):
        _send_view(bot, View(text[:MAX_NOTICE_LENGTH]), said.topic, said.id, "notice")


def recover_send(store: PersonaStore, persona: str, bot: PersonaBot) -> None:
    """If the last process died during a send of which nothing went out, what it answered is owed again."""
    if (intent := store.contexts.intent(persona)) is None:
        return
    is_unsent = time.time() - intent.at < LEADER_REMEMBERS_SECONDS and not bot.follower.call_patiently(
        "mayHaveSent", generation=intent.generation, name_prefix=intent.name
    )
    with store.transaction():
        store.contexts.set_intent(persona, None)
        if is_unsent:
            store.contexts.take_back(persona, 1)
            store.contexts.append(persona, [Entry("tool", "error: nothing was sent", answers=intent.tool_call_id)])
            store.claims.owe(persona, intent.answered)
            store.runs.update(intent.run_id, outcome=Outcome.UNSENT)


@contextmanager
def typing_in(bot: PersonaBot, topic: int | None) -> Iterator[None]:
    done = threading.Event()

    def keep_typing() -> None:
        # A quick answer needs no typing.
        pause = TYPING_AFTER_SECONDS
        while not done.wait(pause):
            with suppress(Refusal):
                bot.follower.call("sendViewAction", action="typing", scope=_scope(bot, topic))
            pause = TYPING_EVERY_SECONDS

    threading.Thread(target=keep_typing, name="typing", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _send_text(bot: PersonaBot, draft: Draft) -> int:
    where = draft.topic, draft.parent.id if draft.parent else None, draft.name
    try:
        return _send_view(bot, View(draft.markdown, "markdown"), *where)
    except Refusal as refusal:
        if _may_have_landed(refusal) or "entit" not in refusal.message.lower():
            raise
    return _send_view(bot, View(draft.visible), *where)


def _send_view(bot: PersonaBot, view: View, topic: int | None, reply_to: int | None, name: str) -> int:
    """Waits out Telegram's outages and flood limits, and returns the message's id."""
    params = view.params() | {"scope": _scope(bot, topic), "reply_to_message_id": reply_to}
    handle = _UNTIL_TAKEN(bot.follower.call_under, name, "sendView", **params)
    return msgspec.convert(handle, Handle).message_ids[0]


def _may_have_landed(refusal: Refusal) -> bool:
    return refusal.reason == Reason.COMMIT_UNKNOWN or bool(refusal.partial)


def _scope(bot: PersonaBot, topic: int | None) -> Json:
    return {"chat_id": bot.chat_id, "thread_id": topic}
