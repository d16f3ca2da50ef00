"""The commands that the leader answers itself. All others belong to the follower whose thread they are typed in."""

from collections.abc import Callable
from datetime import date
from functools import partial

from bridge.cards.budget_lines import budget_lines
from bridge.config import ModelPrice
from bridge.costs.prices import Prices
from bridge.errors import ConfigError
from bridge.leader.features.activity.reports import Reports
from bridge.leader.features.budgets.budgets import Budgets
from bridge.leader.features.budgets.settings import EXEMPT
from bridge.leader.features.overview import Overview
from bridge.leader.inbound.buttons import ButtonRouter
from bridge.leader.outbound.outbox import Dispatcher
from bridge.usage.recorded import Query, recorded_entries
from bridge.usage.report import ESTIMATE, tally
from bridge.usage.wording import summary
from routing.budgets import PERIODS, SHARED, read_dollars
from routing.failures import Refusal
from routing.inbound import Arrival
from routing.targets import LEADER_SEAT

HELP = """🧵 Threadline gives each of your agents a thread. Write in a thread to reach its agent.

/status lists your followers.
/usage shows tokens and estimated cost.
/budget shows and sets spend caps.
/use picks the follower that has this chat, in Classic Mode.

To start an agent, run this on your computer:
threadline follower claude
In place of claude: codex, gemini, opencode, pi, or -- and any ACP command."""

_USAGE_SCOPE = (
    "This is what this bot's followers have reported, removed ones included. The dashboard adds up all your bots, "
    "and `threadline usage` also reads the sessions that you ran at the desk."
)
_BUDGET_HELP = """/budget daily 5, /budget monthly 50 or /budget daily off sets {whose}.
/budget add 2 allows more for now."""
_PRICE_HELP = (
    "/budget price MODEL 3 15 0.3 gives a model's price in dollars per million tokens of input, output and cached "
    "input. A fourth number is for writes to the cache."
)


class ChatCommands:
    def __init__(
        self,
        dispatcher: Dispatcher,
        concierge: ButtonRouter,
        reports: Reports,
        budgets: Budgets,
        overview: Overview,
        prices: Callable[[], Prices],
        save_price: Callable[[str, ModelPrice], None],
    ) -> None:
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._concierge = concierge
        self._reports = reports
        self._budgets = budgets
        self._overview = overview
        self._prices = prices
        self._save_price = save_price

    def obey(self, arrival: Arrival, seat_id: int | None) -> bool:
        """`seat_id` is the follower in whose thread it was typed, if any. False if it is not for the leader."""
        if (command := arrival.command) is None:
            return False
        name, rest = command.name, command.argument
        say = partial(self._dispatcher.notify, seat_id or LEADER_SEAT, thread_id=None if seat_id else arrival.thread_id)
        # In Classic Mode there is no thread of the leader's own in which to mean everyone.
        words = rest.lower().split()
        about, words = (None, words[1:]) if words[:1] == ["all"] else (seat_id, words)
        match name:
            case "taskcard":
                say(self._reports.obey(seat_id, rest) if seat_id else "Send /taskcard in a follower's thread.")
            case "usage":
                say(self._usage(about))
            case "budget" if words[:1] == ["price"]:
                say(self._price(rest.split()[-len(words) :][1:]))
            case "budget":
                with self._budgets.settings.changed_in_chat():
                    say(self._budget(about or SHARED, words))
            case "use" if not (seat_id and self._store.bot.chats().threaded):
                self._dispatcher.notify(LEADER_SEAT, *self._concierge.offer_switch(rest), thread_id=arrival.thread_id)
            case "start" | "help" if not seat_id:
                say(HELP)
            case "status" if not seat_id:
                say(self._overview.html() or "No follower has been started yet.", parse_mode="html")
            case _:
                return False
        return True

    def _usage(self, seat_id: int | None) -> str:
        """One follower's calls by model, or everyone's by follower."""
        seat, today = self._store.seats.get(seat_id or 0), date.today()
        by, name = ("model", seat.name) if seat else ("agent", None)

        def lines(title: str, since: date) -> list[str]:
            entries = recorded_entries(self._store.rows, Query(by, since), self._prices(), follower=name)
            first, *rest = summary(tally(entries, by))
            return [f"{title}: {first}", *rest]

        today_lines = [line for line in lines("Today", today) if line != ESTIMATE]
        scope = [] if seat else [_USAGE_SCOPE]
        return "\n".join([*today_lines, "", *lines("This month", today.replace(day=1)), *scope])

    def _price(self, words: list[str]) -> str:
        if not 3 <= len(words) <= 5:
            return _PRICE_HELP
        try:
            if None in (rates := [read_dollars(word) for word in words[1:]]):
                return _PRICE_HELP
            self._save_price(words[0], ModelPrice(*rates))
            self._budgets.settings.expect_price(words[0])
        except (Refusal, ConfigError) as error:
            return str(error)
        return f"The price of {words[0]} is saved in the config. Its calls so far are now counted too."

    def _budget(self, seat_id: int, words: list[str]) -> str:
        try:
            match words:
                case [period, amount] if period in PERIODS:
                    self._budgets.change(seat_id, period, read_dollars(amount))
                case ["add", amount]:
                    self._budgets.add_to_tightest(seat_id, read_dollars(amount) or 0)
                case ["exempt", "on" | "off" as state] if seat_id != SHARED:
                    self._budgets.change(seat_id, EXEMPT, state == "on")
                case _:
                    usage = _BUDGET_HELP.format(whose="this follower's cap" if seat_id else "the cap on all followers")
                    usage += "\n/budget exempt on leaves it out, as for a subscription." * bool(seat_id)
                    usage += "\n/budget all daily 5 sets the cap on all followers." * bool(seat_id)
                    return "\n".join([*budget_lines(self._budgets.summary()), "", usage])
        except Refusal as refusal:
            return refusal.message
        return "\n".join(budget_lines(self._budgets.summary()))
