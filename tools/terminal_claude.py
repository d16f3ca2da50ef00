"""Claude Code's terminal, from both sides."""

import json
import shlex
import time
from functools import partial
from pathlib import Path

from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import COMMAND, eventually
from bridge.usage.tail import read_object_in
from tests.follower.agents.running import is_gone
from tools.claude_terminal import REDRAW_SECONDS, skip_first_run_questions
from tools.terminal_trial import PATIENCE, ask, await_process, check_kills

HANDLER_SECONDS = 10
DIALOG = "Do you want to proceed?"
SUBAGENT_LINE = "A subagent asks"
PLAN_DIALOG = "Would you like to proceed?"


def prepare(trial, *, installs=True):
    trial.configure("claude")
    project = trial.project("shop")
    skip_first_run_questions(project, trial.variables["ANTHROPIC_API_KEY"])
    if installs:
        done = trial.run("terminals", "install", "claude")
        trial.check(
            "install says what it wrote, and that sessions are copied",
            "register.js" in done.stderr and "Telegram" in done.stderr,
        )
    return project


def open_claude(trial, project, *command):
    screen = trial.open(project, *(command or ["claude"]))
    screen.shows("for shortcuts")
    return screen


def start(trial, project, name="shop-claude", command=()):
    screen, phone = open_claude(trial, project, *command), trial.thread(name)
    phone.hears("is open in a terminal")
    return screen, phone


def check_both_sides(trial):
    project = prepare(trial)
    desk, phone = start(trial, project)
    desk.enter("mock say one")
    prompt, answer = phone.hears("At the desk"), phone.hears("heard: one")
    trial.check("a desk turn is shown silently", phone.is_silent(prompt) and phone.is_silent(answer))
    trial.check("its answer rings once it has waited", not phone.is_silent(phone.hears("🔔")))

    desk.type("half a line")
    answer = phone.hears("heard: two", phone.send("mock say two"))
    trial.check(
        "the phone's turn rings, and shows at the desk", not phone.is_silent(answer) and desk.shows("heard: two")
    )
    trial.check(
        "the half-typed line survives",
        "❯ half a line" in desk.text.replace("\xa0", " ") and "half a line" not in trial.model.last_request,
    )
    trial.check("the model gets the phone's words bare", "plugin sent" not in trial.model.last_request)
    desk.press("C-u")

    desk.enter("/model")
    desk.shows("Select model")
    sent = phone.send("mock say three")
    phone.hears("open at the desk", sent)
    desk.press("Escape")
    trial.check("a menu holds a prompt up, and the phone is told", phone.hears("heard: three", sent))

    sent = phone.last
    desk.enter("mock loop 3")
    phone.hears("At the desk", sent)
    sent = phone.send("mock say steered")
    trial.check(
        "the phone steers a desk turn, which then rings", not phone.is_silent(phone.hears("heard: steered", sent))
    )

    first = session_of(phone)
    desk.enter("/clear")
    phone.hears("begun a new session")
    phone.hears("heard: four", phone.send("mock say four"))
    trial.check(
        "after /clear the thread has the new session",
        session_of(phone) != first and "say one" not in trial.model.last_request,
    )
    phone.hears("This is a new session", phone.send("/new"))
    phone.hears("heard: five", phone.send("mock say five"))
    trial.check("/new clears it from the phone", "say four" not in trial.model.last_request)
    trial.check(
        "one of Claude's own commands answers",
        phone.hears("Done.", phone.send("/context")) and desk.shows("Context usage"),
    )
    check_spend(trial)

    trial.rig.run_json("budget", "--daily", "0.0001")
    sent = phone.send("mock say held")
    desk.enter("mock say capped")
    phone.hears("heard: capped", sent)
    trial.check(
        "a cap warns the desk, and holds the phone's prompt",
        desk.shows("prompts from the phone wait") and "say held" not in trial.model.last_request,
    )
    trial.rig.run_json("budget", "--daily", "1000")
    trial.check("that prompt runs once the cap allows", phone.hears("heard: held", sent))


