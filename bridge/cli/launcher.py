import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

import click

from bridge.cli import common
from bridge.errors import ThreadlineError

if TYPE_CHECKING:
    from bridge.home import Home

HOW_TO_STOP = "`threadline launcher --stop` ends it"
# What a follower needs to start its agent. It imports the rest while the agent starts, so the launcher stays small.
FOLLOWER_MODULES = (
    "bridge.cli.follower",
    "bridge.cli.terminal",
    "bridge.follower.agents.process.agent_process",
    "bridge.follower.agents.state.memory",
)


@click.command()
@click.option("--stop", is_flag=True, help="End the launcher and its agents. They come back when it next runs.")
@click.option("--lock-fd", type=int, hidden=True)
@click.option("--in-terminal", is_flag=True, hidden=True)
@common.ignored_profile_option
def launcher(stop: bool, lock_fd: int | None, in_terminal: bool) -> None:
    """Run this machine's agents for the chat, in the foreground."""
    from bridge.follower.launcher import background
    from bridge.follower.launcher.environment import store_environment

    home = launcher_home() if lock_fd is None and not stop else common.find_home()
    if stop:
        common.say("The launcher has stopped." if background.stop_launcher(home) else "No launcher was running.")
        return
    if lock_fd is None:
        pid_file = background.launcher_pid_file(home)
        if (lock_fd := pid_file.take()) is None:
            raise ThreadlineError(f"a launcher is already running (pid {pid_file.pid}); {HOW_TO_STOP}")
        store_environment(home, os.environ)
        wake_leader(home)
        common.say("The launcher is running. Send /agent in Telegram; Ctrl-C ends it and its agents.")
        background.become_launcher(home, lock_fd)
    serve(home, lock_fd, in_terminal=in_terminal)


def launcher_home() -> "Home":
    """The home folder, for a command that no key but a launcher's may run."""
    if os.environ.get("THREADLINE_URL"):
        from bridge.follower.launcher.environment import KEY_VARIABLE, stored_environment

        # The key that is stored has been checked, and its leader may be away just now.
        if stored_environment(common.find_home()).get(KEY_VARIABLE) != os.environ[KEY_VARIABLE]:
            common.open_session("default").call("awaitAgents", {"instance": "check", "timeout": 0})
    return common.find_home()


def wake_leader(home: "Home") -> None:
    """From the user's shell, which may have a token's variable that the launcher will not."""
    from bridge.config import load_config
    from bridge.election import election

    if home.config_file.exists() and not os.environ.get("THREADLINE_URL"):
        election.resume(home)
        for profile in list(load_config(home.config_file).profiles)[:1]:
            try:
                common.open_session(profile).call("getStatus")
            except ThreadlineError as error:
                common.say(f"The launcher will wait until this passes: {error}")


def ensure_launcher(home: "Home") -> None:
    from bridge.follower.launcher.background import start_launcher

    if start_launcher(home):
        common.say(f"Started the launcher in the background. {HOW_TO_STOP}.")


def serve(home: "Home", lock: int, *, in_terminal: bool = False) -> None:
    """Until a signal, which ends the agents too. After a crash they run on, and the next launcher adopts them."""
    import logging
    import queue

    with common.no_collections():
        from actors.base import ASK_TIMEOUT, Address
        from actors.follower.launcher import LauncherActor
        from actors.timers import Timers
        from bridge import backoff
        from bridge.cli import main
        from bridge.follower.launcher import background, environment, pid_file
        from bridge.follower.launcher.fork_server import ForkServer
        from bridge.follower.terminals.watching import start_watchers
        from bridge.logs import start_logging

        for module in FOLLOWER_MODULES:
            import_module(module)

    os.chdir("/")
    forks = ForkServer(main, lock)
    kept = environment.without_tokens(os.environ, home)
    with suppress(ThreadlineError):  # The chat and the log are told of a damaged file.
        kept |= environment.stored_environment(home)
    os.environ.clear()
    os.environ.update(kept | home.variables)
    if in_terminal:
        start_logging()
    background.launcher_log(home).touch(mode=0o600)
    start_logging(background.launcher_log(home))
    endings: queue.SimpleQueue[str | None] = queue.SimpleQueue()
    common.catch_signals(lambda: endings.put(None))
    pid_file.sign(lock)
    logging.info("started, as pid %d", os.getpid())
    actor = Address(
        LauncherActor, "launcher", home, forks, Timers(), endings.put, on_crash=lambda it: endings.put(it.last_error)
    ).launch()
    start_watchers(home)
    if problem := endings.get():
        logging.error("crashed: %s", problem)
        sys.exit(background.CRASHED)
    # `--stop` repeats its signal. One that came as Python exits would pass for a kill, and bring the launcher back.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    actor.close()
    backoff.wait_for(lambda: not actor.is_alive, ASK_TIMEOUT)
    background.stop_children(home)
