import click

from bridge.cli import common


@click.command()
@click.argument("text")
@common.prompted_option
@common.profile_option
def prompt(text: str, name: str, profile: str) -> None:
    """Queue TEXT, or standard input for -, as a prompt. It is shown in the thread, and waits for its turn."""
    common.open_session(profile).call("queuePrompt", {"name": name, "text": common.read_prompt(text)})
    common.say(f"Queued for {name}.")
