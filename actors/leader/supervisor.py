"""The Supervisor actor keeps each profile in the config running, and restarts what crashes."""

import logging
import math
import time
from typing import Any, assert_never

from msgspec import Struct

from actors.base import Actor, Address, Started, Tick
from actors.leader.profile_runtime import ProfileRuntime, Shared
from actors.price_cache import Configure, PriceBoard, PriceCache, PriceService
from actors.timers import Alarm, Timers
from bridge import backoff
from bridge.config import Config, bot_id_of, load_config
from bridge.costs.prices import Prices
from bridge.errors import ConfigError, ThreadlineError
from bridge.home import Home
from bridge.leader.profiles import RunningProfile
from routing.calls import Json
from routing.failures import UNKNOWN_KEY, unavailable

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
# An actor that has run this long is restarted promptly again.
FORGIVEN_AFTER = 60.0
RETRY_SECONDS = 2.0
DRAIN_QUEUED_SECONDS = 5.0
DRAIN_IN_FLIGHT_SECONDS = 10.0


class Reload(Struct, frozen=True):
    pass


class Crashed(Struct, frozen=True):
    address: Address[Any]


class RestartActor(Struct, frozen=True):
    address: Address[Any]


class Abandon(Struct, frozen=True):
    """Stops every profile, and tells each one's owner why."""

    problem: str


Message = Started | Tick | Reload | Crashed | RestartActor | Abandon


