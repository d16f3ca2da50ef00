"""Decides which personas a group message is for, without a model."""

import hmac
import re
import unicodedata
from collections.abc import Collection, Sequence
from enum import StrEnum

from msgspec import Struct

# Where these are written, no space marks the end of a word. Korean has spaces, but joins particles to a name.
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
# A name inside a handle, an e-mail address or a link calls nobody. The marks of italics are no part of a name.
_NOT_SPEECH = re.compile(r"\b[a-z]{2,8}://[!-~]+|[a-z0-9_.+-]{0,64}@[a-z0-9_]+(?:\.[a-z0-9-]+)*|__")


class Why(StrEnum):
    MENTION = "mention"
    REPLY = "reply"
    NAME = "name"
    CHANCE = "chance"


class Character(Struct, frozen=True):
    key: str
    bot_id: int
    username: str
    names: tuple[str, ...]
    probability: float = 0.0


class Utterance(Struct, frozen=True):
    chat_id: int
    message_id: int
    text: str
    is_by_bot: bool = False
    # Lower-case usernames, and the ids of users who were mentioned without one.
    mentions: Collection[str | int] = ()
    replies_to_user: int | None = None


class Route(Struct, frozen=True):
    why: Why
    keys: tuple[str, ...]


def route(said: Utterance, characters: Sequence[Character], secret: str) -> Route | None:
    """The first rule that matches anyone decides, and it calls everyone that it matches."""
    if said.is_by_bot:
        return None
    speech = _NOT_SPEECH.sub(" ", _folded(said.text))
    for why, called in (
        (Why.MENTION, [each for each in characters if {each.username.lower(), each.bot_id} & set(said.mentions)]),
        (Why.REPLY, [each for each in characters if each.bot_id == said.replies_to_user]),
        (Why.NAME, [each for each in characters if any(_has_word(speech, _folded(name)) for name in each.names)]),
    ):
        if called:
            return Route(why, tuple(each.key for each in called))
    left = bucket(secret, said.chat_id, said.message_id)
    for each in characters:
        if left < each.probability:
            return Route(Why.CHANCE, (each.key,))
        left -= each.probability
    return None


def bucket(secret: str, chat_id: int, message_id: int) -> float:
    """In [0, 1): the same for every bot and after every restart, and no member can foresee it."""
    return int.from_bytes(hmac.digest(secret.encode(), f"{chat_id}:{message_id}".encode(), "sha256")[:6]) / 2**48


def entity_text(text: str, offset: int, length: int) -> str:
    """Telegram counts UTF-16 units."""
    return text.encode("utf-16-le", "replace")[2 * offset : 2 * (offset + length)].decode("utf-16-le", "replace")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _has_word(text: str, word: str) -> bool:
    return bool(word) and any(
        not (_joins(text[: match.start()][-1:], word[0]) or _joins(text[match.end() :][:1], word[-1]))
        for match in re.finditer(re.escape(word), text)
    )


def _joins(*neighbours: str) -> bool:
    return all(map(_is_in_spaced_word, neighbours))


def _is_in_spaced_word(char: str) -> bool:
    is_wordy = bool(char) and (char.isalnum() or char == "_" or unicodedata.category(char).startswith("M"))
    return is_wordy and not unicodedata.name(char, "").startswith(_UNSPACED)
