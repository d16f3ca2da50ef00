import click

from bridge.cli import common


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@common.ignored_profile_option
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the completion script for SHELL.

    \b
    In ~/.bashrc or ~/.zshrc:  eval "$(threadline completion bash)"
    For fish:  threadline completion fish > ~/.config/fish/completions/threadline.fish
    """
    from click.shell_completion import get_completion_class

    script = get_completion_class(shell)
    assert script
    click.echo(script(context.find_root().command, {}, "threadline", "_THREADLINE_COMPLETE").source())
