"""Two of Claude's terminals and one of Codex's on one bot, through all that the two agents have in common."""

import time
from contextlib import contextmanager
from functools import partial

import psutil

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import is_gone
from tools import terminal_claude, terminal_codex
from tools.claude_terminal import REDRAW_SECONDS
from tools.terminal_trial import PATIENCE, ask, await_process


def check_together(trial):
    project = terminal_codex.prepare(trial, terminal_claude.prepare(trial))
    (project / "long.sh").write_text("sleep 987\n")
    # Below a shell, since tmux would wake a child of its own that was suspended.
    claude = terminal_claude.start(trial, project, command=("sh", "-c", "claude; true"))
    other = terminal_claude.start(trial, project, "shop-claude-2")
    codex = terminal_codex.start(trial, project)
    pairs = [claude, other, codex]

    _take_turns(pairs, "first")
    trial.check("each thread has its own turns, from both sides", all(len(phone.answers) == 2 for _, phone in pairs))

    for agent, pair, dialog, deciders in (
        ("claude", claude, terminal_claude.DIALOG, claude[0].process.children()),
        ("codex", codex, terminal_codex.DIALOG, terminal_codex.daemons()),
    ):
        _check_approvals(trial, project, agent, *pair, dialog)
        _check_opposite_answers(trial, project, agent, *pair, dialog, deciders)
        _check_stop_and_clear(trial, agent, *pair, dialog)

    psutil.Process(trial.rig.leader.pid).kill()
    _take_turns(pairs, "again")
    trial.check("all three go on through a killed leader")

    for name, (desk, phone) in (("shop-claude-2", other), ("shop-codex", codex)):
        follower = trial.follower_of(name)
        for process in (*desk.process.children(), desk.process) if name == "shop-codex" else (desk.process,):
            process.kill()
        phone.hears("The terminal has closed")
        trial.check(f"{name} says that its terminal was killed", eventually(partial(is_gone, follower), PATIENCE))
    _take_turns([claude], "last")
    terminal_claude.check_spend(trial)


def _take_turns(pairs, tag):
    for number, (desk, _) in enumerate(pairs):
        desk.enter(f"mock say {tag} desk{number}")
    for number, (_, phone) in enumerate(pairs):
        phone.hears(f"heard: {tag} desk{number}")
        phone.send(f"mock say {tag} phone{number}")
    for number, (desk, phone) in enumerate(pairs):
        phone.hears(f"heard: {tag} phone{number}")
        desk.shows(f"heard: {tag} phone{number}")


def _check_approvals(trial, project, agent, desk, phone, dialog):
    question = ask(desk, phone, f"mock run touch {agent}-a", dialog)
    phone.tap(question, "✅")
    phone.hears("heard: touch", question)
    trial.check(
        f"{agent}: the phone's yes closes the dialog", (project / f"{agent}-a").exists() and dialog not in desk.text
    )

    question = ask(desk, phone, f"mock run touch {agent}-b", dialog)
    desk.press("Enter")
    phone.hears("heard: touch", question)
    is_done = (project / f"{agent}-b").exists()
    trial.check(f"{agent}: the desk's yes takes the phone's buttons", is_done and phone.sees_desk_answer(question))

    question = ask(desk, phone, f"mock run touch {agent}-c", dialog)
    phone.tap(question, "❌")
    _await_ending(phone, question)
    trial.check(f"{agent}: the phone's no holds", not (project / f"{agent}-c").exists())


def _check_opposite_answers(trial, project, agent, desk, phone, dialog, deciders):
    """Both answers wait while the agent is suspended, so that neither side can have heard of the other's."""
    for at_desk, label in (("yes", "❌"), ("no", "✅")):
        made = project / f"{agent}-{at_desk}"
        # It fails once it has made the folder, which must not be taken for a refusal.
        question = ask(desk, phone, f"mock run mkdir {made.name} {made.name}", dialog)
        if at_desk == "no":
            desk.press("Up")  # Round to the last choice.
            time.sleep(REDRAW_SECONDS)
        with _suspended(deciders):
            desk.press("Enter")
            time.sleep(REDRAW_SECONDS)
            phone.tap(question, label)
            time.sleep(REDRAW_SECONDS)
        _await_ending(phone, question)
        time.sleep(2 * REDRAW_SECONDS)
        winner, sign = ("desk", "at the desk") if made.exists() == (at_desk == "yes") else ("phone", label)
        claim = f"{agent}: the desk's {at_desk} crosses {label}, and the thread shows that the {winner} won"
        trial.check(claim, sign in phone.now_shows(question))


def _check_stop_and_clear(trial, agent, desk, phone, dialog):
    phone.tap(ask(desk, phone, f"mock run sh long.sh {agent}", dialog), "✅")
    command = await_process("sleep", "987")
    phone.hears("⏹ Stopped.", phone.send("/stop"))
    trial.check(f"{agent}: /stop ends a long command", eventually(partial(is_gone, command), PATIENCE))

    desk.enter("/clear")
    phone.hears("begun a new session")
    phone.hears("heard: cleared", phone.send(f"mock say cleared {agent}"))
    trial.check(
        f"{agent}: the thread follows /clear",
        "run sh long.sh" not in trial.model.last_request and desk.shows("cleared"),
    )


def _await_ending(phone, question):
    phone.hears(("heard:", "at your refusal", "Stopped at the desk"), question)


@contextmanager
def _suspended(processes):
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()
