"""The settings under `[personas.NAME]` and `[group]`. Each default and bound is written here, once."""

import os
import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from bridge.config import Text

ANTHROPIC_URL = "https://api.anthropic.com"
OPENAI_URL = "https://api.openai.com/v1"
# Between the compaction threshold and the window, there must be room for one more turn.
HEADROOM_TOKENS = 16_384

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


class ModelSettings(Struct, frozen=True):
    model: Text = ""
    api: Annotated[Literal["openai", "anthropic"] | None, Meta(description='"openai" or "anthropic"')] = None
    base_url: Url = ""
    api_key_env: Variable = ""
    reasoning: Annotated[
        Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None,
        Meta(description='an effort, such as "none", "low", "medium" or "high"'),
    ] = None
    cache_retention: Annotated[Literal["none", "short", "long"], Meta(description='"none", "short" or "long"')] = (
        "short"
    )
    cache_marks: Known = None
    images: Known = None
    context_window: Tokens = 65_536
    timeout: Annotated[float, Meta(gt=0, le=3600, description="a number of seconds, above 0 and at most 3600")] = 120.0

    @property
    def is_anthropic(self) -> bool:
        if self.api or self.base_url:
            return self.api == "anthropic" if self.api else self.base_url.startswith(ANTHROPIC_URL)
        return self.model.startswith("claude")

    @property
    def url(self) -> str:
        return self.base_url or (ANTHROPIC_URL if self.is_anthropic else OPENAI_URL)

    @property
    def is_openai_itself(self) -> bool:
        """Other servers may refuse the parameters that only OpenAI knows."""
        return urlsplit(self.url).hostname == urlsplit(OPENAI_URL).hostname

    @property
    def key_variable(self) -> str:
        """A vendor's usual variable is read for that vendor alone, so that its key never goes to another server."""
        usual = "OPENAI_API_KEY" if self.is_openai_itself else ""
        return self.api_key_env or ("ANTHROPIC_API_KEY" if self.url.rstrip("/") == ANTHROPIC_URL else usual)

    @property
    def api_key(self) -> str:
        """The SDKs insist on one, and local servers ignore it."""
        return os.environ.get(self.key_variable, "").strip() or "none"

    @property
    def reasons(self) -> bool:
        return self.reasoning not in (None, "none")

    @property
    def takes_marks(self) -> bool:
        if self.cache_marks is not None:
            return self.cache_marks
        version = re.match(r"gpt-(\d+)(?:\.(\d+))?", self.model) if self.is_openai_itself else None
        return self.is_anthropic or bool(version and (int(version[1]), int(version[2] or 0)) >= (5, 6))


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


class Settings(Struct, frozen=True):
    group: GroupSettings
    personas: dict[str, PersonaSettings]
