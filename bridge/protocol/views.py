"""The values that the delivery functions take and return."""

from dataclasses import asdict, dataclass
from typing import Annotated, Generic, Literal, TypeVar

from msgspec import Meta, Struct

from routing.calls import Json
from routing.targets import Id, Target

T = TypeVar("T")

# More folded text than this is never shown, so it is not read either.
MAX_FOLDED_LENGTH = 2**16

ChatAction = Literal["typing", "upload_document", "upload_photo", "record_voice"]


@dataclass(frozen=True, slots=True)
class View:
    """Text to show, in as many messages as it needs. `reply_markup` is a Bot API inline keyboard."""

    text: str
    parse_mode: Literal["plain", "html", "markdown"] = "plain"
    reply_markup: Json | None = None

    def params(self) -> Json:
        return asdict(self)


class Handle(Struct, frozen=True, forbid_unknown_fields=True):
    """The messages of one view. It is good for as long as the generation that sent them."""

    target: Target
    message_ids: Annotated[tuple[Id, ...], Meta(min_length=1, max_length=10_000)]
    generation: str


@dataclass(frozen=True, slots=True)
class Result(Generic[T]):
    """With `ok`, the `value`. Otherwise a `reason` and a `message`, and in `partial` whatever is still visible."""

    ok: bool
    value: T
    reason: str | None = None
    message: str | None = None
    partial: Handle | None = None
