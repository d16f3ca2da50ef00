"""Keeps one agent running, in the session that the owner wants."""

from collections.abc import Mapping

from msgspec.structs import replace

from bridge import backoff
from bridge.cards.formats import escape
from bridge.follower.agents import events, recap
from bridge.follower.agents.acp.client import OPEN_ELSEWHERE
from bridge.follower.agents.events import Category, Option, Selector
from bridge.follower.agents.link import Job, Link
from bridge.follower.agents.modes import asks_more
from bridge.follower.agents.program import Program
from bridge.follower.agents.state.memory import Position, SessionMemory
from bridge.follower.agents.state.ports import Effects, ReopenDue, RestartDue
from bridge.follower.agents.wanted_session import SESSIONS_OWN, WantedSession

# The thread hears of the first failure, and of this one. A crash loop says no more than that.
KEEPS_FAILING = 3
NEW_SESSION = Option("", "")
REOPEN_SECONDS = 1.0
WAITING_FOR_SESSION = (
    f"⏸ This session cannot be used here now: {OPEN_ELSEWHERE}. "
    "Prompts wait, and run once it is closed there. /new runs them in a new session instead."
)
MODE_REFUSED = "⚠️ The agent would not take the mode that you chose. It is in {mode}, which asks less; see /mode."
CAUGHT_UP = "↩️ This session was used elsewhere, and the agent now has what was said there."


