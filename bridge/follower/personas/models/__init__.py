"""A model behind any of three APIs. The SDKs are imported on use, and do no retrying: every call gets its own row."""

import base64
import os
import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TypeVar
from urllib.parse import urlsplit

from bridge import json_values
from bridge.follower.personas.settings import ModelSettings, same_server
from bridge.follower.personas.text import clean_line, mended
from bridge.follower.personas.transcript import Completion, Entry, ModelInput, ToolUse
from bridge.http_client.endpoint import is_loopback
from routing.calls import Json

C = TypeVar("C")


@dataclass(eq=False)
class ModelError(Exception):
    problem: str
    status: int | None = None
    may_be_billed: bool = False
    retry_after: float = 0.0

    def __str__(self) -> str:
        return self.problem

    @property
    def blames_images(self) -> bool:
        return self._says("image|vision|multi-?modal")

    @property
    def blames_length(self) -> bool:
        return self.status == 413 or self._says("context.(length|size|window)|prompt is too long")

    @property
    def blames_content(self) -> bool:
        """A 500 that speaks of moderation is that service's outage."""
        words = "content.(filter|policy|management|exists risk)|moderation|usage polic|(bio|cyber)_policy"
        return self.status != 500 and self._says(words)

    def _says(self, pattern: str) -> bool:
        """Servers agree on no code for these, so their words decide."""
        return self.status in (400, 403, 404, 413, 415, 422, 500) and bool(re.search(pattern, self.problem.lower()))


class Model(ABC):
    _sdk: ModuleType

    def __init__(self, settings: ModelSettings, media_folder: Path) -> None:
        self.settings = settings
        self.server = urlsplit(settings.url).netloc
        self._media_folder = media_folder

    def answer(self, prompt: ModelInput) -> Completion:
        """One request. Raises only ModelError."""
        request = self.request(prompt)
        try:
            return self._complete(request)
        except self._sdk.APIStatusError as error:
            said = clean_line(self._without_key(error.message), 300)
            wait = error.response.headers.get("retry-after", "")
            seconds = min(int(wait), 3600) if wait.isdecimal() else 0
            raise ModelError(f"{self.server} refused: {said}", error.status_code, retry_after=seconds) from None
        except self._sdk.APIConnectionError as error:
            never_left = type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError")
            problem = "could not be reached" if never_left else "did not answer"
            raise ModelError(f"{self.server} {problem}", may_be_billed=not never_left) from None
        except (self._sdk.APIError, AttributeError, LookupError, TypeError, ValueError, RecursionError):
            # The SDKs do not validate, so a body of the wrong shape fails only when it is read.
            raise ModelError(f"{self.server} gave an answer of the wrong shape; check base_url", None, True) from None

    @abstractmethod
    def request(self, prompt: ModelInput) -> Json: ...

    @abstractmethod
    def _complete(self, request: Json) -> Completion: ...

    @abstractmethod
    def _image(self, jpeg_base64: str) -> Json: ...

    @abstractmethod
    def _mark(self) -> Json:
        """The field that asks for all up to its part to be cached."""

    def _open_client(self, client: Callable[..., C], base_url: str, vendor_url: str) -> C:
        """A new client takes headers and credentials from its vendor's variables, and has no switch against it.

        So they are hidden while a client is made for any other server.
        """
        settings, prefix = self.settings, f"{self._sdk.__name__.upper()}_"
        api_key, is_vendor = settings.api_key, same_server(settings.url, vendor_url)
        hidden = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(prefix) and not is_vendor}
        try:
            http = self._sdk.DefaultHttpxClient(trust_env=not is_loopback(settings.url))
            return client(api_key=api_key, base_url=base_url, timeout=settings.timeout, max_retries=0, http_client=http)
        finally:
            os.environ.update(hidden)

    def _text(self, text: str) -> Json:
        return {"type": "text", "text": text}

    def _caches(self, prompt: ModelInput) -> bool:
        return bool(prompt.cache_key) and self.settings.retention != "none"

    def _mark_for(self, prompt: ModelInput) -> Json:
        return self._mark() if self.settings.takes_marks and self._caches(prompt) else {}

    def _system(self, prompt: ModelInput) -> Json:
        """It has a mark of its own, which outlasts a compaction."""
        return self._text(prompt.system) | self._mark_for(prompt)

    def _marked_entries(self, prompt: ModelInput) -> Iterator[tuple[Entry, Json]]:
        """A cache is looked up only at or near a mark, so the last turn's batch keeps its own beside this turn's."""
        batches = [index for index, entry in enumerate(prompt.entries) if entry.role == "user"][-2:]
        for index, entry in enumerate((*prompt.entries, *prompt.tail)):
            yield entry, self._mark_for(prompt) if index in batches else {}

    def _parts(self, entry: Entry, mark: Json) -> list[Json]:
        parts = [self._text(entry.text)] if entry.text else []
        for image in entry.images:
            try:
                content = base64.b64encode((self._media_folder / image.file).read_bytes()).decode()
            except OSError:
                parts.append(self._text(f"\n{image.label} is no longer available"))
            else:
                parts += [self._text(image.label), self._image(content)]
        if mark:
            parts[-1] |= mark
        return parts

    def _without_key(self, text: str) -> str:
        key = re.escape(self.settings.api_key)
        return re.sub(rf"(?<!\w){key}", "<key>", text) if self.settings.key_variable else text


def open_model(settings: ModelSettings, media_folder: Path) -> Model:
    if settings.dialect == "anthropic":
        from bridge.follower.personas.models.anthropic_messages import AnthropicMessages

        return AnthropicMessages(settings, media_folder)
    if settings.dialect == "openai-responses":
        from bridge.follower.personas.models.openai_responses import OpenAiResponses

        return OpenAiResponses(settings, media_folder)
    from bridge.follower.personas.models.openai_chat import OpenAiChat

    return OpenAiChat(settings, media_folder)


def tool_call(call_id: str | None, name: str, arguments: object, native: Json | None = None) -> ToolUse:
    """Mended where need be: a server refuses a history that holds a malformed call."""
    given = arguments if isinstance(arguments, dict) else {}
    name = re.sub(r"[^\w-]", "_", name, flags=re.ASCII)[:64] or "unnamed"
    return ToolUse(mended(call_id) or f"call_{secrets.token_hex(8)}", name, mended(given), mended(native or {}))


def count(source: object, name: str) -> int | None:
    return json_values.count(getattr(source, name, None))
