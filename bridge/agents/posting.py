"""Hands an agent's words to the leader. These calls wait for it, so only workers make them."""

import io
import tempfile

from bridge.agents.answer import Answer
from bridge.client.follower import Follower, Turn
from bridge.client.link import RemoteLink
from bridge.client.session import Session
from bridge.client.views import View
from bridge.outbound.parts import MAX_VIEW_BYTES
from routing.failures import Reason, Refusal
from routing.methods import MAX_UPLOAD_BYTES


def post_notice(client: Follower, view: View) -> None:
    client.call_patiently("sendPost", **view.params(), silent=True, timeout=0)


def finish_turn(client: Follower, turn: Turn, answer: Answer) -> None:
    if not answer.markdown:
        turn.finish(answer.remark, failed=True)
        return
    failed = bool(answer.problem)
    if not _finish_in_messages(turn, answer.markdown, failed=failed):
        # The file is stored first, so that a finished turn always has its answer.
        where = _keep_as_file(client, answer.markdown.encode())
        turn.finish(View(f"The answer does not fit in messages. All of it is in {where}."), failed=failed)


def _finish_in_messages(turn: Turn, markdown: str, *, failed: bool) -> bool:
    if len(markdown.encode()) > MAX_VIEW_BYTES:
        return False
    for view in (View(markdown, "markdown"), View(markdown)):
        try:
            turn.finish(view, failed=failed)
        except Refusal as refusal:
            if refusal.reason != Reason.INVALID_VIEW:
                raise
        else:
            return True
    return False


def _keep_as_file(client: Follower, content: bytes) -> str:
    """Says where the file is: in the thread if possible, and otherwise on this machine."""
    if len(content) <= MAX_UPLOAD_BYTES and _upload(client, content):
        return "answer.md, above"
    with tempfile.NamedTemporaryFile(prefix="answer-", suffix=".md", delete=False) as file:
        file.write(content)
    return f"{file.name}, on the agent's machine"


def _upload(client: Follower, content: bytes) -> bool:
    guest = Session.over(RemoteLink(client.guest_url()), profile="")
    try:
        guest.call("sendPost", {"silent": True, "timeout": 0}, files={"file": ("answer.md", io.BytesIO(content))})
    except Refusal:
        return False
    finally:
        guest.close()
    return True
