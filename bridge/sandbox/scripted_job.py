"""The job that the demo's agents act out for any ordinary prompt, at a pace that a person can follow and steer."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from bridge.sandbox.demo_script import HINTS, LOGIN_SOURCE, OPENING_PROMPT
from bridge.sandbox.scripted_quota import quota
from bridge.sandbox.scripted_session import session
from bridge.text import one_line

PLAN = ("Read the login code", "Reproduce it with a test", "Limit failed attempts", "Run the tests again")
OLD_LINES = """    if not user.has(password):
        raise WrongPassword
"""
NEW_LINES = """    if failures.of(name) >= 5:
        raise TooManyAttempts
    if not user.has(password):
        failures.add(name)
        raise WrongPassword
"""
TEST_COMMAND = "pytest -q"
FAILING_OUTPUT = """...........F
____ test_sixth_attempt_is_refused ____
    assert attempt("ann", "guess").status == 429
E   assert 401 == 429
1 failed, 11 passed in 2.84s"""
PASSING_OUTPUT = "............\n12 passed in 2.91s"
RESULT = """Login now refuses a sixth wrong password within a minute. All 12 tests pass.

| Attempt | Before | Now |
|---|---|---|
| 1 to 5 | 401 | 401 |
| 6 and later | 401 | 429 |
| After 60 s | 401 | 401 |"""
REFUSED = "I left `login.py` as it was, since you refused the edit. One test still fails."
FOOTNOTE = "*I am scripted, and act out this job for any prompt.*"
MAX_QUOTED = 80
# What each turn takes of the quota.
QUOTA_PERCENT = 6


class Cancelled(Exception):
    pass


@dataclass
class Job:
    prompt: str
    # What a second of the script takes.
    pace: float
    plan: list[str] = field(default_factory=lambda: list(PLAN))
    done: int = 0
    corrections: list[str] = field(default_factory=list)

    def run(self) -> None:
        self._narrate("I'll start with how login handles a wrong password.", 600)
        self._show_plan()
        self._use_tool("read", "Read users.py", 1.5)
        self._use_tool("read", "Read login.py", 1.5)
        self._finish_step()

        self._narrate("Nothing counts failed attempts. The tests should show that.", 2_400)
        self._run_tests(FAILING_OUTPUT, "failed")
        self._finish_step()

        self._narrate("The sixth attempt gets 401, not 429. I'll count failures for each name.", 900)
        if not self._edit():
            self._answer(REFUSED)
            return
        edit_project("login.py", lambda text: text.replace(LOGIN_SOURCE, LOGIN_SOURCE.replace(OLD_LINES, NEW_LINES)))
        add_line("CHANGES.md", f"- {one_line(self.prompt, MAX_QUOTED)}")
        self._finish_step()

        self._narrate("Now the tests again.", 500)
        self._run_tests(PASSING_OUTPUT, "completed")
        self._finish_step()
        self._answer(RESULT)

    def _pause(self, seconds: float) -> None:
        if session.cancelled.wait(seconds * self.pace):
            raise Cancelled

    def _narrate(self, words: str, new_input: int) -> None:
        self._pause(1.5)
        session.call_model(new_input, 140)
        session.say(words)

    def _show_plan(self) -> None:
        statuses = ["completed"] * self.done + ["in_progress"] + ["pending"] * len(self.plan)
        steps = zip(self.plan, statuses, strict=False)
        session.update("plan", entries=[{"content": step, "priority": "medium", "status": at} for step, at in steps])

    def _finish_step(self) -> None:
        """Like a real agent, it reads what it was told between two steps."""
        self.done += 1
        while told := session.read_steering():
            for words in (one_line(each, MAX_QUOTED) for each in told):
                self.corrections.append(words)
                self.plan.insert(self.done, f"Change course: {words}")
                self._show_plan()
                self._narrate(f"You said “{words}”, so I'll see to that first.", 200)
                self._use_tool("edit", "Edit settings.py", 2)
                self.done += 1
        self._show_plan()

    def _use_tool(self, kind: str, title: str, seconds: float) -> None:
        call_id = next(session.ids)
        session.update("tool_call", toolCallId=call_id, title=title, kind=kind, status="in_progress")
        self._pause(seconds)
        session.update("tool_call_update", toolCallId=call_id, status="completed")

    def _run_tests(self, output: str, status: str) -> None:
        call = {"toolCallId": next(session.ids), "title": TEST_COMMAND, "rawInput": {"command": TEST_COMMAND}}
        session.update("tool_call", kind="execute", status="in_progress", **call)
        self._pause(4)
        content = [{"type": "content", "content": {"type": "text", "text": output}}]
        session.update("tool_call_update", toolCallId=call["toolCallId"], status=status, content=content)

    def _edit(self) -> bool:
        """False if the owner refused it."""
        if session.chosen["mode"] == "bold":
            self._use_tool("edit", "Edit login.py", 1)
            return True
        diff = {"type": "diff", "path": "login.py", "oldText": OLD_LINES, "newText": NEW_LINES}
        call_id = session.request_permission(title="Edit login.py", kind="edit", content=[diff])
        decision: str = session.decisions.get().get("result", {}).get("outcome", {}).get("optionId", "")
        if decision == "allow_always":
            session.chosen["mode"] = "bold"
            session.update("current_mode_update", currentModeId="bold")
        is_allowed = decision.startswith("allow")
        session.update("tool_call_update", toolCallId=call_id, status="completed" if is_allowed else "failed")
        return is_allowed

    def _answer(self, result: str) -> None:
        self._pause(1.5)
        session.call_model(700, 380)
        self.corrections += [one_line(each, MAX_QUOTED) for each in session.read_steering()]
        for words in self.corrections:
            add_line("settings.py", f"# {words}")
        changes = [
            f"You said “{words}”, so I changed course and put that in `settings.py`." for words in self.corrections
        ]
        session.say("\n\n".join([result, *changes, FOOTNOTE]))


def edit_project(name: str, change: Callable[[str], str]) -> None:
    """Only in the demo's own project. Anywhere else, a file of that name is someone's work."""
    with suppress(FileNotFoundError):
        if Path("login.py").read_text().startswith(LOGIN_SOURCE.partition(OLD_LINES)[0]):
            Path(name).write_text(change(Path(name).read_text()))


def add_line(name: str, line: str) -> None:
    edit_project(name, lambda text: f"{text}{line}\n")


def act_out(prompt: str, pace: float) -> None:
    quota.draw_on(QUOTA_PERCENT)
    if prompt == OPENING_PROMPT:
        session.call_model(240, 160)
        lines = (f"- **{hint.label}:** {hint.explanation}" for hint in HINTS)
        session.say(
            "\n".join(["I am a scripted agent. Try these, with the buttons below or in your own words.\n", *lines])
        )
    else:
        with suppress(Cancelled):
            Job(prompt, pace).run()
