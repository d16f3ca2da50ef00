"""A Bot API call, and the six ways in which one can end."""

from typing import Any

from msgspec import Struct

Json = dict[str, Any]


class Upload(Struct, frozen=True):
    """A file that waits on the leader's disk."""

    path: str
    filename: str
    size: int


class ApiCall(Struct, frozen=True):
    method: str
    params: Json = {}
    uploads: dict[str, Upload] = {}

    @property
    def creates_message(self) -> bool:
        """Such calls have no idempotency key, so one that may have landed is never repeated."""
        return self.method.startswith(("send", "forward", "copy")) and not self.is_status

    @property
    def is_album(self) -> bool:
        """Whether it makes several messages."""
        return self.method in ("sendMediaGroup", "forwardMessages", "copyMessages")

    @property
    def is_status(self) -> bool:
        """Typing or a draft, which shows for a moment and leaves nothing behind."""
        return self.method.endswith(("Draft", "ChatAction"))

    def with_params(self, **more: object) -> "ApiCall":
        """Adds parameters, leaving out unset ones: Telegram would read a null as the word."""
        params = self.params | {key: value for key, value in more.items() if value is not None}
        return ApiCall(self.method, params, self.uploads)

    def without(self, *names: str) -> "ApiCall":
        return ApiCall(
            self.method, {key: value for key, value in self.params.items() if key not in names}, self.uploads
        )


class Accepted(Struct, frozen=True):
    result: Any


class Rejected(Struct, frozen=True):
    """Telegram refused the call, and would refuse it again."""

    status: int
    description: str
    migrate_to_chat_id: int | None = None
    # Set by a sender that knows more than the words tell.
    spares_other_calls: bool = False

    @property
    def bars_the_chat(self) -> bool:
        """Nothing was wrong with the call itself: it will pass once the token or the block is seen to."""
        return not self.spares_other_calls and (
            self.status in (401, 403)
            or self.description == "Not Found"
            or any(words in self.description for words in _BARRING)
        )

    @property
    def changed_nothing(self) -> bool:
        return "not modified" in self.description.lower().replace("_", " ")

    @property
    def message_is_gone(self) -> bool:
        return self.description.endswith(_GONE)

    @property
    def blames_formatting(self) -> bool:
        return "entit" in self.description.lower()

    @property
    def blames_anchor(self) -> bool:
        return self.description.endswith("message to be replied not found")

    @property
    def may_blame_rich_form(self) -> bool:
        """Of a rich message: whether the same words might pass as ordinary ones. A 404 is an older server's."""
        return self.status == 404 or "RICH_MESSAGE" in self.description or not self.bars_the_chat

    def was_already_done(self, call: ApiCall) -> bool:
        return self.changed_nothing or (self.message_is_gone and call.method == "deleteMessage")


_GONE = (
    *(f"message to {verb} not found" for verb in ("edit", "delete", "react", "pin", "unpin")),
    # Telegram's server often misses a deletion, and the next call on that message then fails further in.
    "MESSAGE_ID_INVALID",
)
_BARRING = (
    *("chat not found", "upgraded to a supergroup", "Logged out", "TOPIC_CLOSED", "CHAT_RESTRICTED"),
    *("not enough rights to send text", "have no rights to send a message", "have no write access to the chat"),
    "CHAT_SEND_PLAIN_FORBIDDEN",
)


class Throttled(Struct, frozen=True):
    retry_after: int


class ThreadMissing(Struct, frozen=True):
    """The thread was deleted, or threads were switched off, or Telegram is having a bad hour."""


class NotSent(Struct, frozen=True):
    """The request never reached Telegram."""

    cause: str


class Unknown(Struct, frozen=True):
    """The request left, and no verdict came back."""

    cause: str


Outcome = Accepted | Rejected | Throttled | ThreadMissing | NotSent | Unknown


def outcome_of(status: int, body: object, *, is_send: bool = False) -> Outcome:
    """Reads Telegram's answer. A 5xx can come from a front end after the work was done, so it proves nothing."""
    envelope = body if isinstance(body, dict) else {}
    extras = found if isinstance(found := envelope.get("parameters"), dict) else {}
    if envelope.get("ok") is True and "result" in envelope:
        return Accepted(envelope["result"])
    if status == 429:
        wait = extras.get("retry_after")
        return Throttled(wait if isinstance(wait, int) and wait > 0 else 1)
    if not 400 <= status < 500:
        return Unknown(f"Telegram answered HTTP {status}")
    if envelope.get("ok") is not False and status != 413:
        return NotSent(f"something other than Telegram answered HTTP {status}; check api_url and the proxy")
    description = str(envelope.get("description", f"HTTP {status}"))
    # The second comes while Telegram's server still remembers the topic. Of an edit, it says where an old message was.
    if description.endswith("message thread not found") or (is_send and description.endswith("TOPIC_DELETED")):
        return ThreadMissing()
    return Rejected(status, description, extras.get("migrate_to_chat_id"))


def messages_in(result: object) -> list[Json]:
    """The messages that a send made: one, or an album's."""
    items = result if isinstance(result, list) else [result]
    return [item for item in items if isinstance(item, dict) and type(item.get("message_id")) is int]


def describe(outcome: Outcome) -> str:
    match outcome:
        case Accepted():
            return "accepted"
        case Rejected(status=401):
            return "Telegram rejected the bot token; get a new one from @BotFather and run `threadline setup`"
        case Rejected(description=description):
            return f"Telegram said: {description}"
        case Throttled(seconds):
            return f"Telegram asked for a wait of {seconds} s"
        case ThreadMissing():
            return "Telegram cannot find the thread"
        case NotSent(cause) | Unknown(cause):
            return cause
