"""Hands an agent's words to the leader. These calls wait for it, so only workers make them."""

import tempfile
from collections.abc import Callable
from functools import partial

from bridge.agents import permissions
from bridge.agents.answer import Answer
from bridge.client.follower import Follower, Turn
from bridge.client.views import View
from bridge.outbound.parts import MAX_VIEW_BYTES
from routing.failures import Reason, Refusal
from routing.methods import MAX_UPLOAD_BYTES

# About three messages.
LONG_ANSWER = 12_000
OPENING = 3000


def post_notice(client: Follower, text: str) -> None:
    client.post(View(text), silent=True)


def post_aside(client: Follower, markdown: str) -> None:
    """Words that are no answer, and so do not ring."""
    if len(markdown) > LONG_ANSWER:
        post_notice(client, f"What the agent said is in {_keep_as_file(client, 'said.md', markdown)}.")
    else:
        _as_markdown_or_text(partial(client.post, silent=True), markdown)


def post_status(client: Follower, text: str) -> None:
    waiting = sum(turn.state == "queued" for turn in client.list_turns())
    post_notice(client, f"{text}\nWaiting: {waiting or 'nothing'}")


def ask_permission(client: Follower, request_id: str, description: str, labels: list[str]) -> int | None:
    where = ""
    if len(description) > permissions.MAX_SHOWN:
        where = _keep_as_file(client, f"request-{request_id[:6]}.txt", description)
    return client.ask(request_id, permissions.question(description, where), labels)


def finish_turn(client: Follower, turn: Turn, answer: Answer) -> None:
    finish = partial(turn.finish, failed=bool(answer.problem), retryable=answer.retryable)
    text = answer.markdown
    if answer.retryable or not text:
        # The fault is then the reply, so that it is what rings and what Retry follows.
        if text:
            post_aside(client, text)
        finish(View(answer.problem))
        return
    if len(text.encode()) <= MAX_VIEW_BYTES and _as_markdown_or_text(finish, text):
        if len(text) > LONG_ANSWER:
            _upload(client, "answer.md", text.encode())
    else:
        # The file is stored first, so that a finished turn always has its answer.
        where = _keep_as_file(client, "answer.md", text)
        finish(View(f"The answer does not fit in messages. All of it is in {where}. It begins:\n\n{text[:OPENING]}…"))
    if answer.problem:
        post_notice(client, answer.problem)


def _as_markdown_or_text(send: Callable[[View], object], markdown: str) -> bool:
    for view in (View(markdown, "markdown"), View(markdown)):
        try:
            send(view)
        except Refusal as refusal:
            if refusal.reason != Reason.INVALID_VIEW:
                raise
        else:
            return True
    return False


def _keep_as_file(client: Follower, name: str, text: str) -> str:
    """Says where the file is: in the thread if possible, and otherwise on this machine."""
    content = text.encode()
    if _upload(client, name, content):
        return name
    with tempfile.NamedTemporaryFile(suffix=f"-{name}", delete=False) as file:
        file.write(content)
    return f"{file.name}, on the agent's machine"


def _upload(client: Follower, name: str, content: bytes) -> bool:
    if len(content) > MAX_UPLOAD_BYTES:
        return False
    try:
        client.post(View(""), file=(name, content), silent=True)
    except Refusal as refusal:
        if refusal.status == 401:
            raise
        return False
    return True
