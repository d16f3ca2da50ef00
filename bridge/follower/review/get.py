"""/get sends a file of the project, or lists a folder."""

import os
from html import escape
from pathlib import Path

from bridge.errors import ThreadlineError
from bridge.follower.review.git import GitError
from bridge.follower.review.patches import shown_path
from bridge.follower.review.shell import as_meant
from bridge.follower.review.workspace import Commands
from bridge.follower.secret_files import first_secret_line, is_secret_file
from bridge.follower.sendable import open_sendable
from bridge.home import Home
from bridge.protocol.declarations import OnCommand
from bridge.protocol.views import View
from bridge.text import plural

MAX_LISTED = 100


class Get(Commands):
    @OnCommand("get", "Send a file of the project, or list a folder")
    def _get(self, typed: str) -> None:
        path = self._find(typed)
        if path.is_dir():
            self._list(path)
            return
        with open_sendable(path, Home.find()) as file:
            if number := first_secret_line(path, file):
                raise ThreadlineError(
                    f"Line {number} of {path.name} looks like a secret, so the file was not sent. "
                    "/sh cat shows a file with such values hidden."
                )
            file.seek(0)
            self.workspace.post(View(""), (shown_path(path.name), file.read()))

    def _find(self, typed: str) -> Path:
        """With links followed. A name is tried as it was typed, and then without quotes."""
        folder, project = self.workspace.folder, self._project()
        asked = typed if os.path.lexists(folder / typed) else as_meant(typed).strip("\"'")
        path = Path(os.path.realpath(folder / asked))
        if not path.is_relative_to(project):
            raise ThreadlineError(f"That is outside the project, which is {project}.")
        inside = path.relative_to(project)
        if ".git" in map(str.lower, inside.parts):
            raise ThreadlineError("Git's own files are not sent, since they may hold credentials.")
        if not path.exists():
            raise ThreadlineError(f"There is no {shown_path(asked)} in {folder}. /get alone lists that folder.")
        if is_secret_file(path) or is_secret_file(asked):
            raise ThreadlineError(f"By its name, {shown_path(asked)} holds secrets, so it was not sent.")
        return path

    def _project(self) -> Path:
        try:
            return self.workspace.git.top().resolve()
        except GitError:
            return self.workspace.folder.resolve()

    def _list(self, folder: Path) -> None:
        entries = sorted((not each.is_dir(), each.name) for each in folder.iterdir() if each.name != ".git")
        lines = [f"<b>{escape(shown_path(folder.name))}/</b>" + ("" if entries else " is empty.")]
        for is_file, name in entries[:MAX_LISTED]:
            path = shown_path(os.path.relpath(folder / name, self.workspace.folder.resolve()))
            lines.append(f"<code>{escape(path)}{'' if is_file else '/'}</code>")
        if more := len(entries[MAX_LISTED:]):
            lines.append(f"and {plural(more, 'more name')}")
        self.workspace.post(View("\n".join(lines), "html"))
