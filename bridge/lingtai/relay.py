"""Carries a LingTai agent's activity and replies to its thread, and the thread's messages to its mailbox."""

import time
from collections.abc import Callable
from pathlib import Path

from bridge.client.follower import Follower
from bridge.client.views import View
from bridge.lingtai.mailbox import Mailbox
from bridge.lingtai.watcher import POLL_SECONDS, Watcher
from routing.calls import Json
from routing.failures import Reason, Refusal

NO_TEXT = View("Only text reaches a LingTai agent, so it has not seen this message.")


def report_activity(follower: Follower, folder: Path, say: Callable[[str], object]) -> None:
    """Runs until the attachment ends. The cursor is stored with each report, so a restart neither skips nor repeats."""
    watcher = Watcher(folder, follower.activity_cursor(), time.time())
    origin = {"source": "lingtai", "session": str(folder), "project": str(folder)}
    problem = None
    while True:
        for report in watcher.poll(time.time()):
            follower.report(report.events, cursor=report.cursor, more=report.more, origin=origin)
        if watcher.problem not in (None, problem):
            say(str(watcher.problem))
        problem = watcher.problem
        time.sleep(POLL_SECONDS)


def carry_messages(follower: Follower, folder: Path) -> None:
    """An update is confirmed only once it is in the mailbox, where a repeat of it adds nothing."""
    mailbox = Mailbox(folder)
    for update in follower.updates():
        message: Json = update.get("message", {})
        if words := message.get("text") or message.get("caption"):
            mailbox.send(words, key=str(update["update_id"]), sent_at=message["date"])
        elif message:
            try:
                follower.post(NO_TEXT)
            except Refusal as refusal:
                if refusal.reason != Reason.TARGET_UNAVAILABLE:
                    raise
