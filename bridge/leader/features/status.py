"""The operator's commands."""

from bridge.cards.formats import dollars
from bridge.leader.features.budgets.budgets import Budgets
from bridge.leader.features.budgets.settings import EXEMPT
from bridge.leader.features.names import Names
from bridge.leader.features.overview import Overview
from bridge.leader.features.pairing import Pairing
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store.spend import Spent, period_of
from bridge.leader.store.turns import TurnState
from bridge.protocol import methods as c
from bridge.telegram.poller import CONNECTING
from routing.budgets import SHARED, read_dollars
from routing.calls import Json
from routing.failures import unavailable


class Admin:
    def __init__(
        self, dispatcher: Dispatcher, pairing: Pairing, roster: Names, budgets: Budgets, overview: Overview
    ) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._pairing = pairing
        self._roster = roster
        self._budgets = budgets
        self._overview = overview

    def serve(self, command: c.OperatorMethod) -> object:
        match command:
            case c.AddKey(name, room):
                return self._roster.add_key(name, room)
            case c.RotateKey(name):
                return self._roster.rotate_key(name)
            case c.RevokeKey(name):
                return self._roster.revoke_key(name)
            case c.ListFollowers():
                return self._followers()
            case c.RenameFollower(name, to):
                return self._roster.rename(name, to)
            case c.RemoveFollower(name):
                self._budgets.settings.set_aside(self._roster.named(name))
                return self._roster.remove(name)
            case c.OpenPairing(group, seconds):
                if problem := self._dispatcher.diagnostics.poll_problem:
                    raise unavailable(problem, 503 if problem == CONNECTING else 502)
                return self._pairing.open((self._store.bot.identity() or {})["username"], group=group, seconds=seconds)
            case c.GetPairing(code):
                return self._pairing.progress(code)
            case c.Unpair(group):
                return self._pairing.unpair(group=group)
            case c.SetBudget():
                return self._set_budget(command)
            case _:
                return self._status()

    def _status(self) -> Json:
        chats, (owner, group) = self._store.bot.chats(), self._store.bot.chat_names()
        return {
            "bot": (self._store.bot.identity() or {}).get("username"),
            "mode": "threaded" if chats.threaded else "classic",
            "owner": owner,
            "group": group,
            "flood_waits": {str(chat_id): round(left, 1) for chat_id, left in self._store.bot.silences().items()},
            "outbox": sum(self._store.outbox.load(seat.id)[0] for seat in self._store.seats.all()),
            "followers": self._followers(),
            # Of every name, removed ones too.
            "today": _cost(today) if any(today := self._store.spend.of_all(period_of("daily"))) else None,
            "caps": self._budgets.summary()["caps"],
            **self._dispatcher.diagnostics.snapshot(),
        }

    def _followers(self) -> list[Json]:
        today = self._store.spend.by_seat(period_of("daily"))
        doing = {
            seat.name: {
                "state": state,
                "turns": len(self._store.turns.all_in(seat.id, TurnState.QUEUED)),
                "today": _cost(today[seat.id]) if seat.id in today else None,
            }
            for seat, state in self._overview.states().items()
        }
        return [follower | doing[follower["name"]] for follower in self._roster.followers()]

    def _set_budget(self, command: c.SetBudget) -> Json:
        seat_id = SHARED if command.name is None else self._roster.named(command.name).id
        self._budgets.settings.announce_loosening()  # So that a cap which has only just come into force is known.
        for period, amount in (("daily", command.daily), ("monthly", command.monthly)):
            if amount is not None:
                self._budgets.change(seat_id, period, read_dollars(str(amount)))
        if command.exempt is not None and seat_id != SHARED:
            self._budgets.change(seat_id, EXEMPT, command.exempt)
        self._budgets.settings.announce_loosening()
        if command.add is not None:
            room, notices = read_dollars(str(command.add)) or 0, self._budgets.notices
            titles = [notices.title(cap.seat_id, cap.period) for cap in self._budgets.add_to_tightest(seat_id, room)]
            notices.announce_loosening([f"{dollars(room)} was added to {title}" for title in titles])
        return self._budgets.summary()


def _cost(spent: Spent) -> Json:
    return {
        "cost_usd": None if spent.is_lower_bound and not spent.dollars else spent.dollars,
        "inexact_calls": spent.inexact,
        "is_lower_bound": spent.is_lower_bound,
    }
