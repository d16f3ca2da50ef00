"""An agent's state machines, with what differs in a terminal: the desk has turns too, and the agent is not ours to end.

A desk turn is never refused, paused, stopped for a cap or run again.
"""

from msgspec.structs import replace

from bridge.client.turns import Turn
from bridge.follower.agents import events
from bridge.follower.agents.incoming.inbox import CapReached, CommandTyped, SteeringOffered, Tapped
from bridge.follower.agents.outgoing.answer import Answer
from bridge.follower.agents.program import Program
from bridge.follower.agents.state import machine, ports
from bridge.follower.agents.state.lifecycle import NEW_SESSION
from bridge.follower.agents.state.memory import OWN_AGENT, SessionMemory
from bridge.follower.terminals import desk_events as desk
from bridge.follower.terminals.late_news import LateNews
from bridge.follower.terminals.live_terminal import NO_SESSION_YET
from bridge.follower.terminals.ports import RingDue, TerminalEffects
from bridge.follower.terminals.ringing import Ringing
from bridge.text import one_line
from routing.answers import answer_mark
from routing.desk_turns import is_from_desk

MAX_QUOTED = 1000
OPENED = "🖥 {agent} is open in a terminal, in {folder}. What you write here goes to that session."
CLOSED = "🖥 The terminal has closed. A message here continues its session."
LET_GO = "🖥 This thread no longer follows the terminal: {problem}."
HELD_BY_DIALOG = "⏳ A menu or a dialog is open at the desk. Your prompt goes in once it is closed there."
NOT_STOPPED = "⚠️ The terminal has not stopped yet. /stop tries again."
CAP_WARNING = "Threadline: {reason}. This terminal works on, but prompts from the phone wait."
AT_DESK_ONLY = "This agent runs in a terminal, so /{name} is for the desk. Nothing has changed."

Message = machine.Message | desk.DeskEvent | RingDue


