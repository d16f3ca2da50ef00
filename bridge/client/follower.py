"""One attachment to a follower name."""

import io
import os
import secrets
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from http import HTTPStatus
from typing import Any

import msgspec
from tenacity import Retrying, sleep_using_event, stop_after_delay

from bridge import backoff
from bridge.cards.events import Event
from bridge.cards.redaction import scrub
from bridge.client.link import find_link
from bridge.client.session import POLL_SECONDS, Session, await_verdict, if_passing, new_call_name
from bridge.client.turns import TurnTaking, sendable_fold
from bridge.costs.prices import PriceList
from bridge.http_client.endpoint import Files
from bridge.protocol.results import ActivityStatus, Attached, CapStatus, Verdict
from bridge.protocol.views import View
from routing.calls import Json
from routing.failures import Reason, Refusal, unavailable
from routing.targets import Room, Target

THREAD_WAIT_SECONDS = 60.0

_binding = threading.Lock()
_bound: "Follower | None" = None


class Follower(TurnTaking, AbstractContextManager["Follower"]):
    """Methods raise a `ThreadlineError` with a `reason`. The functions of `bridge.delivery` return it instead."""

    def __init__(
        self,
        session: Session,
        name: str | None = None,
        *,
        replace_live: bool = False,
        group: bool = False,
        whole_group: bool = False,
        hides_threads: bool = False,
        is_stock: bool = False,
        pid: int | None = None,
    ) -> None:
        room = Room.WHOLE_GROUP if whole_group else Room.GROUP if group else None
        params = {"name": name, "replace": replace_live, "room": room, "pid": pid or os.getpid()}
        for_program = {"hides_threads": hides_threads, "is_stock": True} if is_stock else {}
        attached = session.call_for(Attached, "attach", params | for_program)
        self.name = attached.name
        self.generation = attached.generation
        self.had_thread = attached.has_thread
        self.key = attached.key or session.key or ""
        self._session = replace(session, key=self.key)
        self._is_guest = attached.key is None
        self._offset = self._confirmed = 0
        self._closed = threading.Event()
        self._pause = sleep_using_event(self._closed)
        self._ended = threading.Event()
        self._ended_because = "this follower was closed"
        if not self._is_guest:
            threading.Thread(target=self._stay_live, name=f"follower-{self.name}", daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, method: str, /, *, files: Files | None = None, **params: Any) -> Any:
        """Any allowed Bot API method, or one of Threadline's own."""
        return self._call(method, params, files)

    def call_patiently(self, method: str, /, *, files: Files | None = None, **params: Any) -> Any:
        """Waits for a leader for as long as the attachment lasts, and is still carried out once."""
        patiently = Retrying(retry=if_passing, wait=backoff.NETWORK, sleep=self._pause)
        return patiently(self._call, method, params, files, new_call_name())

    def call_under(self, prefix: str, method: str, /, **params: Any) -> Any:
        """Like `call`, but a later generation can ask `mayHaveSent` about the prefix."""
        return self._call(method, params, None, f"{prefix}-{secrets.token_hex(6)}")

    @property
    def target(self) -> Target:
        """A new name's thread waits for the chat's budget like any other call."""
        if (found := backoff.wait_for(lambda: self._session.call("getTarget"), THREAD_WAIT_SECONDS)) is None:
            raise Refusal(Reason.TARGET_UNAVAILABLE, "Telegram has not made the thread yet; see `threadline inspect`")
        return msgspec.convert(found, Target)

    def put_card(self, name: str, view: View) -> None:
        """Returns once the content is stored. Only the newest content is ever sent."""
        self.call("putCard", name=name, **view.params())

    def report(
        self, events: Iterable[Event], *, cursor: str | None = None, more: bool = False, origin: Json | None = None
    ) -> bool:
        """Stores activity for the task card and the ledger, and says whether a spend cap has paused this follower.

        `origin` may name the calls' `source`, `session`, `project` and `activity`. Secrets are taken out here.
        """
        return self.report_for_allowance(events, cursor=cursor, more=more, origin=origin).paused

    def report_for_allowance(
        self, events: Iterable[Event], *, cursor: str | None = None, more: bool = False, origin: Json | None = None
    ) -> CapStatus:
        """Like `report`, but says what may still be spent."""
        scrubbed = msgspec.to_builtins([scrub(event) for event in events])
        answer = self.call_patiently(
            "reportActivity", events=scrubbed, cursor=cursor, more=more, sent_at=time.time(), **origin or {}
        )
        return msgspec.convert(answer, CapStatus)

    def set_commands(self, purposes: Mapping[str, str]) -> None:
        """Once this follower takes turns, they are in Telegram's menu beside the leader's own."""
        commands = [{"command": name, "description": purpose} for name, purpose in purposes.items()]
        self.call_patiently("setMyCommands", commands=commands)

    def activity_cursor(self) -> str | None:
        """The last `cursor` that a report under this name has stored."""
        return self.allowance().cursor

    def is_paused(self) -> bool:
        return self.allowance().paused

    def allowance(self) -> ActivityStatus:
        return msgspec.convert(self.call_patiently("getActivity"), ActivityStatus)

    def price_list(self, known: PriceList) -> PriceList:
        """The leader's prices, which are sent only if they differ from those that are known."""
        answer = self.call_patiently("getPrices", unless=known.version)
        return known if answer is None else msgspec.convert(answer, PriceList)

    def post(
        self,
        view: View,
        *,
        file: tuple[str, bytes] | None = None,
        show_as: str | None = None,
        silent: bool = False,
        folded: str = "",
    ) -> None:
        """Returns once it is stored. It then belongs to the thread, and waits out any outage.

        The file is shown as a document, unless `show_as` is `photo` or `audio`. `folded` is Markdown, which is
        shown folded after the text.
        """
        files = {"file": (file[0], io.BytesIO(file[1]))} if file else None
        self.call_patiently(
            "sendPost",
            files=files,
            show_as=show_as,
            silent=silent,
            folded=sendable_fold(folded),
            timeout=0,
            **view.params(),
        )

    def ask(
        self, question_id: str, view: View, options: list[str], timeout: float | None = None, is_optional: bool = False
    ) -> int | None:
        """Waits for the owner's tap, and returns the option's index. None if it expired or was withdrawn.

        An optional question is a menu: it does not ring, and the thread does not count as waiting for the owner.
        """
        return self.await_verdict(question_id, view, options, expires_in=timeout, is_optional=is_optional).option

    def await_verdict(self, question_id: str, view: View, options: list[str], **params: Any) -> Verdict:
        """Like `ask`, with any of `askQuestion`'s parameters, and its whole result."""
        question = view.params() | {"id": question_id, "options": options, **params}
        return await_verdict(lambda method, each: self.call_patiently(method, **each), question)

    def withdraw_question(self, question_id: str, note: str = "Withdrawn", *, is_answered: bool = False) -> bool:
        """False if the owner had answered it already."""
        return bool(self.call_patiently("withdrawQuestion", id=question_id, because=note, is_answered=is_answered))

    def repost_questions(self) -> None:
        """Brings the thread's open questions back to its bottom."""
        self.call_patiently("repostQuestions")

    def download(self, file_id: str) -> bytes:
        in_outage = backoff.while_refused(lambda refusal: refusal.status >= HTTPStatus.INTERNAL_SERVER_ERROR)
        bounded = in_outage.copy(sleep=self._pause, stop=stop_after_delay(THREAD_WAIT_SECONDS), reraise=True)
        return bounded(lambda: self._session.download(self.call("getFile", file_id=file_id)["file_path"]))

    def recall(self) -> Json:
        """What was last given to `remember` under this name, by any generation."""
        return dict(self.call_patiently("getNote"))

    def remember(self, note: Json) -> None:
        self.call_patiently("setNote", note=note)

    def guest_url(self) -> str:
        """A THREADLINE_URL for a child process. It ends with this attachment."""
        key = self.call_patiently("addGuestKey")
        return f"{self._session.link.locate().url}/bot{key}"

    def updates(self) -> Iterator[Json]:
        """The thread's updates, in order. One is confirmed only after the next has been asked for."""
        while not self._closed.is_set():
            for update in self.poll(self._offset):
                yield update
                self._offset = update["update_id"] + 1

    @property
    def has_ended(self) -> bool:
        return self._ended.is_set()

    def wait_until_ended(self) -> str:
        """Blocks until this attachment is closed, replaced or revoked, and says which."""
        self._ended.wait()
        return self._ended_because

    def close(self, *, failed_to_start: bool = False) -> None:
        """Ends the generation. Queued views never start, and stored posts and cards still go out."""
        if self._closed.is_set():
            return
        self._closed.set()
        with suppress(Refusal):
            if self._offset > self._confirmed:
                self._session.call("getUpdates", {"offset": self._offset, "limit": 1}, may_wait=False)
            if not self._is_guest:
                self._session.call("detach", {"failed_to_start": failed_to_start}, may_wait=False)
        self._session.close()
        self._ended.set()

    def poll(self, offset: int, timeout: int = POLL_SECONDS) -> list[Json]:
        """Confirms the updates below `offset`, and waits for the rest. Empty once this follower is closed."""
        try:
            updates: list[Json] = self.call_patiently("getUpdates", offset=offset, timeout=timeout)
        except Refusal:
            if self._closed.is_set():
                return []
            raise
        self._confirmed = offset
        return updates

    def _stay_live(self) -> None:
        while not self._closed.is_set():
            try:
                self.call_patiently("holdAttachment", timeout=POLL_SECONDS)
            except Refusal as refusal:
                if refusal.status == HTTPStatus.UNAUTHORIZED:
                    if not self._closed.is_set():
                        self._ended_because = refusal.message
                    self._ended.set()
                    return
                self._pause(1)

    def _call(self, method: str, params: Json, files: Files | None, name: str | None = None) -> Any:
        if self._closed.is_set():
            raise unavailable("this follower was closed")
        return self._session.call(method, params, files=files, name=name)


def connect(
    name: str | None = None, *, profile: str = "default", replace: bool = False, group: bool = False
) -> Follower:
    """Attaches to a name, or with no name as the operator, and binds `bridge.delivery` to the attachment."""
    global _bound
    follower = Follower(Session.over(find_link(profile), profile), name, replace_live=replace, group=group)
    with _binding:
        displaced, _bound = _bound, follower
    if displaced:
        displaced.close()  # So that its work cannot carry on under the new attachment.
    return follower


def bound() -> Follower | None:
    """The attachment that `bridge.delivery` uses, until it is closed."""
    return None if _bound is None or _bound._closed.is_set() else _bound
