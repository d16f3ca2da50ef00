"""Words one question of an agent's form, with its buttons."""

from collections.abc import Callable
from html import escape

from msgspec import Struct

from bridge.follower.agents.forms import Field, Form
from bridge.follower.agents.outgoing import quoting
from bridge.follower.agents.outgoing.permissions import MAX_LABEL, MAX_SUMMARY
from bridge.protocol.views import View
from bridge.render.styled import BOLD, Styled
from bridge.text import one_line, visible

# Any more are listed, and chosen by typing their names.
MAX_CHOICE_BUTTONS = 40
DONE, ACCEPT, SKIP, DECLINE = "Done", "✅ Accept", "⏭ Skip", "✖ Decline"

Mask = Callable[[str], str]


class FormStep(Struct, frozen=True):
    form: Form
    position: int = 0
    # What was wrong with the last answer to it.
    problem: str = ""

    @property
    def field(self) -> Field | None:
        """None in a form that only asks for a yes."""
        return self.form.fields[self.position] if self.form.fields else None

    @property
    def rings(self) -> bool:
        return not (self.position or self.problem)

    @property
    def choice_buttons(self) -> int:
        return min(len(self.field.choices), MAX_CHOICE_BUTTONS) if self.field else 0

    @property
    def toggles(self) -> int:
        return self.choice_buttons if self.field and self.field.kind == "choices" else 0

    @property
    def actions(self) -> list[str]:
        """The buttons after the choices. Skipping a form's only question declines it."""
        if not self.field:
            return [ACCEPT, DECLINE]
        actions = [DONE] if self.toggles else []
        if not self.field.is_required:
            actions.append(SKIP)
        if self.field.is_required or len(self.form.fields) > 1:
            actions.append(DECLINE)
        return actions

    def labels(self, mask: Mask) -> list[str]:
        """A button is numbered, like its line in the text, if it would not tell its choice from all else."""
        titles = [visible(mask(choice.title)) for choice in self.field.choices] if self.field else []
        labels = [one_line(title, MAX_LABEL) for title in titles]
        if not all(labels) or len({*labels, *self.actions}) < len(labels) + len(self.actions):
            labels = [one_line(f"{number}. {title}", MAX_LABEL) for number, title in enumerate(titles, 1)]
        return [*labels[:MAX_CHOICE_BUTTONS], *self.actions]

    def summary(self, mask: Mask) -> str:
        asked = next((each for each in self._wording() if each.endswith("?")), self._wording()[-1])
        return one_line(visible(mask(asked)), MAX_SUMMARY)

    def view(self, mask: Mask) -> View:
        count = len(self.form.fields)
        heading = f"Question {self.position + 1} of {count}" if count > 1 else "The agent asks"
        words = Styled(mask("\n".join(self._wording())))
        self._list_choices(words, mask)
        lines = [f"❓ <b>{heading}</b>", quoting.quoted(words)]
        if self.problem:
            lines.append(f"⚠️ {escape(self.problem)}")
        if self.field:
            lines.append(f"<i>{escape(visible(mask(_how_to_answer(self.field))))}</i>")
        return View("\n".join(lines), "html")

    def _wording(self) -> list[str]:
        lines = [self.form.message if self.position == 0 else ""]
        if field := self.field:
            lines += [field.title, field.description]
            if not (field.title or field.description) and (len(self.form.fields) > 1 or not self.form.message):
                lines.append(field.key)
        return list(dict.fromkeys(filter(None, map(str.strip, lines)))) or ["Go on?"]

    def _list_choices(self, words: Styled, mask: Mask) -> None:
        """Only where the buttons do not say it all."""
        choices = self.field.choices if self.field else ()
        titles, labels = [mask(choice.title) for choice in choices], self.labels(mask)[: self.choice_buttons]
        if titles != labels or any(choice.description for choice in choices):
            words.write("\n", ())
            for number, (title, choice) in enumerate(zip(titles, choices, strict=True), 1):
                is_numbered = labels[0].startswith("1. ") and not titles[0].startswith("1. ")
                words.write(f"\n{number}. " if is_numbered else "\n• ", ())
                words.write(title, (BOLD,))
                words.write(f": {mask(choice.description)}" if choice.description else "", ())


def _how_to_answer(field: Field) -> str:
    match field.kind:
        case "choice":
            how = "Tap one, or type your own answer." if field.custom_key else "Tap one."
        case "choices":
            how = f"Tap {field.wanted}, and then {DONE}."
            how += " Or type an answer to add to them." if field.custom_key else ""
        case _:
            how = "Type your answer." if field.wanted == "text" else f"Type {field.wanted}."
    if len(field.choices) > MAX_CHOICE_BUTTONS:
        how += " Type the name of one that has no button."
    return f"{how} It is a secret, and what you type stays in this chat." if field.is_secret else how
