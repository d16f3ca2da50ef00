"""What a model is sent and what it answers, in a form that suits either API."""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec
from msgspec import Struct

from bridge.costs.pricing import Tokens
from bridge.personas.text import IMAGE_TOKENS, estimate
from routing.calls import Json


class Image(Struct, frozen=True):
    label: str
    # Within the media folder, so that a home can be moved.
    file: str


class ToolCall(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    arguments: Json
    native: Json = {}


class Entry(Struct, frozen=True, omit_defaults=True):
    """Once a model has seen an entry, it never changes."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    images: tuple[Image, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    answers: str = ""
    # The messages that this entry makes visible, and the stickers that people sent among them.
    shows: tuple[int, ...] = ()
    stickers: tuple[str, ...] = ()
    # Signed reasoning, which its provider wants back untouched.
    native: Any = None

    @property
    def text_tokens(self) -> int:
        unspoken = msgspec.json.encode([self.calls, self.native]).decode() if self.calls else ""
        return estimate(self.text + unspoken)

    def tokens(self, scale: float = 1.0) -> int:
        return round(scale * self.text_tokens) + IMAGE_TOKENS * len(self.images)


class Tool(Struct, frozen=True):
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    entries: tuple[Entry, ...]
    max_output: int
    tools: tuple[Tool, ...] = ()
    # Shown once, after the cache mark, and never stored.
    tail: str = ""
    # Names the conversation that later prompts will extend. Without it, the provider is asked to cache nothing.
    cache_key: str = ""

    @property
    def fixed_tokens(self) -> int:
        return estimate(self.system + msgspec.json.encode(self.tools).decode() + self.tail)

    def tokens(self, scale: float = 1.0) -> int:
        return round(scale * self.fixed_tokens) + sum(each.tokens(scale) for each in self.entries)


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    calls: tuple[ToolCall, ...]
    tokens: Tokens
    reasoning_tokens: int | None = None
    model: str | None = None
    tier: str | None = None
    is_cut_short: bool = False
    native: Any = None