class TerminalState(machine.AgentState):
    def __init__(
        self, effects: TerminalEffects, program: Program, memory: SessionMemory, stop_seconds: float, ring_after: float
    ) -> None:
        memory.stand_in, memory.arrival = OWN_AGENT, None
        super().__init__(effects, program, memory, stop_seconds)
        self.ringing = Ringing(effects, ring_after)
        self.commands.greeting.is_wanted = False
        self._desk = effects
        # The leader has yet to make a turn of the desk's prompt, and all that followed it waits for that.
        self._awaits_turn = False
        self._late = LateNews[Message]()
        self._has_dialog = self._is_closed = False
        # It would let a prompt go, but for a dialog.
        self._held_check: ports.SessionChecked | None = None
        # Why the phone may spend nothing, as of the latest turn.
        self._cap_reason = ""

    @property
    def takes_turns(self) -> bool:
        return super().takes_turns and not (self._awaits_turn or self._is_closed)

    def handle(self, message: Message) -> None:
        if not (self._awaits_turn and isinstance(message, Turn)):
            self._late.add(message)
        elif is_from_desk(message.messages):
            self._awaits_turn = False
            self.turns.begin_at_desk(message)
            self.advance()
        while self._late.messages and not self._awaits_turn:
            if passed_on := self._take(self._late.messages.popleft()):
                super().handle(passed_on)
            else:
                self.advance()
            if not (self.turns.approvals.open or self.turns.questions.open):
                self.ringing.end_requests()

    @property
    def _is_desk_turn(self) -> bool:
        return self.turns.work is not None and is_from_desk(self.turns.work.turn.messages)

    def _take(self, message: Message) -> machine.Message | None:
        """Returns what is left for the state machines that any agent has."""
        match message:
            case desk.DeskPrompted(text):
                self._take_desk_prompt(text)
            case desk.AnsweredAtDesk(request_id):
                self._take_desk_answer(request_id)
            case desk.SeenAtDesk():
                self.ringing.note_desk()
            case desk.DialogChanged(is_open):
                self._has_dialog = is_open
                if not is_open:
                    held, self._held_check = self._held_check, None
                    return held
            case desk.TerminalClosed(problem):
                self._close(problem)
            case RingDue():
                self.ringing.ring_if_due()
            case Turn() if self._is_closed:
                self.turns.begin(message)
                self.turns.give_way()
            case _:
                self._note_for_ringing(message)
                return self._as_for_terminal(message)
        return None

    def _as_for_terminal(self, message: machine.Message) -> machine.Message | None:
        work = self.turns.sent_work
        match message:
            case events.Opened(is_unchanged=False):
                self._open(message)
            case ports.SessionChecked():
                return self._take_check(message)
            case CapReached(reason=reason):
                self._note_cap(reason)
                return None if self._is_desk_turn else message
            case SteeringOffered(turn) if self._cap_reason and not answer_mark(turn.messages):
                self._desk.settle_steering(turn, "queued")
            case events.TurnFailed(error) if self._is_desk_turn:
                return events.TurnFailed(error)
            case events.TurnEnded("cancelled") if work and not (work.stop_notice or work.was_refused):
                if not self.turns.typed_answers.corrections:
                    work.stop_notice, work.is_stopped_by_owner = "⏹ Stopped at the desk.", True
                return message
            case ports.StopOverdue(turn):
                if work and work.turn is turn:
                    work.stop_notice, work.is_paused, work.is_stopped_by_owner = "", False, False
                    self._desk.notify(NOT_STOPPED)
            case ports.Busy():
                pass
            case ports.TakeBack(words=words):
                self._desk.warn_desk(f"Threadline: {one_line(words, MAX_QUOTED)}")
                return message
            case CommandTyped(name) if self._is_for_desk(name):
                self._desk.notify(AT_DESK_ONLY.format(name=name))
            case _:
                return message
        return None

    def _note_for_ringing(self, message: machine.Message) -> None:
        match message:
            case Turn() | SteeringOffered():
                self.ringing.note_phone_prompt()
            case CommandTyped() | Tapped() | ports.Answered():
                self.ringing.note_phone()
            case events.PermissionAsked():
                self.ringing.note_request("The agent is waiting for your approval.")
            case events.FormAsked():
                self.ringing.note_request("The agent is waiting for your answer.")

    def _open(self, opened: events.Opened) -> None:
        lifecycle = self.lifecycle
        if not lifecycle.has_started:
            self._desk.notify(OPENED.format(agent=lifecycle.program.agent_name, folder=lifecycle.program.folder))
        elif lifecycle.session_id not in (None, NO_SESSION_YET):
            self._desk.notify(f"🖥 The desk has {'begun a new' if opened.is_new else 'gone to another'} session.")
        super().handle(opened)
        if not opened.is_new:
            lifecycle.note_prompt("A session from the desk")

    def _take_desk_prompt(self, text: str) -> None:
        if text:
            self.ringing.note_desk()
        if not self.turns.sent_work:
            self.turns.give_way()
            self._awaits_turn = True
            self.ringing.begin_desk_turn()
            self._desk.begin_desk_turn(text)
        elif text:
            self._desk.notify(f"🖥 At the desk: {one_line(text, MAX_QUOTED)}")

    def _take_desk_answer(self, request_id: str) -> None:
        self.ringing.note_desk()
        forms = self.turns.questions.open
        question_id = next((key for key, form in forms.items() if form.request.id == request_id), request_id)
        forms.pop(question_id, None)
        self.turns.approvals.open.pop(question_id, None)
        self._desk.show_answered_at_desk(question_id)
        if work := self.turns.work:  # The phone's no, if it gave one, did not count.
            work.was_refused = False

    def _take_check(self, checked: ports.SessionChecked) -> ports.SessionChecked | None:
        """The program that has the session open is the terminal itself, which takes no limit."""
        checked, work = replace(checked, is_used_elsewhere=False, needs_new_limit=False), self.turns.work
        if not (work and work.turn is checked.turn):
            return None
        self._cap_reason = ""
        self._note_cap(checked.pause_reason)
        if self.lifecycle.session_id == NO_SESSION_YET and not checked.pause_reason:
            self.lifecycle.request_session(NEW_SESSION)
        if self._has_dialog and not (work.is_sent or checked.pause_reason):
            self._held_check = checked
            self._desk.notify(HELD_BY_DIALOG)
            return None
        return checked

    def _note_cap(self, reason: str) -> None:
        if reason and not self._cap_reason:
            self._desk.warn_desk(CAP_WARNING.format(reason=reason))
        self._cap_reason = reason

    def _is_for_desk(self, command: str) -> bool:
        choosable = {category for category, selector in self.lifecycle.selectors.items() if selector.options}
        return command in {"restart", "close", "handover", "model", "mode", "effort", "speed"} - choosable

    def _close(self, problem: str) -> None:
        self._is_closed = True
        news = LET_GO.format(problem=problem) if problem else CLOSED
        self.turns.steering.note_exit()
        self.turns.asides.relay()
        self.turns.cancel_requests("The terminal has gone")
        if work := self.turns.sent_work:
            self._desk.hold_queue(None)
            answer: Answer = work.draft.answer(f"⚠️ This turn was cut short. {news}")
            self.turns.finish(replace(answer, rings=self.ringing.is_immediate))
        else:
            self.turns.give_way()
            self._desk.notify(news)
        self._desk.close()
