"""Takes one turn at a time through the agent.

Every turn is finished exactly once, and its prompt is sent at most once.
"""

from collections import deque

from msgspec.structs import replace

from bridge.cards.states import OUT_OF_QUOTA
from bridge.client.turns import Turn
from bridge.follower.agents import events
from bridge.follower.agents.incoming.command_words import as_agent_command
from bridge.follower.agents.incoming.inbox import CapReached
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.outgoing import progress_message
from bridge.follower.agents.outgoing.answer import Answer
from bridge.follower.agents.outgoing.card_rows import CardRows
from bridge.follower.agents.outgoing.steps import Steps
from bridge.follower.agents.outgoing.waiting_list import summary
from bridge.follower.agents.state import background
from bridge.follower.agents.state.approvals import Approvals
from bridge.follower.agents.state.asides import Asides
from bridge.follower.agents.state.conversation import Conversation
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.ports import Answered, Effects, PromptRead, SessionChecked, StopOverdue
from bridge.follower.agents.state.questions import Questions
from bridge.follower.agents.state.quota import QuotaWatch
from bridge.follower.agents.state.running_turn import MAX_QUOTED, RunningTurn
from bridge.follower.agents.state.steering import Steering
from bridge.follower.agents.state.typed_answers import TypedAnswers

TURNS_KEPT = 5
ENDED_AT_REFUSAL = "The agent ended its turn at your refusal. Tell it what to do instead."
# For a task that a spend cap interrupts.
PAUSED = "⏸ Paused, since {reason}. This goes on by itself once the cap allows."
BACKGROUND_STOPPED = "⏹ Stopped the work in the background, since {reason}."
OVER_LIMIT = "the agent has spent what its cap had left"


