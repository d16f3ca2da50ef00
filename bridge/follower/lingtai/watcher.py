"""Everything that one agent's folder has to say, as reports."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct, field

from bridge.cards.authored import AuthoredSlot
from bridge.cards.events import Event, NewSession, Report
from bridge.errors import ThreadlineError
from bridge.follower.lingtai.journal import Bookmark, read_journal
from bridge.follower.lingtai.mailbox import OVERLAP_SECONDS, Mailbox
from bridge.follower.lingtai.status import Status
from bridge.json_values import identifier
from bridge.watched_files import Changes

# Waking up is most of what an idle follower costs, and a card is edited once a second at best.
POLL_SECONDS = 1.0


class _Cursor(Struct):
    mail_since: float
    agent_id: str | None = None
    journal: Bookmark = field(default_factory=Bookmark)


def agent_folder(path: Path) -> Path:
    folder = path.resolve()
    if (folder / ".agent.json").exists() or (folder / "logs" / "events.jsonl").exists():
        return folder
    journals = sorted([*folder.glob("*/logs/events.jsonl"), *folder.glob(".lingtai/*/logs/events.jsonl")])
    fix = f"did you mean {journals[0].parents[1]}?" if journals else "give the one that holds .agent.json"
    raise ThreadlineError(f"{path} is not a LingTai agent's folder; {fix}")


class Watcher:
    """Moves past each report as it yields it. If one cannot be stored, start a new watcher from the stored cursor."""

    def __init__(self, folder: Path, cursor: str | None, now: float) -> None:
        self.mailbox = Mailbox(folder)
        self.problem: str | None = None
        self._folder = folder
        self._status = Status(folder)
        self._slot = AuthoredSlot(folder / "taskcard")
        self._journal_changes = Changes(folder / "logs" / "events.jsonl")
        try:
            self._cursor = msgspec.json.decode(cursor or "", type=_Cursor)
        except ValueError:
            # Mail from before the thread existed is not news.
            self._cursor = _Cursor(mail_since=now // 1)

    def poll(self, now: float) -> Iterator[Report]:
        """Yields nothing when nothing has happened. The first poll always reports."""
        events: list[Event] = [*self._status.poll(now), *self._new_agent()]
        if note := self._slot.poll():
            events.append(note)
        more = False
        for batch, has_more in self._journal():
            events += batch
            if has_more:
                yield self.report(events, more=True)
                events, more = [], True
        if events or more:
            yield self.report(events)
        # A report each, since a backlog of long replies would not fit in one request.
        for reply in self.mailbox.replies(self._cursor.mail_since):
            self._cursor.mail_since = max(self._cursor.mail_since, min(reply.at or now, now) - OVERLAP_SECONDS)
            yield self.report([reply])

    def report(self, events: list[Event], *, more: bool = False) -> Report:
        return Report(events, msgspec.json.encode(self._cursor).decode(), more)

    def _new_agent(self) -> list[Event]:
        """An agent made anew in the same folder counts its molts from zero again."""
        before = self._cursor.agent_id
        self._cursor.agent_id = identifier(self._status.manifest.get("agent_id")) or before
        return [] if before in (None, self._cursor.agent_id) else [NewSession(id=self._cursor.agent_id)]

    def _journal(self) -> Iterator[tuple[list[Event], bool]]:
        if not self._journal_changes.may_have_changed():
            return
        try:
            yield from read_journal(self._folder, self._cursor.journal, self._status.manifest)
            self.problem = None
        except FileNotFoundError:
            self.problem = None
        except OSError as error:
            self.problem = f"{error.filename or 'the journal'} cannot be read ({error.strerror}); check its permissions"
