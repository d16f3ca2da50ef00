"""Codex's terminal, from both sides."""

import os
import subprocess
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

from bridge.follower.launcher.background import launcher_pid_file
from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import COMMAND, eventually
from tests.follower.agents.running import is_gone
from tools import terminal_claude, terminal_trial
from tools.agent_setups import amend
from tools.claude_terminal import REDRAW_SECONDS
from tools.mock_asking import NEW_LINE, OLD_LINE
from tools.terminal_trial import PATIENCE, own_processes

READY = "GPT-5.5 "
DIALOG = "Would you like to"
# Codex keeps a session for a minute after its last client has left.
UNLOAD_SECONDS = 60


def prepare(trial, project=None, *, installs=True):
    trial.configure("codex")
    project = project or trial.project("shop")
    trusted = {str(each): {"trust_level": "trusted"} for each in (project, Path.home() / "private")}
    features = {"plugins": False, "apps": False, "request_permissions_tool": True}
    amend(".codex", "config.toml", projects=trusted, features=features)
    trial.at_end(_end_daemon)
    trial.at_end(trial.run, "launcher", "--stop")
    if installs:
        settings = (Path.home() / ".codex/config.toml").read_text()
        done = trial.run("terminals", "install", "codex", "--leave-out", str(Path.home() / "private"))
        trial.check(
            "install starts no daemon and changes no setting",
            "Telegram" in done.stderr
            and not daemons()
            and settings == (Path.home() / ".codex/config.toml").read_text(),
        )
    return project


def open_codex(trial, project, *command):
    screen = trial.open(project, *(command or ["codex"]))

    def is_at_prompt():
        if "Use existing model" in (text := screen.text):  # It offers a newer one.
            screen.press("Enter" if "› 2. Use" in text else "Down")
            time.sleep(REDRAW_SECONDS)
        return READY in text

    eventually(is_at_prompt, 2 * PATIENCE)
    return screen


def start(trial, project, name="shop-codex"):
    screen, phone = open_codex(trial, project), trial.thread(name)
    phone.hears("is open in a terminal")
    return screen, phone


def check_both_sides(trial):
    project = prepare(trial)
    desk, phone = start(trial, project)
    desk.enter("mock say one")
    prompt, answer = phone.hears("At the desk"), phone.hears("heard: one")
    trial.check("the first desk turn is shown silently", phone.is_silent(prompt) and phone.is_silent(answer))

    desk.type("half a line")
    answer = phone.hears("heard: two", phone.send("mock say two"))
    trial.check(
        "the phone's turn rings, and shows at the desk", not phone.is_silent(answer) and desk.shows("heard: two")
    )
    trial.check(
        "the half-typed line survives", "› half a line" in desk.text and "half a" not in trial.model.last_request
    )
    desk.press("C-u")

    sent = phone.last
    desk.enter("mock loop 4")
    phone.hears("At the desk", sent)
    answer = phone.hears("heard: steered", phone.send("mock say steered"))
    trial.check("the phone steers a desk turn", not phone.is_silent(answer) and trial.model.obeyed["mock loop 4"] < 5)

    phone.hears("heard: 1", phone.send("mock delegate 1"))
    trial.check("a subagent gets no thread", not trial.rig.chat.thread_named("shop-codex-2"))

    first = phone.hears("Session: ", phone.send("/status"))["text"].partition("Session: ")[2].split()[0]
    desk.enter("/new")
    desk.shows("Where should the new conversation run?")
    desk.press("Enter")
    phone.hears("begun a new session")
    phone.hears("heard: three", phone.send("mock say three"))
    trial.check(
        "after /new the thread has the new session",
        desk.shows("heard: three") and "say one" not in trial.model.last_request,
    )

    sent = phone.last
    desk.enter(f"/resume {first}")
    phone.hears("gone to another session", sent)
    phone.hears("heard: again", phone.send("mock say again"))
    trial.check(
        "after /resume it has the old one", desk.shows("heard: again") and "say one" in trial.model.last_request
    )

    _codex(trial, project, "app-server", "daemon", "restart")
    time.sleep(5)  # The terminal finds the new daemon by itself.
    sent = phone.last
    desk.enter("mock say four")
    phone.hears("heard: four", sent)
    trial.check(
        "both sides work after the daemon has restarted", phone.hears("heard: five", phone.send("mock say five"))
    )
    trial.check("each turn was shown once", sum("heard: three" in visible_text(each) for each in phone.answers) == 1)
    logs = "".join(each.read_text() for each in Path.home().glob(".codex/sessions/**/*.jsonl"))
    trial.check(
        "the sessions are still marked as the terminal's", '"codex-tui"' in logs and "_server_daemon" not in logs
    )
    terminal_claude.check_spend(trial)


