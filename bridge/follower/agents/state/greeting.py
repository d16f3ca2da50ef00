"""The thread's first message: who works where and in which mode, with a button for each mode that asks more."""

import secrets

from bridge.follower.agents.events import Option
from bridge.follower.agents.modes import asks_more
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.ports import Answered, Effects
from bridge.text import one_line

MAX_DESCRIPTION = 200


class Greeting:
    def __init__(self, effects: Effects, lifecycle: Lifecycle) -> None:
        self.is_wanted = True
        self._effects = effects
        self._lifecycle = lifecycle
        self._question_id = secrets.token_hex(8)
        self._offered: list[Option] = []

    def send_once(self) -> None:
        """Once for a name, unless it is given to another agent or folder."""
        lifecycle = self._lifecycle
        if lifecycle.memory.has_greeted or not self.is_wanted:
            return
        lifecycle.memory.has_greeted = True
        lifecycle.save()
        lines = [f"👋 {lifecycle.program.agent_name} works here, in {lifecycle.program.folder}."]
        if mode := lifecycle.selectors.get("mode"):
            current = next((each for each in mode.options if each.id == mode.current), Option("", mode.current))
            self._offered = [each for each in mode.options if asks_more(each.id, than=mode.current)]
            lines.append(f"Its mode is {_described(current)}")
        if self._offered:
            lines += ["", "To be asked more, now and in later sessions:"]
            lines += [f"• {_described(each)}" for each in self._offered]
        lines += ["", "/mode changes the mode, and /help says more." if mode else "/help says more."]
        self._effects.greet(self._question_id, "\n".join(lines), [one_line(each.name, 60) for each in self._offered])

    def mode_tapped(self, answered: Answered) -> Option | None:
        if answered.question_id != self._question_id or answered.index is None:
            return None
        return self._offered[answered.index]


def _described(mode: Option) -> str:
    description = one_line(mode.description, MAX_DESCRIPTION).rstrip(".")
    return f"{mode.name}: “{description}”." if description else f"{mode.name}."
