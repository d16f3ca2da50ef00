"""Carries a LingTai agent's activity and replies to its thread, and the thread's messages to its mailbox."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bridge.cards.events import Post, Report
from bridge.client.follower import Follower
from bridge.errors import ThreadlineError
from bridge.follower.lingtai.watcher import POLL_SECONDS, Watcher
from bridge.follower.received_files import DEFAULT_NAMES, fetch
from routing.attachments import attachments_of
from routing.calls import Json
from routing.words import attributed_words, words_of

PAUSED_POLL_SECONDS = 1.0
NOT_CARRIED = "Only text and files reach a LingTai agent, so it has not seen this message."
PAUSED = "⏸ A spend cap is reached, so messages wait here until there is room. See /budget."


class Relay:
    """Each of its two loops needs a thread, and runs until the attachment ends."""

    def __init__(self, follower: Follower, folder: Path, received: Path, say: Callable[[str], object]) -> None:
        self._follower = follower
        self._received = received
        self._say = say
        self._origin = {"source": "lingtai", "session": str(folder), "project": str(folder)}
        self._watcher = Watcher(folder, follower.activity_cursor(), time.time())
        # Stored before any mail goes out, so that its answer is news to the next follower too.
        self._store(self._watcher.report([]))

    def report_activity(self) -> None:
        """The cursor is stored with each report, so a restart neither skips nor repeats."""
        problem = None
        while True:
            for report in read_ahead(self._watcher.poll(time.time())):
                self._store(report)
            if self._watcher.problem not in (None, problem):
                self._say(str(self._watcher.problem))
            problem = self._watcher.problem
            time.sleep(POLL_SECONDS)

    def carry_messages(self) -> None:
        """An update is confirmed only once it is in the mailbox, where a repeat of it adds nothing."""
        for update in self._follower.updates():
            if message := update.get("message"):
                self._carry(message, str(update["update_id"]))

    def _carry(self, message: Json, key: str) -> None:
        files = list(self._mentions_of_files(message, key))
        if not (words_of(message) or files):
            self._remark(NOT_CARRIED, f"unseen-{key}")
            return
        words = "\n".join(filter(None, (attributed_words(message), *files)))
        if self._follower.is_paused():
            self._remark(PAUSED, f"paused-{key}")
            while self._follower.is_paused():
                time.sleep(PAUSED_POLL_SECONDS)
        try:
            self._watcher.mailbox.send(words, key=key, sent_at=message["date"])
        except OSError as error:
            where = error.filename or "the mailbox"
            raise ThreadlineError(f"{where} cannot be written ({error.strerror}); mend that and start again") from None

    def _mentions_of_files(self, message: Json, key: str) -> Iterator[str]:
        """A repeat of the update gives the same paths, and so the same mail."""
        for number, attachment in enumerate(each for each in attachments_of(message) if each.kind in DEFAULT_NAMES):
            file_key = f"{self._follower.name}/{key}/{attachment.file['file_id']}"
            try:
                yield fetch(attachment, self._follower.download, self._received, file_key).mention
            except ThreadlineError as error:
                self._remark(f"⚠️ {error}. The agent is told so.", f"unfetched-{key}-{number}")
                yield "[An attached file could not be fetched]"

    def _remark(self, text: str, event_id: str) -> None:
        """As an event with an id, it is said once however often its update is offered."""
        self._store(Report([Post(text, id=event_id)]))

    def _store(self, report: Report) -> None:
        self._follower.report(report.events, cursor=report.cursor, more=report.more, origin=self._origin)


def read_ahead(reports: Iterator[Report]) -> Iterator[Report]:
    """Reads a history's next batch while the leader stores this one. Each report holds its own cursor."""
    report = next(reports, None)
    while report and report.more:
        with ThreadPoolExecutor(1) as reader:
            following = reader.submit(next, reports, None)
            yield report
            report = following.result()
    if report:
        yield report
        yield from reports
