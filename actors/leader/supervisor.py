"""The Supervisor actor keeps a team running for each profile in the config, and restarts what crashes."""

import logging
import math
import time
from dataclasses import dataclass
from typing import Any, assert_never

from actors.base import Actor, Address, Started, Tick
from actors.leader.price_cache import Configure, PriceBoard, PriceCache, PriceService
from actors.leader.profile_runtime import ProfileRuntime, Shared
from actors.timers import Alarm, Timers
from bridge import backoff
from bridge.config import Config, bot_id_of, load_config
from bridge.costs.prices import Prices
from bridge.errors import ConfigError, ThreadlineError
from bridge.home import Home
from routing.calls import Json
from routing.failures import UNKNOWN_KEY, unavailable

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5
# An actor that has run this long is restarted promptly again.
FORGIVEN_AFTER = 60.0
RETRY_SECONDS = 2.0
DRAIN_QUEUED_SECONDS = 5.0
DRAIN_IN_FLIGHT_SECONDS = 10.0


@dataclass(frozen=True, slots=True)
class Reload:
    pass


@dataclass(frozen=True, slots=True)
class Crashed:
    address: Address[Any]


@dataclass(frozen=True, slots=True)
class Restart:
    address: Address[Any]


@dataclass(frozen=True, slots=True)
class Abandon:
    """Stops every profile, and tells each one's owner why."""

    problem: str


Message = Started | Tick | Reload | Crashed | Restart | Abandon


