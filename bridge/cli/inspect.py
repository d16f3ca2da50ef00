from collections.abc import Iterator
from datetime import datetime

import click

from bridge.cli import common
from bridge.cli.followers import print_followers
from bridge.text import printable
from routing.calls import Json

FAILURES_SHOWN = 5


@click.command()
@common.json_option
@common.ignored_profile_option
def inspect(as_json: bool) -> None:
    """Show the leader's actors and followers. Never starts a leader."""
    report = common.open_session("default").call_leader("inspect", may_wait=False)
    if as_json:
        common.print_json(report)
        return
    click.echo("Leader at {url}, pid {pid}, epoch {epoch}".format(**report["leader"]))
    for profile in report["profiles"]:
        click.echo(printable(f"Profile {profile['name']}: {_summary(profile)}"))
    click.echo()
    common.print_table(("Actor", "Mailbox", "Restarts", "State"), _tree(report["actors"], None, ""))
    click.echo()
    print_followers(report["followers"], with_profile=len(report["profiles"]) > 1)
    failures = sorted((each for p in report["profiles"] for each in p.get("failures", ())), key=lambda each: each["at"])
    if failures:
        click.echo()
        common.print_table(
            ("Failed at", "Profile", "Operation", "Reason"),
            (
                (f"{datetime.fromtimestamp(each['at']):%F %T}", each["profile"], each["operation"], each["reason"])
                for each in failures[-FAILURES_SHOWN:]
            ),
        )


def _summary(profile: Json) -> str:
    facts = [
        profile.get("bot") and f"@{profile['bot']}",
        "owner" in profile and (f"paired with {profile['owner']}" if profile["owner"] else "not paired"),
        profile.get("group") and f"group {profile['group']}",
        *(f"chat {chat} is in a flood wait for {left:.0f} s" for chat, left in profile.get("flood_waits", {}).items()),
        profile["problem"],
    ]
    return ", ".join(str(fact) for fact in facts if fact)


def _tree(actors: list[Json], parent: Json | None, indent: str) -> Iterator[tuple[object, ...]]:
    children = [actor for actor in actors if actor["parent"] == parent]
    for actor in children:
        branch, below = ("", "") if parent is None else ("└─ ", "   ") if actor is children[-1] else ("├─ ", "│  ")
        state = actor["state"] + (f" (last error: {actor['last_error']})" if actor["last_error"] else "")
        yield f"{indent}{branch}{actor['kind']} {actor['name']}", actor["mailbox"], actor["restarts"], state
        yield from _tree(actors, {"kind": actor["kind"], "name": actor["name"]}, indent + below)
