"""What has been said and decided about spend caps: the owner's commands, and the notices that they have had."""

from typing import NamedTuple

from bridge.database.connection import Tables
from routing.budgets import MissingPrice

# A seat, and `daily`, `monthly` or `exempt`.
Setting = tuple[int, str]


class PeriodMarks(NamedTuple):
    added: float = 0.0
    # The cap that the warning was for, and the limit that was last announced as reached.
    warned_of: float | None = None
    reached: float | None = None


class Override(NamedTuple):
    """A setting that was changed by command."""

    value: float | None
    # The config's value at the time.
    configured: float | None


class CapTable(Tables):
    def overrides(self) -> dict[Setting, Override]:
        rows = self._db.rows("SELECT seat_id, setting, value, configured FROM budget_settings")
        return {(seat_id, setting): Override(*values) for seat_id, setting, *values in rows}

    def override(self, setting: Setting, override: Override) -> None:
        self._db.run("INSERT OR REPLACE INTO budget_settings VALUES (?, ?, ?, ?)", *setting, *override)

    def drop_override(self, setting: Setting) -> None:
        self._db.run("DELETE FROM budget_settings WHERE seat_id = ? AND setting = ?", *setting)

    def marks(self, seat_id: int, period: str) -> PeriodMarks:
        sql = "SELECT added, warned_of, reached FROM budget_periods WHERE seat_id = ? AND period = ?"
        return PeriodMarks(*self._db.row(sql, seat_id, period) or ())

    def set_marks(self, seat_id: int, period: str, marks: PeriodMarks) -> None:
        self._db.run("INSERT OR REPLACE INTO budget_periods VALUES (?, ?, ?, ?, ?)", seat_id, period, *marks)

    def is_first(self, notice: str) -> bool:
        """True once for each name, so that a notice is not repeated after a restart."""
        return bool(self._db.value("INSERT OR IGNORE INTO budget_notices VALUES (?) RETURNING 1", notice))

    def known_limits(self) -> dict[Setting, float]:
        """The settings as the owner last knew them."""
        rows = self._db.rows("SELECT seat_id, setting, value FROM known_limits")
        return {(seat_id, setting): value for seat_id, setting, value in rows}

    def set_known_limits(self, limits: dict[Setting, float]) -> None:
        self._db.run("DELETE FROM known_limits")
        self._db.run_each("INSERT INTO known_limits VALUES (?, ?, ?)", ((*key, value) for key, value in limits.items()))

    def missing_prices(self) -> dict[int, MissingPrice]:
        """For each seat, the oldest that the owner has not waived."""
        rows = self._db.rows("SELECT id, seat_id, model FROM missing_prices WHERE NOT is_waived ORDER BY id DESC")
        return {row[1]: MissingPrice(*row) for row in rows}

    def note_missing_price(self, seat_id: int, model: str) -> None:
        sql = "SELECT 1 FROM missing_prices WHERE seat_id = ? AND model = ?"
        if not self._db.value(sql, seat_id, model):
            self._db.run("INSERT INTO missing_prices (seat_id, model) VALUES (?, ?)", seat_id, model)

    def drop_found_prices(self, seat_id: int) -> None:
        self._db.run(
            "DELETE FROM missing_prices WHERE seat_id = ?1 AND NOT is_waived AND NOT EXISTS"
            " (SELECT 1 FROM awaited_prices WHERE seat_id = ?1 AND model IS nullif(missing_prices.model, ''))",
            seat_id,
        )

    def waive_price(self, missing_id: int) -> bool:
        sql = "UPDATE missing_prices SET is_waived = 1 WHERE id = ? AND NOT is_waived RETURNING 1"
        return bool(self._db.value(sql, missing_id))

    def inherit(self, heir_id: int, removed_id: int) -> None:
        """The heir's own settings stand, where it has any."""
        for table in ("budget_settings", "budget_periods"):
            self._db.run(f"UPDATE OR IGNORE {table} SET seat_id = ? WHERE seat_id = ?", heir_id, removed_id)
