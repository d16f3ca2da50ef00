"""One silent message that lists the prompts that wait, each with a button to drop it. Only workers call this."""

from collections.abc import Callable
from typing import Any

from tenacity import Retrying, retry_if_exception

from bridge import backoff
from bridge.client.follower import Follower, Turn
from bridge.client.views import View
from bridge.text import one_line
from routing.attachments import attachments_of
from routing.calls import Json
from routing.failures import Refusal

MAX_LISTED = 12
BUTTONS_A_ROW = 3


class WaitingList:
    def __init__(self, client: Follower) -> None:
        self._client = client
        self._place: Json | None = None
        self._shown: Json | None = None

    def review(self) -> None:
        """Makes the message match the queue. It is there only while something waits."""
        _patiently(self._reconcile)

    def show_again(self) -> None:
        _patiently(self._remove)
        self.review()
        if not self._place:
            self._client.post(View("No prompt is waiting."), silent=True)

    def drop(self, tap: Json) -> None:
        """A button names its turn, so it still works on a list that an earlier generation left behind."""
        verb, _, number = tap.get("data", "").partition(":")
        is_dropped = verb == "drop" and number.isdecimal() and len(number) < 19 and self._client.drop_turn(int(number))
        verdict = "Dropped." if is_dropped else "That prompt is no longer waiting."
        self._client.call("answerCallbackQuery", callback_query_id=tap["id"], text=verdict)

    def _reconcile(self) -> None:
        content = _content([turn for turn in self._client.list_turns() if turn.state == "queued"])
        if content is None:
            self._remove()
        elif content != self._shown:
            if not (self._place and self._change("editMessageText", **content)):
                sent = self._client.call("sendMessage", disable_notification=True, **content)
                self._place = {"message_id": sent["message_id"]}
            self._shown = content

    def _remove(self) -> None:
        if self._place:
            self._change("deleteMessage")
        self._place = self._shown = None

    def _change(self, method: str, **params: Any) -> bool:
        """False if the message is gone, as when the user has deleted it."""
        try:
            self._client.call(method, **self._place or {}, **params)
        except Refusal as refusal:
            if refusal.status == 401 or refusal.is_temporary:
                raise
            return False
        return True


def _patiently(work: Callable[[], None]) -> None:
    is_temporary = retry_if_exception(lambda error: isinstance(error, Refusal) and error.is_temporary)
    Retrying(retry=is_temporary, wait=backoff.REFUSED)(work)


def summary(turn: Turn, limit: int = 60) -> str:
    kind = next((each.kind for each in attachments_of(turn.messages[0])), "message")
    return one_line(turn.text, limit) or f"({kind.replace('_', ' ')})"


def _content(queued: list[Turn]) -> Json | None:
    if not queued:
        return None
    listed = list(enumerate(queued[:MAX_LISTED], 1))
    lines = ["⏳ Waiting. Edit a message to change its prompt.", *(f"{n}. {summary(turn)}" for n, turn in listed)]
    if unlisted := len(queued) - len(listed):
        lines.append(f"and {unlisted} more")
    buttons = [{"text": f"Drop {n}", "callback_data": f"drop:{turn.id}"} for n, turn in listed]
    rows = [buttons[start : start + BUTTONS_A_ROW] for start in range(0, len(buttons), BUTTONS_A_ROW)]
    return {
        "text": "\n".join(lines),
        "reply_markup": {"inline_keyboard": rows},
        "link_preview_options": {"is_disabled": True},
    }
