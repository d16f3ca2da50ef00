"""One session's figures as activity events, from its log or else from the protocol's counts."""

import secrets

from msgspec import Struct
from msgspec.structs import asdict, replace

from bridge.cards import events as activity
from bridge.costs.pricing import USUAL_TERMS
from bridge.follower.agents.metering.idle_times import IdleTimes
from bridge.known_agents import KNOWN_AGENTS
from bridge.usage.calls import CONVERSATION, LoggedCall
from bridge.usage.sessions import open_log


class BillingCursor(Struct):
    """How far a session has been billed. The leader stores it with each report, as the cursor."""

    source: str
    session: str
    # When it began to be followed. Earlier calls are history.
    since: float
    # The running cost that the agent last stated.
    dollars: float | None = None
    # `log` or `counts`. The first to yield anything is kept for good, or a call could count under both.
    basis: str | None = None
    # The follower left with everything reported, so whatever the log has gained since was not its work.
    is_closed: bool = False
    # Since when the agent has done nothing, so that later calls are another program's. None during a turn.
    idle_since: float | None = None
    # The ID_VERSION of the readers that named its calls.
    id_version: int = 0


class SessionAccount:
    def __init__(self, mark: BillingCursor) -> None:
        self.mark = mark
        # Calls that the protocol has told of, and that are still to be taken.
        self.counted: list[activity.Call] = []
        known = KNOWN_AGENTS.get(mark.source)
        self._log = open_log(mark.source, mark.session) if known else None
        self._time_rounding = known.time_rounding if known else 0.0
        self._unread: list[LoggedCall] = []
        self.idle_times = IdleTimes(mark.idle_since, self._time_rounding)
        # When another program last made a call in this session.
        self.used_elsewhere_at = 0.0
        self._made_elsewhere: set[str | None] = set()
        # A search for a log that is not there is slow, so after one at rest the next waits for a turn.
        self._is_search_over = False

    def opening(self, *, is_new: bool) -> list[activity.Event]:
        """Gives the card this session's total: what the leader has kept of it, and what else its log has."""
        name = self.mark.session[-200:]
        start = activity.NewSession(awaits_calls=True, name=name, is_resumed=not is_new, id=secrets.token_hex(8))
        if is_new:
            return [start]
        self._unread = self._poll(is_quiet=True)
        # With no ids, since they must count again if the leader has let the total go.
        return [start, *(replace(_event(call), id=None, is_history=True) for call in self._history())]

    def reopening(self, now: float) -> list[activity.Event]:
        """The card's total goes on, and takes in what was spent while no follower ran."""
        followed_from, self.mark.since, self.mark.is_closed = self.mark.since, now, False
        self._unread = self._poll(is_quiet=True)
        # The turns before the last span of idleness were our own.
        idle_since, history = self.mark.idle_since or now, self._history(followed_from)
        turns_at = (call.at or 0.0 for call in history if call.activity == CONVERSATION)
        self.used_elsewhere_at = max((at for at in turns_at if at > idle_since), default=0.0)
        return [replace(_event(call), is_history=True) for call in history]

    def begin_turn(self, now: float) -> None:
        self.idle_times.begin_turn(now)
        self._is_search_over = False

    def read_ahead(self) -> None:
        """Brings `used_elsewhere_at` up to date. The calls are kept for `take`."""
        self._unread += self._poll(is_quiet=False)

    def take(self, *, is_quiet: bool) -> list[activity.Call]:
        """`is_quiet`: the agent has been idle for long enough to have written all that it will."""
        logged, self._unread = self._unread + self._poll(is_quiet=is_quiet), []
        self.mark.idle_since = self.idle_times.since
        if self.mark.basis == "log":
            self.counted.clear()
            followed = (call for call in logged if not self._is_history(call))
            return [replace(_event(call), is_history=call.id in self._made_elsewhere) for call in followed]
        # The log may yet turn up.
        if not self.counted or (self._log and self.mark.basis != "counts" and not is_quiet):
            return []
        counted, self.counted, self.mark.basis = self.counted, [], "counts"
        return [replace(call, id=secrets.token_hex(8)) for call in counted]

    def _poll(self, *, is_quiet: bool) -> list[LoggedCall]:
        if not self._log or self.mark.basis == "counts" or self._is_search_over:
            return []
        calls = self._log.poll(turn_is_over=is_quiet)
        if self._log.is_found:
            self.mark.basis = "log"
        self._is_search_over = is_quiet and not self._log.is_found
        for call in self.idle_times.made_elsewhere(calls):
            self._made_elsewhere.add(call.id)
            self.used_elsewhere_at = max(self.used_elsewhere_at, call.at or 0.0)
        return calls

    def _history(self, start: float = 0.0) -> list[LoggedCall]:
        return [call for call in self._unread if self._is_history(call) and (call.at or 0.0) >= start]

    def _is_history(self, call: LoggedCall) -> bool:
        return call.at is not None and call.at + self._time_rounding < self.mark.since


def _event(call: LoggedCall) -> activity.Call:
    return activity.Call(
        id=call.id and call.id[-200:],
        at=call.at,
        model=call.model,
        thinking=call.reasoning or None,
        dollars=call.dollars,
        is_partial=call.unread is not None,
        **asdict(call.tokens),
        **asdict(call.terms or USUAL_TERMS),
    )
