"""What each name has set of "its" bot, such as the description. Telegram never hears of these."""

from typing import Any

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase


class ProgramSettingTable(Tables):
    _settings = SqlTable("program_settings", json_columns=("value",))

    def get(self, seat_id: int, name: str, variant: str) -> Any:
        return self._settings.where(seat_id=seat_id, name=name, variant=variant).value("value")

    def set(self, seat_id: int, name: str, variant: str, value: object | None) -> None:
        if value is None:
            self._settings.where(seat_id=seat_id, name=name, variant=variant).delete()
        else:
            self._settings.replace(seat_id=seat_id, name=name, variant=variant, value=value)

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        replaced.copy("program_settings")
