"""Goose keeps every session in one database, and adds a row to a ledger as each call ends."""

from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from bridge.cards.events import Count, Dollars
from bridge.usage.calls import CONVERSATION, DELEGATION, PLANNING, LoggedCall, terms_of, unread_of
from bridge.usage.databases import DatabaseReader, query
from bridge.usage.paths import data_folder, folders_in
from bridge.usage.times import read_time

_FAMILY = """
    WITH RECURSIVE family(id) AS (
        SELECT ?1 UNION SELECT sessions.id FROM sessions, family WHERE parent_session_id = family.id
    )
"""
# Goose adds a row of this kind for what a session had spent before there was a ledger, but only once it is used again.
_IS_CALL = "cost_source IS NOT 'carried_forward'"
_CALLS = f"""{_FAMILY}
    SELECT calls.id, session_id, working_dir, created_timestamp, provider_name, model, is_compaction, cost,
        calls.input_tokens, calls.cache_read_tokens, calls.cache_write_tokens, calls.output_tokens
    FROM usage_ledger AS calls JOIN sessions ON sessions.id = session_id
    WHERE session_id IN family AND calls.id > ?2 AND {_IS_CALL} ORDER BY calls.id
"""
_BEFORE_THE_LEDGER = f"""{_FAMILY}
    SELECT 0, sessions.id, working_dir, created_at, NULL, NULL, 0, max(accumulated_cost - total(cost), 0),
        accumulated_input_tokens - total(calls.input_tokens) AS sent,
        max(accumulated_cache_read_tokens - total(calls.cache_read_tokens), 0),
        max(accumulated_cache_write_tokens - total(calls.cache_write_tokens), 0),
        max(accumulated_output_tokens - total(calls.output_tokens), 0)
    FROM sessions LEFT JOIN usage_ledger AS calls ON sessions.id = session_id AND {_IS_CALL}
    WHERE sessions.id IN family GROUP BY sessions.id HAVING sent > 0
"""


class _Row(Struct, array_like=True):
    id: int
    session: str
    folder: str | None
    at: float | str | None
    provider: str | None
    model: str | None
    is_compaction: bool | None
    dollars: Dollars | None
    # It includes what was read from the cache and written to it.
    input: Count | None
    cached: Count | None
    written: Count | None
    output: Count | None


class GooseReader(DatabaseReader):
    SESSIONS = """
        WITH RECURSIVE family(id, root) AS (
            SELECT id, id FROM sessions WHERE coalesce(parent_session_id, '') NOT IN (SELECT id FROM sessions)
            UNION SELECT sessions.id, root FROM sessions, family WHERE parent_session_id = family.id
        )
        SELECT root, count(*), 1000 * max(coalesce(created_timestamp, strftime('%s', updated_at) + 0, 0)),
            total(calls.id) + total(accumulated_input_tokens)
        FROM family JOIN sessions USING (id) LEFT JOIN usage_ledger AS calls ON session_id = family.id GROUP BY root
    """

    @staticmethod
    def databases() -> list[Path]:
        folders = [root / "data" for root in folders_in("GOOSE_PATH_ROOT")] or [data_folder() / "goose"]
        return [folder / "sessions/sessions.db" for folder in folders]

    def changed_calls(self, database: Path, session: str) -> Iterator[LoggedCall]:
        earlier = [] if self.newest else query(database, _BEFORE_THE_LEDGER, session)
        for row in self.checked([*earlier, *query(database, _CALLS, session, self.newest)], _Row):
            self.newest = max(self.newest, row.id)
            if row.session == session:
                self.folder = row.folder
            yield LoggedCall(
                # A session's id is its day and a number, which Goose gives out again once the session is deleted.
                f"{row.session}:{row.id}:{row.at}",
                read_time(row.at),
                row.model,
                PLANNING if row.is_compaction else CONVERSATION if row.session == session else DELEGATION,
                max(row.input or 0, (row.cached or 0) + (row.written or 0)),
                row.cached or 0,
                row.output or 0,
                cache_write=row.written,
                terms=terms_of(row.provider),
                unread=unread_of(row.input, row.cached, row.output),
                dollars=row.dollars or None,
            )
