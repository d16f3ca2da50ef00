"""What an agent is told about its reader. It is paid for in every model call, so it is short."""

import shlex

from bridge.follower.own_command import COMMAND

_READER = (
    "The user reads your replies in Telegram, on a phone, and sees neither this machine nor your tools' output. "
    "Begin your last message with the result, and keep it short, with no wide tables."
)
WITH_TOOL = f"{_READER} To give them a file or a picture, call the threadline MCP server's send_file tool."
# For an agent that has no MCP server. The command needs a network, which a sandbox such as Codex's does not have.
WITH_COMMAND = f"{_READER} To give them a file or a picture, run: {shlex.join(COMMAND)} send --file PATH"
