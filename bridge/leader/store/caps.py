"""What has been said and decided about spend caps: the owner's commands, and the notices that they have had."""

from typing import NamedTuple

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase
from routing.budgets import SHARED, MissingPrice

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
    _settings = SqlTable("budget_settings")
    _periods = SqlTable("budget_periods")
    _known_limits = SqlTable("known_limits")
    _missing_prices = SqlTable("missing_prices")

    def overrides(self) -> dict[Setting, Override]:
        rows = self._db.rows("SELECT seat_id, setting, value, configured FROM budget_settings")
        return {(seat_id, setting): Override(*values) for seat_id, setting, *values in rows}

    def override(self, setting: Setting, override: Override) -> None:
        seat_id, name = setting
        self._settings.replace(seat_id=seat_id, setting=name, **override._asdict())

    def drop_override(self, setting: Setting) -> None:
        self._settings.where("seat_id = ? AND setting = ?", *setting).delete()

    def marks(self, seat_id: int, period: str) -> PeriodMarks:
        source = "budget_periods WHERE seat_id = ? AND period = ?"
        return self._db.first(PeriodMarks, source, seat_id, period) or PeriodMarks()

    def set_marks(self, seat_id: int, period: str, marks: PeriodMarks) -> None:
        self._periods.replace(seat_id=seat_id, period=period, **marks._asdict())

    def is_first(self, notice: str) -> bool:
        """True once for each name, so that a notice is not repeated after a restart."""
        return bool(self._db.value("INSERT OR IGNORE INTO budget_notices VALUES (?) RETURNING 1", notice))

    def known_limits(self) -> dict[Setting, float]:
        """The settings as the owner last knew them."""
        rows = self._db.rows("SELECT seat_id, setting, value FROM known_limits")
        return {(seat_id, setting): value for seat_id, setting, value in rows}

    def set_known_limits(self, limits: dict[Setting, float]) -> None:
        self._known_limits.delete()
        self._db.run_each("INSERT INTO known_limits VALUES (?, ?, ?)", ((*key, value) for key, value in limits.items()))

    def missing_prices(self) -> dict[int, MissingPrice]:
        """For each seat, the oldest that the owner has not waived."""
        newest_first = self._db.all(MissingPrice, "missing_prices WHERE NOT is_waived ORDER BY id DESC")
        return {missing.seat_id: missing for missing in newest_first}

    def note_missing_price(self, seat_id: int, model: str) -> None:
        if not self._missing_prices.where(seat_id=seat_id, model=model).count():
            self._missing_prices.insert(seat_id=seat_id, model=model)

    def drop_found_prices(self, seat_id: int) -> None:
        self._db.run(
            "DELETE FROM missing_prices WHERE seat_id = ?1 AND NOT is_waived AND NOT EXISTS"
            " (SELECT 1 FROM awaited_prices WHERE seat_id = ?1 AND model IS nullif(missing_prices.model, ''))",
            seat_id,
        )

    def waive_price(self, missing_id: int) -> bool:
        return self._missing_prices.where(id=missing_id, is_waived=False).update(is_waived=True)

    def inherit(self, heir_id: int, removed_id: int) -> None:
        """The heir's own settings stand, where it has any."""
        self._db.run("UPDATE OR IGNORE budget_settings SET seat_id = ? WHERE seat_id = ?", heir_id, removed_id)
        self._db.run("UPDATE OR IGNORE budget_periods SET seat_id = ? WHERE seat_id = ?", heir_id, removed_id)
        self._db.run(
            "INSERT INTO known_limits SELECT ?, setting, value FROM known_limits WHERE seat_id = ?"
            " ON CONFLICT DO UPDATE SET value = min(value, excluded.value)",
            *(heir_id, removed_id),
        )

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        """So that a cap which the backup loosens is announced."""
        self._known_limits.delete()
        replaced.copy("known_limits")
        self._db.run("INSERT INTO main.known_limits SELECT * FROM replaced.known_limits WHERE seat_id = ?", SHARED)

    def carry_over_exemption(self, replaced: ReplacedDatabase, seat_id_there: int) -> None:
        replaced.copy("budget_settings", f"seat_id = {seat_id_there} AND setting = 'exempt'")
