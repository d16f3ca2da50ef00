"""The ways to change a cap: /budget, the buttons under a pause, and the operator's setBudget."""

from bridge.cards.formats import dollars
from bridge.config import ModelPrice
from bridge.config_edit import save_price
from bridge.errors import ConfigError
from bridge.leader.feature import Component, OnButton, OnCommand, OnMethod, Tap, Typed
from bridge.leader.features.budgets.budgets import Budgets
from bridge.leader.features.budgets.notices import PAUSE_OVER, BudgetNotices, pause_buttons
from bridge.leader.features.budgets.settings import EXEMPT, CapSettings
from bridge.leader.followers import Followers
from bridge.leader.messages import Admitted
from bridge.leader.outbound.notices import Notice
from bridge.leader.store.caps import CapTable
from bridge.protocol import methods
from bridge.protocol.budget_lines import budget_lines
from bridge.protocol.results import BudgetSummary
from routing.budgets import PERIODS, SHARED, read_dollars
from routing.failures import Refusal

_SHARED_HELP = """/budget daily 5, /budget monthly 50 or /budget daily off sets the cap on all followers.
/budget add 2 allows more for now."""
_OWN_HELP = """/budget daily 5, /budget monthly 50 or /budget daily off sets this follower's cap.
/budget add 2 allows more for now.
/budget exempt on leaves it out, as for a subscription.
/budget all daily 5 sets the cap on all followers."""
_PRICE_HELP = (
    "/budget price MODEL 3 15 0.3 gives a model's price in dollars per million tokens of input, output and cached "
    "input. A fourth number is for writes to the cache."
)


class BudgetCommands(Component):
    budgets: Budgets
    settings: CapSettings
    budget_notices: BudgetNotices
    caps: CapTable
    followers: Followers

    @OnCommand("budget", "See and set spend caps")
    def budget(self, typed: Typed) -> str:
        seat_id, words = typed.subject()
        try:
            if words and words[0].lower() == "price":
                return self._give_price(words[1:])
            with self.settings.changed_in_chat():
                is_understood = self._change(seat_id or SHARED, [word.lower() for word in words])
        except (Refusal, ConfigError) as error:
            return str(error)
        lines = budget_lines(self.budgets.summary())
        return "\n".join(lines if is_understood else [*lines, "", _OWN_HELP if seat_id else _SHARED_HELP])

    @OnButton("budget")
    def add(self, tap: Tap, whose: int, period: int, cents: int) -> Notice | str | None:
        """Stay paused adds no cents."""
        cap = self.budgets.standing(whose).caps.get((whose, PERIODS[period])) if period < len(PERIODS) else None
        if not (cap and cap.is_reached):
            return None
        if not cents:
            return Notice("⏸ Staying paused. You can still add more.", pause_buttons(cap, may_decline=False))
        self.budget_notices.leave_to_its_tap(tap.message)
        self.budgets.add(cap, cents / 100)
        return f"▶️ {dollars(cents / 100)} more may be spent."

    @OnButton("waive")
    def go_on_without_a_price(self, tap: Tap, missing_id: int) -> str:
        self.budget_notices.leave_to_its_tap(tap.message)
        is_waived = self.caps.waive_price(missing_id)
        self.budgets.review()
        return "▶️ Going on. These calls count as nothing, so totals are too low." if is_waived else PAUSE_OVER

    @OnMethod(methods.SetBudget, is_done_once=True)
    def set_budget(self, params: methods.SetBudget, _: Admitted) -> BudgetSummary:
        seat_id = SHARED if params.name is None else self.followers.named(params.name).id
        self.settings.announce_loosening()  # So that a cap which has only just come into force is known.
        for period, amount in (("daily", params.daily), ("monthly", params.monthly)):
            if amount is not None:
                self.budgets.change(seat_id, period, read_dollars(str(amount)))
        if params.exempt is not None and seat_id != SHARED:
            self.budgets.change(seat_id, EXEMPT, params.exempt)
        self.settings.announce_loosening()
        if params.add is not None:
            room, notices = read_dollars(str(params.add)) or 0, self.budget_notices
            titles = [notices.title(cap.seat_id, cap.period) for cap in self.budgets.add_to_tightest(seat_id, room)]
            notices.announce_loosening([f"{dollars(room)} was added to {title}" for title in titles])
        return self.budgets.summary()

    def _change(self, seat_id: int, words: list[str]) -> bool:
        match words:
            case [period, amount] if period in PERIODS:
                self.budgets.change(seat_id, period, read_dollars(amount))
            case ["add", amount]:
                self.budgets.add_to_tightest(seat_id, read_dollars(amount) or 0)
            case ["exempt", "on" | "off" as state] if seat_id != SHARED:
                self.budgets.change(seat_id, EXEMPT, state == "on")
            case _:
                return False
        return True

    def _give_price(self, words: list[str]) -> str:
        if not 3 <= len(words) <= 5 or None in (rates := [read_dollars(word) for word in words[1:]]):
            return _PRICE_HELP
        save_price(self.setup.config_file, words[0], ModelPrice(*rates))
        self.settings.expect_price(words[0])
        return f"The price of {words[0]} is saved in the config. Its calls so far are now counted too."
