"""Remembers what the latest messages of views show, so that an edit can pass over those that would not change."""

import json

from routing.calls import ApiCall
from routing.targets import MessageId

MAX_MESSAGES = 2000
# They say where and how a message arrived, and not what it shows.
_NOT_SHOWN = ("chat_id", "message_id", "message_thread_id", "reply_parameters", "disable_notification")


class ShownParts:
    """Used only inside the store's transactions, whose lock guards it. To forget a message costs one needless edit."""

    def __init__(self) -> None:
        self._digests: dict[MessageId, int] = {}

    def remember(self, call: ApiCall, message_id: int) -> None:
        self._digests[MessageId(call.params["chat_id"], message_id)] = _digest(call)
        if len(self._digests) > MAX_MESSAGES:
            del self._digests[next(iter(self._digests))]

    def forget(self, call: ApiCall) -> None:
        """Before the call is made, since it may change its messages and never say so."""
        for message_id in call.params.get("message_ids") or [call.params.get("message_id")]:
            self._digests.pop(MessageId(call.params.get("chat_id", 0), message_id), None)

    def is_shown(self, edit: ApiCall) -> bool:
        return self._digests.get(MessageId(edit.params["chat_id"], edit.params["message_id"])) == _digest(edit)


def _digest(call: ApiCall) -> int:
    return hash(json.dumps(call.without(*_NOT_SHOWN).params, sort_keys=True))
