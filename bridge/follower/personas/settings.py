"""The settings under `[personas.NAME]` and `[group]`. Each default and bound is written here, once."""

import os
import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from bridge.config import Text

ANTHROPIC_URL = "https://api.anthropic.com"
OPENAI_URL = "https://api.openai.com/v1"
_USUAL_KEYS = {ANTHROPIC_URL: "ANTHROPIC_API_KEY", OPENAI_URL: "OPENAI_API_KEY"}

Dialect = Literal["openai", "openai-responses", "anthropic"]
Retention = Literal["none", "short", "long"]
Flag = Annotated[bool, Meta(description="true or false")]
Known = Annotated[bool | None, Meta(description="true or false")]
Url = Annotated[str, Meta(pattern=r"^https?://[\w.\[\]:-]+(/\S*)?$", description="an http(s) address")]
Variable = Annotated[
    str, Meta(pattern=r"^[A-Za-z_]\w*$", description="the name of an environment variable, and not its value")
]
Names = Annotated[
    tuple[Annotated[str, Meta(pattern=r"\S", max_length=64)], ...], Meta(description='a list of names, as in ["a"]')
]
Few = Annotated[int, Meta(ge=1, le=16, description="a whole number from 1 to 16")]
Days = Annotated[int, Meta(ge=1, le=3650, description="a number of days from 1 to 3650")]
Wait = Annotated[float, Meta(ge=0, le=86_400, description="a number of seconds from 0 to 86400")]
Tokens = Annotated[int, Meta(ge=128, le=10**7, description="a number of tokens, at least 128")]
Helper = Annotated[str | dict[str, object], Meta(description="a model's name, or a [table] of model settings")]


def same_server(url: str, other: str) -> bool:
    return url.lower().split("/")[:3] == other.lower().split("/")[:3]


class ModelSettings(Struct, frozen=True):
    model: Text = ""
    api: Annotated[Dialect | None, Meta(description='"openai", "openai-responses" or "anthropic"')] = None
    base_url: Url = ""
    api_key_env: Variable = ""
    reasoning: Annotated[
        Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None,
        Meta(description='an effort, such as "none", "low", "medium" or "high"'),
    ] = None
    cache_retention: Annotated[Retention | None, Meta(description='"none", "short" or "long"')] = None
    cache_marks: Known = None
    images: Known = None
    context_window: Tokens = 65_536
    timeout: Annotated[float, Meta(gt=0, le=3600, description="a number of seconds, above 0 and at most 3600")] = 120.0

    @property
    def dialect(self) -> Dialect:
        is_anthropic = same_server(self.base_url, ANTHROPIC_URL) if self.base_url else self.model.startswith("claude")
        api = self.api or ("anthropic" if is_anthropic else "openai")
        return "openai-responses" if api == "openai" and same_server(self.base_url or OPENAI_URL, OPENAI_URL) else api

    @property
    def url(self) -> str:
        return self.base_url or (ANTHROPIC_URL if self.dialect == "anthropic" else OPENAI_URL)

    @property
    def key_variable(self) -> str:
        """A vendor's usual variable is read for that vendor alone, so that its key never goes to another server."""
        usual = (name for url, name in _USUAL_KEYS.items() if same_server(self.url, url))
        return self.api_key_env or next(usual, "")

    @property
    def api_key(self) -> str:
        """The SDKs insist on one, and local servers ignore it."""
        return os.environ.get(self.key_variable, "").strip() or "none"

    @property
    def may_reason(self) -> bool:
        """The vendors' own models may do so unasked, and it counts against the limit on their output."""
        if self.reasoning:
            return self.reasoning != "none"
        return same_server(self.url, ANTHROPIC_URL) or self._gpt_version >= (5, 0)

    @property
    def retention(self) -> Retention:
        """Anthropic's short lifetime is five minutes, and a group often pauses for longer."""
        return self.cache_retention or ("long" if self.dialect == "anthropic" else "short")

    @property
    def takes_marks(self) -> bool:
        if self.cache_marks is not None:
            return self.cache_marks
        return self.dialect == "anthropic" or self._gpt_version >= (5, 6)

    @property
    def _gpt_version(self) -> tuple[int, int]:
        """Only on OpenAI's own API: other servers may refuse the parameters that go with a version."""
        found = re.match(r"gpt-(\d+)(?:\.(\d+))?", self.model) if self.dialect == "openai-responses" else None
        return (int(found[1]), int(found[2] or 0)) if found else (0, 0)


class Conduct(Struct, frozen=True):
    """Like the model's settings, these may be set once under `[group]`, for every persona."""

    probability: Annotated[float, Meta(ge=0, le=1, description="a number from 0 to 1")] = 0.0
    cooldown: Wait = 30.0
    burst: Wait = 1.0
    sticker_sets: Names = ()
    search: Flag = False
    max_tool_rounds: Annotated[int, Meta(ge=0, le=16, description="a whole number from 0 to 16")] = 3
    max_suffix_tokens: Annotated[int, Meta(ge=512, le=10**7, description="a number of tokens, at least 512")] = 12_000
    max_message_tokens: Tokens = 4096
    max_output_tokens: Tokens = 4096
    compaction_threshold: Tokens = 32_768
    keep_recent: Annotated[Annotated[int, Meta(ge=0)] | None, Meta(description="a number of tokens, 0 or more")] = None
    summary_model: Helper = ""
    keep_warm: Flag = False

    @property
    def kept_tokens(self) -> int:
        """The tail misses the cache after each compaction, and a longer one also makes those more frequent."""
        return self.compaction_threshold // 4 if self.keep_recent is None else self.keep_recent


class Identity(Struct, frozen=True):
    profile: Text = "default"
    url_env: Variable = ""
    persona: Text = ""
    name: Annotated[str, Meta(pattern=r"\S", max_length=64, description="a name of 1 to 64 characters")] = ""
    aliases: Names = ()


class GroupSettings(Struct, frozen=True):
    admins: Annotated[tuple[int, ...], Meta(description="a list of numeric user ids, as in [123, 456]")] = ()
    secret_env: Variable = ""
    member_turns_per_hour: Annotated[int, Meta(ge=1, description="a whole number, at least 1")] = 30
    media: Annotated[Literal["vision", "context"], Meta(description='"vision" or "context"')] = "vision"
    vision_model: Helper = ""
    vision_per_turn: Few = 2
    vision_concurrency: Few = 2
    max_images_per_turn: Few = 4
    download_concurrency: Few = 2
    searxng_url: Url = ""
    tinyfish_key_env: Variable = ""
    tinyfish_search_url: Url = "https://api.search.tinyfish.ai"
    tinyfish_fetch_url: Url = "https://api.fetch.tinyfish.ai"
    telemetry_days: Days = 90
    message_days: Days = 365


class PersonaSettings(Struct):
    key: str
    identity: Identity
    # Replaced by `/set`.
    conduct: Conduct
    text: str
    chat: ModelSettings
    summary: ModelSettings
    vision: ModelSettings | None

    @property
    def name(self) -> str:
        return self.identity.name or self.key.capitalize()

    @property
    def keeps_warm(self) -> bool:
        """Only Anthropic's one-hour cache is both dear to write and short enough to be lost in a lull."""
        return self.conduct.keep_warm and (self.chat.dialect, self.chat.retention) == ("anthropic", "long")


class Settings(Struct, frozen=True):
    group: GroupSettings
    personas: dict[str, PersonaSettings]
