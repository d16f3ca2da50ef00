"""Gives each message to the state machine that it concerns."""

from typing import assert_never

from bridge.cards import events as activity
from bridge.cards.states import IDLE, OUT_OF_QUOTA
from bridge.client.turns import Turn
from bridge.follower.agents import events
from bridge.follower.agents.incoming.inbox import CapReached, CommandTyped, Edited, SteeringOffered, Tapped
from bridge.follower.agents.program import Program
from bridge.follower.agents.state import ports
from bridge.follower.agents.state.chat_commands import ChatCommands
from bridge.follower.agents.state.handover import Handover
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.listener import Listener
from bridge.follower.agents.state.memory import Position, SessionMemory
from bridge.follower.agents.state.process_commands import ProcessCommands
from bridge.follower.agents.state.turn import TurnRunner
from routing.answers import as_edited
from routing.calls import Json
from routing.words import words_of

TOO_LATE = "The agent already had that message, so it has not seen your edit. Send the change as a new message."

Outcome = ports.PromptRead | ports.Answered | ports.SessionChecked | ports.AgentPrepared | ports.Reminder
News = ports.Busy | ports.UsedElsewhere | ports.TakeBack
Message = Turn | SteeringOffered | Edited | Tapped | CommandTyped | CapReached | events.Event | Outcome | News


