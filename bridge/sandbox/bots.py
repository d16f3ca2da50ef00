"""A simulated bot: its settings, its files, and the record of its calls."""

import mimetypes
import secrets
import threading
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from msgspec import Struct

from bridge.sandbox.errors import ApiError
from bridge.sandbox.faults import Fault
from bridge.sandbox.flood import FloodControl, FloodLimits
from bridge.sandbox.params import Params
from bridge.sandbox.updates import UpdateQueue
from routing.calls import Json

if TYPE_CHECKING:
    from bridge.sandbox.chats import Chat


class StoredFile(Struct, frozen=True):
    file_id: str
    kind: str
    name: str
    content: bytes

    @property
    def path(self) -> str:
        return f"{self.kind}s/file_{self.file_id[:8]}{PurePosixPath(self.name).suffix}"

    @property
    def identity(self) -> Json:
        return {"file_id": self.file_id, "file_unique_id": self.file_id[:12], "file_size": len(self.content)}

    def as_fields(self) -> Json:
        """What a message holds for this file. An animation is also a document, for bots that predate animations."""
        described = self.identity
        if self.kind in ("photo", "video", "animation", "sticker", "live_photo"):
            described |= {"width": 512, "height": 512}
        if self.kind in ("video", "animation", "audio", "voice", "video_note", "live_photo"):
            described["duration"] = 1
        if self.kind in ("document", "video", "animation", "audio"):
            described["file_name"] = self.name
        if self.kind not in ("photo", "sticker", "video_note") and (mime_type := mimetypes.guess_type(self.name)[0]):
            described["mime_type"] = mime_type
        if self.kind == "video_note":
            described["length"] = 240
        if self.kind == "sticker":
            described |= {
                "type": "regular",
                "is_animated": self.name.endswith(".tgs"),
                "is_video": self.name.endswith(".webm"),
            }
        if self.kind == "animation":
            return {"animation": described, "document": described}
        return {self.kind: [described] if self.kind == "photo" else described}


class CallRecord(Struct):
    method: str
    params: Params
    at: float
    # None while the call is in flight, and for good if it was never answered.
    status: int | None = None
    fault: Fault | None = None


class Bot:
    def __init__(
        self, bot_id: int, username: str, lock: threading.Condition, *, threaded: bool, flood: FloodLimits | None
    ) -> None:
        self.id = bot_id
        self.username = username
        self.token = f"{bot_id}:{secrets.token_urlsafe(26)}"
        self.threaded = threaded
        self.privacy_mode = False
        # With this on, the apps open a topic for each message that is typed in All.
        self.lets_users_create_topics = False
        # Two faults that Telegram has had: live threads reported missing, and sends to deleted ones landing in All.
        self.loses_threads = False
        self.lets_sends_stray = False
        # The least and the most seconds that a call takes to arrive, and its answer to come back, in all.
        self.latency = (0.0, 0.0)
        self.lock = lock
        self.updates = UpdateQueue(lock)
        self.flood = FloodControl(flood) if flood else None
        self.chats: dict[int, Chat] = {}
        self.files: dict[str, StoredFile] = {}
        # Each tap's answer, or None until it has one.
        self.taps: dict[str, Json | None] = {}
        # For each poll that the bot has made, what each person has chosen.
        self.votes: dict[str, dict[int, list[int]]] = {}
        # What it has set of itself, by the setting and what that is for.
        self.settings: dict[tuple[str, str], object] = {}
        self.commands: dict[str, list[Json]] = {}
        self.faults: list[Fault] = []
        self.calls: list[CallRecord] = []

    @property
    def user(self) -> Json:
        return {
            "id": self.id,
            "is_bot": True,
            "first_name": self.username.removesuffix("_bot").title(),
            "username": self.username,
        }

    def inject(self, fault: Fault) -> Fault:
        with self.lock:
            self.faults.append(fault)
        return fault

    def calls_to(self, *methods: str) -> list[CallRecord]:
        wanted = {method.lower() for method in methods}
        with self.lock:
            return [record for record in self.calls if record.method in wanted]

    def revoke_token(self) -> str:
        """Returns the new one."""
        with self.lock:
            self.token = f"{self.id}:{secrets.token_urlsafe(26)}"
            self.updates.interrupt(ApiError(401, "Unauthorized"))
        return self.token

    def keep_file(self, kind: str, name: str, content: bytes, file_id: str | None = None) -> StoredFile:
        file = StoredFile(file_id or secrets.token_hex(16), kind, name, content)
        self.files[file.file_id] = file
        return file
