"""One silent message that lists the prompts that wait, each with a button to drop it. Only workers call this."""

from bridge import backoff
from bridge.client.follower import Follower, Turn
from bridge.protocol.views import View
from bridge.text import one_line
from routing.attachments import attachments_of
from routing.calls import Json

CARD_NAME = "waiting list"
MAX_LISTED = 12
BUTTONS_A_ROW = 3
# A longer number may not fit in one of SQLite's integers.
MAX_ID_DIGITS = 18


def review(client: Follower) -> None:
    """Makes the card match the queue. It is there only while something waits."""
    _show(client, repost=False)


def show_again(client: Follower) -> None:
    if not _show(client, repost=True):
        client.post(View("No prompt is waiting."), silent=True)


def drop(client: Follower, tap: Json) -> None:
    """A button names its turn, so it still works on a list that an earlier generation left behind."""
    verb, _, number = tap.get("data", "").partition(":")
    is_id = number.isdecimal() and len(number) <= MAX_ID_DIGITS
    is_dropped = verb == "drop" and is_id and client.drop_turn(int(number))
    verdict = "Dropped." if is_dropped else "That prompt is no longer waiting."
    client.call("answerCallbackQuery", callback_query_id=tap["id"], text=verdict)


@backoff.while_refused(lambda refusal: refusal.is_temporary, backoff.REFUSED).wraps
def _show(client: Follower, *, repost: bool) -> bool:
    """Returns whether anything waits. The leader sends only a card's newest content, and when the chat has room."""
    queued = [turn for turn in client.list_turns() if turn.state == "queued"]
    if queued:
        client.call("putCard", name=CARD_NAME, pin=False, repost=repost, **_listing(queued).params())
    else:
        client.call("deleteCard", name=CARD_NAME)
    return bool(queued)


def summary(turn: Turn, limit: int = 60) -> str:
    kind = next((each.kind for each in attachments_of(turn.messages[0])), "message")
    return one_line(turn.text, limit) or f"({kind.replace('_', ' ')})"


def _listing(queued: list[Turn]) -> View:
    listed = list(enumerate(queued[:MAX_LISTED], 1))
    lines = ["⏳ Waiting. Edit a message to change its prompt.", *(f"{n}. {summary(turn)}" for n, turn in listed)]
    if unlisted := len(queued) - len(listed):
        lines.append(f"and {unlisted} more")
    buttons = [{"text": f"Drop {n}", "callback_data": f"drop:{turn.id}"} for n, turn in listed]
    rows = [buttons[start : start + BUTTONS_A_ROW] for start in range(0, len(buttons), BUTTONS_A_ROW)]
    return View("\n".join(lines), reply_markup={"inline_keyboard": rows})