class TurnRunner:
    def __init__(self, effects: Effects, lifecycle: Lifecycle, stop_seconds: float) -> None:
        self.work: RunningTurn | None = None
        # By turn, for their commands' output.
        self.recent_steps: deque[tuple[int, Steps]] = deque(maxlen=TURNS_KEPT)
        self.card_rows = CardRows()
        self.approvals = Approvals(effects, lifecycle)
        self.background = background.Background(effects, lifecycle)
        self.steering = Steering(effects, lifecycle)
        self.questions = Questions(effects, lifecycle)
        self.typed_answers = TypedAnswers(effects, lifecycle, self.approvals, self.questions, self.steer)
        self.asides = Asides(effects)
        self.conversation = Conversation(effects, lifecycle)
        self.quota = QuotaWatch(effects, lifecycle)
        self._effects = effects
        self._lifecycle = lifecycle
        self._stop_seconds = stop_seconds

    @property
    def state(self) -> str:
        if self.work and self.work.stop_notice:
            return "stopping"
        if self.approvals.open:
            return "waiting for approval"
        if self.questions.open or (self.work and (self.work.question_id or self._lifecycle.is_choosing_session)):
            return "waiting for an answer"
        if self._lifecycle.is_locked_out:
            return "waiting for its session"
        if self._lifecycle.session_id is None:
            return "starting" if self._lifecycle.link else "down"
        if self.work:
            return "active"
        if self.quota.is_waiting:
            return OUT_OF_QUOTA
        return "working in the background" if self.background.is_running or self.asides.is_at_work else "idle"

    @property
    def doing(self) -> str:
        if self.questions.open:
            return "Asking a question"
        return progress_message.doing(work.steps, self._lifecycle.program.folder) if (work := self.sent_work) else ""

    @property
    def sent_work(self) -> RunningTurn | None:
        return self.work if self.work and self.work.is_sent else None

    def begin(self, turn: Turn) -> None:
        self.work = RunningTurn(turn)
        self.recent_steps.append((turn.id, self.work.steps))
        self._effects.read(turn)

    def begin_at_desk(self, turn: Turn) -> None:
        """The agent has its prompt already. The check is for the snapshot, and for warning of a cap."""
        self.work = RunningTurn(turn, needs_no_words=True, task=[turn.text])
        self.recent_steps.append((turn.id, self.work.steps))
        self._note_sent(self.work)
        self.conversation.begin_at_desk(self.work)
        self._lifecycle.note_prompt(summary(turn))
        self._effects.check_session(turn)

    def give_way(self) -> None:
        """A turn whose prompt the agent does not have goes back to the queue, with no word."""
        if (work := self.work) and work.awaits_correction:
            self.finish(work.draft.answer(ENDED_AT_REFUSAL))
        elif work:
            self._effects.stop_reading()
            words = work.prompt.text[:MAX_QUOTED] if work.prompt and work.steered else None
            self.finish(Answer(is_paused=True, resume_with=words, rings=False))

    def take_prompt(self, read: PromptRead) -> None:
        if self.work and self.work.turn is read.turn:
            self.work.prompt, self.work.question_id = read.prompt, ""
            if read.prompt is None:
                self.finish(Answer(problem=f"⚠️ The agent has not seen this. {read.problem}", retryable=True))
                return
            self.work.task = [read.prompt.text]
            for transcript in read.prompt.transcripts:
                self._effects.notify(f"🎙 {transcript}")

    def advance(self) -> None:
        """After every message: does whatever was waiting for the agent to be free."""
        work, lifecycle = self.work, self._lifecycle
        if work and work.is_sent:
            return
        if work and work.awaits_correction and not self.typed_answers.is_reading:
            self._take_corrections(work)
        lifecycle.meet_requests()
        if not (work and work.prompt and lifecycle.is_ready) or lifecycle.is_choosing_session:
            return
        if work.session_check == "done":
            self._send(work, work.prompt)
        elif work.session_check == "due":
            work.session_check = "running"
            self._effects.check_session(work.turn)

    def take_check(self, checked: SessionChecked) -> None:
        if self.work and self.work.turn is checked.turn and not self.work.is_sent:
            self.work.session_check = "done"
            if checked.pause_reason:
                self._finish_paused(self.work, PAUSED.format(reason=checked.pause_reason))
            # No other program can have used a session that has had no prompt.
            elif checked.is_used_elsewhere and self._lifecycle.session_id == self._lifecycle.memory.session_id:
                self._lifecycle.catch_up()
            elif checked.needs_new_limit:
                self._lifecycle.renew_limit()

    def take_message(self, turn: Turn) -> None:
        self.typed_answers.offer(turn, is_in_turn=self.sent_work is not None)

    def steer(self, turn: Turn) -> None:
        work = self.sent_work
        self.steering.offer(turn, is_wanted=work is not None and not work.stop_notice)

    def note_steered(self, steered: events.Steered) -> None:
        if (taken := self.steering.take_outcome(steered)) and self.work:
            turn, prompt = taken
            self.work.add_to_task([turn], prompt)

    def decide(self, answered: Answered) -> None:
        if answered.question_id in self.approvals.open:
            chosen = self.approvals.decide(answered)
            if self.work:
                self.work.was_refused = chosen is not None and chosen.kind.startswith("reject")
                self.work.draft.break_paragraph()

    def stop_everything(self, notice: str) -> bool:
        """False if nothing is running."""
        self.background.is_forbidden = True
        self.steering.withdraw("held")
        self.typed_answers.withdraw("held")
        if self.work:
            self.work.is_stopped_by_owner = True
        if is_in_background := not self.sent_work and self.background.is_running:
            self.background.stop(background.STOPPED)
        return self.stop(notice) or is_in_background

    def stop(self, notice: str) -> bool:
        """False if no turn is running. The thread is told only once the agent has really stopped."""
        work, had_requests = self.work, bool(self.approvals.open or self.questions.open)
        if work and not work.is_sent:
            self._effects.stop_reading()
            self.finish(work.draft.answer(notice))
        elif work and work.is_paused:
            work.stop_notice, work.is_paused = notice, False
        elif work and not work.stop_notice:
            work.stop_notice = notice
            self._lifecycle.submit(lambda acp: acp.cancel())
            self._effects.remind(self._stop_seconds, StopOverdue(work.turn))
        self.cancel_requests("Stopped")
        self.steering.withdraw("queued")
        self.typed_answers.withdraw("queued")
        return work is not None or had_requests

    def stop_at_cap(self, cap: CapReached) -> None:
        """A prompt that has not been sent meets the cap when its session is checked."""
        if work := self.sent_work:
            if cap.turn_id in (None, work.turn.id) and not work.stop_notice:
                self.stop(PAUSED.format(reason=cap.reason))
                work.is_paused = True
        elif self.background.is_busy:
            self.background.stop(BACKGROUND_STOPPED.format(reason=cap.reason))

    def note_totals(self, totalled: events.Totalled) -> None:
        """In a turn, the prompt fails as well."""
        self.asides.relay()
        if totalled.is_over_limit and not self.sent_work:
            self.background.stop(BACKGROUND_STOPPED.format(reason=OVER_LIMIT))

    def end_process(self, overdue: StopOverdue) -> None:
        if self.work and self.work.turn is overdue.turn and self._lifecycle.link:
            self.work.is_being_ended = True
            self._lifecycle.link.end()

    def end(self, ending: events.TurnEnded | events.TurnFailed) -> None:
        self._lifecycle.failures = 0
        # An agent that answers as it is being ended must not be given the next prompt.
        if (work := self.sent_work) is None or work.is_being_ended:
            return
        if isinstance(ending, events.TurnFailed):
            work.draft.take_back(ending.error)
        if work.has_used_tool or (isinstance(ending, events.TurnEnded) and work.has_advanced):
            self.quota.note_success()
        if is_over_limit := isinstance(ending, events.TurnFailed) and ending.is_over_limit:
            self._lifecycle.renew_limit()  # At once, since only closing the session stops a subagent.
        # The call that reached the cap may have been the task's last.
        is_complete = isinstance(ending, events.TurnEnded) and ending.stop_reason == "end_turn"
        if work.is_paused and not is_complete:
            self._finish_paused(work, work.stop_notice)
        elif work.stop_notice and not work.is_paused:
            self.finish(work.draft.answer(work.stop_notice))
        # An agent that stops again with nothing done would otherwise be told to go on for ever.
        elif is_over_limit and (work.has_advanced or not work.is_continued):
            self._continue(work)
        elif isinstance(ending, events.TurnFailed) and (limit := ending.rate_limit) and self.quota.is_used_up(limit):
            self._finish_at_quota(work, limit, ending.error)
        elif isinstance(ending, events.TurnFailed):
            self.finish(work.draft.answer(f"⚠️ The agent reported an error: {ending.error}", retryable=True))
        elif self.typed_answers.corrections:
            work.prompt, work.is_sent, work.awaits_correction, work.was_refused = None, False, True, False
            self.cancel_requests("The turn is over", only_of_turn=True)
            self.typed_answers.read_corrections()
        elif work.was_refused and (ending.stop_reason == "cancelled" or work.draft.is_empty):
            self.finish(work.draft.answer(ENDED_AT_REFUSAL))
        else:
            self.finish(work.draft.ended(ending.stop_reason, needs_no_words=work.needs_no_words))

    def note_exit(self, exited: events.Exited) -> None:
        self.cancel_requests("The agent exited")
        self.background.note_exit()
        self.steering.note_exit()
        self.typed_answers.withdraw("held")
        self.asides.relay()
        if (work := self.sent_work) and work.is_paused:
            self._finish_paused(work, work.stop_notice)
        elif work and work.is_being_ended:
            how = (
                f"It did not stop in {self._stop_seconds:g} s, so its processes were ended. It is being started again."
            )
            self.finish(work.draft.answer(f"{work.stop_notice} {how}"))
        elif work:
            if not work.stop_notice:
                self._effects.hold_queue(None)
            news = f"{work.stop_notice or '⚠️'} The agent {exited.problem}\n\nIt is being started again."
            self.finish(work.draft.answer(news, retryable=not work.stop_notice))

    def _send(self, work: RunningTurn, prompt: Prompt) -> None:
        prompt = replace(prompt, text=as_agent_command(prompt.text, self._lifecycle.commands))
        self._note_sent(work)
        work.needs_no_words = any(f"{prompt.text} ".startswith(f"/{name} ") for name in self._lifecycle.commands)
        prompt = self.conversation.begin_prompt(work, prompt)
        self._lifecycle.note_prompt(summary(work.turn))
        self._lifecycle.submit(lambda acp: acp.prompt(prompt))

    def _note_sent(self, work: RunningTurn) -> None:
        self.asides.relay()
        self.asides.last_said, work.is_sent = "", True
        self.background.begin_turn()
        self.card_rows.begin_step()

    def _continue(self, work: RunningTurn) -> None:
        """The limit may be older than the cap, so the check of the session says whether this is a pause."""
        if work.has_advanced and (words := work.words_to_resume):
            work.prompt = Prompt(words)
        work.is_sent, work.has_advanced, work.is_continued, work.session_check = False, False, True, "due"
        work.draft.break_paragraph()
        self.cancel_requests("The agent stopped itself")

    def _take_corrections(self, work: RunningTurn) -> None:
        """To the agent they are its next prompt. To the thread it is still one turn, with one answer."""
        turns, prompt = self.typed_answers.take_corrections()
        if not turns:
            self.finish(work.draft.answer(ENDED_AT_REFUSAL))
            return
        work.prompt, work.awaits_correction, work.session_check, work.has_advanced = prompt, False, "due", True
        work.add_to_task(turns, prompt)
        work.draft.note_tool()

    def cancel_requests(self, note: str, *, only_of_turn: bool = False) -> None:
        self.approvals.cancel_all(note, only_of_turn=only_of_turn)
        self.questions.cancel_all(note)

    def _finish_paused(self, work: RunningTurn, notice: str) -> None:
        """The leader's notice of the cap is what rings."""
        has_begun = work.has_advanced or work.is_continued
        words = work.words_to_resume if has_begun else None
        self.finish(replace(work.draft.answer(notice), is_paused=True, resume_with=words, rings=False))

    def _finish_at_quota(self, work: RunningTurn, limit: events.RateLimit, error: str) -> None:
        """A try that fails again leaves nothing in the thread."""
        notice, rings = self.quota.begin_wait(work.turn.id, limit, error)
        has_begun = work.has_used_tool or work.is_continued or not work.draft.is_empty
        words = work.words_to_resume if has_begun else None
        answer = work.draft.answer(notice) if notice else Answer()
        self.finish(replace(answer, is_paused=True, is_at_quota=True, resume_with=words, rings=rings))

    def finish(self, answer: Answer) -> None:
        assert self.work
        if self.work.question_id:
            self._effects.withdraw(self.work.question_id, "Stopped")
        if self.work.is_stopped_by_owner:
            answer = replace(answer, is_stopped=True, rings=False)
        work, self.work = self.work, None
        work.steps.end()
        self.cancel_requests("The turn is over", only_of_turn=True)
        self.steering.withdraw("queued")
        self.typed_answers.withdraw("queued")
        self.card_rows.end_turn(ok=not answer.problem)
        self._effects.finish(work.turn, answer, work.steps)
        self.conversation.end_turn(work, answer)
