"""How every follower is doing: the card in the leader's own thread, /status, and the operator's reports."""

from html import escape

import msgspec
from msgspec.structs import asdict

from bridge.cards.formats import spent_dollars
from bridge.leader.access.liveness import Liveness
from bridge.leader.feature import Component, Every, OnCommand, OnMethod, SpendCaps, Typed
from bridge.leader.followers import Followers
from bridge.leader.outbound.notices import Notice
from bridge.leader.store.cards import CardTable
from bridge.leader.store.credentials import CredentialTable
from bridge.leader.store.operations import OperationTable
from bridge.leader.store.questions import QuestionTable
from bridge.leader.store.spend import SpendTable, Spent, period_of
from bridge.leader.store.turns import TurnState, TurnTable
from bridge.protocol import methods
from bridge.protocol.parts import view_parts
from bridge.protocol.results import DayCost, FollowerStatus
from routing.callers import Author
from routing.calls import Json
from routing.targets import LEADER_SEAT, Seat

MAX_LISTED = 30
# In the order in which they are listed.
STATES = {"waiting for you": "✋", "paused": "⏸", "working": "⚙️", "idle": "🟢", "away": "💤", "scripts only": "📨"}


class Overview(Component):
    credentials: CredentialTable
    turns: TurnTable
    questions: QuestionTable
    operations: OperationTable
    cards: CardTable
    spend: SpendTable
    liveness: Liveness
    followers: Followers
    spend_caps: SpendCaps
    _drawn: str | None = None

    @OnCommand("status", "What is running")
    def status(self, typed: Typed) -> Notice | None:
        return None if typed.seat_id else Notice(self._html() or "No follower has been started yet.", parse_mode="html")

    @OnMethod(methods.ListFollowers)
    def list_followers(self, *_: object) -> list[FollowerStatus]:
        keys, today = self.credentials.standing_keys(), self.spend.by_seat(self._today())
        return [
            FollowerStatus(
                **asdict(self.followers.place_of(seat)),
                key_created_at=keys[seat.id].created_at if seat.id in keys else None,
                state=state,
                turns=len(self.turns.all_in(seat.id, TurnState.QUEUED)),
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
            # Of every name, removed ones too.
            "today": msgspec.to_builtins(_day_cost(today)) if any(today) else None,
            "caps": msgspec.to_builtins(self.spend_caps.summary().caps),
            **self.diagnostics.snapshot(),
        }

    @Every(3, first_after=3)
    def redraw(self) -> None:
        """Not in Classic Mode, where the leader has no thread, and its card would sit among a follower's messages."""
        chats = self.bot.chats()
        if self.setup.config.overview_card and chats.owner_id and chats.threaded:
            html = self._html() or (self._drawn and "No follower is left.")
            if html and html != self._drawn:
                self.cards.put(LEADER_SEAT, Author.LEADER, "overview", view_parts(html, "html")[0].params)
                self.outbox.wake(LEADER_SEAT)
                self.commits.after_commit(lambda: setattr(self, "_drawn", html))

    def _states(self) -> dict[Seat, str]:
        asking, standing = {question.seat_id for question in self.questions.open()}, self.spend_caps.standing()

        def state(seat: Seat) -> str:
            if seat.id in asking:
                return "waiting for you"
            if not self.liveness.is_attended(seat.id):
                return "scripts only" if self.liveness.is_for_scripts(seat.id) else "away"
            is_stock_bot = (generation := self.liveness.current(seat.id)) and generation.stock_key_id
            if standing.pause_of(seat.id) and not is_stock_bot:
                return "paused"
            return "working" if self.turns.oldest(seat.id, TurnState.RUNNING) else "idle"

        return {seat: state(seat) for seat in self.followers.all()}

    def _html(self) -> str | None:
        states, today = self._states(), self.spend.by_seat(self._today())
        if not states:
            return None
        lines = ["🧵 <b>FOLLOWERS</b>"]
        for seat in sorted(states, key=lambda seat: [*STATES].index(states[seat]))[:MAX_LISTED]:
            cost = f" · {_cost(today[seat.id])}" if seat.id in today else ""
            lines.append(f"{STATES[states[seat]]} <b>{escape(seat.name)}</b> · {states[seat]}{cost}")
        if len(states) > MAX_LISTED:
            lines.append(f"+{len(states) - MAX_LISTED} more")
        if today:
            total = _cost(self.spend.of_all(self._today()))
            lines.append(f"\n<b>Today</b> · {total} <i>(list-price estimate, not a bill)</i>")
        return "\n".join(lines)

    def _today(self) -> str:
        return period_of("daily", self.clock.time())


def _cost(spent: Spent) -> str:
    shown = spent_dollars(spent.dollars, is_lower_bound=spent.is_lower_bound, exact_mark="~")
    return "cost ?" if shown == "?" else shown


def _day_cost(spent: Spent) -> DayCost:
    known = None if spent.is_lower_bound and not spent.dollars else spent.dollars
    return DayCost(known, spent.inexact, spent.is_lower_bound)
