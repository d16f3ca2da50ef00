"""What a model is sent and what it answers, in a form that suits every API."""

from enum import Enum, auto
from typing import Any, Literal

import msgspec
from msgspec import Struct

from bridge.costs.pricing import Tokens
from bridge.follower.personas.text import IMAGE_TOKENS, estimate
from routing.calls import Json


class Image(Struct, frozen=True):
    label: str
    # Within the media folder, so that a home can be moved.
    file: str


class ToolUse(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    arguments: Json
    native: Json = {}


class Entry(Struct, frozen=True, omit_defaults=True):
    """Once a model has seen an entry, it never changes."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    images: tuple[Image, ...] = ()
    calls: tuple[ToolUse, ...] = ()
    answers: str = ""
    # The messages that this entry makes visible, and the stickers that people sent among them.
    shows: tuple[int, ...] = ()
    stickers: tuple[str, ...] = ()
    # What led to the calls, in plain words. DeepSeek wants it back in every later request.
    reasoning: str = ""
    # The provider's own form of an answer with signed reasoning in it. A signature covers all that came before,
    # which the next turn's tail or a compaction changes, so this is sent back during its turn and never stored.
    signed: Any = None

    def tokens(self, scale: float = 1.0) -> int:
        unspoken = msgspec.json.encode(self.calls).decode() if self.calls else ""
        return round(scale * estimate(self.text + self.reasoning + unspoken)) + IMAGE_TOKENS * len(self.images)


class ToolSpec(Struct, frozen=True):
    name: str
    description: str
    parameters: Json


class ModelInput(Struct, frozen=True):
    system: str
    entries: tuple[Entry, ...]
    max_output: int
    tools: tuple[ToolSpec, ...] = ()
    # After the cache mark, since no later turn will see it in this form: recent stickers, and this turn's tool rounds.
    tail: tuple[Entry, ...] = ()
    # Names the conversation that later prompts will extend. Without it, the provider is asked to cache nothing.
    cache_key: str = ""

    def tokens(self, scale: float = 1.0) -> int:
        fixed = estimate(self.system + msgspec.json.encode(self.tools).decode())
        return round(scale * fixed) + sum(each.tokens(scale) for each in (*self.entries, *self.tail))


class FinishReason(Enum):
    WHOLE = auto()
    CUT_SHORT = auto()
    FILTERED = auto()


class Completion(Struct, frozen=True):
    text: str
    calls: tuple[ToolUse, ...]
    tokens: Tokens
    reasoning_tokens: int | None = None
    model: str | None = None
    tier: str | None = None
    ending: FinishReason = FinishReason.WHOLE
    reasoning: str = ""
    signed: Any = None
