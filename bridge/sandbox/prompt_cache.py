"""A provider's prompt cache. A token is a hit only if all that came before it is unchanged, and not too old."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

IMAGE_TOKENS = 1100
# As OpenAI documents them.
MIN_CACHED = 1024
STEP_TOKENS = 128

_TOKEN = re.compile(r" ?[A-Za-z]{1,8}| ?[0-9]{1,3}|\s+|.", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Block:
    role: str
    text: str
    is_image: bool = False
    is_marked: bool = False

    @property
    def tokens(self) -> Sequence[str]:
        return [hashlib.sha256(self.text.encode()).hexdigest()] * IMAGE_TOKENS if self.is_image else tokenize(self.text)


@lru_cache(maxsize=4096)
def tokenize(text: str) -> Sequence[str]:
    return _TOKEN.findall(text)


@dataclass
class PromptCache:
    lifetime: float = float("inf")
    _used_at: dict[bytes, float] = field(default_factory=dict)

    def automatic(self, model: str, blocks: Sequence[Block], now: float) -> tuple[int, int, int]:
        """Every prefix is kept, in whole steps. Returns the tokens in all, those read and those billed as written."""
        tokens = [token for piece in with_roles(blocks) for token in piece]
        steps = [tokens[end - STEP_TOKENS : end] for end in range(STEP_TOKENS, len(tokens) + 1, STEP_TOKENS)]
        prefixes = prefixes_of(model, steps)
        read = max((size for key, size in prefixes if self._holds(key, now)), default=0)
        self._used_at |= {key: now for key, size in prefixes if size >= MIN_CACHED}
        return len(tokens), read, 0

    def _holds(self, key: bytes, now: float) -> bool:
        return key in self._used_at and now - self._used_at[key] <= self.lifetime


def with_roles(blocks: Sequence[Block]) -> list[Sequence[str]]:
    roles_before = [None, *(block.role for block in blocks)]
    return [
        block.tokens if block.role == before else [f"<{block.role}>", *block.tokens]
        for block, before in zip(blocks, roles_before, strict=False)
    ]


def prefixes_of(model: str, pieces: Sequence[Sequence[str]]) -> list[tuple[bytes, int]]:
    digest, size, found = hashlib.sha256(model.encode()), 0, []
    for piece in pieces:
        digest.update("\0".join([*piece, ""]).encode())
        found.append((digest.digest(), size := size + len(piece)))
    return found
