"""Checks this machine: files, ports, databases, personas and the price list."""

import shlex
import shutil
import stat
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from bridge.config import Config
from bridge.costs.loader import PriceLoader
from bridge.database.faults import RESTORE, find_damage
from bridge.election import election
from bridge.errors import ThreadlineError
from bridge.follower.agents.settings import AgentSettings
from bridge.follower.personas import NEEDS_EXTRA, has_extra
from bridge.follower.personas.config import ConfigErrors, read_settings
from bridge.home import Home
from bridge.text import plural
from bridge.upkeep.backup import DATABASES
from bridge.upkeep.findings import Finding, failed, note, ok
from bridge.upkeep.model_checks import check_models

LOW_DISK_BYTES = 100 * 2**20


def check_modes(home: Home) -> Finding:
    """A private folder hides what is in it, so only the files that hold secrets are looked at in an open one."""
    secrets = [home.config_file, home.state / "leader.json", home.state / "profiles", election.service_record(home)]
    exposed = [path for path in secrets if _is_open(path) and _is_open(path.parent)]
    if not exposed:
        return ok("file modes", "private to you")
    names = shlex.join(map(str, exposed))
    return failed("file modes", f"other users can reach {names}", f"run `chmod go-rwx {names}`")


def check_port(home: Home, config: Config) -> Finding:
    """For when no leader runs."""
    try:
        for listener in election.bind_all(config, None):
            listener.close()
        service = election.read_service_record(home)
    except ThreadlineError as error:
        return failed("leader", error)
    if fault := election.halting_fault(home):
        return failed("leader", fault)
    if election.halted(home) == election.Halt.STOP:
        return note("leader", "stopped on purpose", "run `threadline leader`")
    if service:
        return failed("leader", "its service is not running", f"run `{service.restart_hint}`")
    return ok("leader", "not running; the first command that needs one starts it")


def check_databases(home: Home, config: Config) -> Iterator[Finding]:
    paths = sorted(path for pattern in DATABASES for path in home.state.glob(pattern))
    problems = [f"{path} is damaged ({damage})" for path in paths if (damage := find_damage(path))]
    yield from (failed("databases", problem, RESTORE) for problem in problems)
    missing = [name for name in config.profiles if not (home.state / "profiles" / f"{name}.db").exists()]
    for name in missing:
        yield note("databases", f"profile {name} has none", f"if it had one, {RESTORE}; if not, run `threadline pair`")
    if not (problems or missing):
        yield ok("databases", f"{len(paths)} checked")
    if home.state.exists() and (free := shutil.disk_usage(home.state).free) < LOW_DISK_BYTES:
        yield failed("databases", f"only {free // 2**20} MiB are free in {home.state}", "free some disk space")


def check_prices(home: Home, config: Config, agents: AgentSettings) -> Iterator[Finding]:
    loader = PriceLoader(config.prices, home)
    prices = loader.wait_for_prices()
    if loader.problem:
        cause, _, fix = loader.problem.rpartition("; ")
        yield note("price list", f"{cause}, so costs are {'stale' if prices.listed else 'unknown'}", fix)
    else:
        yield ok("price list", plural(len(prices.listed), "model"))
    yield from check_models(config, agents, prices, date.today())


def check_personas(config: Config) -> Iterator[Finding]:
    if not config.sections["personas"]:
        if config.sections["group"]:
            yield note("personas", "[group] has no effect without a persona", "add a [personas.NAME]")
        return
    if not has_extra():
        yield failed("personas", NEEDS_EXTRA)
    try:
        yield ok("personas", ", ".join(read_settings(config).personas))
    except ConfigErrors as errors:
        for problem in errors.problems:
            yield failed("personas", problem, default_fix=f"edit {config.path}")


def _is_open(path: Path) -> bool:
    return path.exists() and bool(path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO))
