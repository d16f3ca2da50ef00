"""One silent message that lists the prompts that wait, each with a button to drop it. Only workers call this."""

from tenacity import retry, retry_if_exception

from bridge import backoff
from bridge.client.follower import Follower, Turn
from bridge.protocol.views import View
from bridge.text import one_line
from routing.attachments import attachments_of
from routing.calls import Json
from routing.failures import Refusal

CARD_NAME = "waiting list"
MAX_LISTED = 12
BUTTONS_A_ROW = 3
# A longer number may not fit in one of SQLite's integers.
MAX_ID_DIGITS = 18
_IF_TEMPORARY = retry_if_exception(lambda error: isinstance(error, Refusal) and error.is_temporary)


class WaitingList:
    """It is a card, so the leader sends only its newest content, and only when the chat has room."""

    def __init__(self, client: Follower) -> None:
        self._client = client

    def review(self) -> None:
        """Makes the card match the queue. It is there only while something waits."""
        self._show(repost=False)

    def show_again(self) -> None:
        if not self._show(repost=True):
            self._client.post(View("No prompt is waiting."), silent=True)

    def drop(self, tap: Json) -> None:
        """A button names its turn, so it still works on a list that an earlier generation left behind."""
        verb, _, number = tap.get("data", "").partition(":")
        is_id = number.isdecimal() and len(number) <= MAX_ID_DIGITS
        is_dropped = verb == "drop" and is_id and self._client.drop_turn(int(number))
        verdict = "Dropped." if is_dropped else "That prompt is no longer waiting."
        self._client.call("answerCallbackQuery", callback_query_id=tap["id"], text=verdict)

    @retry(retry=_IF_TEMPORARY, wait=backoff.REFUSED)
    def _show(self, *, repost: bool) -> bool:
        """Returns whether anything waits."""
        queued = [turn for turn in self._client.list_turns() if turn.state == "queued"]
        if queued:
            self._client.call("putCard", name=CARD_NAME, pin=False, repost=repost, **_listing(queued).params())
        else:
            self._client.call("deleteCard", name=CARD_NAME)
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
