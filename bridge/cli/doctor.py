import sys
from collections.abc import Iterator
from dataclasses import replace

import click

from bridge.cli import common
from bridge.errors import ThreadlineError
from bridge.text import printable, redact
from bridge.upkeep.findings import Finding, failed, ok

_MARKS = {"ok": ("✓", "green"), "note": ("!", "yellow"), "failed": ("✗", "red")}


@click.command()
@common.json_option
@click.option("--profile", metavar="NAME", help="Check this bot alone.")
def doctor(as_json: bool, profile: str | None) -> None:
    """Check the set-up, and say how to fix what is wrong. Never starts a leader."""
    findings = []
    for finding in _examine(profile):
        findings.append(finding)
        if not as_json:
            _show(finding)
    is_healthy = all(finding.status != "failed" for finding in findings)
    if as_json:
        common.print_json({"ok": is_healthy, "checks": findings})
    sys.exit(not is_healthy)


def _examine(only: str | None) -> Iterator[Finding]:
    from bridge.config import load_config
    from bridge.election.leader_record import read_leader_record
    from bridge.follower.agents.settings import load_settings
    from bridge.upkeep import machine_checks
    from bridge.upkeep.agent_checks import check_agents
    from bridge.upkeep.bot_checks import check_bot
    from bridge.upkeep.launcher_checks import check_launcher
    from bridge.upkeep.terminal_checks import check_terminals

    home = common.operator_home()
    try:
        config, settings = load_config(home.config_file), load_settings(home.config_file)
        if only or not config.profiles:
            config.profile(only or "default")
    except ThreadlineError as error:
        yield failed("config", error)
        return
    yield ok("config", str(config.path))
    yield from machine_checks.check_personas(config)
    yield machine_checks.check_modes(home)
    statuses = {}
    if record := read_leader_record(home):
        # Without its answer, a poll from here could only disturb it.
        statuses = {name: {"problem": None} for name in config.profiles}
        try:
            report = common.open_session("default").call_leader("inspect", may_wait=False)
            statuses |= {each["name"]: each for each in report["profiles"]}
            yield ok("leader", f"running at {record.url}")
        except ThreadlineError:
            fix = "run `threadline stop`, then `threadline leader`"
            yield failed("leader", f"pid {record.pid} is not answering", fix)
    else:
        yield machine_checks.check_port(home, config)
    for name in [only] if only else config.profiles:
        yield from (replace(finding, profile=name) for finding in check_bot(home, config, name, statuses.get(name)))
    yield from machine_checks.check_databases(home, config)
    yield from check_launcher(home)
    yield from machine_checks.check_prices(home, config, settings)
    yield from check_agents(home, settings)
    yield from check_terminals(home)


def _show(finding: Finding) -> None:
    mark, colour = _MARKS[finding.status]
    label = finding.check if finding.profile in (None, "default") else f"{finding.check} ({finding.profile})"
    fix = f"\n{'':18}→ {finding.fix}" if finding.fix else ""
    click.echo(click.style(mark, fg=colour) + printable(redact(f" {label:<15} {finding.detail}{fix}")))
