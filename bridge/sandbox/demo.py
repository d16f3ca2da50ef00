"""The real leader, two followers, a launcher and a group with two personas, in a scratch home and the sandbox."""

import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bridge.errors import ThreadlineError
from bridge.follower.personas import NEEDS_EXTRA, has_extra
from bridge.sandbox.chats import Chat
from bridge.sandbox.demo_group import CHARACTERS, add_personas
from bridge.sandbox.demo_project import add_project
from bridge.sandbox.demo_script import HINTS, OPENING_PROMPT, PROJECT_HINTS, STARTING_HINTS
from bridge.sandbox.flood import FloodLimits
from bridge.sandbox.rig import COMMAND, Rig, eventually
from bridge.sandbox.scripted_model import ScriptedModel
from bridge.sandbox.scripted_session import MODEL
from bridge.sandbox.server import Sandbox
from routing.calls import Json

AGENT = (sys.executable, "-m", "bridge.sandbox.scripted_agent", "--pace", "1")
NAMES = ("docs", "backend")
# Made up, in dollars per million tokens.
AGENT_PRICE = {"input": 3, "output": 15, "cache_read": 0.3, "cache_write": 3.75}
GROUP_OPENER = "Hello, Ada and Pip!"
# Three times Telegram's limits. At the real ones, the opening would use up the first minute, and leave its cards stale.
FLOOD = FloodLimits(chat_rate=3, chat_burst=9, sustained_per_minute=60, sustained_slack=600)
START_SECONDS = 90


class Demo:
    """`checkpoint` is called wherever it is safe to stop, and stops the demo by raising."""

    def __init__(self, rig: Rig, model: ScriptedModel, checkpoint: Callable[[], object]) -> None:
        self._rig = rig
        self._model = model
        self._checkpoint = checkpoint
        self._followers: dict[str, subprocess.Popen[str]] = {}
        hints = dict.fromkeys(NAMES, HINTS) | dict.fromkeys(("All", "Threadline"), STARTING_HINTS)
        self.address = rig.sandbox.open_page(rig.owner, {**hints, "*": PROJECT_HINTS})

    def start(self) -> None:
        """Returns once each follower has answered in its thread, and each persona in the group."""
        rig, chat = self._rig, self._rig.chat
        rig.config["prices"]["models"] = {MODEL: AGENT_PRICE}
        project = add_project(rig, AGENT)
        rig.write_config()
        rig.start_leader()
        self._checkpoint()
        rig.pair()
        # Only now, so that the page does not open on the topic of the pairing command.
        rig.bot.lets_users_create_topics = True
        for name in NAMES:
            folder = shutil.copytree(project, rig.home.folder("work") / name)
            argv = (*COMMAND, "follower", "--name", name, "--", *AGENT)
            self._followers[name] = rig.spawn(*argv, cwd=folder)
        self._followers["launcher"] = rig.spawn(*COMMAND, "launcher")
        group = self._open_group()
        self._await_in_each_thread(lambda greeting: "text" in greeting)
        for name in NAMES:
            rig.owner.say(chat, OPENING_PROMPT, chat.thread_named(name))
        self._await_in_each_thread(lambda answer: "reply_to_message" in answer)
        if group:
            self._await(
                lambda: sum("reply_to_message" in each for each in group.messages.copy().values()) >= len(CHARACTERS)
            )

    def _open_group(self) -> Chat | None:
        if not has_extra():
            print(f"The demo has no group: {NEEDS_EXTRA}", file=sys.stderr)
            return None
        group = add_personas(self._rig, self._model.url, flood=FloodLimits())
        self._checkpoint()
        self._followers["personas"] = self._rig.spawn(*COMMAND, "personas")
        self._await(lambda: "Ready" in self._rig.output_of(self._followers["personas"]))
        self._rig.owner.say(group, GROUP_OPENER)
        return group

    def _await_in_each_thread(self, is_awaited: Callable[[Json], bool]) -> None:
        chat = self._rig.chat

        def is_in_each() -> bool:
            threads = map(chat.thread_named, NAMES)
            return all(thread and any(map(is_awaited, chat.sent_by_bots(thread))) for thread in threads)

        self._await(is_in_each)

    def _await(self, condition: Callable[[], bool]) -> None:
        def holds() -> bool:
            self._checkpoint()
            for name, follower in self._followers.items():
                if follower.poll() is not None:
                    last_line = self._rig.output_of(follower).strip().rpartition("\n")[2]
                    raise ThreadlineError(f"the demo's {name} ended: {last_line}")
            return condition()

        eventually(holds, START_SECONDS)


@contextmanager
def open_demo(port: int, checkpoint: Callable[[], object]) -> Iterator[Demo]:
    try:
        sandbox = Sandbox(port)
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise ThreadlineError(f"cannot listen on 127.0.0.1:{port} ({cause}); choose another --port") from None
    with (
        sandbox,
        ScriptedModel() as model,
        TemporaryDirectory(prefix="threadline-demo-") as home,
        Rig(sandbox, Path(home), sandbox.add_bot("threadline_bot", flood=FLOOD), chat_rate=FLOOD.chat_rate) as rig,
    ):
        # Or `python -m` would find any `bridge` or `actors` in the user's folder first.
        rig.environment["PYTHONSAFEPATH"] = "1"
        try:
            yield Demo(rig, model, checkpoint)
        except TimeoutError:
            raise ThreadlineError("the demo did not start in time; try again when the machine is less busy") from None
