import os
import sys
from getpass import getpass

import click

from bridge.cli import common
from bridge.cli.pair import pair
from bridge.errors import ThreadlineError
from routing.targets import THREADED_MODE_HELP

_WALKTHROUGH = """Threadline needs a Telegram bot of its own. Making one takes a minute:

  1. Open https://t.me/BotFather and send it /newbot.
  2. Choose a name, then a username that ends in "bot".
  3. Copy the token that it gives you. It looks like 123456:ABC-DEF…
"""


@click.command()
@click.option("--api-url", metavar="URL", help="A self-hosted Bot API server.")
@click.option("--no-pair", is_flag=True, help="Only save the token.")
@common.profile_option
@click.pass_context
def setup(context: click.Context, api_url: str | None, no_pair: bool, profile: str) -> None:
    """Save a bot's token, from a prompt or TELEGRAM_BOT_TOKEN, and pair."""
    from bridge.election import election
    from bridge.protocol.results import BotStatus
    from bridge.upkeep.token_setup import save_token

    home = common.operator_home()
    bot = save_token(home.config_file, profile, api_url, _ask_for_token)
    common.say(f"Saved the token of @{bot['username']} in {home.config_file}.")
    if not bot.get("has_topics_enabled"):
        common.say(
            f"Threaded Mode is off, so one follower has the chat at a time. For a thread each, {THREADED_MODE_HELP}."
        )
    if no_pair:
        return
    election.resume(home)
    session = common.open_session(profile)
    session.call_leader("reload", may_wait=True)
    if owner := session.call_for(BotStatus, "getStatus").owner:
        common.say(f"Already paired with {owner}.")
    else:
        context.invoke(pair, profile=profile)
    common.say("Next, start an agent in your project's folder: threadline follower claude")


def _ask_for_token() -> str:
    if token := os.environ.get("TELEGRAM_BOT_TOKEN"):
        return token
    common.say(_WALKTHROUGH)
    try:
        token = getpass("Paste the token (it stays hidden): ") if sys.stdin.isatty() else sys.stdin.readline()
    except EOFError:
        token = ""
    if not token.strip():
        raise ThreadlineError("no token was given; paste it at the prompt, or set TELEGRAM_BOT_TOKEN")
    return token