def check_asking(trial):
    project = prepare(trial)
    desk, phone = start(trial, project)

    question = ask(desk, phone, "mock run touch a", DIALOG)
    trial.check("a request shows on both sides, silently", phone.is_silent(question))
    trial.check("it rings once it has waited", not phone.is_silent(phone.hears("waiting for your approval", question)))
    time.sleep(HANDLER_SECONDS)  # Past the time that Claude gives a handler.
    phone.tap(question, "✅")
    answer = phone.hears("heard: touch a", question)
    trial.check("a desk turn's answer has its changes", "1 file" in visible_text(answer))

    question = ask(desk, phone, "mock run touch b", DIALOG)
    desk.press("Escape")
    trial.check(
        "Esc at the desk ends the turn", phone.hears("Stopped at the desk", question) and not (project / "b").exists()
    )

    question = ask(desk, phone, "mock ask", "to select", "1 of 3")
    phone.send("my own words")
    for place in ("2 of 3", "3 of 3"):
        question = phone.hears(place, question)
        phone.send("more words")
    phone.hears("heard:", question)
    trial.check("the phone answers Claude's questions", "my own words" in trial.model.last_request)

    for side in ("phone", "desk"):
        desk.enter("/plan")
        desk.shows("plan mode on")
        question = ask(desk, phone, f"mock plan {side}", PLAN_DIALOG, "Approve this plan?")
        trial.check("a plan shows on both sides", "carts table" in visible_text(question))
        if side == "phone":
            phone.tap(question, "✅")
        else:
            desk.press("Enter")
            phone.sees_desk_answer(question)
        phone.hears(f"heard: {side}", question)
        trial.check(f"the {side} approves it, which ends plan mode", "plan mode on" not in desk.text)


def check_stopping(trial):
    project = prepare(trial)
    desk, phone = start(trial, project)
    (project / "long.sh").write_text("sleep 987\n")

    def begin_long_command(manner):
        phone.tap(question := ask(desk, phone, f"mock run sh long.sh {manner}", DIALOG), "✅")
        return question, await_process("sleep", "987")

    _, command = begin_long_command("steered")
    phone.send("mock hang")  # It waits for the command, and would then begin a turn.
    desk.shows("mock hang")
    phone.hears("⏹ Stopped.", phone.send("/stop"))
    trial.check("/stop ends a long command that a message waits for", eventually(partial(is_gone, command), PATIENCE))

    question, _ = begin_long_command("escaped")
    desk.press("Escape")
    phone.hears("Stopped at the desk", question)
    trial.check("Esc during a command does not undo the phone's yes", "✅" in phone.now_shows(question))


def check_subagents(trial):
    project = prepare(trial)
    desk, phone = start(trial, project)
    question = ask(desk, phone, "mock entrust touch a", SUBAGENT_LINE)
    phone.tap(question, "✅")
    eventually((project / "a").exists, PATIENCE)
    trial.check("the phone allows a subagent's command", eventually(lambda: SUBAGENT_LINE not in desk.text))
    eventually(lambda: len(phone.answers) == 2, PATIENCE)  # Its end begins a turn.

    sent = phone.send("mock dispatch touch b / touch c")
    phone.hears("heard: touch b", sent)
    first, second = (phone.hears(f"$ touch {name}", sent) for name in "bc")
    phone.tap(first, "✅")
    trial.check("subagents' requests outlast the turn", eventually((project / "b").exists, PATIENCE))
    _allow_subagent(desk)
    eventually((project / "c").exists, PATIENCE)
    trial.check("the desk answers the other", phone.sees_desk_answer(second) and "✅" in phone.now_shows(first))
    eventually(lambda: len(phone.answers) == 5, PATIENCE)

    phone.hears("heard: touch d", sent := phone.send("mock dispatch touch d"))
    phone.hears("$ touch d", sent)
    phone.send("/stop")
    eventually(lambda: len(phone.answers) == 7, PATIENCE)
    trial.check("/stop refuses one", not (project / "d").exists() and SUBAGENT_LINE not in desk.text)

    (follower := trial.follower_of("shop-claude")).suspend()
    desk.enter("mock entrust touch e")
    _allow_subagent(desk)
    trial.check("the desk answers one with the follower hung", eventually((project / "e").exists, PATIENCE))
    follower.resume()
    eventually(lambda: len(phone.answers) == 9, PATIENCE)
    check_spend(trial)


