"""The agent's open forms, each put to the owner one question at a time. A form is answered exactly once."""

import secrets
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from bridge.follower.agents.events import FormAction, FormAsked
from bridge.follower.agents.forms import BadAnswer
from bridge.follower.agents.outgoing.form_steps import ACCEPT, DECLINE, DONE, FormStep
from bridge.follower.agents.state.approvals import MAX_OPEN_REQUESTS, MAX_QUOTED
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.ports import Answered, Effects
from bridge.text import one_line
from routing.calls import Json


class OpenForm(Struct, frozen=True):
    request: FormAsked
    step: FormStep
    # The answers so far.
    content: Json


class Questions:
    def __init__(self, effects: Effects, lifecycle: Lifecycle) -> None:
        # By the id of the question that the thread shows.
        self.open: dict[str, OpenForm] = {}
        self._effects = effects
        self._lifecycle = lifecycle

    def ask(self, request: FormAsked, *, is_stopping: bool) -> None:
        if is_stopping or len(self.open) >= MAX_OPEN_REQUESTS:
            self._reply(request, "cancel")
        elif problem := request.form.problem:
            self._effects.notify(f"⚠️ A question from the agent was declined, since {problem}.")
            self._reply(request, "decline")
        else:
            self._put(OpenForm(request, FormStep(request.form), {}))

    def take_tap(self, answered: Answered) -> None:
        if not (form := self.open.pop(answered.question_id, None)):
            return
        step, index = form.step, answered.index
        action = step.actions[index - step.choice_buttons] if index is not None and index >= step.choice_buttons else ""
        if index is None:
            self._reply(form.request, "cancel")
        elif action in (ACCEPT, DECLINE):
            self._reply(form.request, "accept" if action == ACCEPT else "decline")
        elif action and action != DONE:
            self._go_on(form, {})
        else:
            assert step.field
            try:
                self._go_on(form, step.field.with_choices(answered.picked if action == DONE else [index]))
            except BadAnswer as bad:
                self._put(replace(form, step=replace(step, problem=str(bad))))

    def take_words(self, question_id: str, words: str, picked: Sequence[int]) -> None:
        """For a question that is open. It stays so if this raises `BadAnswer`."""
        form = self.open[question_id]
        if not (field := form.step.field):
            raise BadAnswer("The question needs a tap on one of its buttons.")
        answer = field.with_words(words, picked)
        del self.open[question_id]
        shown = ", ".join([*(field.choices[index].title for index in picked), words])
        note = "Answered" if field.is_secret else one_line(shown, MAX_QUOTED)
        self._effects.withdraw(question_id, note or "Answered", is_answered=True)
        self._go_on(form, answer)

    def forget(self, request_id: str) -> None:
        for question_id in [key for key, form in self.open.items() if form.request.id == request_id]:
            del self.open[question_id]
            self._effects.withdraw(question_id, "The agent withdrew this")

    def cancel_all(self, note: str) -> None:
        for question_id, form in self.open.items():
            self._reply(form.request, "cancel")
            self._effects.withdraw(question_id, note)
        self.open.clear()

    def _go_on(self, form: OpenForm, answer: Json) -> None:
        content, position = form.content | answer, form.step.position + 1
        if position < len(form.request.form.fields):
            self._put(OpenForm(form.request, FormStep(form.request.form, position), content))
        else:
            self._reply(form.request, "accept" if content else "decline", content)

    def _put(self, form: OpenForm) -> None:
        self.open[question_id := secrets.token_hex(8)] = form
        self._effects.ask_question(question_id, form.step)

    def _reply(self, request: FormAsked, action: FormAction, content: Json | None = None) -> None:
        self._lifecycle.submit(lambda acp: acp.answer_form(request.id, action, content or {}))
