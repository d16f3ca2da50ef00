"""The tools. None takes a name, a chat or a method, so a client has no way to reach beyond its thread."""

import math
import secrets
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, TypeVar

import anyio
import anyio.to_thread
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from bridge.client.session import Session, ask
from bridge.errors import ThreadlineError
from bridge.follower.mcp.inbox import MessageReader
from bridge.follower.received_files import DEFAULT_NAMES, fetch, received_folder
from bridge.follower.sendable import open_sendable
from bridge.home import Home
from bridge.http_client.endpoint import Files
from bridge.protocol.results import PostStatus
from bridge.protocol.views import View
from bridge.render import ParseMode
from bridge.text import redact
from routing.attachments import Attachment, attachments_of
from routing.calls import Json
from routing.words import attributed_words

T = TypeVar("T")

INSTRUCTIONS = "Reach your user on Telegram, in a thread of your own."
DELIVERY_SECONDS = 10
NOT_FILES = ("location", "contact")


def build_server(guest: Session, inbox: MessageReader, home: Home, instructions: str | None = None) -> MCPServer:
    instructions = instructions or INSTRUCTIONS
    server = MCPServer("threadline", instructions=instructions, version=version("threadline"), log_level="WARNING")
    tools = _Tools(guest, inbox, home)
    for tool in (tools.send_message, tools.send_file, tools.set_card, tools.ask_user, tools.read_messages):
        server.add_tool(tool)
    return server


class _Tools:
    """The docstrings here are what the agent reads."""

    def __init__(self, guest: Session, inbox: MessageReader, home: Home) -> None:
        self._guest = guest
        self._inbox = inbox
        self._home = home
        self._reading = anyio.Lock()

    async def send_message(self, text: str, parse_mode: ParseMode = "markdown") -> str:
        """Send the user a message. A long one is split, and one that cannot go now waits until it can."""
        return await self._post(View(text, parse_mode))

    async def send_file(self, path: Annotated[str, Field(pattern=r"^[^\x00]+$")], caption: str = "") -> str:
        """Send the user a file of up to 50 MiB from this machine. Give an absolute path."""
        with await _in_thread(open_sendable, Path(path), self._home) as file:
            return await self._post(View(caption), {"file": (Path(path).name, file)})

    async def set_card(self, text: str, parse_mode: ParseMode = "markdown", card: str = "default") -> str:
        """Show progress in one silent message that is edited in place. Each `card` name is a message of its own."""
        await _in_thread(self._guest.call, "putCard", {"name": card, **View(text, parse_mode).params()})
        return "The card is set."

    async def ask_user(self, question: str, options: list[str], timeout_seconds: float | None = None) -> str:
        """Ask the user a question with a button for each option, wait for the tap, and return the chosen option."""
        question_id = secrets.token_hex(12)
        try:
            choice = await _in_thread(ask, self._guest.call, question_id, View(question), options, timeout_seconds)
        except anyio.get_cancelled_exc_class():
            with anyio.CancelScope(shield=True), suppress(ToolError):
                await _in_thread(self._guest.call, "withdrawQuestion", {"id": question_id}, may_wait=False)
            raise
        if choice is None:
            raise ToolError("the question expired or was withdrawn, and the user chose nothing")
        return options[choice]

    async def read_messages(self, wait_seconds: Annotated[int, Field(ge=0, le=50)] = 0) -> list[Json]:
        """Return the user's new messages, oldest first and once each, waiting up to `wait_seconds` for one.

        Pictures and other files are saved on this machine, and listed under `files`.
        It fails while another follower reads this thread, as one does if your prompts already come from Telegram.
        """
        async with self._reading:
            updates = await _in_thread(self._inbox.peek, wait_seconds)
            messages = (update.get("message") or update.get("edited_message") for update in updates)
            described = [await _in_thread(self._described, message) for message in messages if message]
        # No await from here on, so a call that is cancelled has marked nothing.
        self._inbox.mark_returned(updates)
        return described

    def _described(self, message: Json) -> Json:
        quoted = message.get("reply_to_message", {})
        kinds = [each.kind for each in attachments_of(message)] + [kind for kind in NOT_FILES if kind in message]
        described = {
            "id": message["message_id"],
            "from": message.get("from", {}).get("first_name"),
            "text": attributed_words(message),
            "in_reply_to": attributed_words(quoted),
            "attachment": next(iter(kinds), None),
            "edited": "edit_date" in message,
            "files": [self._saved(each) for each in attachments_of(message) if each.kind in DEFAULT_NAMES],
        }
        return {key: value for key, value in described.items() if value}

    def _saved(self, attachment: Attachment) -> Json:
        try:
            file = fetch(attachment, self._inbox.download, received_folder(self._home))
        except (ThreadlineError, OSError) as error:
            return {"problem": redact(str(error))}
        return {"path": str(file.path), "mime_type": file.mime_type}

    async def _post(self, view: View, files: Files | None = None) -> str:
        params = view.params() | {"timeout": DELIVERY_SECONDS}
        post = await _in_thread(self._guest.call_for, PostStatus, "sendPost", params, files=files)
        if post.delivered:
            return "Delivered."
        return f"Queued, so do not send it again: {post.problem or 'Telegram has yet to take it'}."


async def _in_thread(function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    # Outside the default limit on threads, which the SDK needs for reading its input.
    unlimited = anyio.CapacityLimiter(math.inf)
    try:
        work = partial(function, *args, **kwargs)
        return await anyio.to_thread.run_sync(work, abandon_on_cancel=True, limiter=unlimited)
    except (ThreadlineError, OSError) as error:
        raise ToolError(redact(str(error))) from None
