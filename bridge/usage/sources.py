"""Finds the logs on this machine."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from bridge.json_values import table, text
from bridge.known_agents import KNOWN_AGENTS
from bridge.usage.databases import DatabaseReader, query
from bridge.usage.formats import reader_of
from bridge.usage.formats.lingtai_billing import configured_provider, counts_thinking_apart
from bridge.usage.paths import expand, folders_in, is_missing, project_name, reason_for
from bridge.usage.reader import SessionReader
from bridge.watched_files import MAX_BYTES, open_regular

LINGTAI = "lingtai"


class Stamp(Struct, frozen=True, array_like=True, gc=False):
    inode: int
    size: int
    # In nanoseconds.
    modified: int
    changed: int


class LogFile(Struct, frozen=True):
    path: str
    stamp: Stamp
    source: str
    session: str
    project: str | None = None
    # The rest is from a LingTai agent's manifest. It is applied to each report, so a change needs no rescan.
    agent: str | None = None
    model: str | None = None
    provider: str | None = None
    thinking_apart: bool = False


class LogSearch:
    def __init__(self) -> None:
        self.logs: list[LogFile] = []
        # What could not be read, and why.
        self.unreadable: dict[str, str] = {}
        self._seen: set[tuple[int, int]] = set()
        for home, prefix in self._lingtai_homes().items():
            for folder in self._children(home):
                self._add_agent(folder, prefix)
        for source in KNOWN_AGENTS:
            if issubclass(reader := reader_of(source), SessionReader):
                self._add_files(source, reader)
            elif issubclass(reader, DatabaseReader):
                self._add_databases(source, reader)

    def _add_files(self, source: str, reader: type[SessionReader]) -> None:
        for path in sorted(reader.logs(self._note)):
            if stamp := self._stamp(path):
                project = project_name(reader.folder_of(path))
                self.logs.append(LogFile(path, stamp, source, reader.session_of(path), project))

    def _add_databases(self, source: str, reader: type[DatabaseReader]) -> None:
        """Each session in a database stands as a log."""
        for path in reader.databases():
            try:
                for session, rows, updated_at, checksum in query(path, reader.SESSIONS):
                    stamp = Stamp(0, rows, int(updated_at) * 10**6, int(checksum))
                    self.logs.append(LogFile(f"{path}#{session}", stamp, source, session))
            except OSError as error:
                self._note(error, path)
            except (TypeError, ValueError):
                self.unreadable[str(path)] = "It holds a time that is not a number"

    def _lingtai_homes(self) -> dict[Path, str]:
        """Each with the prefix that keeps its agents apart from their namesakes in other projects."""
        if named := folders_in("LINGTAI_HOME") or folders_in("LINGTAI_TUI_HOME"):
            self.unreadable |= {str(home): "No such folder" for home in named if not os.path.lexists(home)}
            return dict.fromkeys(named, "")
        homes, projects = {expand("~/.lingtai"): ""}, list(self._registered_projects())
        with suppress(OSError):  # The current folder may have been deleted.
            projects += [Path.cwd(), *Path.cwd().parents]
        for project in projects:
            homes.setdefault(project / ".lingtai", f"{_name(project)}-" if project.name else "")
        return homes

    def _registered_projects(self) -> Iterator[Path]:
        folder = expand(os.environ.get("LINGTAI_TUI_GLOBAL_DIR", "").strip() or "~/.lingtai-tui")
        registry = folder / "registry.jsonl"
        lines = filter(str.strip, re.split(r"[\r\n]", self._text(registry)))
        paths = [self._object(line, registry).get("path") for line in lines]
        paths += [
            self._document(brief / "meta.json").get("project_path")
            for brief in self._children(folder / "brief/projects")
        ]
        # By way of bytes, because the registry is UTF-8 whatever the locale takes file names to be.
        names = (os.fsdecode(text(path).strip().encode(errors="replace")) for path in paths)
        return (expand(name) for name in names if name and "\0" not in name)

    def _add_agent(self, folder: Path, prefix: str) -> None:
        """Ledgers under `daemons` are left alone, since this one already mirrors them."""
        path = f"{folder}/logs/token_ledger.jsonl"
        if stamp := self._stamp(path):
            manifest = self._document(folder / ".agent.json")
            names = (text(manifest.get(key)).strip().lstrip("/") for key in ("nickname", "agent_name", "address"))
            name = re.sub(r"[:/\\]", "-", next(filter(None, names), _name(folder)))
            model = text(table(manifest, "llm").get("model")).strip() or None
            configured = model, configured_provider(manifest), counts_thinking_apart(manifest)
            self.logs.append(LogFile(path, stamp, LINGTAI, str(folder.resolve()), prefix + name, name, *configured))

    def _stamp(self, path: str) -> Stamp | None:
        """None also for a file that was already found by another name."""
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError as error:
            self._note(error)
            return None
        if (status.st_dev, status.st_ino) in self._seen:
            return None
        self._seen.add((status.st_dev, status.st_ino))
        return Stamp(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)

    def _children(self, folder: Path) -> list[Path]:
        try:
            return sorted(folder.iterdir())
        except OSError as error:
            self._note(error)
            return []

    def _document(self, path: Path) -> dict[str, Any]:
        return self._object(content, path) if (content := self._text(path)).strip() else {}

    def _text(self, path: Path) -> str:
        try:
            with open(path, "rb", opener=open_regular) as file:
                content = file.read(MAX_BYTES)
            return content.decode(json.detect_encoding(content))
        except OSError as error:
            self._note(error, path)
        except UnicodeError:
            self.unreadable[str(path)] = "It is not UTF-8 text"
        return ""

    def _object(self, content: str, path: Path) -> dict[str, Any]:
        with suppress(ValueError, RecursionError):
            if isinstance(value := json.loads(content.lstrip("\ufeff")), dict):
                return value
        self.unreadable[str(path)] = "It holds something that is not a JSON object"
        return {}

    def _note(self, error: OSError, path: Path | None = None) -> None:
        if not is_missing(error):
            self.unreadable[str(path or error.filename)] = reason_for(error)


def _name(folder: Path) -> str:
    """The same text in every locale."""
    return os.fsencode(folder.name).decode(errors="replace")
