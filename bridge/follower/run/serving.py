"""Holds the name and serves the proxy for as long as the program's process lives."""

import asyncio
import os
import signal
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil  # type: ignore[import-untyped]
from tenacity import RetryCallState, stop_after_delay, wait_fixed

from bridge import backoff
from bridge.client.follower import Follower
from bridge.client.link import Link
from bridge.client.session import Session
from bridge.follower.agents.process.environment import Secrets
from bridge.follower.run.certificates import make_certificates
from bridge.follower.run.environment import link_bun_preload, proxy_variables, write_bundles
from bridge.follower.run.proxy import Proxy
from bridge.follower.run.relay import Relay, leader_client
from bridge.home import Home
from bridge.protocol.views import View

# Two alerts may come at one moment, and each holds the name for a few seconds.
NAME_WAIT_SECONDS = 20.0
LOOK_SECONDS = 0.1
# Systems sweep away temporary files that have lain unused for days.
TOUCH_SECONDS = 3600.0


@asynccontextmanager
async def proxied(link: Link, key: str, inherited: dict[str, str], folder: Path) -> AsyncIterator[dict[str, str]]:
    """Gives an environment in which Telegram's host leads to the link."""
    certificates = make_certificates()
    bundles = write_bundles(inherited, certificates.authority_pem, folder)
    proxy = Proxy(folder / "relay", Path(bundles["REQUESTS_CA_BUNDLE"]))
    await proxy.start()
    async with (
        leader_client(link.locate().url, proxy) as client,
        Relay(link, key, client).listening(proxy.relay_socket, certificates.server),
    ):
        routes = proxy_variables(inherited, proxy.url, proxy.relay_socket) | link_bun_preload(inherited, folder)
        yield inherited | bundles | routes | {"TELEGRAM_BOT_TOKEN": key}


@dataclass(frozen=True, slots=True)
class Run:
    session: Session
    program: psutil.Process
    say: Callable[[str], object]

    def attach(self, name: str, *, replace: bool, group: bool, show_threads: bool) -> Follower:
        def explain(state: RetryCallState) -> None:
            if state.attempt_number == 1:
                self.say(f"Waiting {NAME_WAIT_SECONDS:.0f} s for {name}, which is running. --replace takes over.")

        while_taken = backoff.while_refused(
            lambda refusal: refusal.status == HTTPStatus.CONFLICT and self._is_running(), wait_fixed(LOOK_SECONDS)
        ).copy(stop=stop_after_delay(NAME_WAIT_SECONDS), before_sleep=explain, reraise=True)
        options = {"replace_live": replace, "group": group, "hides_threads": not show_threads, "pid": self.program.pid}
        return while_taken(Follower, self.session, name, is_stock=True, **options)

    async def serve(self, follower: Follower, start: Callable[[dict[str, str]], object]) -> None:
        """Calls `start` with the program's environment once all is ready."""
        target, link = follower.target, self.session.link
        if target.thread_id and not follower.had_thread:
            # Telegram's apps may hide a thread until it holds a message.
            follower.post(View(f"🧵 This is the thread of {follower.name}.", "plain"), silent=True)
        # An agent's child already holds a guest's key, and cannot be given another.
        guest_url = os.environ["THREADLINE_URL"] if follower.key == link.key else follower.guest_url()
        inherited = Secrets.find(os.environ, Home.find().config_file).withheld_from(os.environ)
        with TemporaryDirectory(prefix="threadline-run-") as folder:
            async with proxied(link, follower.key, inherited, Path(folder)) as environment:
                start(environment | {"TELEGRAM_CHAT_ID": str(target.chat_id), "THREADLINE_URL": guest_url})
                await self._wait_for_exit(follower, Path(folder))

    async def _wait_for_exit(self, follower: Follower, folder: Path) -> None:
        touched_at, is_ending = time.time(), False
        while self._is_running():
            if follower.has_ended and not is_ending:
                is_ending = True
                self.say(f"threadline: {follower.wait_until_ended()}")
                with suppress(psutil.NoSuchProcess):
                    self.program.send_signal(signal.SIGTERM)
            if time.time() - touched_at > TOUCH_SECONDS:
                touched_at = time.time()
                for path in (folder, *folder.iterdir()):
                    os.utime(path, follow_symlinks=False)
            await asyncio.sleep(LOOK_SECONDS)

    def _is_running(self) -> bool:
        try:
            return bool(self.program.is_running() and self.program.status() != psutil.STATUS_ZOMBIE)
        except psutil.NoSuchProcess:
            return False