class Directory:
    """The teams, as the edge and the main thread see them. Only the Supervisor changes it."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.teams: dict[str, ProfileRuntime] = {}
        self.problems: dict[str, str] = {}
        self.config_problem: str | None = None
        timers, board = Timers(), PriceBoard()
        self.supervisor: Address[Message] = Address(Supervisor, "leader", self, on_crash=lambda _: None)

        def on_crash(address: Address[Any]) -> None:
            self.supervisor.tell(Crashed(address))

        self.price_cache = Address(PriceCache, "prices", board, home, timers, on_crash=on_crash, parent=self.supervisor)
        self.commons = Shared(home, timers, self.supervisor, on_crash, PriceService(board, self.price_cache.tell))

    @property
    def unopened(self) -> set[str]:
        return self.problems.keys() - self.teams.keys()

    def door_for_key(self, key: str) -> ProfileRuntime:
        holders = [team for team in list(self.teams.values()) if bot_id_of(key) in team.bot_ids]
        team = max(holders, key=lambda team: (bool(team.settings), team.bot_ids[-1] == bot_id_of(key)), default=None)
        if team is None and self.unopened:
            # The key may be that profile's, and a 401 would make its follower quit.
            raise unavailable("a profile's database cannot be opened; see `threadline inspect`", 503)
        if team is None:
            raise unavailable(UNKNOWN_KEY)
        if not team.settings:
            raise unavailable("this key's profile is not running; see `threadline inspect`", 503)
        return team

    def door_for_profile(self, name: str) -> ProfileRuntime | None:
        team = self.teams.get(name)
        return team if team and team.settings else None

    def profiles(self) -> dict[str, str | None]:
        """Each profile, with the reason why it is not running, if it is not."""
        return {name: None for name in list(self.teams) if self.door_for_profile(name)} | self.problems

    def reload(self) -> str | None:
        self.supervisor.ask(Reload())
        return self.config_problem

    def actors(self) -> list[Json]:
        in_teams = (address for team in self.running() for address in team.addresses())
        everyone: list[Address[Any]] = [self.supervisor, self.price_cache, *in_teams]
        store_holders = {team.store_holder() for team in list(self.teams.values())}
        return [address.snapshot(store_holders) for address in everyone]

    def prices(self) -> Prices:
        return self.commons.prices.board.prices

    def drain(self) -> None:
        """Lets queued work out for a few seconds, then waits for the calls in flight. The rest is stored."""
        for keep_granting, seconds in ((True, DRAIN_QUEUED_SECONDS), (False, DRAIN_IN_FLIGHT_SECONDS)):
            deadline, quiet_looks = time.monotonic() + seconds, 0
            # One look could fall between two steps of the same work.
            while quiet_looks < 3 and time.monotonic() < deadline:
                try:
                    left = sum(team.drain(keep_granting=keep_granting) for team in list(self.teams.values()))
                except ThreadlineError:
                    left = 1
                quiet_looks = 0 if left else quiet_looks + 1
                time.sleep(0.01)

    def running(self) -> list[ProfileRuntime]:
        return [team for team in list(self.teams.values()) if team.settings]


class Supervisor(Actor[Message]):
    def __init__(self, address: Address[Message], directory: Directory) -> None:
        super().__init__(address)
        self._directory = directory
        self._home = directory.commons.home
        self._timers = directory.commons.timers
        self._alarm = Alarm(self._timers, address, Tick())
        self._config_stamp: object = None
        self._retry_at = math.inf
        self._crashes: dict[tuple[str, str], tuple[int, float]] = {}

    def on_receive(self, message: Message) -> None:
        match message:
            case Started() | Tick():
                self._alarm.set(time.monotonic() + TICK_SECONDS)
                if self._config_stamp != self._stamp() or time.monotonic() >= self._retry_at:
                    self._reload()
                for team in self._directory.running():
                    if loss := team.database_loss():
                        self._abandon(team, loss)
                    else:
                        team.tick()
            case Abandon(problem):
                for team in self._directory.running():
                    self._abandon(team, problem)
            case Reload():
                self._reload()
            case Crashed(address):
                count, last_at = self._crashes.get((address.kind, address.name), (0, 0.0))
                count = count + 1 if time.monotonic() - last_at < FORGIVEN_AFTER else 1
                self._crashes[address.kind, address.name] = count, time.monotonic()
                self._timers.after(backoff.delay(backoff.RESTART, count), self.address, Restart(address))
            case Restart(address):
                log.warning("restarting %s %s after %s", address.kind, address.name, address.last_error)
                address.launch()
            case _:
                assert_never(message)

    def _abandon(self, team: ProfileRuntime, problem: str) -> None:
        log.error("%s: %s", team.name, problem)
        self._directory.problems = self._directory.problems | {team.name: problem}
        team.abandon(problem)

    def _stamp(self) -> object:
        try:
            status = self._home.config_file.stat()
        except OSError:
            return "missing"
        return status.st_mtime_ns, status.st_size, status.st_ino

    def _reload(self) -> None:
        self._config_stamp, self._retry_at = self._stamp(), math.inf
        try:
            config = load_config(self._home.config_file)
        except ConfigError as error:
            log.error("%s (the last good settings stay in force)", error)
            self._directory.config_problem = self.address.state = str(error)
            return
        self._directory.price_cache.launch().tell(Configure(config.prices))
        teams = self._directory.teams
        for name in teams.keys() - config.profiles.keys():
            teams[name].stop()
        problems, bots = {}, dict[str, str]()
        # Running profiles come first, so that a newcomer with the same bot is the one refused.
        for name in sorted(config.profiles, key=lambda name: self._directory.door_for_profile(name) is None):
            try:
                self._run_profile(config, name, bots)
            except (ThreadlineError, OSError) as error:
                problems[name] = str(error)
                if not isinstance(error, ConfigError):  # A full disk can pass with no change to the config.
                    self._retry_at = time.monotonic() + RETRY_SECONDS
                if self._directory.problems.get(name) != str(error):
                    log.error("%s: %s", name, error)
                if name in teams:
                    teams[name].stop()
        self._directory.problems, self._directory.config_problem = problems, None
        self.address.state = f"{len(config.profiles) - len(problems)} of {len(config.profiles)} profiles running"

    def _run_profile(self, config: Config, name: str, bots: dict[str, str]) -> None:
        teams = self._directory.teams
        if name not in teams:
            teams[name] = ProfileRuntime(name, self._directory.commons)
        token = config.token(name)
        if (holder := bots.setdefault(bot_id_of(token), name)) != name:
            raise ConfigError(f"{config.path}: profiles {holder} and {name} use the same bot; give each its own")
        if teams[name].settings != (config.profiles[name], token):
            teams[name].start(config.profiles[name], token)
