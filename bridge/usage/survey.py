"""One report over everything on this machine."""

import os
import sqlite3
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bridge.costs.loader import PriceLoader
from bridge.costs.prices import Prices, Status
from bridge.costs.pricing import Terms, Tokens
from bridge.costs.tariff import Usage
from bridge.database.readonly import open_readonly
from bridge.home import Home
from bridge.usage.calls import known_part
from bridge.usage.index import Index, connect_index, open_index
from bridge.usage.paths import project_name
from bridge.usage.reader import LogReader
from bridge.usage.recorded import Query, midnight, recorded_entries, watched_input
from bridge.usage.report import UsageEntry, UsageReport, estimate, tally
from bridge.usage.scan import Progress, scan
from bridge.usage.sources import LINGTAI, LogFile, LogSearch
from bridge.usage.sums import unpack_terms

# How long a report waits for a newer price list when it has an old one.
PRICE_WAIT_SECONDS = 5.0


class Findings(Struct, frozen=True):
    report: UsageReport
    malformed_lines: int
    zero_lines: int
    undated_calls: int
    unreadable: dict[str, str]
    warnings: list[str]
    prices: Status


class _Record(Struct):
    """What followers reported."""

    # The calls of sessions that have no log here.
    entries: list[UsageEntry] = []
    # Both by session.
    followers: dict[str, str] = {}
    watched_input: Counter[str] = msgspec.field(default_factory=Counter)


