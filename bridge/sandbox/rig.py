"""A real leader in a scratch home, paired with a chat in the sandbox. The demo, tests and benchmarks all start here."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import IO, Any, TypeVar

import tomlkit

from bridge import backoff
from bridge.client.follower import Follower
from bridge.client.link import LocalLink
from bridge.client.session import Session
from bridge.costs.litellm import KEYS
from bridge.election import election
from bridge.election.leader_record import LeaderRecord, read_leader_record
from bridge.election.locks import is_locked
from bridge.follower.launcher.background import stop_launcher
from bridge.home import Home, write_private
from bridge.sandbox.bots import Bot
from bridge.sandbox.chats import Chat
from bridge.sandbox.server import Sandbox
from routing.calls import Json

T = TypeVar("T")

UNPACED = {"chat_rate": 1e9, "group_rate": 1e9, "bot_rate": 1e9}
COMMAND = (sys.executable, "-m", "bridge")


def eventually(condition: Callable[[], T | None], timeout: float = 15.0) -> T:
    """Returns the condition's value as soon as it is true."""
    if not (value := backoff.wait_for(condition, timeout)):
        raise TimeoutError(f"the condition did not hold within {timeout} s")
    return value


class Rig:
    """On exit it ends every process that it started, and any leader or launcher that those started."""

    def __init__(self, sandbox: Sandbox, folder: Path, bot: Bot, **settings: object) -> None:
        self.sandbox = sandbox
        self.bot = bot
        self.owner = sandbox.add_person("Owner")
        self.chat = self.owner.chat_with(bot)
        self.home = Home.at(folder)
        self.config: Json = {"listen": "127.0.0.1:0", "prices": {"url": "price-list.json"}, "profiles": {}}
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("THREADLINE_", "TELEGRAM_"))}
        self.environment = kept | self.home.variables
        self._processes: list[subprocess.Popen[str]] = []
        self._followers: list[Follower] = []
        self.operator = self.session()
        self.configure("default", bot, **settings)

    def __enter__(self) -> "Rig":
        return self

    def __exit__(self, *_: object) -> None:
        election.halt(self.home, election.Halt.STOP)
        for follower in self._followers:
            follower.close()
        self.operator.close()
        for process in reversed(self._processes):
            process.terminate()
            process.send_signal(signal.SIGCONT)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0 if "leader" in list(process.args) else 5)  # type: ignore[arg-type]
            process.kill()
            process.wait()
        stop_launcher(self.home)
        while leader := self.leader:
            with suppress(ProcessLookupError):
                os.kill(leader.pid, signal.SIGKILL)
            eventually(lambda: self.leader != leader)

    def configure(self, profile: str, bot: Bot, **settings: object) -> None:
        self.config["profiles"][profile] = {"token": bot.token, "api_url": self.sandbox.url, **settings}
        self.write_config()

    def list_prices(self, models: dict[str, tuple[float, float, float]]) -> None:
        """Writes the price list: dollars per million tokens of input, output and cache reads."""
        listed = {
            model: dict(zip(KEYS, (rate / 1e6 for rate in rates), strict=False)) for model, rates in models.items()
        }
        write_private(self.home.state / self.config["prices"]["url"], json.dumps(listed))

    def write_config(self) -> None:
        write_private(self.home.config_file, tomlkit.dumps(self.config))

    @property
    def leader(self) -> LeaderRecord | None:
        return read_leader_record(self.home)

    def start_leader(self) -> "subprocess.Popen[str]":
        """Returns once it leads or, if another does, stands by."""
        process = self.spawn(*COMMAND, "leader")
        eventually(
            lambda: (self.leader and self.leader.pid == process.pid) or is_locked(election.standby_lock(self.home))
        )
        return process

    def pair(self, profile: str = "default", bot: Bot | None = None) -> None:
        """Returns once the owner has been welcomed."""
        chat = self.owner.chat_with(bot or self.bot)
        newest = self._send_code(profile, chat)
        self.sandbox.wait_for(lambda: any("text" in each for key, each in chat.messages.items() if key > newest))

    def pair_group(self, group: Chat, profile: str = "default") -> None:
        self._send_code(profile, group)

    def _send_code(self, profile: str, chat: Chat) -> int:
        with closing(self.session(profile)) as session:
            code = session.call("openPairing", {"group": not chat.is_private})["code"]
            message = self.owner.say(chat, f"/start {code}")
            eventually(lambda: session.call("getPairing", {"code": code})["paired_with"])
        return int(message["message_id"])

    def session(self, profile: str = "default") -> Session:
        return Session.over(LocalLink(self.home, profile), profile)

    def call(self, method: str, **params: object) -> Any:
        """As the operator."""
        return self.operator.call(method, params)

    def inspect(self) -> Json:
        return dict(self.operator.call_leader("inspect", may_wait=True))

    def attach(
        self, name: str | None, *, replace: bool = False, group: bool = False, profile: str = "default"
    ) -> Follower:
        self._followers.append(Follower(self.session(profile), name, replace_live=replace, group=group))
        return self._followers[-1]

    def spawn(
        self,
        *argv: str,
        env: dict[str, str] | None = None,
        cwd: Path | None = None,
        stdout: int | IO[str] | None = None,
    ) -> "subprocess.Popen[str]":
        """Its output goes to a log in the home, which `output_of` reads."""
        with self._log(len(self._processes)).open("w") as log:
            process = subprocess.Popen(
                argv,
                env=self.environment | (env or {}),
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=stdout or log,
                stderr=log,
                text=True,
                start_new_session=True,
            )
        self._processes.append(process)
        return process

    def output_of(self, process: "subprocess.Popen[str]") -> str:
        return self._log(self._processes.index(process)).read_text()

    def run(
        self, *args: str, stdin: str | bytes = "", env: dict[str, str] | None = None
    ) -> "subprocess.CompletedProcess[str]":
        """Runs `threadline` to its end."""
        typed = stdin if isinstance(stdin, str) else stdin.decode(errors="surrogateescape")
        return subprocess.run(
            [*COMMAND, *args],
            env=self.environment | (env or {}),
            input=typed,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=90,
            check=False,
        )

    def run_json(self, *args: str) -> Any:
        done = self.run(*args, "--json")
        if done.returncode:
            raise RuntimeError(done.stderr)
        return json.loads(done.stdout)

    def _log(self, index: int) -> Path:
        return self.home.folder("processes") / f"{index}.log"
