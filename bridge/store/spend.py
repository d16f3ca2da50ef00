"""The leader's own record of model calls, their daily sums, and the budgets set on them."""

import time
from typing import NamedTuple

import msgspec
from msgspec import UNSET

from bridge.cards.fold import Bill
from bridge.store.database import Tables
from routing.targets import Seat


class Origin(NamedTuple):
    """Where calls were made. `usage` leaves a session's rows out when it finds that session's own log."""

    source: str
    session: str | None
    project: str | None
    activity: str | None


class Spent(NamedTuple):
    dollars: float = 0.0
    # Calls with no price, or with only a lower bound.
    inexact: int = 0


class PeriodMarks(NamedTuple):
    added: float = 0.0
    # The cap that the warning was for, and the limit that was last announced as reached.
    warned_of: float | None = None
    reached: float | None = None


def day_of(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))


def period_of(period: str) -> str:
    """The present day or month, in local time."""
    return day_of(time.time())[: 10 if period == "daily" else 7]


class Spend(Tables):
    def add(self, seat: Seat, bill: Bill, origin: Origin) -> bool:
        """False if it is on record already, as when one journal is followed under a second name."""
        call = bill.call
        # A reporter's clock may run fast, and a call dated tomorrow would slip past today's cap.
        at = min(bill.at, time.time())
        same = "at = ? AND call_id = ? AND source = ? AND session IS ? AND input IS ?"
        if self._db.value(f"SELECT 1 FROM model_calls WHERE {same}", at, call.id, *origin[:2], call.input):
            return False
        row_id = self._db.value(
            "INSERT INTO model_calls (seat_id, follower, call_id, source, session, project, activity, model, at, input,"
            " cached, cache_write, cache_write_1h, output, reasoning, tier, is_exact, bill)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?) RETURNING id",
            *(seat.id, seat.name, call.id, *origin, call.model, at, call.input, call.cached, call.cache_write),
            *(call.cache_write_1h, call.output if call.billed_output is UNSET else call.billed_output, call.thinking),
            *(call.tier, None if bill.cost else msgspec.json.encode(bill)),
        )
        self._add_to_day(seat.id, at, 0.0, 1)
        if bill.cost:
            self.settle(row_id, bill)
        return True

    def settle(self, row_id: int, bill: Bill) -> None:
        assert bill.cost
        seat_id, at = self._db.row(
            "UPDATE model_calls SET cost_usd = ?, is_exact = ?, bill = NULL WHERE id = ? RETURNING seat_id, at",
            *(bill.cost.total, bill.cost.is_exact, row_id),
        )
        self._add_to_day(seat_id, at, bill.cost.total or 0.0, -bill.cost.is_exact)

    def unpriced_models(self, seat_id: int) -> list[str | None]:
        return self._db.column("SELECT DISTINCT model FROM model_calls WHERE seat_id = ? AND bill IS NOT NULL", seat_id)

    def inexact_models(self, seat_id: int, since: float) -> list[str | None]:
        sql = "SELECT DISTINCT model FROM model_calls WHERE seat_id = ? AND NOT is_exact AND at >= ?"
        return self._db.column(sql, seat_id, since)

    def unpriced(self, seat_id: int, model: str | None) -> list[tuple[int, Bill]]:
        rows = self._db.rows(
            "SELECT id, bill FROM model_calls WHERE seat_id = ? AND bill IS NOT NULL AND model IS ?", seat_id, model
        )
        return [(row_id, msgspec.json.decode(bill, type=Bill)) for row_id, bill in rows]

    def by_seat(self, period: str) -> dict[int, Spent]:
        """Since the start of a day or month, given as the start of its ISO date."""
        sql = "SELECT seat_id, total(dollars), sum(inexact) FROM daily_spend WHERE day >= ? GROUP BY seat_id"
        return {seat_id: Spent(dollars, inexact) for seat_id, dollars, inexact in self._db.rows(sql, period)}

    def spenders(self) -> list[int]:
        return self._db.column("SELECT DISTINCT seat_id FROM daily_spend")

    def drop_days(self, seat_id: int) -> None:
        self._db.run("DELETE FROM daily_spend WHERE seat_id = ?", seat_id)

    def overrides(self) -> dict[tuple[int, str], tuple[float | None, float | None]]:
        """For each setting changed by command, its value and the config's value at the time."""
        return {(row[0], row[1]): (row[2], row[3]) for row in self._db.rows("SELECT * FROM budget_settings")}

    def override(self, seat_id: int, setting: str, value: float | None, configured: float | None) -> None:
        self._db.run("INSERT OR REPLACE INTO budget_settings VALUES (?, ?, ?, ?)", seat_id, setting, value, configured)

    def drop_override(self, seat_id: int, setting: str) -> None:
        self._db.run("DELETE FROM budget_settings WHERE seat_id = ? AND setting = ?", seat_id, setting)

    def marks(self, seat_id: int, period: str) -> PeriodMarks:
        sql = "SELECT added, warned_of, reached FROM budget_periods WHERE seat_id = ? AND period = ?"
        return PeriodMarks(*self._db.row(sql, seat_id, period) or ())

    def set_marks(self, seat_id: int, period: str, marks: PeriodMarks) -> None:
        self._db.run("INSERT OR REPLACE INTO budget_periods VALUES (?, ?, ?, ?, ?)", seat_id, period, *marks)

    def is_first(self, notice: str) -> bool:
        """True once for each name, so that a notice is not repeated after a restart."""
        return bool(self._db.value("INSERT OR IGNORE INTO budget_notices VALUES (?) RETURNING 1", notice))

    def _add_to_day(self, seat_id: int, at: float, dollars: float, inexact: int) -> None:
        self._db.run(
            "INSERT INTO daily_spend VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT DO UPDATE SET dollars = dollars + ?3, inexact = inexact + ?4",
            *(day_of(at), seat_id, dollars, inexact),
        )
