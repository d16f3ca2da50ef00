"""The values that the delivery functions take and return."""

from dataclasses import asdict, dataclass
from typing import Generic, Literal, TypeVar

from routing.calls import Json
from routing.targets import Target

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class View:
    """Text to show, in as many messages as it needs. `reply_markup` is a Bot API inline keyboard."""

    text: str
    parse_mode: Literal["plain", "html", "markdown"] = "plain"
    reply_markup: Json | None = None

    def params(self) -> Json:
        return asdict(self)


@dataclass(frozen=True, slots=True)
class Handle:
    """The messages of one view. It is good for as long as the generation that sent them."""

    target: Target
    message_ids: tuple[int, ...]
    generation: str

    @classmethod
    def from_json(cls, data: Json) -> "Handle":
        return cls(Target(**data["target"]), tuple(data["message_ids"]), data["generation"])


@dataclass(frozen=True, slots=True)
class Result(Generic[T]):
    """With `ok`, the `value`. Otherwise a `reason` and a `message`, and in `partial` whatever is still visible."""

    ok: bool
    value: T
    reason: str | None = None
    message: str | None = None
    partial: Handle | None = None
