import os

import click

from bridge.cli import common


@click.command()
@click.option("--name", metavar="NAME", help="The follower whose thread the tools use.")
@click.option("--instructions", metavar="TEXT", help="What the server tells the agent, in place of its own line.")
@click.option("--spare", hidden=True)
@common.profile_option
def mcp(name: str | None, instructions: str | None, spare: str | None, profile: str) -> None:
    """Serve MCP on standard input and output, so that any agent can write, ask and read in a thread."""
    from bridge.client.follower import Follower
    from bridge.follower.mcp import spare_server
    from bridge.follower.mcp.inbox import MessageReader
    from routing.callers import checked_name

    listener = spare_server.listen(spare) if spare else None
    session = common.open_session(profile)
    if name is not None:
        name = checked_name(name)
    elif not session.key:
        raise click.UsageError("Give --name, or a key in THREADLINE_URL: an agent never acts as the operator.")
    with common.no_collections():
        from bridge.follower.mcp.server import build_server

    if listener:
        instructions = spare_server.take_over(listener)
    inbox = MessageReader(lambda: Follower(common.open_session(profile), name))

    def leave() -> None:
        # The SDK's read of standard input cannot be interrupted, so an ordinary exit would wait for another line.
        inbox.close()
        os._exit(0)

    common.catch_signals(leave)
    try:
        build_server(session.as_guest(name), inbox, common.find_home(), instructions).run()
    finally:
        inbox.close()
