"""The leader's own record of model calls, what a second source adds to them, and their daily sums."""

import json
import time
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import msgspec
from msgspec import UNSET

from bridge.cards.fold import Bill
from bridge.cards.witness import RunChange
from bridge.costs.prices import Prices
from bridge.costs.spent import Spent
from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase
from bridge.usage.recorded import Query, recorded_entries
from bridge.usage.report import UsageEntry
from routing.targets import Seat


class Origin(NamedTuple):
    """Where calls were made. `usage` leaves a session's rows out when it finds that session's own log."""

    source: str
    session: str | None
    project: str | None
    activity: str | None


_SUMS = "total(dollars), coalesce(sum(inexact), 0), coalesce(sum(unbacked), 0) FROM spend_by_day WHERE day >= ?"


def day_of(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(moment))


def next_midnight(moment: float) -> float:
    return (datetime.fromisoformat(day_of(moment)) + timedelta(days=1)).timestamp()


def period_of(period: str, now: float) -> str:
    """The day or month, in local time."""
    return day_of(now) if period == "daily" else time.strftime("%Y-%m", time.localtime(now))


class SpendTable(Tables):
    _calls = SqlTable("model_calls")
    _unlogged = SqlTable("unlogged")
    _days = SqlTable("daily_spend")

    def add(self, seat: Seat, bill: Bill, origin: Origin) -> bool:
        """False if it is on record already, as when one journal is followed under a second name."""
        call = bill.call
        # A reporter's clock may run fast, and a call dated tomorrow would slip past today's cap.
        at = min(bill.at, self._db.clock.time())
        # A repeat is known by the reporter's own time, which no correction moves.
        dated = call.at or bill.at
        same = "(at = ?1 OR dated = ?1) AND call_id = ?2 AND source = ?3 AND session IS ?4 AND input IS ?5"
        if self._db.value(f"SELECT 1 FROM model_calls WHERE {same}", dated, call.id, *origin[:2], call.input):
            return False
        row_id = self._db.value(
            "INSERT INTO model_calls (seat_id, follower, call_id, source, session, project, activity, model, at, input,"
            " cached, cache_write, cache_write_1h, output, reasoning, tier, is_exact, bill, dated)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?) RETURNING id",
            *(seat.id, seat.name, call.id, *origin, call.model, at, call.input, call.cached, call.cache_write),
            *(call.cache_write_1h, call.output if call.billed_output is UNSET else call.billed_output, call.thinking),
            *(call.tier, None if bill.cost else msgspec.json.encode(bill), None if dated == at else dated),
        )
        self._add_to_day(seat.id, day_of(at), dollars=0.0, inexact=1)
        if bill.cost:
            self.settle(row_id, bill)
        return True

    def settle(self, row_id: int, bill: Bill) -> None:
        assert bill.cost
        seat_id, at = self._db.row(
            "UPDATE model_calls SET cost_usd = ?, is_exact = ?, bill = NULL WHERE id = ? RETURNING seat_id, at",
            *(bill.cost.total, bill.cost.is_exact, row_id),
        )
        self._add_to_day(seat_id, day_of(at), bill.cost.total or 0.0, inexact=-1 if bill.cost.is_exact else 0)

    def add_unlogged(self, seat: Seat, change: RunChange, origin: Origin) -> None:
        """A run has a row for each day on which it worked."""
        if change.dollars > 0 or (change.is_at_work and change.problem):
            self._db.run(
                "INSERT OR IGNORE INTO unlogged (seat_id, run, day, follower, source, session, project)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                *(seat.id, change.run, self._today(), seat.name, origin.source, origin.session, origin.project),
            )
        self.update_unlogged(seat.id, change)

    def update_unlogged(self, seat_id: int, change: RunChange) -> None:
        """What the log accounts for later comes off the run's newest day."""
        self._db.run(
            "UPDATE unlogged SET problem = ?3, unpriced_model = ?5, dollars = dollars + iif(day = newest, ?4, 0)"
            " FROM (SELECT max(day) AS newest FROM unlogged WHERE seat_id = ?1 AND run = ?2)"
            " WHERE seat_id = ?1 AND run = ?2",
            *(seat_id, change.run, change.problem, change.dollars, change.unpriced_model),
        )

    def take_off_earlier_day(self, seat_id: int, bill: Bill) -> float:
        """A call that is logged or priced late comes off what its run left unlogged on the call's own day.

        Returns how much that was. Off today's row, it would make room under today's cap.
        """
        if not bill.cost or day_of(bill.at) >= self._today():
            return 0.0
        row = self._unlogged.where("dollars > 0", seat_id=seat_id, run=bill.run, day=day_of(bill.at))
        unlogged: float = row.value("dollars") or 0.0
        taken = min(bill.cost.total or 0.0, unlogged)
        row.update(dollars=unlogged - taken)
        return taken

    def models_used_without_a_price(self, seat_id: int, since_day: str) -> list[str | None]:
        sql = "SELECT DISTINCT model FROM awaited_prices WHERE seat_id = ? AND day >= ?"
        return self._db.column(sql, seat_id, since_day)

    def unpriced_models(self, seat_id: int) -> list[str | None]:
        return self._db.column(
            "SELECT model FROM model_calls WHERE seat_id = ?1 AND bill IS NOT NULL"
            " UNION SELECT unpriced_model FROM unlogged WHERE seat_id = ?1 AND unpriced_model != ''",
            seat_id,
        )

    def inexact_models(self, seat_id: int, since: float) -> list[str | None]:
        sql = "SELECT DISTINCT model FROM model_calls WHERE seat_id = ? AND NOT is_exact AND at >= ?"
        return self._db.column(sql, seat_id, since)

    def unpriced(self, seat_id: int, model: str | None) -> list[tuple[int, Bill]]:
        bills = self._calls.where("bill IS NOT NULL AND model IS ?", model, seat_id=seat_id).mapping("id", "bill")
        return [(row_id, msgspec.json.decode(bill, type=Bill)) for row_id, bill in bills.items()]

    def by_seat(self, start: str) -> dict[int, Spent]:
        """Since the start of a day or month, given as the start of its ISO date. Removed names are included."""
        rows = self._db.rows(f"SELECT seat_id, {_SUMS} GROUP BY seat_id", start)
        return {seat_id: Spent(*sums) for seat_id, *sums in rows}

    def of_seat(self, seat_id: int, start: str) -> Spent:
        return Spent(*self._db.row(f"SELECT {_SUMS} AND seat_id = ?", start, seat_id))

    def of_all(self, start: str, leave_out: Collection[int] = ()) -> Spent:
        others = f"seat_id NOT IN ({', '.join('?' * len(leave_out))})"
        return Spent(*self._db.row(f"SELECT {_SUMS} AND {others}", start, *leave_out))

    def entries(self, query: Query, prices: Prices, follower: str | None) -> Iterator[UsageEntry]:
        return recorded_entries(self._db.rows, query, prices, follower=follower)

    def spenders(self) -> list[int]:
        return self._db.column(
            "SELECT id FROM seats WHERE EXISTS (SELECT 1 FROM daily_spend WHERE seat_id = seats.id)"
            " OR EXISTS (SELECT 1 FROM unlogged WHERE seat_id = seats.id AND dollars > 0)"
        )

    def inherit(self, heir_id: int, removed_id: int) -> None:
        sql = "DELETE FROM daily_spend WHERE seat_id = ? RETURNING day, dollars, inexact"
        for day, *sums in self._db.rows(sql, removed_id):
            self._add_to_day(heir_id, day, *sums)
        self._calls.where(seat_id=removed_id).update(seat_id=heir_id)
        self._db.run("UPDATE OR IGNORE unlogged SET seat_id = ? WHERE seat_id = ?", heir_id, removed_id)

    def rename(self, seat_id: int, name: str) -> None:
        for table in (self._calls, self._unlogged):
            table.where(seat_id=seat_id).update(follower=name)

    def redate_days_ahead(self) -> None:
        """Spend from a day that has yet to come was recorded while the clock was ahead.

        It counts on the day that this is noticed, and moves there for good once that day is over. Moving it at once
        would wipe out the real today's spend whenever a machine starts up with its clock behind.
        """
        today = self._today()
        for table in (self._days, self._unlogged):
            table.where("day > ? AND noticed_on IS NULL", today).update(noticed_on=today)
        self._db.run("UPDATE OR IGNORE unlogged SET day = noticed_on WHERE day > ?1 AND noticed_on < ?1", today)
        sql = (
            "DELETE FROM daily_spend WHERE day > ?1 AND noticed_on < ?1"
            " RETURNING day, seat_id, noticed_on, dollars, inexact"
        )
        for day, seat_id, noticed_on, *sums in self._db.rows(sql, today):
            self._add_to_day(seat_id, noticed_on, *sums)
            self._db.run(
                "UPDATE model_calls SET dated = coalesce(dated, at), at = ? WHERE seat_id = ? AND at >= ?"
                " AND date(at, 'unixepoch', 'localtime') = ?",
                *(datetime.fromisoformat(noticed_on).timestamp(), seat_id, self._db.clock.time(), day),
            )

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        """Money that was spent since the backup is still spent.

        Where both know of a call, the later record stands, since its name or its price may have changed.
        """
        self._db.run(
            "DELETE FROM main.model_calls AS kept WHERE EXISTS (SELECT 1 FROM replaced.model_calls later"
            " WHERE (later.at = kept.at OR later.dated = coalesce(kept.dated, kept.at))"
            " AND later.call_id IS kept.call_id AND later.session IS kept.session"
            " AND later.seat_id IN (SELECT there FROM same_seat))"
        )
        later_runs = "SELECT run, day FROM replaced.unlogged JOIN same_seat ON there = seat_id"
        self._unlogged.where(f"(run, day) IN ({later_runs})").delete()
        counted = self._db.column("DELETE FROM main.daily_spend RETURNING seat_id")
        replaced.copy("daily_spend")
        self._db.run(
            "INSERT INTO main.daily_spend (day, seat_id, dollars, inexact)"
            " SELECT date(at, 'unixepoch', 'localtime'), seat_id, total(cost_usd), sum(NOT is_exact)"
            " FROM main.model_calls WHERE seat_id IN (SELECT value FROM json_each(?)) GROUP BY 1, 2"
            " ON CONFLICT DO UPDATE SET dollars = dollars + excluded.dollars, inexact = inexact + excluded.inexact",
            json.dumps(counted),
        )
        replaced.copy("model_calls", leave_out="id")
        replaced.copy("unlogged")

    def _today(self) -> str:
        return day_of(self._db.clock.time())

    def _add_to_day(self, seat_id: int, day: str, dollars: float, inexact: int) -> None:
        self._db.run(
            "INSERT INTO daily_spend (day, seat_id, dollars, inexact) VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT DO UPDATE SET dollars = dollars + ?3, inexact = inexact + ?4",
            *(day, seat_id, dollars, inexact),
        )
