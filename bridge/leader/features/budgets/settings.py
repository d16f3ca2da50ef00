"""The caps that are set, by the config and by command. The owner hears of any that is loosened outside the chat.

An agent with a shell can run a command or edit the config as the owner can. It cannot do so unseen.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from bridge.cards.formats import dollars
from bridge.costs.prices import Prices
from bridge.costs.pricing import Cost, Tokens
from bridge.costs.tariff import Usage
from bridge.leader.feature import Component, OnHook
from bridge.leader.features.budgets.notices import BudgetNotices
from bridge.leader.hooks import ProfileStarted, RemovingName
from bridge.leader.store.caps import CapTable, Override, Setting
from routing.budgets import PERIODS, SHARED
from routing.failures import invalid

EXEMPT = "exempt"
# Among the known limits, the user's own price for a model is kept as the cost of one call with every kind of token.
_PRICE = "price "
_LIST = "list "
_SAMPLE = Usage(Tokens(input=4000, cached=1000, output=1000, cache_write=2000, cache_write_1h=0))


class CapSettings(Component):
    budget_notices: BudgetNotices
    caps: CapTable

    def __post_init__(self) -> None:
        self._config = self.setup.config.budget
        self._own_tables = {name.lower(): table for name, table in self._config.followers.items()}

    def in_force(self) -> dict[Setting, float]:
        """An exemption outlasts its name, or what was spent under it would fall on the shared cap."""
        names = self.seats.names()
        settings: dict[Setting, float | None] = {**self._configured(names)}
        for (seat_id, setting), override in self.caps.overrides().items():
            is_current = settings.get((seat_id, setting)) == override.configured
            if is_current and (seat_id == SHARED or seat_id in names or setting == EXEMPT):
                settings[seat_id, setting] = override.value
        return {key: value for key, value in settings.items() if value is not None and (value or key[1] != EXEMPT)}

    def change(self, setting: Setting, value: float | None) -> None:
        """A command outranks the config until that line of the config is next changed."""
        self.caps.override(setting, Override(value, self._configured(self.seats.names()).get(setting)))

    def unmatched(self) -> list[str]:
        return [name for name in self._config.followers if not self.seats.named(name)]

    @OnHook(ProfileStarted)
    def drop_outdated_commands(self, _: ProfileStarted) -> None:
        """Or one would come back to life when the config next had its old value."""
        names = self.seats.names()
        configured = self._configured(names)
        for (seat_id, setting), override in self.caps.overrides().items():
            if (seat_id == SHARED or seat_id in names) and configured.get((seat_id, setting)) != override.configured:
                self.caps.drop_override((seat_id, setting))

    def check_rename(self, old: str, new: str) -> None:
        if old.lower() in self._own_tables and new.lower() not in self._own_tables:
            raise invalid(
                f"the config has a budget for {old!r}; give {new!r} one there first, so that it still holds", 409
            )

    @OnHook(RemovingName)
    def set_aside(self, event: RemovingName) -> None:
        """If the name is used again, its caps go on from where they are."""
        self.announce_loosening()  # So that a cap which has only just come into force is known.
        if (event.seat.id, EXEMPT) in self.in_force():
            self.caps.override((event.seat.id, EXEMPT), Override(True, None))
        else:
            self.seats.remember_removed(event.seat)

    @contextmanager
    def changed_in_chat(self) -> Iterator[None]:
        self.announce_loosening()
        try:
            yield
        finally:
            self.caps.set_known_limits(self._limits(self.caps.known_limits()))

    def expect_price(self, model: str) -> None:
        """The owner has given one in the chat, so it is no news when it comes into force."""
        self.caps.set_known_limits(self.caps.known_limits() | {(SHARED, _PRICE + model): 0})

    def announce_loosening(self) -> None:
        known = self.caps.known_limits()
        if (limits := self._limits(known)) != known:
            if changes := [*self._loosened(known, limits)]:
                self.budget_notices.announce_loosening(changes)
            self.caps.set_known_limits(limits)

    def _loosened(self, known: dict[Setting, float], limits: dict[Setting, float]) -> Iterator[str]:
        names, caps = self.seats.names(), {key: value for key, value in known.items() if key[1] in PERIODS}
        for (seat_id, period), before in caps.items():
            now = limits.get((seat_id, period))
            if (seat_id == SHARED or seat_id in names) and (now is None or now > before):
                title = self.budget_notices.title(seat_id, period)
                yield f"{title} went from {dollars(before)} to {'off' if now is None else dollars(now)}"
        for (seat_id, setting), now in limits.items() if caps else ():
            if setting == EXEMPT and (seat_id, setting) not in known and seat_id in names:
                yield f"{names[seat_id]} is now left out of every cap"
            elif setting.startswith(_PRICE) and now < known.get((seat_id, setting), math.inf):
                yield f"the price of {setting.removeprefix(_PRICE)} was changed"
        for _, setting in (key for key in known if key not in limits) if caps else ():
            if setting.startswith(_PRICE):
                yield f"the price of {setting.removeprefix(_PRICE)} was removed"
            elif setting.startswith(_LIST):
                yield "the price list was replaced"

    def _limits(self, known: dict[Setting, float]) -> dict[Setting, float]:
        """The caps of a removed name stay known, to be compared with those that it comes back under."""
        removed = self.seats.removed_ids()
        dormant = {key: value for key, value in known.items() if key[0] in removed}
        return self._price_limits(known) | dormant | self.in_force()

    def _price_limits(self, known: dict[Setting, float]) -> dict[Setting, float]:
        prices = self.setup.prices()
        of_prices = {key: value for key, value in known.items() if key[1].startswith((_PRICE, _LIST))}
        if not prices.source:  # None is in force for a moment after the leader starts.
            return of_prices
        expected = {key: value for key, value in of_prices.items() if key[1].startswith(_PRICE) and not value}
        own = {(SHARED, _PRICE + model): _sample_cost(prices, model) for model in prices.own}
        return expected | own | {(SHARED, _LIST + prices.source): 0.0}

    def _configured(self, names: dict[int, str]) -> dict[Setting, float]:
        own_tables = ((seat_id, self._own_tables.get(name.lower())) for seat_id, name in names.items())
        return {
            (seat_id, setting): float(value)
            for seat_id, table in ((SHARED, self._config), *own_tables)
            for setting in ((*PERIODS, EXEMPT) if table else ())
            if (value := getattr(table, setting, None)) is not None
        }


def _sample_cost(prices: Prices, model: str) -> float:
    cost = prices.quote(model, _SAMPLE)
    return cost.total or 0.0 if isinstance(cost, Cost) else 0.0
