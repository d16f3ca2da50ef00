"""Reports an agent's progress and figures. It waits on the disk and the leader, so one worker runs all of it."""

from contextlib import suppress

import msgspec
from msgspec.structs import replace

from bridge.agents import events
from bridge.agents.account import Account, Mark
from bridge.agents.program import Program
from bridge.agents.sources import RULES, source_of
from bridge.cards import events as activity
from bridge.client.follower import Follower as Client
from bridge.usage.calls import ID_VERSION

MAX_BATCH = 2000


class Meter:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._account: Account | None = None
        # By session, since an agent may give one before it has said that the session is open.
        self._gauges: dict[str, events.Gauged] = {}
        self._fill: activity.Totals | None = None
        self._unsent: list[activity.Event] = []
        self._cursor = ""
        self._opened_at = 0.0

    def open(self, client: Client, opened: events.Opened, now: float) -> None:
        last = self._account = self._account or _left_by_last_follower(client)
        if last and not last.mark.is_closed:
            self.report(client, [], is_quiet=True)
        if not last or last.mark.session != opened.session_id or opened.is_new:
            source = source_of(opened.agent, self._program.agent_name)
            dollars = 0.0 if opened.is_new else None
            self._account = Account(Mark(source, opened.session_id, now, dollars, id_version=ID_VERSION))
            self._gauges = {key: gauge for key, gauge in self._gauges.items() if key == opened.session_id}
            self._unsent += self._account.opening(is_new=opened.is_new)
        elif last.mark.is_closed:
            self._unsent += last.reopening(now)
        self._opened_at = now
        self.report(client, [])

    def note_turn(self, client: Client, now: float, *, is_running: bool) -> None:
        """Stored at once, so that the next follower knows whose calls it finds if this one is killed."""
        if self._account:
            idle_times = self._account.idle_times
            (idle_times.begin_turn if is_running else idle_times.end_turn)(now)
            self.report(client, [])

    def note_unprompted_work(self, now: float) -> None:
        if self._account:
            self._account.idle_times.note_unprompted_work(now)

    def is_used_elsewhere(self) -> bool:
        """Whether another program has added to the session since the agent opened it, or has it open now."""
        if not (account := self._account):
            return False
        account.read_ahead()
        mark = account.mark
        return account.used_elsewhere_at > self._opened_at or RULES[mark.source].is_open_elsewhere(mark.session)

    def close(self, client: Client) -> None:
        """Once the agent has ended."""
        if self._account:
            self.report(client, [], is_quiet=True)
            self._account.mark.is_closed = True
            self.report(client, [])

    def hear(self, news: events.Gauged | events.Counted) -> None:
        if isinstance(news, events.Gauged):
            self._gauges[news.session_id] = news.after(self._gauges.get(news.session_id))
        elif self._account:
            self._account.counted.append(news.call)

    def report(
        self, client: Client, rows: list[activity.Event], step: str | None = None, *, is_quiet: bool = False
    ) -> None:
        """Figures that the leader refuses are sent again with the next report."""
        if not (account := self._account):
            return
        mark, gauge = account.mark, self._gauges.get(account.mark.session)
        self._unsent += [replace(call, ref=step) for call in account.take(gauge, is_quiet=is_quiet)]
        fill = activity.Totals(context=gauge.used, window=gauge.size) if gauge else None
        # After the calls, each of which sets the fill to its own input, though it may be a subagent's.
        if fill and (self._unsent or fill != self._fill):
            self._unsent.append(fill)
        self._fill = fill
        origin = {"source": mark.source, "session": mark.session, "project": str(self._program.folder)}
        while len(self._unsent) > MAX_BATCH:
            client.report(self._unsent[:MAX_BATCH], more=True, origin=origin)
            del self._unsent[:MAX_BATCH]
        cursor = msgspec.json.encode(mark).decode()
        if rows or self._unsent or cursor != self._cursor:
            client.report([*rows, *self._unsent], cursor=cursor, origin=origin)
            self._unsent, self._cursor = [], cursor


def _left_by_last_follower(client: Client) -> Account | None:
    """It may have been killed with calls unreported. Those that it did report are known by their ids."""
    with suppress(msgspec.DecodeError):
        mark = msgspec.json.decode(client.activity_cursor() or "", type=Mark)
        # Under other ids they would count twice, so the session is then opened as one that nobody followed.
        if mark.basis != "log" or mark.id_version == ID_VERSION:
            mark.id_version = ID_VERSION
            return Account(mark)
    return None
