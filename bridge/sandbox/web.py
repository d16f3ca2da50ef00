"""Serves the chat page, on which one person reads and writes in their chats."""

import asyncio
import base64
import json
import secrets
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from bridge.pages import PAGE_HEADERS, page_file
from bridge.sandbox.bots import Bot
from bridge.sandbox.chats import Chat
from bridge.sandbox.demo_script import Hint
from bridge.sandbox.people import Person
from bridge.sandbox.world_lock import WorldLock
from routing.attachments import nodes_in
from routing.calls import Json
from routing.words import words_of

ASSETS = Path(__file__).with_name("page")
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
FRAME_SECONDS = 0.03
TAP_ANSWER_SECONDS = 15
HEADERS = PAGE_HEADERS | {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
}


class ChatPage:
    def __init__(self, lock: WorldLock, bots: list[Bot]) -> None:
        self._lock = lock
        self._bots = bots
        # Whoever opens the page is the owner, who can run commands, so other local users must not find it.
        self.path = f"/chat-{secrets.token_urlsafe(16)}/"
        self.viewer: Person | None = None
        # By the name of the thread that they are shown in.
        self.hints: Mapping[str, Sequence[Hint]] = {}

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/", self._guarded(self._refuse)),
            web.get(self.path, self._guarded(self._asset)),
            web.get("/page/{name}", self._guarded(self._asset)),
            web.get(self.path + "events", self._guarded(self._events)),
            web.get(self.path + "chats/{chat}/files/{file_id}", self._guarded(self._file)),
            web.post(self.path + "chats/{chat}/files", self._guarded(self._upload)),
            web.post(self.path + "chats/{chat}/tap", self._guarded(self._tap)),
            web.post(self.path + "chats/{chat}/{action}", self._guarded(self._act)),
        ]

    @property
    def _person(self) -> Person:
        if self.viewer is None:
            raise web.HTTPNotFound(text="This sandbox has no page open.")
        return self.viewer

    def _guarded(self, handler: Handler) -> Handler:
        async def guarded(request: web.Request) -> web.StreamResponse:
            if not _is_from_this_page(request):
                raise web.HTTPForbidden(text="Only the sandbox's own page may ask for this.")
            try:
                return await handler(request)
            except LookupError:
                raise web.HTTPNotFound(text="That is no longer there.") from None
            except (TypeError, ValueError):
                raise web.HTTPBadRequest(text="The request is malformed.") from None

        return guarded

    def _chats(self) -> dict[str, Chat]:
        """The viewer's private chats and every group. Private chats all have the viewer's id, hence the key."""
        with self._lock:
            chats = [chat for bot in self._bots for chat in bot.chats.values() if not chat.migrated_to]
        return {f"{chat.bots[0].id}_{chat.id}": chat for chat in chats if chat.id < 0 or chat.id == self._person.id}

    def _chat(self, request: web.Request) -> Chat:
        return self._chats()[request.match_info["chat"]]

    async def _refuse(self, request: web.Request) -> web.Response:
        raise web.HTTPForbidden(text="Open the whole address that the demo printed.")

    async def _asset(self, request: web.Request) -> web.Response:
        if (response := page_file(ASSETS, request.match_info.get("name", "index.html"))) is None:
            raise LookupError
        response.headers.update(HEADERS)
        return response

    async def _events(self, request: web.Request) -> web.StreamResponse:
        """Each event is the whole state, so a page that reconnects has missed nothing."""
        viewer, shown = self._person, ""
        stream = web.StreamResponse(headers=HEADERS | {"Content-Type": "text/event-stream"})
        with self._lock.watch() as changed, suppress(ConnectionError):
            await stream.prepare(request)
            while True:
                changed.clear()
                with self._lock:
                    chats = [_describe(key, chat, viewer) for key, chat in self._chats().items()]
                    state = json.dumps({"viewer": viewer.id, "chats": chats, "hints": self.hints})
                if state != shown:
                    await stream.write(f"data: {(shown := state)}\n\n".encode())
                await changed.wait()
                await asyncio.sleep(FRAME_SECONDS)
        return stream

    async def _file(self, request: web.Request) -> web.Response:
        file_id = request.match_info["file_id"]
        file = [bot.files[file_id] for bot in self._chat(request).bots if file_id in bot.files].pop()
        # Never a type that a browser would run: the content is a bot's, and this origin can drive the chat.
        disposition = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(file.name, errors='replace')}"}
        return web.Response(body=file.content, content_type="application/octet-stream", headers=HEADERS | disposition)

    async def _upload(self, request: web.Request) -> web.Response:
        chat, name, content = self._chat(request), request.query["name"], await request.read()
        if not content:
            raise web.HTTPBadRequest(text="An empty file cannot be sent.")
        thread_id = _thread(chat, int(request.query.get("thread", 0)))
        kind = "photo" if name.lower().endswith(PHOTO_SUFFIXES) else "document"
        caption, album = request.query.get("caption", ""), request.query.get("album")
        reply_to = int(request.query.get("reply_to", 0)) or None
        self._person.send_file(
            chat, name, content, thread_id, kind=kind, caption=caption, album=album, reply_to=reply_to
        )
        return web.json_response({})

    async def _tap(self, request: web.Request) -> web.Response:
        """Answers with the bot's answer, or with null if none comes."""
        chat, tap = self._chat(request), await request.json()
        message = chat.messages[tap["message"]]
        bot = {bot.id: bot for bot in chat.bots}[message["from"]["id"]]
        with self._lock.watch() as changed, suppress(TimeoutError):
            tap_id = self._person.send_tap(chat, message, str(tap["data"]))
            async with asyncio.timeout(TAP_ANSWER_SECONDS):
                while bot.taps[tap_id] is None:
                    await changed.wait()
                    changed.clear()
        return web.json_response(bot.taps[tap_id])

    async def _act(self, request: web.Request) -> web.Response:
        chat, person, given = self._chat(request), self._person, await request.json()
        match request.match_info["action"], given:
            case "say", {"text": str(text)} if text.strip():
                person.say(chat, text, _thread(chat, given.get("thread")), reply_to=given.get("reply_to"))
            case "paste", {"blocks": [_, *_] as blocks}:
                for picture in [node for node in nodes_in(blocks) if "base64" in node]:
                    content = base64.b64decode(picture.pop("base64"))
                    picture |= person.file_block(chat, "pasted.jpg", content, kind="photo")
                person.paste(chat, blocks, _thread(chat, given.get("thread")), reply_to=given.get("reply_to"))
            case "edit", {"message": int(message_id), "text": str(text)} if text.strip():
                if chat.messages[message_id]["from"]["id"] != person.id:
                    raise web.HTTPForbidden(text="Only your own messages can be edited.")
                person.edit(chat, message_id, text)
            case "delete", {"message": int(message_id)}:
                person.delete(chat, message_id)
            case "vote", {"message": int(message_id), "options": list(option_ids)}:
                person.vote(chat, chat.messages[message_id], *option_ids)
            case "stop", {"thread": int(thread_id)}:
                person.stop_draft(chat, thread_id or None)
            case "react", {"message": int(message_id), "emoji": str(emoji)}:
                person.react(chat, message_id, emoji)
            case _:
                raise ValueError
        return web.json_response({})


