"""Writes events as the lines that a model reads. What a member chose is quoted, or comes after the colon."""

import re
import time
from collections.abc import Container

from bridge.follower.personas.messages import Media, Member, Said
from bridge.follower.personas.store import PersonaStore
from bridge.follower.personas.store.history import Kind
from bridge.follower.personas.store.library import Item
from bridge.follower.personas.text import clean_line, clipped, framed, quoted

# Raise it with any change to what this file or the packer writes. Every persona then starts a new epoch.
GRAMMAR_VERSION = 1

_OUR_PUNCTUATION = re.compile(r'[\[\]():#@"↪·|［］（）：＃＠]')


def day_line(said: Said) -> str:
    return time.strftime("--- %Y-%m-%d ---", time.localtime(said.at))


def sticker_line(item: Item) -> str:
    shown = f"{_bare(item.emoji, 8)} {clean_line(item.description, 80)}".strip()
    return f"s{item.number}: {shown}" if shown else f"s{item.number}"


def event_line(store: PersonaStore, kind: Kind, said: Said, visible: Container[int], body_tokens: int) -> str:
    media = " ".join(_media(store, each) for each in said.all_media)
    body = clipped(framed(said.text), body_tokens)
    if kind == Kind.MEDIA:
        return f"[{kind} #{said.id}] {media}"
    if kind == Kind.METADATA:
        return f"[{kind} #{said.id}] {_parent(store, said, visible)}"
    if kind == Kind.EDIT:
        return f"{' '.join(filter(None, (f'[{kind} #{said.id}]', media)))}: {body or '[empty]'}"
    fields = (
        time.strftime("[%H:%M:%S]", time.localtime(said.at)),
        f"#{said.id}",
        _bare(said.author.name, 40),
        f"({_handle(store, said.author)}{' · bot' if said.author.is_bot else ''})",
        said.topic and f"topic={said.topic}",
        said.is_forward and "forwarded",
        said.edited_at and "edited",
        _parent(store, said, visible),
        said.quote and f"quote={quoted(said.quote, 60)}",
        media,
    )
    return " ".join(each for each in fields if isinstance(each, str) and each) + (body and f": {body}")


def _parent(store: PersonaStore, said: Said, visible: Container[int]) -> str:
    if (parent := said.parent) is None:
        return ""
    if parent.id in visible:
        return f"↪ #{parent.id}"
    author = _handle(store, parent.author) if parent.author else ""
    return " ".join(filter(None, (f"↪ #{parent.id}", author, parent.text and quoted(parent.text, 40))))


def _media(store: PersonaStore, media: Media) -> str:
    item = store.library.find(media.unique_id)
    description = quoted(item.description, 600) if item and item.description else ""
    return f"[{' '.join(filter(None, (media.kind, _bare(media.emoji, 8), description)))}]"


def _handle(store: PersonaStore, member: Member) -> str:
    return f"@{_bare(member.username, 32)}" if member.username else f"u{store.history.alias(member.id)}"


def _bare(text: str, limit: int) -> str:
    return clean_line(_OUR_PUNCTUATION.sub(" ", text), limit)