class Directory:
    """The profiles, as the HTTP server and the main thread see them. Only the Supervisor changes it."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.runtimes: dict[str, ProfileRuntime] = {}
        self.faults: dict[str, str] = {}
        self.config_problem: str | None = None
        timers, board = Timers(), PriceBoard()
        self.supervisor: Address[Message] = Address(Supervisor, "leader", self, on_crash=lambda _: None)

        def on_crash(address: Address[Any]) -> None:
            self.supervisor.tell(Crashed(address))

        self.price_cache = Address(PriceCache, "prices", board, home, timers, on_crash=on_crash, parent=self.supervisor)
        self.shared = Shared(home, timers, self.supervisor, on_crash, PriceService(board, self.price_cache.tell))

    def for_key(self, key: str) -> RunningProfile:
        bot_id = bot_id_of(key)
        holders = [each for each in list(self.runtimes.values()) if bot_id in each.bot_ids]
        holder = max(holders, key=lambda each: (bool(each.running), each.bot_ids[-1] == bot_id), default=None)
        if holder is None and self.faults.keys() - self.runtimes.keys():
            # The key may be that profile's, and a 401 would make its follower quit.
            raise unavailable("a profile's database cannot be opened; see `threadline inspect`", 503)
        if holder is None:
            raise unavailable(UNKNOWN_KEY)
        if (running := holder.running) is None:
            raise unavailable("this key's profile is not running; see `threadline inspect`", 503)
        return running

    def named(self, name: str) -> RunningProfile | None:
        return runtime.running if (runtime := self.runtimes.get(name)) else None

    def running(self) -> list[RunningProfile]:
        return [running for runtime in list(self.runtimes.values()) if (running := runtime.running)]

    def problems(self) -> dict[str, str | None]:
        """Each profile, with the reason why it is not running, if it is not."""
        return {each.name: None for each in self.running()} | self.faults

    def reload(self) -> str | None:
        self.supervisor.ask(Reload())
        return self.config_problem

    def actors(self) -> list[Json]:
        of_profiles = (address for runtime in self.started() for address in runtime.addresses())
        everyone: list[Address[Any]] = [self.supervisor, self.price_cache, *of_profiles]
        store_holders = {runtime.store_holder() for runtime in list(self.runtimes.values())}
        return [address.snapshot(store_holders) for address in everyone]

    def prices(self) -> Prices:
        return self.shared.prices.board.prices

    def drain(self) -> None:
        """Lets queued work out for a few seconds, then waits for the calls in flight. The rest is stored."""
        for keep_granting, seconds in ((True, DRAIN_QUEUED_SECONDS), (False, DRAIN_IN_FLIGHT_SECONDS)):
            deadline, quiet_looks = time.monotonic() + seconds, 0
            # One look could fall between two steps of the same work.
            while quiet_looks < 3 and time.monotonic() < deadline:
                try:
                    left = sum(runtime.drain(keep_granting=keep_granting) for runtime in list(self.runtimes.values()))
                except ThreadlineError:
                    left = 1
                quiet_looks = 0 if left else quiet_looks + 1
                time.sleep(0.01)

    def started(self) -> list[ProfileRuntime]:
        return [runtime for runtime in list(self.runtimes.values()) if runtime.running]


class Supervisor(Actor[Message]):
    def __init__(self, address: Address[Message], directory: Directory) -> None:
        super().__init__(address)
        self._directory = directory
        self._timers = directory.shared.timers
        self._alarm = Alarm(self._timers, address, Tick())
        self._config_stamp: object = None
        self._retry_at = math.inf
        self._crashes: dict[tuple[str, str], tuple[int, float]] = {}

    def handle(self, message: Message) -> None:
        match message:
            case Started() | Tick():
                self._alarm.set(time.monotonic() + TICK_SECONDS)
                if self._config_stamp != self._stamp() or time.monotonic() >= self._retry_at:
                    self._reload()
                for runtime in self._directory.started():
                    if loss := runtime.store.file.loss():
                        self._abandon(runtime, loss)
                    else:
                        runtime.tick()
            case Abandon(problem):
                for runtime in self._directory.started():
                    self._abandon(runtime, problem)
            case Reload():
                self._reload()
            case Crashed(address):
                count, last_at = self._crashes.get((address.kind, address.name), (0, 0.0))
                count = count + 1 if time.monotonic() - last_at < FORGIVEN_AFTER else 1
                self._crashes[address.kind, address.name] = count, time.monotonic()
                self._timers.after(backoff.delay(backoff.RESTART, count), self.address, RestartActor(address))
            case RestartActor(address):
                log.warning("restarting %s %s after %s", address.kind, address.name, address.last_error)
                address.launch()
            case _:
                assert_never(message)

    def _abandon(self, runtime: ProfileRuntime, problem: str) -> None:
        log.error("%s: %s", runtime.name, problem)
        self._directory.faults = self._directory.faults | {runtime.name: problem}
        runtime.abandon(problem)

    def _stamp(self) -> object:
        try:
            status = self._directory.home.config_file.stat()
        except OSError:
            return "missing"
        return status.st_mtime_ns, status.st_size, status.st_ino

    def _reload(self) -> None:
        self._config_stamp, self._retry_at = self._stamp(), math.inf
        try:
            config = load_config(self._directory.home.config_file)
        except ConfigError as error:
            log.error("%s (the last good settings stay in force)", error)
            self._directory.config_problem = self.address.state = str(error)
            return
        self._directory.price_cache.launch().tell(Configure(config.prices))
        runtimes = self._directory.runtimes
        for name in runtimes.keys() - config.profiles.keys():
            runtimes[name].stop()
        problems, bots = {}, dict[str, str]()
        # Running profiles come first, so that a newcomer with the same bot is the one refused.
        for name in sorted(config.profiles, key=lambda name: self._directory.named(name) is None):
            try:
                self._run_profile(config, name, bots)
            except (ThreadlineError, OSError) as error:
                problems[name] = str(error)
                if not isinstance(error, ConfigError):  # A full disk can pass with no change to the config.
                    self._retry_at = time.monotonic() + RETRY_SECONDS
                if self._directory.faults.get(name) != str(error):
                    log.error("%s: %s", name, error)
                if name in runtimes:
                    runtimes[name].stop()
        self._directory.faults, self._directory.config_problem = problems, None
        self.address.state = f"{len(config.profiles) - len(problems)} of {len(config.profiles)} profiles running"

    def _run_profile(self, config: Config, name: str, bots: dict[str, str]) -> None:
        runtimes = self._directory.runtimes
        if name not in runtimes:
            runtimes[name] = ProfileRuntime(name, self._directory.shared)
        token = config.token(name)
        if (holder := bots.setdefault(bot_id_of(token), name)) != name:
            raise ConfigError(f"{config.path}: profiles {holder} and {name} use the same bot; give each its own")
        runtimes[name].start(config.profiles[name], token)
