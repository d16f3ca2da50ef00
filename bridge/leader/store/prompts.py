"""Queued prompts that wait for the message which shows them. Once that is out, they move to the inbox."""

from typing import NamedTuple

from bridge.database.tables import SqlTable, Tables
from bridge.leader.store.restoring import ReplacedDatabase


class UnshownPrompt(NamedTuple):
    # Random, so that it means the same in a backup and in the database which that replaces.
    name: str
    seat_id: int
    text: str
    # The name of the operation that shows it.
    shown_by: str


class PromptTable(Tables):
    _prompts = SqlTable("unshown_prompts")

    def add(self, prompt: UnshownPrompt) -> None:
        self._prompts.insert(**prompt._asdict())

    def names_at(self, seat_id: int) -> list[str]:
        return self._prompts.where(seat_id=seat_id).column("name")

    def no_longer_sending(self) -> list[UnshownPrompt]:
        """Those whose operation has ended, one way or another. Oldest first."""
        is_sending = "EXISTS (SELECT 1 FROM operations WHERE operations.name = shown_by)"
        return self._db.all(UnshownPrompt, f"unshown_prompts WHERE NOT {is_sending} ORDER BY rowid")

    def set_shown_by(self, name: str, operation: str) -> None:
        self._prompts.where(name=name).update(shown_by=operation)

    def delete(self, name: str) -> None:
        self._prompts.where(name=name).delete()

    def drop_seat(self, seat_id: int) -> None:
        self._prompts.where(seat_id=seat_id).delete()

    def carry_over(self, replaced: ReplacedDatabase) -> None:
        replaced.copy("unshown_prompts")