def check_asking(trial):
    project = prepare(trial)
    desk, phone = start(trial, project)

    ask = partial(terminal_trial.ask, desk, phone, dialog=DIALOG)

    (rates := project / ".git/rates.py").write_text(f"{OLD_LINE}\n")  # Codex asks before it writes there.
    question = ask("mock edit .git/rates.py")
    trial.check("an edit shows its lines", NEW_LINE in visible_text(question))
    phone.tap(question, "✅")
    phone.hears("heard:", question)
    trial.check("the phone allows it", NEW_LINE in rates.read_text())

    question = ask("mock permit")
    trial.check("a request for permissions names them", "network" in visible_text(question))
    phone.tap(question, "✅")
    trial.check("the phone grants them", phone.hears("heard:", question) and "enabled" in trial.model.heard[-1])

    question = ask("mock entrust touch e")
    phone.tap(question, "✅")
    phone.hears("heard: touch e", question)
    trial.check("the phone allows a subagent's command", (project / "e").exists())
    if DIALOG in desk.text:  # Codex leaves a subagent's dialog open, though it no longer counts.
        desk.press("Enter")
        time.sleep(REDRAW_SECONDS)

    desk.enter("/plan")
    desk.shows("Plan mode")
    question = ask("mock ask", words="1 of 3", dialog="Which database?")
    phone.send("my own words")
    for place, label in (("2 of 3", "Types"), ("3 of 3", "Carts")):
        phone.tap(question := phone.hears(place, question), label)
    phone.hears("heard:", question)
    trial.check("the phone answers Codex's questions", "user_note: my own words" in trial.model.last_request)

    question = ask("mock plan", words="Approve this plan?", dialog="Implement this plan?")
    desk.press("Enter")
    phone.hears("heard:", question)
    trial.check("the desk approves a plan", phone.sees_desk_answer(question))

    desk.enter("/plan")
    question = ask("mock plan again", words="Approve this plan?", dialog="Implement this plan?")
    phone.tap(question, "✅")
    phone.hears("heard: again", question)
    conversation = trial.model.heard[-1]
    trial.check(
        "the phone approves a plan, which ends Plan mode",
        conversation.rfind("now in Default mode") > conversation.rfind("mock plan again"),
    )


def check_endings(trial):
    rig, project = trial.rig, prepare(trial)
    trial.run("projects", "add", str(project))
    desk, phone = start(trial, project)
    private = open_codex(trial, trial.project("private"))
    private.enter("mock say private")
    private.shows("heard: private")
    _codex(trial, project, "exec", "mock say headless")
    alone = open_codex(trial, project, "codex", "--no-daemon")
    trial.check("doctor names a terminal that is outside the daemon", "--no-daemon" in _doctor(trial))
    alone.close()
    trial.check(
        "that, a headless run and a folder that is left out get no thread",
        not (rig.chat.thread_named("shop-codex-2") or rig.chat.thread_named("private-codex")),
    )

    psutil.Process(launcher_pid_file(rig.home).pid).kill()
    other_desk, other_phone = start(trial, project, "shop-codex-2")
    desk.enter("mock say first")
    other_phone.send("mock say second")
    trial.check(
        "two terminals in a folder have a thread each, through a killed launcher",
        phone.hears("heard: first") and other_desk.shows("heard: second") and "second" not in desk.text,
    )

    leader = psutil.Process(rig.leader.pid)
    leader.suspend()
    desk.enter("mock say hung")
    trial.check("the terminal works with the leader hung", desk.shows("heard: hung"))
    leader.kill()
    trial.check("the thread catches up after a killed leader", phone.hears("heard: hung"))

    follower = trial.follower_of("shop-codex-2")
    question = other_phone.hears("Allow this?", other_phone.send("mock run touch left"))
    other_desk.process.kill()
    time.sleep(2)
    other_phone.tap(question, "✅")
    other_phone.hears("The terminal has closed", other_phone.hears("heard: touch left", question))
    trial.check(
        "a killed terminal's turn is seen out, and its follower ends", eventually(lambda: is_gone(follower), PATIENCE)
    )
    desk.enter("/quit")
    phone.hears("The terminal has closed")

    sent = phone.send("mock say resumed")
    eventually(lambda: "say resumed" in trial.model.last_request, UNLOAD_SECONDS + 2 * PATIENCE)
    phone.hears("heard: resumed", sent)
    trial.check("a message resumes the session through the launcher", "say hung" in trial.model.last_request)
    trial.check("that session gets no thread of its own", not rig.chat.thread_named("shop-codex-3"))

    sent = phone.last
    desk = open_codex(trial, Path.home(), *COMMAND, "terminals", "open", "shop-codex")
    phone.hears("is open in a terminal", sent)
    desk.enter("mock say back")
    phone.hears("heard: back", sent)
    trial.check("`terminals open` takes it to the desk again", "say resumed" in trial.model.last_request)

    trial.run("terminals", "uninstall")
    phone.hears("no longer follows")
    desk.enter("mock say alone")
    trial.check("uninstalled, it leaves a working terminal", desk.shows("heard: alone"))


def _codex(trial, project, *words):
    environment, quiet = os.environ | trial.variables, {"stdin": subprocess.DEVNULL, "capture_output": True}
    subprocess.run(["codex", *words], cwd=project, env=environment, check=True, **quiet)


def _doctor(trial):
    done = trial.run("doctor")
    return done.stdout + done.stderr


def daemons():
    return [each for each in own_processes() if each.name() == "codex" and "app-server" in each.cmdline()]


def _end_daemon():
    """With its updater, which `codex app-server daemon stop` leaves running."""
    for process in daemons():
        with suppress(psutil.NoSuchProcess):
            process.kill()
