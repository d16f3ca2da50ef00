"""How every follower is doing: the card in the leader's own thread, /status, and the operator's reports."""

from collections.abc import Hashable
from functools import partial

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from bridge.cards.formats import escape, spent_dollars
from bridge.cards.metrics import joined
from bridge.cards.redaction import cut
from bridge.cards.states import PAUSED, WAITING
from bridge.cards.timing import COST_SECONDS, QUICK_TURN_SECONDS, LastingChange
from bridge.costs.spent import Spent
from bridge.leader.feature import Component, Every, OnCommand, OnMethod, SpendCaps, Typed
from bridge.leader.follower_states import SCRIPTS_ONLY, STATES, FollowerStates
from bridge.leader.followers import Followers
from bridge.leader.outbound.notices import Notice
from bridge.leader.store.cards import CardTable
from bridge.leader.store.credentials import CredentialTable
from bridge.leader.store.operations import OperationTable
from bridge.leader.store.spend import SpendTable, period_of
from bridge.leader.store.turns import TurnState, TurnTable
from bridge.protocol import methods
from bridge.protocol.parts import view_parts
from bridge.protocol.results import DayCost, FollowerStatus
from routing.callers import Author
from routing.calls import Json
from routing.targets import LEADER_SEAT, Seat

MAX_LISTED = 30
MAX_NAME_IN_SUMMARY = 16
# The owner should hear of these at once.
PRESSING = (WAITING, PAUSED)
# Stands in the list for whoever asks with no name.
UNNAMED = "a script"


class OverviewRow(Struct, frozen=True, order=True):
    name: str
    state: str
    cost: str = ""


class Overview(Component):
    credentials: CredentialTable
    turns: TurnTable
    operations: OperationTable
    cards: CardTable
    spend: SpendTable
    followers: Followers
    follower_states: FollowerStates
    spend_caps: SpendCaps
    _is_drawn: bool = False

    def __post_init__(self) -> None:
        # For what is pressing, for any state, and for the costs. A quick turn makes no edit of its own.
        waits = (0.0, QUICK_TURN_SECONDS, COST_SECONDS)
        self._changes = [LastingChange(seconds / self.setup.config.chat_rate) for seconds in waits]

    @OnCommand("status", "What is running")
    def status(self, typed: Typed) -> Notice | None:
        if typed.seat_id:
            return None
        return Notice(self._html(self._rows()) or "No follower has been started yet.", parse_mode="html")

    @OnMethod(methods.ListFollowers)
    def list_followers(self, *_: object) -> list[FollowerStatus]:
        keys, today = self.credentials.standing_keys(), self.spend.by_seat(self._today())
        return [
            FollowerStatus(
                **asdict(self.followers.place_of(seat)),
                key_created_at=keys[seat.id].created_at if seat.id in keys else None,
                state=state,
                turns=len(self.turns.all_in(seat.id, TurnState.HELD, TurnState.QUEUED)),
                today=_day_cost(today[seat.id]) if seat.id in today else None,
            )
            for seat, state in self._states().items()
        ]

    @OnMethod(methods.GetStatus)
    def get_status(self, *_: object) -> Json:
        (owner, group), today = self.bot.chat_names(), self.spend.of_all(self._today())
        return {
            "bot": (self.bot.identity() or {}).get("username"),
            "mode": "threaded" if self.bot.chats().threaded else "classic",
            "owner": owner,
            "group": group,
            "flood_waits": {str(chat_id): round(left, 1) for chat_id, left in self.bot.silences().items()},
            "outbox": sum(self.operations.load(seat.id)[0] for seat in self.seats.all()),
            "followers": msgspec.to_builtins(self.list_followers()),
            "unnamed_questions": self.follower_states.unnamed_questions(),
            # Of every name, removed ones too.
            "today": msgspec.to_builtins(_day_cost(today)) if any(today) else None,
            "caps": msgspec.to_builtins(self.spend_caps.summary().caps),
            **self.diagnostics.snapshot(),
        }

    @Every(3, first_after=3)
    def redraw(self) -> None:
        """Not in Classic Mode, where the leader has no thread, and its card would sit among a follower's messages."""
        chats = self.bot.chats()
        if not (self.setup.config.overview_card and chats.owner_id and chats.threaded):
            return
        rows, now = self._rows(), self.clock.monotonic()
        if not (html := self._html(rows) or (self._is_drawn and "No follower is left.")):
            return
        pressing = tuple((row.name, row.state in PRESSING and row.state) for row in sorted(rows))
        values = (pressing, tuple((row.name, row.state) for row in rows), html)
        are_due = [change.is_due(value, now) for change, value in zip(self._changes, values, strict=True)]
        if any(are_due):
            self.cards.put(LEADER_SEAT, Author.LEADER, "overview", view_parts(html, "html")[0].params)
            self.outbox.wake(LEADER_SEAT)
            self.commits.after_commit(partial(self._note_drawn, values))

    def _note_drawn(self, values: tuple[Hashable, ...]) -> None:
        self._is_drawn = True
        for change, value in zip(self._changes, values, strict=True):
            change.note_shown(value)

    def _states(self) -> dict[Seat, str]:
        seats = self.followers.all()
        states = self.follower_states.of(seat.id for seat in seats)
        return {seat: states[seat.id] for seat in seats}

    def _rows(self) -> list[OverviewRow]:
        today = self.spend.by_seat(self._today())
        rows = [
            OverviewRow(seat.name, state, _cost(today[seat.id]) if seat.id in today else "")
            for seat, state in self._states().items()
        ]
        if self.follower_states.unnamed_questions():
            rows.append(OverviewRow(UNNAMED, WAITING))
        return sorted(rows, key=lambda row: [*STATES].index(row.state))

    def _html(self, rows: list[OverviewRow]) -> str | None:
        if not rows:
            return None
        spent = self.spend.of_all(self._today())
        total = any(spent) and _cost(spent)
        lines = [joined(f"<b>{escape(_summary(rows))}</b>", total and f"{total} today"), ""]
        for row in rows[:MAX_LISTED]:
            lines.append(joined(f"{STATES[row.state]} <b>{escape(row.name)}</b>", row.state, row.cost))
        if len(rows) > MAX_LISTED:
            lines.append(f"+{len(rows) - MAX_LISTED} more")
        if total:
            lines.append("\n<i>Costs are today's list-price estimates, not a bill.</i>")
        return "\n".join(lines)

    def _today(self) -> str:
        return period_of("daily", self.clock.time())


def _summary(rows: list[OverviewRow]) -> str:
    """The first line is all that the bar of a pinned message shows, so it names who is in the most pressing state."""
    state = rows[0].state
    names = [row.name for row in rows if row.state == state]
    if state == SCRIPTS_ONLY:
        return f"{STATES[state]} Only scripts write here"
    subject = f"{cut(names[0], MAX_NAME_IN_SUMMARY)} is" if len(names) == 1 else f"{len(names)} are"
    return f"{STATES[state]} {subject} {state}"


def _cost(spent: Spent) -> str:
    shown = spent_dollars(spent.dollars, is_lower_bound=spent.is_lower_bound, exact_mark="~")
    return "cost ?" if shown == "?" else escape(shown)


def _day_cost(spent: Spent) -> DayCost:
    known = None if spent.is_lower_bound and not spent.dollars else spent.dollars
    return DayCost(known, spent.inexact, spent.is_lower_bound)
