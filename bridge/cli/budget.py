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
def budget(as_json: bool, profile: str, **changes: object) -> None:
    """Show or set spend caps, in dollars at list prices."""
    from bridge.protocol.budget_lines import budget_lines
    from bridge.protocol.results import BudgetSummary

    if changes["exempt"] is not None and changes["name"] is None:
        raise click.UsageError("Say whom to exempt, with --name.")
    summary = common.open_session(profile).call_for(BudgetSummary, "setBudget", changes)
    if as_json:
        common.print_json(summary)
    else:
        click.echo(printable("\n".join(budget_lines(summary))))
