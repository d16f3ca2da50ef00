from datetime import datetime
from typing import TYPE_CHECKING

import click

from bridge.cli import common
from bridge.text import one_line

if TYPE_CHECKING:
    from bridge.protocol.results import ScheduleSummary

MAX_EXCERPT = 60


@click.group()
def schedule() -> None:
    """Add, list and remove prompts that run later."""


@schedule.command()
@click.argument("text")
@common.prompted_option
@click.option("--at", metavar="WHEN", help="Run once, as in 2h, 18:30 or 'tomorrow 9:00'.")
@click.option("--every", metavar="WHEN", help="Repeat, as in 30m, 'weekday 9:00' or '0 9 1 * *'.")
@common.json_option
@common.profile_option
def add(text: str, name: str, at: str | None, every: str | None, as_json: bool, profile: str) -> None:
    """Schedule TEXT, or standard input for -, as a prompt."""
    from bridge.protocol.results import ScheduleSummary

    if (at is None) == (every is None):
        raise click.UsageError("Give one of --at and --every.")
    params = {"name": name, "when": at or every or "", "repeats": at is None, "text": common.read_prompt(text)}
    added = common.open_session(profile).call_for(ScheduleSummary, "addSchedule", params)
    if as_json:
        common.print_json(added)
    else:
        common.say(f"Added schedule {added.id} for {added.name}. {_rule(added)}. Next run: {_next_run(added)}.")


@schedule.command("list")
@click.option("--name", metavar="NAME", help="Only this follower's.")
@common.json_option
@common.profile_option
def list_schedules(name: str | None, as_json: bool, profile: str) -> None:
    """List each schedule with its next run."""
    from bridge.protocol.results import ScheduleSummary

    found = common.open_session(profile).call_for(list[ScheduleSummary], "listSchedules", {"name": name})
    if as_json:
        common.print_json(found)
    elif found:
        rows = ((each.id, each.name, _rule(each), _next_run(each), one_line(each.text, MAX_EXCERPT)) for each in found)
        common.print_table(("Id", "Follower", "Rule", "Next run", "Prompt"), rows)
    else:
        click.echo("Nothing is scheduled. Add a prompt with `threadline schedule add`.")


@schedule.command()
@click.argument("schedule_id", metavar="ID", type=click.IntRange(1))
@common.profile_option
def remove(schedule_id: int, profile: str) -> None:
    """Remove the schedule with that id."""
    common.open_session(profile).call("removeSchedule", {"id": schedule_id})
    common.say(f"Removed schedule {schedule_id}.")


def _rule(summary: "ScheduleSummary") -> str:
    return f"{summary.rule}, {summary.time_zone} time" if summary.time_zone else summary.rule


def _next_run(summary: "ScheduleSummary") -> str:
    if summary.next_run_at is None:
        return "paused; see /schedules"
    return f"{datetime.fromtimestamp(summary.next_run_at).astimezone():%a %d %b %Y %H:%M:%S %Z}"
