"""The part of an attachment that makes turns of prompts, and takes them one at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import msgspec

from bridge.http_client.endpoint import Files
from bridge.protocol.results import TurnRecord
from bridge.protocol.views import MAX_FOLDED_LENGTH, View
from routing.calls import Json
from routing.failures import Reason, Refusal
from routing.words import words_of


@dataclass(frozen=True, slots=True)
class Turn:
    """A prompt that this attachment is working on. If the attachment ends first, the thread is told."""

    id: int
    state: str
    messages: list[Json]
    _follower: "TurnTaking" = field(repr=False, compare=False)

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, map(words_of, self.messages)))

    def finish(
        self, answer: View, *, failed: bool = False, retryable: bool = False, folded: str = "", silent: bool = False
    ) -> None:
        """Returns once the answer is stored, to wait out any outage. A `retryable` failure gets a Retry button.

        `folded` is Markdown, which is shown folded after the answer.
        """
        self._end(answer, folded, failed=failed, retryable=retryable, silent=silent)

    def pause(self, answer: View, *, resume_with: str | None = None, folded: str = "", silent: bool = False) -> None:
        """Posts what there is so far. Once its cap allows, the turn is handed out again, with these words if any."""
        self._end(answer, folded, paused=True, resume_with=resume_with, silent=silent)

    def show_progress(self, view: View, *, is_last: bool = False) -> None:
        """Only the newest is ever sent. The last is shown only if an earlier one was."""
        self._follower.call_patiently("showProgress", turn_id=self.id, is_last=is_last, **view.params())

    def _end(self, answer: View, folded: str, **params: Any) -> None:
        self._follower.call_patiently(
            "finishTurn", turn_id=self.id, folded=sendable_fold(folded), **params, **answer.params()
        )


class TurnTaking(ABC):
    @abstractmethod
    def call_patiently(self, method: str, /, *, files: Files | None = None, **params: Any) -> Any: ...

    @abstractmethod
    def updates(self) -> Iterator[Json]: ...

    def turns(self) -> Iterator[Turn]:
        """Each message as a turn, for followers that take one prompt at a time and have no buttons."""
        updates = self.updates()
        while True:
            while turn := self.claim_turn():
                yield turn
                if (unfinished := self.claim_turn()) and unfinished.id == turn.id:
                    turn.finish(View("The follower gave no answer."), failed=True)
            if (update := next(updates, None)) is None:
                return
            if "message" in update:
                self.try_to_queue_turn(update["update_id"])

    def queue_turn(self, *update_ids: int) -> None:
        self.call_patiently("queueTurn", update_ids=update_ids)

    def queue_prompt(self, text: str) -> None:
        """Shows the text in the thread. It then comes to this follower's inbox, as a message that steers nothing."""
        self.call_patiently("queuePrompt", text=text)

    def try_to_queue_turn(self, *update_ids: int) -> bool:
        """False if the ids are out of date, as after a restore. Messages that still wait then come again."""
        return self._unless_stale("queueTurn", update_ids) is not None

    def try_to_steer_turn(self, *update_ids: int) -> Turn | None:
        """Likewise. A turn whose state is `steering` waits for `settle_steering`, and any other is queued."""
        record = self._unless_stale("steerTurn", update_ids)
        return self._turn(record) if record else None

    def settle_steering(self, turn_id: int, outcome: str) -> None:
        self.call_patiently("settleSteering", turn_id=turn_id, outcome=outcome)

    def hold_turns(self, *, before_update_id: int | None = None, behind_interrupted: bool = False) -> int:
        """Keeps queued turns from running until they are released. Returns how many."""
        narrowing = {"before_update_id": before_update_id, "behind_interrupted": behind_interrupted}
        return int(self.call_patiently("holdTurns", files=None, **narrowing))

    def release_turns(self, last_turn_id: int, *, drop: bool = False) -> int:
        return int(self.call_patiently("releaseTurns", last_turn_id=last_turn_id, drop=drop))

    def claim_turn(self) -> Turn | None:
        claimed = self.call_patiently("claimTurn")
        return self._turn(claimed) if claimed else None

    def begin_desk_turn(self, text: str) -> Turn:
        """Shows a turn that began at the agent's own terminal. One that this attachment had claimed is queued again."""
        return self._turn(self.call_patiently("beginDeskTurn", text=text))

    def list_turns(self) -> list[Turn]:
        """The running turn, then those that wait."""
        return [self._turn(each) for each in self.call_patiently("listTurns")]

    def drop_turn(self, turn_id: int) -> bool:
        """False if it has started."""
        return bool(self.call_patiently("dropTurn", turn_id=turn_id))

    def _unless_stale(self, method: str, update_ids: tuple[int, ...]) -> Any:
        try:
            return self.call_patiently(method, update_ids=update_ids)
        except Refusal as refusal:
            if refusal.reason != Reason.STALE_UPDATES:
                raise
            return None

    def _turn(self, answer: Json) -> Turn:
        record = msgspec.convert(answer, TurnRecord)
        return Turn(record.id, record.state, record.messages, self)


def sendable_fold(folded: str) -> str:
    """The leader reads no more, and a huge request would be refused. One more character tells it of the cut."""
    return folded[: MAX_FOLDED_LENGTH + 1]
