"""OpenCode's terminal, from both sides."""

import json
import signal
import time
from functools import partial
from pathlib import Path

from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import COMMAND, eventually
from tests.follower.agents.running import is_gone
from tools import terminal_trial
from tools.mock_asking import NEW_LINE, OLD_LINE
from tools.terminal_claude import check_spend, session_of
from tools.terminal_trial import PATIENCE, await_process, check_kills

DIALOG = "Permission required"
READY = "ctrl+p"
SETTINGS = ".config/opencode"


def prepare(trial, *, installs=True):
    trial.configure("opencode")
    del trial.variables["OPENCODE_PURE"]
    trial.variables["OPENCODE_PERMISSION"] = json.dumps({"bash": "ask", "edit": "ask", "read": {"* held *": "ask"}})
    if installs:
        done = trial.run("terminals", "install", "opencode", "--leave-out", str(Path.home() / "private"))
        trial.check("install says what it wrote", "plugins/threadline.js" in done.stderr)
    return trial.project("shop")


def open_opencode(trial, project, *command):
    screen = trial.open(project, *(command or ["opencode"]))
    screen.shows(READY)
    return screen


def start(trial, project, name="shop-opencode"):
    screen, phone = open_opencode(trial, project), trial.thread(name)
    phone.hears("is open in a terminal")
    return screen, phone


def check_both_sides(trial):
    desk, phone = start(trial, prepare(trial))
    desk.type("half a line")
    answer = phone.hears("heard: one", phone.send("mock say one"))
    trial.check(
        "the phone's prompt opens a session at the desk", desk.shows("heard: one") and not phone.is_silent(answer)
    )
    phone.hears("heard: two", phone.send("mock say two"))
    trial.check(
        "the half-typed line survives", "half a line" in desk.text and "half a line" not in trial.model.last_request
    )
    desk.press("C-u", "Tab")

    desk.enter("mock say three")
    prompt, answer = phone.hears("At the desk"), phone.hears("heard: three")
    trial.check("a desk turn is shown silently", phone.is_silent(prompt) and phone.is_silent(answer))
    trial.check("its answer rings once it has waited", not phone.is_silent(phone.hears("🔔")))
    phone.hears("heard: four", phone.send("mock say four"))
    trial.check(
        "the phone's prompt stays in plan mode", "Mode: plan" in phone.hears("Session: ", phone.send("/status"))["text"]
    )
    desk.press("Tab")

    sent = phone.last
    desk.enter("mock loop 9")
    trial.check("a desk turn shows its steps", phone.progress("Read "))
    sent = phone.send("mock say steered")
    answer = phone.hears("heard: steered", sent)
    trial.check("the phone steers it", not phone.is_silent(answer) and trial.model.obeyed["mock loop 9"] < 9)

    first = session_of(phone)
    _new_session(desk)
    desk.enter("mock say five")
    phone.hears("heard: five", phone.hears("begun a new session"))
    trial.check("the thread follows the desk to a new session", session_of(phone) != first)
    desk.enter("/sessions")
    desk.shows("Search")
    desk.press("Down", "Enter")
    desk.shows("heard: steered")
    desk.enter("mock say six")
    phone.hears("heard: six", phone.hears("gone to another session"))
    trial.check("and back to an old one", session_of(phone) == first)

    sent = phone.last
    desk.enter("mock loop 8")
    phone.hears("At the desk", sent)
    _new_session(desk)
    desk.enter("mock say meanwhile")
    trial.check(
        "two sessions at work are shown in turn", phone.hears("heard: meanwhile", phone.hears("heard: 8", sent))
    )

    phone.hears("This is a new session", phone.send("/new"))
    phone.hears("heard: seven", phone.send("mock say seven"))
    trial.check("/new takes the desk along", desk.shows("heard: seven") and "meanwhile" not in desk.text)
    sent = phone.send("mock delegate 2")
    phone.hears("heard: 2", sent)
    trial.check("a subagent is no turn of its own", not any("task loop" in visible_text(each) for each in phone.sent))
    for command in ("/compact", "/init mock say initial"):
        sent = phone.send(command)
        trial.check(f"{command} answers", "error" not in visible_text(phone.reply_to(sent)))
    check_spend(trial)

    trial.model.error = (400, "invalid_request_error", "Not today")
    trial.check("a provider's error is shown", phone.hears("Not today", phone.send("mock say failing")))
    trial.model.error = None
    trial.rig.run_json("budget", "--daily", "0.0001")
    desk.enter("mock say capped")
    trial.check("a cap only warns the desk", desk.shows("daily cap is reached") and phone.hears("heard: capped"))


