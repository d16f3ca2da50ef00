"""Who the agent is, whether it is alive, and what it has running in the background."""

import os
import socket
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from bridge.cards.events import Agent, Jobs, Lane
from bridge.cards.redaction import scrub
from bridge.json_values import count, moment, table, text, total
from bridge.usage.tail import read_object
from bridge.watched_files import WatchedFile, read_start
from routing.calls import Json

HEARTBEAT_SECONDS = 10.0
SNAPSHOT_SECONDS = 600.0
RECORD_SCHEMA = "lingtai.agent_record/v1"
WORK_SCHEMA = "lingtai.async_work/v1"
# A beat this young answers the question, so the file need not be read again yet.
_RECHECK_SECONDS = 5.0
_HINTS = {"stuck": "refresh it in LingTai", "offline": "its heartbeat has stopped"}


class Status:
    def __init__(self, folder: Path) -> None:
        self.manifest: Json = {}
        self._folder = folder
        self._manifest = WatchedFile(folder / ".agent.json", read_object)
        self._record = WatchedFile(folder / "system" / "agent_record.json", _read_record)
        self._heartbeat = folder / ".agent.heartbeat"
        self._beat_at = 0.0
        self._jobs: Jobs | None = None
        self._agent_inputs: object = None

    def poll(self, now: float) -> list[Agent | Jobs]:
        """Whatever has changed since the last poll."""
        # The manifest is rewritten often, and a read that catches it empty says nothing.
        self.manifest = self._manifest.read() or self.manifest
        record, generated_at, jobs = self._record.read() or ({}, 0.0, None)
        changes: list[Agent | Jobs] = []
        inputs = self._state(record, now), table(self.manifest, "llm") or table(record, "model")
        if inputs != self._agent_inputs:
            self._agent_inputs = inputs
            changes.append(self._describe(*inputs))
        if not jobs or not 0 <= now - generated_at <= SNAPSHOT_SECONDS:
            jobs = Jobs()
        if jobs != self._jobs:
            self._jobs = jobs
            changes.append(jobs)
        return changes

    def _state(self, record: Json, now: float) -> str:
        """A stopped agent's files still say that it is idle, so only the heartbeat is believed."""
        state = text(self.manifest.get("state") or table(record, "session").get("state")).lower()
        if state in ("stuck", "suspended"):
            return state
        if abs(now - self._beat_at) >= _RECHECK_SECONDS:
            self._read_heartbeat()
        beats = (self._beat_at, moment(table(record, "health").get("heartbeat_at")) or 0.0)
        return state if any(abs(now - beat) < HEARTBEAT_SECONDS for beat in beats) else "offline"

    def _read_heartbeat(self) -> None:
        beat = read_start(self._heartbeat, 64)
        with suppress(ValueError, OSError):
            # It is not replaced atomically, so an empty file is a beat in progress.
            self._beat_at = self._heartbeat.stat().st_mtime if beat == b"" else moment(float(beat or 0)) or 0.0

    def _describe(self, state: str, llm: Json) -> Agent:
        endpoint = ""
        with suppress(ValueError):  # Only the host: the rest of an address can hold a key.
            endpoint = urlsplit(text(llm.get("base_url"))).hostname or ""
        agent = Agent(
            state=state,
            hint=_HINTS.get(state, ""),
            model=text(llm.get("model")),
            thinking=text(llm.get("thinking")),
            tier=text(llm.get("service_tier")),
            endpoint=endpoint,
            window=total(llm.get("context_limit")),
            device=socket.gethostname(),
            shell=Path(os.environ.get("SHELL", "")).name,
            path=str(self._folder),
        )
        return scrub(agent)


def _read_record(document: bytes) -> tuple[Json, float, Jobs | None] | None:
    record = read_object(document)
    if record.get("schema") != RECORD_SCHEMA:
        return None
    work = table(record, "async_work")
    return record, moment(work.get("generated_at")) or 0.0, _read_jobs(work)


def _read_jobs(work: Json) -> Jobs | None:
    daemon, usage = table(work, "daemon"), table(work, "daemon", "usage")
    try:
        both, daemons, shell = (msgspec.convert(part, Lane) for part in (work, work.get("daemon"), work.get("shell")))
    except ValueError:
        return None
    adds_up = all(getattr(both, key) == getattr(daemons, key) + getattr(shell, key) for key in Lane.__struct_fields__)
    if work.get("schema") != WORK_SCHEMA or not adds_up:
        return None
    models, backends = (
        {name: count(runs) or 0 for name, runs in table(daemon, key).items()}
        for key in ("model_counts", "backend_counts")
    )
    tokens, cached, output, calls = (
        total(usage.get(key)) or 0 for key in ("input_tokens", "cached_tokens", "output_tokens", "api_calls")
    )
    return scrub(Jobs(daemons, shell, models, backends, tokens, cached, output, calls))
