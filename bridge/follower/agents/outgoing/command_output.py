"""What a turn's commands printed. It may hold secrets, so it reaches the thread only when the owner asks for it."""

from bridge.cards.formats import escape
from bridge.client.follower import Follower
from bridge.follower.agents.outgoing.steps import Step
from bridge.json_values import text_at
from bridge.protocol.views import View
from bridge.text import one_line, printable, without_colours

# Of one message, with room for the headings.
MAX_SHOWN = 3000
MAX_COMMAND = 200
MAX_LISTED = 10
FILE_NAME = "output.txt"


def transcript(steps: list[Step]) -> list[tuple[str, str]]:
    """Each command, and what it printed."""
    return [
        (_heading(step), printable(without_colours(step.call.output).replace("\r\n", "\n")).strip("\n"))
        for step in steps
    ]


def post_output(client: Follower, outputs: list[tuple[str, str]]) -> None:
    """The end of the latest ones, which is where a failure is explained. If that is not all, a file has the rest."""
    shown: list[tuple[str, str]] = []
    room = MAX_SHOWN
    for heading, output in reversed(outputs[-MAX_LISTED:]):
        if shown and len(heading) + len(output) > room:
            break
        shown.insert(0, (heading, output if len(output) <= room else f"…{output[-room:]}"))
        room -= len(heading) + len(output)
    text = "\n\n".join(f"<b>{escape(heading)}</b>\n<pre>{escape(output)}</pre>" for heading, output in shown)
    whole = "\n\n".join(f"{heading}\n{output}" for heading, output in outputs)
    client.post(View(text, "html"), file=None if shown == outputs else (FILE_NAME, whole.encode()), silent=True)


def _heading(step: Step) -> str:
    command = one_line(printable(text_at(step.call.input, "command") or step.call.title.strip("`")), MAX_COMMAND)
    return f"$ {command}" + ("" if step.state in ("done", "ran") else f" ({step.state})")
