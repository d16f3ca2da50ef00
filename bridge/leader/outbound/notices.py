"""What the leader says in its own voice."""

from msgspec import Struct

from bridge.leader.outbound.outbox import Outbox
from bridge.leader.store.operations import OperationKind
from bridge.protocol.parts import Buttons, keyboard, replying, silent, view_parts
from bridge.render import ParseMode
from bridge.text import one_line, plural
from routing.calls import Json
from routing.targets import MessageId
from routing.words import words_of

MAX_EXCERPT = 80


class Notice(Struct, frozen=True):
    """The answer to a command, or what a tapped message becomes."""

    text: str
    buttons: Buttons = ()
    parse_mode: ParseMode = "plain"
    # For an answer that must be shown even if the follower no longer has the chat.
    is_from_leader_seat: bool = False


class Notices(Struct):
    outbox: Outbox

    def say(
        self,
        seat_id: int,
        text: str,
        buttons: Buttons = (),
        *,
        reply_to: int | None = None,
        thread_id: int | None = None,
        parse_mode: ParseMode = "plain",
        ring: bool = False,
        name: str | None = None,
    ) -> None:
        """With a `name`, its operation and then its message can be found again."""
        parts = view_parts(text, parse_mode, keyboard(buttons) if buttons else None)
        parts = [part.with_params(message_thread_id=thread_id) for part in replying(parts, reply_to)]
        kind = OperationKind.ALERT if buttons else OperationKind.POST
        self.outbox.post_own(seat_id, kind, parts if ring else silent(parts), name)

    def edit(
        self, seat_id: int, message: MessageId, text: str, buttons: Buttons = (), parse_mode: ParseMode = "plain"
    ) -> None:
        """The text must fit in one message."""
        content = view_parts(text, parse_mode)[0].params
        self.outbox.chore(seat_id, "editMessageText", **content, reply_markup=keyboard(buttons), **message._asdict())


def quoted(messages: list[Json]) -> str:
    """Names messages in a sentence: by their first words, and by their number if there are several."""
    excerpt = one_line(" ".join(map(words_of, messages)), MAX_EXCERPT)
    if len(messages) == 1:
        return f"“{excerpt}”" if excerpt else "this message"
    count = f"these {plural(len(messages), 'message')}"
    return f"{count}, “{excerpt}”" if excerpt else count
