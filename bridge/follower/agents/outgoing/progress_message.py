"""Words the message that follows a turn, and the one line that it ends as. Like the card, it shows no secrets."""

import time
from pathlib import Path

from bridge.cards.formats import duration, escape, relative_time
from bridge.cards.metrics import joined
from bridge.cards.redaction import about_tool
from bridge.follower.agents.outgoing.answer import Answer
from bridge.follower.agents.outgoing.step_words import harmless_title, plan_excerpt
from bridge.follower.agents.outgoing.steps import Step, Steps
from bridge.json_values import text_at
from bridge.protocol.parts import keyboard
from bridge.protocol.views import View
from bridge.render import with_names_unlinked
from bridge.text import one_line, plural

STOP, OUTPUT = "stop", "output"
# What fits on a phone without pushing the prompt out of sight.
STEPS_SHOWN, PLAN_SHOWN = 4, 5
STEPS_FOLDED = 30
MAX_LINE = 80
_STEP_FORMS = {
    "running": "▸ {}",
    "waiting": "✋ {} · waiting",
    "done": "✓ {}",
    "ran": "• {}",
    "failed": "✗ {} · failed",
    "refused": "🚫 {} · refused",
    "stopped": "⏹ {} · stopped",
}


def doing(steps: Steps, folder: Path) -> str:
    """What the agent is doing now, in plain text."""
    open_steps = [step for step in steps.latest if step.is_open]
    if waiting := [step for step in open_steps if step.state == "waiting"]:
        return _purpose(waiting[0], folder)
    if open_steps:
        return _purpose(open_steps[-1], folder)
    if planned := [text for text, status in steps.plan if status == "in_progress"]:
        return about_tool(planned[0], MAX_LINE)
    return "Writing" if steps.is_writing else "Thinking"


def place_in_plan(steps: Steps) -> str:
    done = sum(status == "completed" for _, status in steps.plan)
    return f"{min(done + 1, len(steps.plan))} of {len(steps.plan)}" if steps.plan else ""


def running(turn_id: int, steps: Steps, state: str, folder: Path) -> View:
    """`state` is the agent's, and outranks its step when it is not simply at work."""
    mark, headline = "⚙️", doing(steps, folder)
    if state != "active":
        mark, headline = "✋" if state.startswith("waiting") else "⏳", state.capitalize()
    clock = f"started {relative_time(steps.began_at)}"
    first_line = joined(f"{mark} <b>{escape(headline)}</b>", place_in_plan(steps), clock)
    last_steps = [_step_line(step, folder) for step in steps.latest[-STEPS_SHOWN:]]
    text = joined(first_line, "\n".join(_plan_lines(steps)), "\n".join(last_steps), by="\n\n")
    return _view(text, [("Stop", f"{STOP}:{turn_id}"), *_output_button(turn_id, steps)])


def ended(turn_id: int, steps: Steps, answer: Answer, folder: Path) -> View:
    shown = steps.latest[-STEPS_FOLDED:]
    failed = sum(step.state == "failed" for step in steps.latest)
    text = joined(
        _outcome(answer),
        steps.count and plural(steps.count, "step"),
        failed and f"{failed} failed",
        duration(time.time() - steps.began_at),
    )
    if shown:
        earlier = [f"… {steps.count - len(shown)} earlier"] if steps.count > len(shown) else []
        lines = "\n".join([*earlier, *(_step_line(step, folder) for step in shown)])
        text += f"\n<blockquote expandable>{lines}</blockquote>"
    return _view(text, _output_button(turn_id, steps))


def _view(html: str, buttons: list[tuple[str, str]]) -> View:
    return View(with_names_unlinked(html), "html", keyboard([buttons]) if buttons else None)


def _output_button(turn_id: int, steps: Steps) -> list[tuple[str, str]]:
    return [("Output", f"{OUTPUT}:{turn_id}")] if steps.commands_with_output else []


def _outcome(answer: Answer) -> str:
    if answer.is_paused:
        return "⏸ Paused"
    if answer.is_stopped:
        return "⏹ Stopped"
    return "⚠️ Cut short" if answer.problem else "✅ Done"


def _plan_lines(steps: Steps) -> list[str]:
    shown = plan_excerpt(steps.plan, PLAN_SHOWN, done_shown=1)
    return [f"{mark} {escape(about_tool(text, MAX_LINE))}" for mark, text in shown]


def _step_line(step: Step, folder: Path) -> str:
    title = escape(_title(step, folder))
    return _STEP_FORMS[step.state].format(f"<code>{title}</code>" if step.call.kind == "execute" else title)


def _title(step: Step, folder: Path) -> str:
    call = step.call
    if call.kind == "switch_mode":
        return "Propose a plan"
    title = harmless_title(call.title.replace(f"{folder}/", ""), call.kind)
    return one_line(about_tool(title, MAX_LINE), MAX_LINE) or call.kind or "a tool"


def _purpose(step: Step, folder: Path) -> str:
    """Some agents say what a command is for."""
    if step.call.kind != "execute":
        return _title(step, folder)
    return about_tool(text_at(step.call.input, "description"), MAX_LINE) or f"Running {_title(step, folder)}"