def _is_from_this_page(request: web.Request) -> bool:
    """Host stops DNS rebinding, and Origin stops other sites, those on other local ports among them."""
    own = f"http://{request.host}"
    is_loopback = request.host.partition(":")[0] in ("127.0.0.1", "localhost")
    return is_loopback and request.headers.get("Origin", own if request.method == "GET" else None) == own


def _thread(chat: Chat, thread_id: int | None) -> int | None:
    if thread_id and chat.topics[thread_id].is_closed:
        raise web.HTTPBadRequest(text="This thread is closed.")
    return thread_id or None


def _describe(key: str, chat: Chat, viewer: Person) -> Json:
    return {
        "key": key,
        "title": chat.bots[0].user["first_name"] if chat.is_private else chat.info["title"],
        "is_private": chat.is_private,
        "topics": [{"id": thread_id, **asdict(topic)} for thread_id, topic in chat.topics.items()],
        "messages": list(chat.messages.values()),
        # What goes back in the box when one of these is edited.
        "typed": {
            key: words_of(each)
            for key, each in chat.messages.items()
            if "entities" in each and not each["from"]["is_bot"]
        },
        "pinned": chat.pinned,
        "silent": sorted(chat.silent_ids),
        "reactions": chat.reactions,
        "own_reactions": chat.reactions_of_people,
        "actions": _passing(chat.actions),
        "drafts": _passing(chat.drafts),
        "stoppable": [thread_id or 0 for thread_id in chat.stoppable_drafts],
        "own_votes": {poll_id: votes.get(viewer.id, []) for bot in chat.bots for poll_id, votes in bot.votes.items()},
        "keyboard": chat.reply_keyboard,
        "commands": [command for bot in chat.bots for listed in bot.commands.values() for command in listed],
    }


def _passing(shown: dict[int | None, tuple[float, str]]) -> list[Json]:
    return [{"thread": thread_id or 0, "until": until, "text": text} for thread_id, (until, text) in shown.items()]