class Lifecycle:
    def __init__(self, effects: Effects, program: Program, memory: SessionMemory) -> None:
        self.program = program
        # The present agent's, and that of the follower's own. They differ while another stands in.
        self.memory = self.own_memory = memory
        self.link: Link | None = None
        # None while the agent is down, or on its way to another session.
        self.session_id: str | None = None
        self.selectors: Mapping[Category, Selector] = {}
        self.commands: Mapping[str, str] = {}
        self.last_problem = ""
        self.has_started = self.can_steer = False
        # Another program has the session that is wanted, so the agent has none.
        self.is_locked_out = False
        # The owner is picking the first session, and prompts wait for that.
        self.is_choosing_session = False
        self.is_exit_expected = False
        # Exits since a turn last ended.
        self.failures = 0
        # Why the session that was asked for could not be had.
        self.refusal = ""
        self._effects = effects
        self._is_between_runs = False
        self._is_between_tries = False
        self._is_catching_up = False
        self._is_restart_wanted = False
        # The session that the owner has asked for, first while it waits and then while it is being opened.
        self._requested: Option | None = None
        self._opening: Option | None = None

    @property
    def is_ready(self) -> bool:
        is_leaving = self._requested or self._is_restart_wanted or self.is_exit_expected
        return self.session_id is not None and not is_leaving

    def start(self, wanted: WantedSession | None = None) -> None:
        self._is_between_runs = self._is_restart_wanted = False
        self.link = self._effects.connect(wanted or self.memory.present())

    def use(self, program: Program, memory: SessionMemory) -> None:
        """Only while there is no process."""
        self.program, self.memory, self.selectors, self.commands = program, memory, {}, {}
        self.refusal, self.failures, self._requested, self._is_catching_up = "", 0, None, False
        self.save()

    def request_restart(self) -> None:
        self._is_restart_wanted = True

    def submit(self, job: Job) -> None:
        if self.link:
            self.link.submit(job)

    def request_session(self, session: Option) -> None:
        self._requested = session
        if session is NEW_SESSION:
            # At once, so that no crash on the way can bring the old session back.
            self._leave_conversation()
            self.save()

    def meet_requests(self) -> None:
        """Only while the agent has no prompt. It cuts a back-off short."""
        if self.is_exit_expected:
            return
        if self._is_restart_wanted and self.link:
            self._requested = self._requested or self._opening
            self.expect_exit()
            self.link.end()
        elif self._is_restart_wanted:
            self.start()
        elif self._requested and (self.session_id or self._is_between_runs or self._is_between_tries):
            self._opening, self._requested, self.session_id, self._is_between_tries = self._requested, None, None, False
            wanted = replace(self.memory.wanted(self._opening.id or None), wants_history=True)
            if self._is_between_runs:
                self.start(wanted)
            else:
                self.submit(lambda acp: acp.switch(wanted))

    def catch_up(self) -> None:
        """Opens the present session again, because another program has used it. Only while the agent has no prompt."""
        if self.is_ready:
            wanted, self.session_id, self._is_catching_up = self.memory.wanted(self.session_id), None, True
            self.submit(lambda acp: acp.reopen(wanted))

    def renew_limit(self) -> None:
        """An agent takes its limit only as a session opens. Only while it has no prompt."""
        if self.is_ready:
            wanted, self.session_id = WantedSession(self.memory.session_id, self._selected()), None
            self.submit(lambda acp: acp.reopen(wanted))

    def rewind(self, goal: Position) -> None:
        """Only while the agent is ready, and has no prompt."""
        wanted = WantedSession(goal.session_id, self._selected(), fork_at=goal.cursor, is_rewound=True)
        self.session_id = None
        self.submit(lambda acp: acp.switch(wanted))

    def expect_exit(self) -> None:
        """The agent is about to be ended on purpose. It is given nothing more, and is started again without a word."""
        self.session_id, self.is_exit_expected = None, True

    def wait_for_session(self) -> None:
        if self._opening:
            self._effects.notify(f"⚠️ That session could not be opened: {OPEN_ELSEWHERE}")
        elif not self.is_locked_out:
            self._effects.notify(WAITING_FOR_SESSION, rings=True)
        self._opening = None
        self.has_started = self.is_locked_out = self._is_between_tries = self._is_catching_up = True
        self._effects.remind(REOPEN_SECONDS, ReopenDue())

    def try_session_again(self) -> None:
        if self._is_between_tries:
            wanted, self._is_between_tries = self.memory.present(), False
            self.submit(lambda acp: acp.switch(wanted))

    def note_prompt(self, title: str) -> None:
        if self.session_id and self.session_id != self.memory.session_id:
            self.memory.enter_session(self.session_id, title)
            self.save()

    def note_choice(self, category: Category, value: str) -> None:
        self.memory.choose(category, value)
        self.save()

    def configure(self, selectors: Mapping[Category, Selector]) -> None:
        """An agent leaves a mode or a speed by itself, as when a plan is approved, and must not be put back in it."""
        self.selectors, choices = selectors, self.memory.choices
        if self.session_id:
            followed = {category: value for category, value in choices.items() if category not in SESSIONS_OWN}
            followed |= {
                each: selectors[each].current for each in SESSIONS_OWN if each in choices and each in selectors
            }
            if followed != choices:
                self.memory.choices = followed
                self.save()

    def check_mode(self, opened: events.Opened) -> None:
        """The owner would otherwise count on being asked."""
        memory, mode = self.memory, self.selectors.get("mode")
        # A session that is resumed may come back in the mode that it was left in.
        if opened.own_mode not in ("", memory.own_mode) and (opened.is_new or not memory.own_mode):
            memory.own_mode = opened.own_mode
            self.save()
        was_selected = not opened.is_unchanged and "mode" not in memory.choices
        if mode and was_selected and asks_more(memory.careful_mode, than=mode.current):
            self._effects.notify(MODE_REFUSED.format(mode=mode.current_name))

    def open(self, opened: events.Opened) -> None:
        session_id, requested, refusal = opened.session_id, self._opening, self.refusal
        has_caught_up = self._is_catching_up and self.memory.session_id == session_id
        self.session_id, self.has_started, self._opening, self.refusal = session_id, True, None, ""
        self.is_locked_out = self._is_catching_up = False
        if self.memory.session_id not in (None, session_id) or requested:
            is_staying = refusal and self.memory.session_id == session_id
            if requested and not opened.is_unchanged:
                self._leave_conversation()
                self.own_memory.remarks = list(opened.history)
            elif not is_staying:
                self.memory.leave_session()
            if requested and requested.id == session_id:
                self.memory.enter_session(session_id, requested.name)
            self.save()
        if refusal and requested:
            self._effects.notify(f"⚠️ That session could not be opened: {refusal}")
        elif refusal:
            self._effects.notify(f"⚠️ The last session could not be resumed, so this is a new one: {refusal}")
        elif requested and requested.id:
            said = recap.for_owner(opened.history, self.program.agent_name)
            self._effects.notify_html(f"↩️ Resumed: {escape(requested.name)}\n\n{said}".strip())
        elif requested:
            self._effects.notify("🆕 This is a new session.")
        elif has_caught_up:
            self._effects.notify(CAUGHT_UP)

    def restart_after_exit(self, exited: events.Exited, *, is_explained: bool) -> None:
        self.link, self.session_id, self._opening = None, None, None
        self.is_locked_out = self.is_choosing_session = self._is_between_tries = False
        if self.is_exit_expected:
            self.is_exit_expected = False
            self.start()
            return
        self.last_problem = f"The agent {exited.problem}"
        if not self.has_started:
            self._retry_first_start(exited)
            return
        self.failures, self._is_between_runs, self.refusal = self.failures + 1, True, ""
        self._effects.remind(backoff.delay(backoff.RESTART, self.failures), RestartDue(self.failures))
        if self.failures == KEEPS_FAILING:
            advice = "It keeps failing, so it is restarted less often. Prompts wait; /new tries a new session now."
            self._effects.notify(f"⚠️ {self.last_problem}\n\n{advice}", rings=True)
        elif self.failures == 1 and not is_explained:
            self._effects.notify(f"⚠️ {self.last_problem}\n\nIt is being started again.")

    def restart(self, due: RestartDue) -> None:
        if self._is_between_runs and due.failures == self.failures:
            self.start()

    def _retry_first_start(self, exited: events.Exited) -> None:
        """A session that kills its agent would otherwise keep this follower from ever starting."""
        if self.memory.session_id and not (self.refusal or exited.needs_login):
            self.refusal = f"the agent {exited.problem}"
            self.start(self.memory.wanted(None))
        else:
            advice = "" if exited.needs_login else f"; {self.program.start_advice}"
            self._effects.give_up(f"the agent {exited.problem}{advice}")

    def save(self) -> None:
        self._effects.remember(self.own_memory.note())

    def _leave_conversation(self) -> None:
        self.memory.leave_conversation()
        self.own_memory.remarks = []

    def _selected(self) -> dict[Category, str]:
        return {category: selector.current for category, selector in self.selectors.items()}
