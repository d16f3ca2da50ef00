"""Mail between the thread and the agent, through the `human` folder beside it.

LingTai's own interface uses the same folder, so nothing in it is ever overwritten, moved or marked as read.
"""

import hashlib
import json
import os
import shutil
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

from bridge.cards.events import Post
from bridge.cards.redaction import scrub
from bridge.json_values import identifier, items_at, moment, text
from bridge.usage.tail import read_object_in
from bridge.watched_files import Changes
from routing.calls import Json

HUMAN = "human"
SUBJECT = "Telegram"
# Mail can land a little out of order, so a restart looks this far behind the newest reply that it had seen.
OVERLAP_SECONDS = 600.0


class Mailbox:
    def __init__(self, agent_folder: Path) -> None:
        self._agent = agent_folder.name
        self._human = agent_folder.parent / HUMAN
        self._boxes = self._human / "mailbox"
        self._inbox = self._boxes / "inbox"
        self._inbox_changes = Changes(self._inbox)
        self._read: set[str] = set()
        self._unread: set[str] = set()

    def send(self, message: str, *, key: str, sent_at: float) -> str:
        """Returns the mail's id. It follows from the arguments, so sending again after a crash adds nothing."""
        self._introduce()
        sent = time.gmtime(sent_at)
        for attempt in count():
            digest = hashlib.sha256(f"{self._agent}/{key}/{attempt}".encode()).hexdigest()
            mail_id = f"{time.strftime('%Y%m%dT%H%M%S', sent)}-{digest[:4]}"
            earlier = self._find_sent(mail_id)
            if not earlier:
                mail = {"id": mail_id, "_mailbox_id": mail_id, "from": HUMAN, "to": [self._agent], "type": "normal"}
                received_at = time.strftime("%Y-%m-%dT%H:%M:%SZ", sent)
                self._drop(mail_id, mail | {"subject": SUBJECT, "message": message, "received_at": received_at})
            if not earlier or (earlier.get("to"), earlier.get("message")) == ([self._agent], message):
                break
        return mail_id

    def replies(self, since: float) -> list[Post]:
        """This agent's mail that has not been returned before, oldest first."""
        if self._inbox_changes.may_have_changed():
            try:
                self._unread = {entry.name for entry in self._inbox.iterdir() if entry.is_dir()} - self._read
            except OSError:
                self._unread = set()
        posts = []
        # A folder appears before its message does, and then waits here for a later poll.
        for mail_id in sorted(self._unread):
            if mail := self._open("inbox", mail_id):
                self._unread.remove(mail_id)
                self._read.add(mail_id)
                if Path(text(mail.get("from"))).name == self._agent and identifier(mail_id):
                    written = self._written_at(mail_id)
                    if (at := moment(mail.get("received_at")) or written) >= since:
                        posts.append((at, written, scrub(Post(_words(mail), id=mail_id, at=at))))
        # The mail's own time is in whole seconds, and the rest of its id is random.
        return [post for *_, post in sorted(posts, key=lambda each: each[:2])]

    def _find_sent(self, mail_id: str) -> Json:
        """The agent takes mail in two renames. Looking in the same order, we cannot miss it on its way."""
        if mail := self._open("outbox", mail_id):
            return mail
        claims = [claim.name for claim in (self._boxes / "sent").glob(f".{mail_id}.claim-*")]
        return next(filter(None, (self._open("sent", name) for name in (*claims, mail_id))), {})

    def _open(self, box: str, mail_id: str) -> Json:
        return read_object_in(self._boxes / box / mail_id / "message.json")

    def _written_at(self, mail_id: str) -> float:
        with suppress(OSError):
            return (self._inbox / mail_id / "message.json").stat().st_mtime
        return 0.0

    def _introduce(self) -> None:
        """A null `admin` marks a person, whom the agent may write to without a heartbeat."""
        for box in ("inbox", "outbox", "sent"):
            (self._boxes / box).mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError), (self._human / ".agent.json").open("x") as manifest:
            json.dump({"agent_name": HUMAN, "address": HUMAN, "admin": None}, manifest)

    def _drop(self, mail_id: str, mail: Json) -> None:
        """The folder is filled elsewhere and then renamed, so that the agent never sees half of it."""
        draft = Path(tempfile.mkdtemp(prefix=".threadline-", dir=self._boxes))
        try:
            with (draft / "message.json").open("w") as file:
                json.dump(mail, file)
                file.flush()
                os.fsync(file.fileno())
            shutil.copymode(self._boxes / "outbox", draft)
            draft.rename(self._boxes / "outbox" / mail_id)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _words(mail: Json) -> str:
    """Attachments are named and not sent: a path in a mail could point at any file."""
    subject = text(mail.get("subject")).strip()
    names = [Path(text(path)).name for path in items_at(mail, "attachments")]
    heading = f"**{subject}**" if subject and not subject.lower().startswith("re:") and subject != SUBJECT else ""
    parts = (heading, text(mail.get("message")).strip(), "\n".join(f"📎 {name}" for name in names if name))
    return "\n\n".join(filter(None, parts))