def check_absence(trial):
    """Where Threadline is not wanted, or not allowed."""
    project, private, home = prepare(trial, installs=False), trial.project("private"), Path.home() / ".claude"
    skip_first_run_questions(project, trial.variables["ANTHROPIC_API_KEY"], private)
    trial.run("terminals", "install", "claude", "--leave-out", str(private))
    hidden = open_claude(trial, private)
    hidden.enter("mock say hidden")
    hidden.shows("heard: hidden")
    desk, phone = start(trial, project)
    desk.enter(f"/cd {private}")
    time.sleep(3 * REDRAW_SECONDS)
    desk.enter("mock say secret")
    desk.shows("heard: secret")
    phone.hears("left out")
    seen = " ".join(map(visible_text, trial.rig.chat.messages.values()))
    trial.check(
        "a folder that is left out is not copied, even after /cd", "hidden" not in seen and "secret" not in seen
    )

    (home / "settings.json").write_text(json.dumps(read_object_in(home / "settings.json") | {"disableAllHooks": True}))
    blocked = open_claude(trial, project)
    blocked.enter("mock say blocked")
    blocked.shows("heard: blocked")
    said = [trial.run(*words) for words in (("terminals", "install", "claude"), ("doctor",))]
    trial.check(
        "a setting that blocks mods is obeyed, and `install` and `doctor` name it",
        all(each.returncode and "disableAllHooks" in each.stdout + each.stderr for each in said)
        and not trial.rig.run_json("terminals", "list")["open"],
    )
    trial.run("terminals", "uninstall")
    trial.check("uninstall leaves no file", not [*home.glob("**/threadline*")] and not (home / "skills").exists())


def check_endings(trial):
    rig, project = trial.rig, prepare(trial)
    headless = trial.open(project, "sh", "-c", "claude -p 'mock say headless'; sleep 60")
    trial.check(
        "a headless run gets no thread", headless.shows("heard: headless") and not rig.chat.thread_named("shop-claude")
    )
    desk, phone = start(trial, project)
    other_desk, other_phone = start(trial, project, "shop-claude-2")
    desk.enter("mock say first")
    other_phone.send("mock say second")
    trial.check("two terminals have a thread each", phone.hears("heard: first") and other_phone.hears("heard: second"))

    check_kills(trial, (desk, phone), (other_desk, other_phone), "shop-claude-2")

    launcher = rig.spawn(*COMMAND, "launcher", env=trial.variables)
    sent = phone.send("mock say resumed")
    trial.check(f"a message waits for a folder that is allowed: {visible_text(phone.hears('projects', sent))}")
    trial.run("projects", "add", str(project))
    phone.hears("heard: resumed", sent)
    trial.check("it then resumes the session through the launcher", "say killed" in trial.model.last_request)
    trial.check("that session gets no thread of its own", not rig.run_json("terminals", "list")["open"])

    status = phone.hears("terminals open", phone.send("/status"))
    line = status["text"].partition("At the desk: ")[2].splitlines()[0]
    desk = open_claude(
        trial, Path.home(), "sh", "-c", f"{line.replace('threadline', shlex.join(COMMAND), 1)}; sleep 60"
    )
    phone.hears("is open in a terminal", status)
    desk.enter("mock say back")
    phone.hears("heard: back", status)
    trial.check("/status's line opens the session at the desk again", "say resumed" in trial.model.last_request)
    check_spend(trial, has_headless_call=True)
    launcher.terminate()

    trial.run("terminals", "uninstall")
    phone.hears("no longer follows")
    desk.enter("mock say alone")
    trial.check(
        "uninstalled, it leaves no file and a working terminal",
        desk.shows("heard: alone") and not (Path.home() / ".claude/skills").exists(),
    )


def _allow_subagent(desk):
    for words, key in ((SUBAGENT_LINE, "Space"), (DIALOG, "Enter")):
        desk.shows(words)
        time.sleep(2 * REDRAW_SECONDS)
        desk.press(key)


def session_of(phone):
    return phone.hears("Session: ", phone.send("/status"))["text"].partition("Session: ")[2].split()[0]


def check_spend(trial, *, has_headless_call=False):
    time.sleep(4)
    [cap] = trial.rig.run_json("budget", "--daily", "1000")["caps"]
    usage, bill = json.loads(trial.run("usage", "--json").stdout)["totals"]["cost_usd"], trial.model.dollars
    own = sum(each.dollars for each in trial.model.bill if not (each.is_side_call or each.is_cut))
    headless = next(each.dollars for each in trial.model.bill if not each.is_side_call) if has_headless_call else 0
    holds = own - headless - 1e-6 <= cap["spent_usd"] <= bill + 1e-6 and own - 1e-6 <= usage <= bill + 1e-6
    trial.check(
        f"spend counts once: ${cap['spent_usd']:.4f} in budget, ${usage:.4f} in usage, ${bill:.4f} billed", holds
    )
