import click

from bridge.cli import common
from bridge.text import printable


@click.command()
@click.option("--name", metavar="NAME", help="Change this follower's budget, not the one that all share.")
@click.option("--daily", metavar="DOLLARS|off", help="Set the daily cap.")
@click.option("--monthly", metavar="DOLLARS|off", help="Set the monthly cap.")
@click.option("--add", metavar="DOLLARS", help="Allow this much more, until the day or month ends.")
@click.option("--exempt/--no-exempt", default=None, help="Leave the follower out of every cap, as for a subscription.")
@common.json_option
@common.profile_option
def budget(
    name: str | None,
    daily: str | None,
    monthly: str | None,
    add: str | None,
    exempt: bool | None,
    as_json: bool,
    profile: str,
) -> None:
    """Show or set spend caps, in dollars at list prices."""
    import msgspec

    from bridge.protocol.budget_lines import budget_lines
    from bridge.protocol.results import BudgetSummary

    if exempt is not None and name is None:
        raise click.UsageError("Say whom to exempt, with --name.")
    changes = {"name": name, "daily": daily, "monthly": monthly, "add": add, "exempt": exempt}
    summary = common.open_session(profile).call("setBudget", changes)
    if as_json:
        common.print_json(summary)
    else:
        click.echo(printable("\n".join(budget_lines(msgspec.convert(summary, BudgetSummary)))))