def check_asking(trial):
    project = prepare(trial)
    desk, phone = start(trial, project)

    ask = partial(terminal_trial.ask, desk, phone, dialog=DIALOG)

    question = ask("mock run touch a")
    trial.check("a request shows on both sides, silently", phone.is_silent(question) and "touch a" in question["text"])
    phone.tap(question, "✅")
    phone.hears("heard: touch a", question)
    trial.check("the phone's yes closes the dialog", (project / "a").exists() and DIALOG not in desk.text)

    question = ask("mock run touch b")
    desk.press("Enter")
    phone.sees_desk_answer(question)
    phone.hears("heard: touch b", question)
    trial.check("the desk's yes takes the phone's buttons", (project / "b").exists())

    # The follower is held up, so the tap reaches OpenCode after the desk has answered and been asked again.
    question, follower = ask("mock run touch c"), trial.follower_of("shop-opencode")
    follower.suspend()
    phone.tap(question, "✅")
    desk.press("Escape")
    eventually(lambda: DIALOG not in desk.text, PATIENCE)
    desk.enter("mock run touch d")
    desk.shows(DIALOG)
    follower.resume()
    question = phone.hears("Allow this?", question)
    trial.check("a late tap answers nothing", DIALOG in desk.text and not any(project.glob("[cd]")))
    phone.tap(question, "❌")
    trial.check("the phone's no holds", phone.hears("your refusal", question) and not (project / "d").exists())

    question = ask("mock run touch e")
    phone.hears("heard: instead", phone.send("mock say instead", reply_to=question["message_id"]))
    trial.check("a no in words goes to the model", not (project / "e").exists())

    (project / "rates.py").write_text(OLD_LINE + "\n")
    question = ask("mock edit rates.py")
    trial.check("an edit shows its lines", NEW_LINE in visible_text(question))
    phone.hears("⏹ Stopped.", phone.send("/stop"))
    trial.check("/stop closes the dialog", eventually(lambda: DIALOG not in desk.text, PATIENCE))

    (project / "long.sh").write_text("sleep 987\n")
    phone.tap(ask("mock run sh long.sh"), "✅")
    command = await_process("sleep", "987")
    phone.hears("⏹ Stopped.", phone.send("/stop"))
    trial.check("/stop ends a long command", eventually(lambda: is_gone(command), PATIENCE))

    sent = phone.send("mock hang")
    desk.shows("esc interrupt")
    while "esc interrupt" in desk.text or "again to interrupt" in desk.text:
        desk.press("Escape")
        time.sleep(1)
    trial.check("the desk stops the phone's turn", phone.hears("Stopped at the desk", sent))

    question = ask("mock delegate 1 held on")
    phone.tap(question, "✅")
    trial.check("the phone answers a subagent's request", phone.hears("heard: 1 held on", question))

    question = ask("mock ask", words="1 of 3", dialog="Which database?")
    phone.tap(question, "MySQL")
    for place, words in (("2 of 3", "Tests, Lint"), ("3 of 3", "my own words")):
        question = phone.hears(place, question)
        phone.send(words)
    phone.hears("heard:", question)
    answers = (f'=\\"{each}\\"' for each in ("MySQL", "Tests, Lint", "my own words"))
    trial.check("the phone answers its questions", all(each in trial.model.last_request for each in answers))
    question = ask("mock ask again", words="1 of 3", dialog="esc dismiss")
    desk.press("Escape")
    trial.check("so does the desk", phone.sees_desk_answer(question))


def check_endings(trial):
    rig, project = trial.rig, prepare(trial)
    headless = trial.open(project, "sh", "-c", "opencode run mock say headless; sleep 60")
    headless.shows("heard: headless")
    server = trial.open(project, "opencode", "serve", "--port", "4096")
    server.shows("listening")
    attached = open_opencode(trial, project, "opencode", "attach", "http://127.0.0.1:4096")
    private = open_opencode(trial, trial.project("private"))
    for screen, words in ((attached, "served"), (private, "private")):
        screen.enter(f"mock say {words}")
        screen.shows(f"heard: {words}")
        screen.close()
    server.close()
    trial.check("`run`, `serve` and a folder that is left out get no thread", not _terminal_names(rig))
    trial.model.bill.clear()

    desk, phone = start(trial, project)
    other_desk, other_phone = start(trial, project, "shop-opencode-2")
    desk.enter("mock say first")
    other_phone.send("mock say second")
    trial.check("two terminals have a thread each", phone.hears("heard: first") and other_phone.hears("heard: second"))
    desk.process.send_signal(signal.SIGUSR2)
    time.sleep(2)
    trial.check(
        "a reload of its settings keeps the thread", phone.hears("heard: reloaded", phone.send("mock say reloaded"))
    )

    check_kills(trial, (desk, phone), (other_desk, other_phone), "shop-opencode-2")

    launcher = rig.spawn(*COMMAND, "launcher", env=trial.variables)
    trial.run("projects", "add", str(project))
    phone.hears("heard: resumed", phone.send("mock say resumed"))
    trial.check("a message resumes the session through the launcher", "say killed" in trial.model.last_request)
    trial.check("that session gets no thread of its own", len(_terminal_names(rig)) == 2)

    sent = phone.last
    desk = open_opencode(trial, Path.home(), *COMMAND, "terminals", "open", "shop-opencode")
    phone.hears("is open in a terminal", sent)
    phone.hears("heard: back", phone.send("mock say back"))
    trial.check(
        "`terminals open` has that session on both sides",
        desk.shows("heard: back") and "say resumed" in trial.model.last_request,
    )
    launcher.terminate()

    trial.run("terminals", "uninstall")
    phone.hears("no longer follows")
    desk.enter("mock say alone")
    is_deleted = not (Path.home() / SETTINGS / "plugins").exists()
    trial.check("uninstalled, it leaves no file and a working terminal", desk.shows("heard: alone") and is_deleted)


def _terminal_names(rig):
    return [each["name"] for each in rig.call("listNames") if "opencode" in each["name"]]


def _new_session(desk):
    desk.press("C-x", "n")
    desk.shows("Ask anything")