class Survey:
    def __init__(self, home: Home, loader: PriceLoader, query: Query, profile: str | None = None) -> None:
        self._home, self._loader, self._query, self._profile = home, loader, query, profile
        self._fetching: threading.Thread | None = None
        self._warnings: list[str] = []

    def run(self, progress: Progress = lambda *_: None, *, rebuild: bool = False) -> Findings:
        for afresh in (rebuild, True):
            try:
                with open_index(self._home.folder() / "usage.db", rebuild=afresh) as index:
                    return self._findings(index, progress)
            except (OSError, sqlite3.Error, msgspec.DecodeError) as error:
                problem = error.strerror if isinstance(error, OSError) else error
        self._warnings.append(
            f"the index could not be saved ({problem}); check the space and rights in {self._home.state}"
        )
        with connect_index() as index:
            return self._findings(index, progress)

    def _findings(self, index: Index, progress: Progress) -> Findings:
        search = LogSearch()
        unreadable = search.unreadable | scan(index, search.logs, self._fetch_prices, progress)
        logs = {log.path: log for log in search.logs if log.path in index.bookmarks}
        readers = {path: msgspec.msgpack.decode(index.bookmarks[path].memory, type=LogReader) for path in logs}
        prices = self._prices()
        configured = {(log.model, log.provider) for log in logs.values() if log.model}
        in_use = {
            _billed_as(model, terms, *each) for model, terms in index.models() for each in {(None, None), *configured}
        }
        index.settle(tariff for model, terms in in_use if model for tariff in prices.tariffs(model, terms))
        sessions = {path: readers[path].session or log.session for path, log in logs.items()}

        record = _Record()
        for path in sorted((self._home.state / "profiles").glob("*.db")):
            try:
                if self._profile in (None, path.stem):
                    self._read_into(record, path, prices, set(sessions.values()))
            except sqlite3.Error as error:
                unreadable[str(path)] = str(error).capitalize()
        by, followers = self._query.by, record.followers
        groups = {path: _group(by, log, readers[path], followers.get(sessions[path])) for path, log in logs.items()}
        unreadable |= {path: problem for path, reader in readers.items() if (problem := reader.problem)}
        # A file that was last written before the period can hold none of its calls.
        start = midnight(self._query.since) if self._query.since else 0
        older = {log.path for log in search.logs if log.stamp.modified / 1e9 < start}
        unread = {groups.get(path) for path in unreadable if path not in older}
        unwatched = _unwatched(index, logs, sessions, record)
        return Findings(
            tally([*record.entries, *self._logged_entries(index, logs, groups, unwatched, prices)], by, unread),
            sum(reader.malformed for reader in readers.values()),
            sum(reader.zero for reader in readers.values()),
            sum(calls for path, calls in index.undated_calls().items() if path in logs),
            dict(sorted(unreadable.items())),
            [*self._warnings, *filter(None, [self._loader.problem])],
            prices.status,
        )

    def _fetch_prices(self) -> None:
        if not self._fetching and self._loader.is_due(time.time()):
            self._fetching = threading.Thread(target=self._loader.refresh, args=[time.time()], daemon=True)
            self._fetching.start()

    def _prices(self) -> Prices:
        if self._fetching:
            self._fetching.join(PRICE_WAIT_SECONDS if self._loader.prices(time.time()).listed else None)
        return self._loader.prices(time.time(), with_retired=True)

    def _read_into(self, record: _Record, path: Path, prices: Prices, logged: set[str]) -> None:
        with open_readonly(path) as db:

            def rows(sql: str, *params: object) -> list[Any]:
                return db.execute(sql, params).fetchall()

            if not rows("SELECT 1 FROM sqlite_master WHERE name = 'model_calls'"):
                return
            named = rows("SELECT session, source, follower, max(id) FROM model_calls WHERE session != '' GROUP BY 1, 2")
            # The leader may know a LingTai agent's folder by a link to it.
            ours = {name: os.path.realpath(name) if source == LINGTAI else name for name, source, _, _ in named}
            entries = recorded_entries(
                rows, self._query, prices, logged=[name for name in ours if ours[name] in logged]
            )
            record.entries += list(entries)
            record.followers |= {ours[name]: follower for name, _, follower, _ in named}
            record.watched_input.update(watched_input(rows))

    def _logged_entries(
        self, index: Index, logs: dict[str, LogFile], groups: dict[str, str | None], unwatched: set[str], prices: Prices
    ) -> Iterator[UsageEntry]:
        by, since, until = self._query.by, self._query.since, self._query.until
        traits = {
            path: (groups[path], log.model, log.provider, log.thinking_apart, path in unwatched)
            for path, log in logs.items()
        }
        distinct = list(dict.fromkeys(traits.values()))
        numbers = {each: number for number, each in enumerate(distinct)}
        kinds = {path: numbers[each] for path, each in traits.items()}
        for row in index.sums(kinds, by, since.isoformat() if since else None, until.isoformat() if until else None):
            kind, label, moment, model, packed, unread, least_input, _, calls, *counts, stated = row
            sent, cached, output, reasoning, *writes = counts
            group, usual_model, usual_provider, thinking_apart, is_unwatched = distinct[kind]
            model, terms = _billed_as(model, unpack_terms(packed), usual_model, usual_provider)
            tokens = billed = Tokens(sent, cached, output, *writes)
            # The manifest tells of the provider now in use, and older lines may be from another.
            if thinking_apart and (model == usual_model or "gemini" in (model or "")):
                billed = Tokens(sent, cached, output + reasoning, *writes)
            if unread:
                tokens, billed = known_part(tokens, unread), known_part(billed, unread)
            usage = Usage(billed, terms, moment, reasoning, bool(unread), calls, least_input)
            cost, gap = estimate(prices, model, usage, stated)
            group = model if by == "model" else label or group
            yield UsageEntry(group, model, calls, tokens, reasoning, cost, unread or gap, is_unwatched)


def _unwatched(index: Index, logs: dict[str, LogFile], sessions: dict[str, str], record: _Record) -> set[str]:
    """The logs of sessions that hold more than a follower saw. A LingTai ledger has every call, and needs none."""
    paths = [path for path, log in logs.items() if log.source != LINGTAI]
    if not record.watched_input:
        return set(paths)
    by_file, logged = index.input_by_file(), Counter[str]()
    for path in paths:
        logged[sessions[path]] += by_file.get(path, 0)
    watched = {session for session, tokens in record.watched_input.items() if tokens >= logged[session]}
    return {path for path in paths if sessions[path] not in watched}


def _billed_as(
    model: str | None, terms: Terms, usual_model: str | None, usual_provider: str | None
) -> tuple[str | None, Terms]:
    """What a line leaves out is as in its agent's manifest."""
    model = (model and model.strip()) or usual_model
    if usual_provider and model == usual_model and not terms.provider:
        return model, replace(terms, provider=usual_provider)
    return model, terms


def _group(by: str, log: LogFile, reader: LogReader, follower: str | None) -> str | None:
    """For the groupings that hold for a whole file."""
    if by == "agent":
        return follower or log.agent or log.source
    return {"project": log.project or project_name(reader.folder), "source": log.source}.get(by)
