"""The one way to run git: with no shell, no prompt and a time limit. It blocks, so only workers use it."""

import os
import shutil
import signal
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from subprocess import PIPE, CompletedProcess, Popen, TimeoutExpired
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO

from bridge.errors import ThreadlineError

SECONDS = 60.0
# Time for git to take its lock files away.
GRACE_SECONDS = 2.0
MAX_PROBLEM = 1500
# Whoever makes a worktree's branch records here which branch it came from.
BASE_SETTING = "branch.{branch}.threadlineBase"
# Left by a hook or an alias that started us, these would turn git to another repository.
_OTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "GIT_OPTIONAL_LOCKS": "0", "LANGUAGE": "en"}
# What git keeps in its folder while each is under way.
_OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}


class GitError(ThreadlineError):
    """Its message is fit for the thread."""


class NoRepository(GitError):
    """The folder is in none, or git is not installed."""


@dataclass(frozen=True, slots=True)
class Git:
    folder: Path
    # Hooks and filters inherit it, so it should hold no token.
    environment: Mapping[str, str] = field(repr=False)
    # Set on top of it.
    variables: Mapping[str, str] = field(default_factory=dict)

    @property
    def process_environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in self.environment.items() if name not in _OTHER_REPOSITORY}
        return {**inherited, **_UNATTENDED, **self.variables}

    def at(self, folder: Path) -> "Git":
        return replace(self, folder=folder)

    def with_variables(self, **variables: str) -> "Git":
        return replace(self, variables={**self.variables, **variables})

    @contextmanager
    def on_copied_index(self) -> Iterator["Git"]:
        """It leaves the user's index alone. The copy keeps its time, by which git knows whether to trust it."""
        with TemporaryDirectory(prefix="threadline-index-") as folder:
            with suppress(FileNotFoundError):
                shutil.copy2(self.own_file("index"), f"{folder}/index")
            yield self.with_variables(GIT_INDEX_FILE=f"{folder}/index")

    def run(self, *words: str | Path, stdin: bytes = b"", seconds: float = SECONDS, ok: Container[int] = (0,)) -> bytes:
        """What git printed. A status that is not `ok` raises a `GitError` in git's own words."""
        done = self.attempt(*words, stdin=stdin, seconds=seconds)
        if done.returncode not in ok:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()[-MAX_PROBLEM:]
            raise GitError(f"git failed: {said or f'status {done.returncode}'}")
        return done.stdout

    def text(self, *words: str | Path, stdin: bytes = b"", seconds: float = SECONDS, ok: Container[int] = (0,)) -> str:
        """Without the last line break. Like a file's name, it may hold bytes that are not UTF-8."""
        return os.fsdecode(self.run(*words, stdin=stdin, seconds=seconds, ok=ok)).removesuffix("\n")

    def fields(self, *words: str | Path, stdin: bytes = b"", ok: Container[int] = (0,)) -> list[str]:
        """For a command that is given `-z`."""
        return os.fsdecode(self.run(*words, stdin=stdin, ok=ok)).split("\0")[:-1]

    def succeeds(self, *words: str | Path) -> bool:
        return self.attempt(*words).returncode == 0

    def attempt(self, *words: str | Path, stdin: bytes = b"", seconds: float = SECONDS) -> CompletedProcess[bytes]:
        """Whatever its status. It still raises with no git, with no repository, and when time is up."""
        # A pipe would break if we were killed, and git would die half-way at its next line of progress.
        with TemporaryFile() as errors, self._start(words, errors) as process:
            try:
                output, _ = process.communicate(stdin, seconds)
            except TimeoutExpired:
                _end(process)
                raise GitError(f"git did not finish in {seconds:g} s, and was stopped.") from None
            errors.seek(0)
            problem = errors.read()
        if problem.startswith(b"fatal: not a git repository"):
            raise NoRepository(f"{self.folder} is not in a git repository.")
        return CompletedProcess(words, process.returncode, output, problem)

    def top(self) -> Path:
        """The top folder of this work tree."""
        return Path(self.text("rev-parse", "--show-toplevel"))

    def own_file(self, name: str) -> Path:
        """One that git keeps in its folder."""
        return self.folder / self.text("rev-parse", "--git-path", name)

    def commit(self, revision: str = "HEAD") -> str:
        """Empty if there is none of that name, as before the first commit."""
        return self.text("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}", ok=(0, 1))

    def branch(self) -> str:
        """Empty if HEAD is detached."""
        return self.text("branch", "--show-current")

    def is_linked_worktree(self) -> bool:
        own, shared = (self.folder / self.text("rev-parse", option) for option in ("--git-dir", "--git-common-dir"))
        return not own.samefile(shared)

    def base_branch(self) -> str:
        """Where this branch came from, or else the branch in the repository's own folder. Empty if that is this one."""
        branch = self.branch()
        recorded = self.text("config", BASE_SETTING.format(branch=branch), ok=(0, 1)) if branch else ""
        base = recorded or self.text("symbolic-ref", "--quiet", "main-worktree/HEAD", ok=(0, 1))
        return "" if (name := base.removeprefix("refs/heads/")) == branch else name

    def operation(self) -> str:
        """What is under way and unfinished, such as `rebase` or `merge`. Empty if nothing is."""
        folder = Path(self.text("rev-parse", "--absolute-git-dir"))
        return next((name for file, name in _OPERATIONS.items() if (folder / file).exists()), "")

    def _start(self, words: tuple[str | Path, ...], errors: IO[bytes]) -> Popen[bytes]:
        """In a session of its own, it has no terminal on which to ask for a passphrase."""
        try:
            return Popen(
                ["git", "-c", "core.fsmonitor=", "-c", "core.quotePath=false", *words],
                cwd=self.folder,
                env=self.process_environment,
                stdin=PIPE,
                stdout=PIPE,
                stderr=errors,
                start_new_session=True,
            )
        except OSError as error:
            if isinstance(error, FileNotFoundError) and error.filename == "git":
                raise NoRepository("git is not installed on the agent's machine.") from None
            raise GitError(f"git could not be run in {self.folder}: {error.strerror}.") from None


def nul_separated(fields: Iterable[str]) -> bytes:
    """The input of a command that is given `-z`."""
    return os.fsencode("".join(f"{field}\0" for field in fields))


def _end(process: Popen[bytes]) -> None:
    """With its hooks and filters."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError, TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(GRACE_SECONDS)
