"""Hands an agent's words and files to the leader. These calls wait for it, so only workers make them."""

import tempfile
from collections.abc import Callable
from functools import partial
from http import HTTPStatus
from pathlib import Path

from bridge.cards.formats import escape
from bridge.client.follower import Follower
from bridge.client.turns import Turn
from bridge.follower.agents.events import PermissionAsked, SentFile
from bridge.follower.agents.outgoing import permissions
from bridge.follower.agents.outgoing.answer import Answer
from bridge.follower.agents.outgoing.form_steps import FormStep, Mask
from bridge.protocol.parts import MAX_VIEW_BYTES, FileKind
from bridge.protocol.results import Verdict
from bridge.protocol.views import View
from bridge.text import markdown_literal
from routing.failures import Reason, Refusal
from routing.methods import MAX_UPLOAD_BYTES

# About three messages.
LONG_ANSWER = 12_000
OPENING = 3000
PHOTO_TYPES = ("image/jpeg", "image/png", "image/webp")

Post = Callable[[Follower], object]


def post_notice(client: Follower, text: str, *, rings: bool = False) -> None:
    client.post(View(text), silent=not rings)


def post_aside(client: Follower, markdown: str, narration: str, *, rings: bool) -> None:
    """Words that finish no turn."""
    if len(markdown) > LONG_ANSWER:
        post_notice(client, f"What the agent said is in {_keep_as_file(client, 'said.md', markdown)}.", rings=rings)
    else:
        _as_markdown_or_text(partial(client.post, silent=not rings, folded=narration), markdown)


def post_file(client: Follower, file: SentFile) -> None:
    kind: FileKind = "document"
    if file.mime_type in PHOTO_TYPES:
        kind = "photo"
    elif file.mime_type.startswith("audio/"):
        kind = "audio"
    if len(file.content) > MAX_UPLOAD_BYTES:
        post_notice(client, f"A file is too big for Telegram. It is in {_keep_here(file.name, file.content)}.")
    else:
        client.post(View(""), file=(file.name, file.content), show_as=kind, silent=True)


def post_status(client: Follower, text: str, html_lines: list[str]) -> None:
    waiting = sum(turn.state != "running" for turn in client.list_turns())
    pause = f"⏸ Paused, since {reason}.\n" if (reason := client.allowance().reason) else ""
    lines = [escape(f"{pause}{text}"), *html_lines, f"Waiting: {waiting or 'nothing'}"]
    client.post(View("\n".join(lines), "html"), silent=True)
    client.repost_questions()


def ask_permission(
    client: Follower, request: PermissionAsked, folder: Path, mask: Mask, *, rings: bool = True
) -> Verdict:
    description, where = permissions.describe(request, folder, mask), ""
    if permissions.is_too_long(description):
        where = _keep_as_file(client, f"request-{request.id[:6]}.txt", description.text)
    view, labels = permissions.question(description, where), [mask(permissions.label(each)) for each in request.options]
    return client.await_verdict(
        request.id, view, labels, summary=description.summary, typed_answer="reply", silent=not rings
    )


def ask_question(client: Follower, question_id: str, step: FormStep, mask: Mask, *, rings: bool = True) -> Verdict:
    manner = {"summary": step.summary(mask), "toggles": step.toggles, "typed_answer": "any"}
    manner["silent"] = not (rings and step.rings)
    return client.await_verdict(question_id, step.view(mask), step.labels(mask), **manner)


def withdraw_question(client: Follower, question_id: str, note: str, is_answered: bool) -> None:
    if not client.withdraw_question(question_id, note, is_answered=is_answered) and is_answered:
        post_notice(client, "Your message came first and was the answer, so the tap after it did nothing.")


def finish_turn(client: Follower, turn: Turn, answer: Answer, last_line: View | None = None) -> list[Post]:
    """The leader takes a turn's reply even when it refuses posts, so words that it refuses go into the reply.

    Returns what is left to post. Those posts may be refused for a time, and the turn must not wait for them.
    """
    finish = partial(turn.finish, failed=bool(answer.problem), retryable=answer.retryable, silent=not answer.rings)
    if answer.is_paused:
        finish = partial(turn.pause, resume_with=answer.resume_with, silent=not answer.rings)
    if last_line:
        finish = partial(_finish_with_line, finish, last_line)
    text, problem = answer.markdown, answer.problem
    uploads: list[Post] = [partial(post_file, file=file) for file in answer.files]
    left = [upload for upload in uploads if not _attempt(client, upload)]
    if answer.is_at_quota:
        said = partial(post_aside, markdown=text, narration=answer.narration, rings=False)
        if text and not _attempt(client, said):
            left.append(said)
        finish(View(problem, "html"))
        return left
    # A fault is the reply where it can be, so that it is what rings and what Retry follows.
    if not text or (
        answer.retryable
        and _attempt(client, partial(post_aside, markdown=text, narration=answer.narration, rings=False))
    ):
        finish(View(problem))
        return left
    if answer.retryable:
        text, problem = f"{markdown_literal(problem)}\n\n{text}", ""
    if len(text.encode()) <= MAX_VIEW_BYTES and _as_markdown_or_text(partial(finish, folded=answer.narration), text):
        if len(text) > LONG_ANSWER:
            left.append(partial(post_file, file=SentFile("answer.md", "text/markdown", text.encode())))
    else:
        # The file is stored first, so that a finished turn always has its answer.
        where = _keep_as_file(client, "answer.md", text)
        finish(View(f"The answer does not fit in messages. All of it is in {where}. It begins:\n\n{text[:OPENING]}…"))
    if problem:
        left.append(partial(post_notice, text=problem))
    return left


def _finish_with_line(finish: Callable[..., None], line: View, reply: View, **manner: str) -> None:
    """The line has no character that Markdown or HTML would read as markup."""
    text = f"{reply.text}\n\n{line.text}" if reply.text else line.text
    finish(View(text, reply.parse_mode, line.reply_markup), **manner)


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
    if len(content) <= MAX_UPLOAD_BYTES and _attempt(client, partial(post_file, file=SentFile(name, "", content))):
        return name
    return _keep_here(name, content)


def _keep_here(name: str, content: bytes) -> str:
    with tempfile.NamedTemporaryFile(suffix=f"-{name}", delete=False) as file:
        file.write(content)
    return f"{file.name}, on the agent's machine"


def _attempt(client: Follower, post: Post) -> bool:
    try:
        post(client)
    except Refusal as refusal:
        if refusal.status == HTTPStatus.UNAUTHORIZED:
            raise
        return False
    return True