class AgentState:
    def __init__(self, effects: ports.Effects, program: Program, memory: SessionMemory, stop_seconds: float) -> None:
        self.lifecycle = Lifecycle(effects, program, memory)
        self.turns = TurnRunner(effects, self.lifecycle, stop_seconds)
        self.handover = Handover(effects, self.lifecycle, self.turns.quota)
        self._process_commands = ProcessCommands(effects, self.lifecycle, self.turns)
        self.commands = ChatCommands(effects, self.lifecycle, self.turns, self.handover, self._process_commands)
        self._effects = effects
        self._listener = Listener(effects, self.lifecycle, self.turns)

    @property
    def takes_turns(self) -> bool:
        is_leaving = self.handover.is_under_way or self._process_commands.is_closing
        return self.lifecycle.is_ready and not (self.turns.quota.is_waiting or is_leaving)

    @property
    def is_idle(self) -> bool:
        """Whether ending the follower now would cut nothing short."""
        has_menu = self.commands.has_menu or self._process_commands.question_id
        return self.takes_turns and self.turns.state == IDLE and not has_menu

    def handle(self, message: Message) -> None:
        if isinstance(message, events.Count):
            return
        lifecycle, turns, commands = self.lifecycle, self.turns, self.commands
        match message:
            case events.TextChunk() | events.SentFile():
                self._listener.hear(message)
            case events.ToolChanged():
                self._listener.change_tool(message)
                turns.typed_answers.note_tool(message)
            case events.Planned():
                self._listener.plan(message)
            case events.ToolPermission():
                self._listener.note_permission(message)
            case events.Warned(text):
                self._listener.warn(text)
            case Tapped():
                commands.take_tap(message)
            case Turn():
                turns.begin(message)
            case ports.PromptRead():
                commands.take_prompt(message)
                turns.steering.take_prompt(message)
                turns.typed_answers.take_prompt(message)
            case SteeringOffered(turn):
                turns.take_message(turn)
            case events.Steered():
                turns.note_steered(message)
            case Edited(edited):
                self._take_edit(edited)
            case events.Woke():
                self._listener.wake()
            case ports.SessionChecked():
                turns.take_check(message)
            case events.PermissionAsked():
                turns.approvals.ask(message, is_stopping=turns.state == "stopping")
            case events.FormAsked():
                turns.questions.ask(message, is_stopping=turns.state == "stopping")
            case events.RequestWithdrawn(request_id):
                turns.approvals.forget(request_id)
                turns.questions.forget(request_id)
            case ports.Answered():
                turns.decide(message)
                turns.questions.take_tap(message)
                commands.take_answer(message)
                self.handover.take_answer(message)
                self._process_commands.take_answer(message)
            case events.TurnEnded() | events.TurnFailed():
                turns.end(message)
            case ports.QuietDue():
                turns.asides.relay_if_quiet(message)
            case CapReached():
                turns.stop_at_cap(message)
            case ports.StopOverdue():
                turns.end_process(message)
            case events.Exited():
                self._take_exit(message)
            case events.CursorReached(session_id, cursor):
                turns.conversation.rewinder.move_on(Position(session_id, cursor))
            case ports.TakeBack():
                turns.conversation.take_back(message, is_free=not (turns.sent_work or turns.background.is_running))
            case ports.UsedElsewhere():
                turns.conversation.rewinder.forget()
            case ports.AgentPrepared():
                self.handover.take_prepared(message)
            case ports.HandoverDue():
                self.handover.look()
            case CommandTyped():
                commands.handle(message)
            case events.SessionsListed(sessions):
                commands.offer_sessions(sessions)
            case events.Chosen():
                commands.confirm(message)
                turns.quota.note_choice(message)
            case events.QuotaRead():
                turns.quota.take_reading(message)
            case ports.QuotaDue():
                turns.quota.look()
            case events.Opened():
                turns.conversation.rewinder.open(message)
                lifecycle.open(message)
                lifecycle.check_mode(message)
                self.handover.open()
                commands.greeting.send_once()
                turns.quota.ask_agent()
                if not message.is_unchanged:
                    turns.background.tasks, lifecycle.can_steer = 0, message.can_steer
            case events.NotOpened(error):
                lifecycle.refusal = error
            case events.OpenElsewhere():
                lifecycle.wait_for_session()
                if turns.work and not turns.work.is_sent:  # Much may change before the session is free.
                    turns.work.session_check = "due"
            case ports.ReopenDue():
                lifecycle.try_session_again()
            case events.Configured(selectors):
                lifecycle.configure(selectors)
            case events.CommandsOffered(descriptions):
                lifecycle.commands = descriptions
            case events.Totalled():
                turns.note_totals(message)
            case events.TasksListed(count):
                turns.background.tasks = count
            case ports.Busy(is_busy):
                turns.background.note(is_busy=is_busy and not turns.sent_work)
            case ports.EndDue(link):
                link.end()
            case ports.RestartDue():
                lifecycle.restart(message)
            case _:
                assert_never(message)
        self.advance()

    def advance(self) -> None:
        """After every message."""
        turns = self.turns
        turns.advance()
        self.handover.review()
        self._process_commands.advance()
        turns.card_rows.show_quota(turns.quota.for_card)
        turns.card_rows.describe(self._identity(), turns.state)

    def _take_exit(self, exited: events.Exited) -> None:
        program, is_explained = self.lifecycle.program, self.turns.sent_work is not None
        self.turns.note_exit(exited)
        self.handover.note_exit(exited)
        if self.lifecycle.program != program:
            self.commands.withdraw_menu("Another agent has taken over")
        self.lifecycle.restart_after_exit(exited, is_explained=is_explained)

    def _take_edit(self, edited: Json) -> None:
        """The leader applies it to the prompts that it keeps, but not to our copies of them."""
        work, steering = self.turns.work, self.turns.steering.turns
        for turn in (*steering[1:], *self.turns.typed_answers.unread):
            turn.messages[:] = [
                as_edited(each, edited) if _is_changed_by(each, edited) else each for each in turn.messages
            ]
        given = [*steering[:1], work.turn, *work.steered] if work else steering[:1]
        if any(_is_changed_by(message, edited) for turn in given for message in turn.messages):
            self._effects.notify(TOO_LATE)

    def _identity(self) -> activity.Agent:
        model, mode = self.lifecycle.selectors.get("model"), self.lifecycle.selectors.get("mode")
        hint = {"down": self.lifecycle.last_problem, OUT_OF_QUOTA: self.turns.quota.reason}.get(self.turns.state)
        return activity.Agent(
            state="" if hint is None else self.turns.state,
            hint=hint or "",
            model=model.current_name if model else "",
            mode=mode.current_name if mode else "",
            step=self.turns.doing,
            is_brief=True,
            path=str(self.lifecycle.program.folder),
        )


def _is_changed_by(message: Json, edited: Json) -> bool:
    return message["message_id"] == edited["message_id"] and words_of(message) != words_of(edited)
