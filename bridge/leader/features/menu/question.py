"""The menu's words and buttons: first who or which project, and then which agent."""

from collections import Counter
from dataclasses import dataclass

import msgspec

from bridge.leader.feature import Component
from bridge.leader.features.menu.projects import Projects, command_in, find, prompts_in
from bridge.leader.features.menu.records import Choice, Held, Manner, Start, project_key
from bridge.leader.followers import Followers
from bridge.leader.outbound.notices import Notice, quoted
from bridge.leader.store.offers import OfferKind, OfferTable
from bridge.protocol.parts import Buttons
from bridge.text import one_line
from routing.agent_command import AgentCommand, Workplace

# In a button's data, where a seat's id would be.
DISCARD = 0
MAX_RECENT = 3
# On the first screen, which a plain message shares with the followers.
PROJECTS_BESIDE_FOLLOWERS = 4
PROJECTS_ALONE = 8
PROJECTS_ON_A_PAGE = 16
# Telegram shows 100 buttons, and each agent has three.
MAX_AGENTS = 30
MAX_LABEL = 40
MARKS = {Manner.PLAIN: "🆕", Manner.IN_WORKTREE: "🌿", Manner.RESUMING: "↩️"}
MANNERS = "🌿 gives it a worktree and a branch of its own.\n↩️ returns to an earlier session."
HOW_TO_SEARCH = "To find one by name, send /agent and a few of its letters."

Button = tuple[str, str]


class Menus(Component):
    offers: OfferTable
    projects: Projects
    followers: Followers

    def about(self, offer_id: int, held: Held) -> "Menu":
        starts = [msgspec.convert(offer.payload, Start) for offer in self.offers.since(OfferKind.START)]
        recent = list(dict.fromkeys(start.choice for start in reversed(starts)))
        return Menu(offer_id, held, recent, self.projects, self.followers)


@dataclass
class Menu:
    offer_id: int
    held: Held
    recent: list[Choice]
    projects: Projects
    followers: Followers

    def __post_init__(self) -> None:
        self._places = self.projects.all()
        self._name_counts = Counter(place.name for place in self._places)
        command = command_in(self.held.messages, self._places)
        self._is_command, self._command = command is not None, command or AgentCommand()
        prompts = prompts_in(self.held.messages, self._places)
        self._what = quoted(prompts) if prompts else ""

    def opening(self) -> Notice:
        """After a failed start, the reason and another try come first."""
        question = self._for_command() if self._is_command else self._for_message()
        if not (failure := self.held.failure):
            return question
        retry = ("🔁 Try again", self._start_data(failure.choice))
        return Notice(f"{failure.text}\n\n{question.text}", [[retry], *question.buttons])

    def agents_for(self, key: int) -> Notice:
        place = next((place for place in self._places if project_key(place) == key), None)
        return self._which_agent(place) if place else self.opening()

    def page(self, number: int) -> Notice:
        places = self._candidates()
        first = number * PROJECTS_ON_A_PAGE
        if not (shown := places[first : first + PROJECTS_ON_A_PAGE]):
            return self.opening()
        lines = [self._which_project()]
        turns = [("‹ Back", self._page_data(number - 1) if number else self._refresh_data())]
        if len(places) > len(shown):
            lines.append(f"These are {first + 1} to {first + len(shown)} of {len(places)}. {HOW_TO_SEARCH}")
        if first + len(shown) < len(places):
            turns.append(("More ›", self._page_data(number + 1)))
        return Notice("\n\n".join(lines), [*self._project_rows(shown), turns])

    def _for_message(self) -> Notice:
        followers = self.followers.buttons(lambda seat: self._route_data(seat.id))
        rows = [*self._recent_rows(), *followers, *self._first_projects(PROJECTS_BESIDE_FOLLOWERS), self._last_row()]
        if self._places:
            return Notice(f"Who should get {self._what}?\n\nPick a project to start a new agent for it.", rows)
        if followers:
            return Notice(f"Who should get {self._what}?", rows)
        return Notice(f"No follower has been started yet to get {self._what}.\n\n{self.projects.why_none()}", rows)

    def _for_command(self) -> Notice:
        command = self._command
        if not self._places:
            return Notice(self.projects.why_none(), [self._last_row()])
        if len(command.matches) == 1:
            return self._which_agent(command.matches[0])
        lines = [self._which_project(), *self.projects.problems()]
        if command.project and not command.matches:
            lines.insert(0, f"No project is named “{one_line(command.project, MAX_LABEL)}”.")
        rows = [*self._recent_rows(), *self._first_projects(PROJECTS_ALONE), self._last_row()]
        return Notice("\n\n".join(lines), rows)

    def _which_project(self) -> str:
        return f"Which project is {self._what} for?" if self._what else "Which project?"

    def _which_agent(self, place: Workplace) -> Notice:
        wanted, branch = self._command.agent, self._command.branch
        manners = [Manner.PLAIN] if branch else list(Manner)
        rows = [
            [self._start_button(one_line(agent, MAX_LABEL), Choice.of(place, agent, manner)) for manner in manners]
            for agent in ([wanted] if wanted in place.agents else place.agents[:MAX_AGENTS])
        ]
        where = self._label(place) + (f", on the branch {one_line(branch, MAX_LABEL)}" if branch else "")
        missing = f"{wanted} is not installed on {place.launcher or 'your computer'}."
        lines = (
            missing if wanted and wanted not in place.agents else "",
            f"Which agent should {f'get {self._what},' if self._what else 'work'} in {where}?",
            self.projects.sharing_warning(place, branch),
            "" if branch else MANNERS,
        )
        back = ("Another project", self._page_data(0)) if self._is_command else ("‹ Back", self._refresh_data())
        return Notice("\n\n".join(filter(None, lines)), [*rows, [back, self._discard_button()]])

    def _candidates(self) -> list[Workplace]:
        matches = self._command.matches
        return list(matches) if len(matches) > 1 else self._places

    def _recent_rows(self) -> Buttons:
        candidates, rows = self._candidates(), {}
        for choice in self.recent:
            if (found := find(candidates, choice)) and self._command.agent in ("", found[1]):
                is_apart = choice.manner == Manner.IN_WORKTREE and not self._command.branch
                again = Choice.of(*found, Manner.IN_WORKTREE if is_apart else Manner.PLAIN)
                label = f"{found[1]} in {'a worktree of ' if is_apart else ''}{self._label(found[0])}"
                rows[again] = [self._start_button(label, again)]
        return list(rows.values())[:MAX_RECENT]

    def _first_projects(self, limit: int) -> Buttons:
        places = self._candidates()
        more = [[(f"All {len(places)} projects…", self._page_data(0))]] if len(places) > limit else []
        return [*self._project_rows(places[:limit]), *more]

    def _project_rows(self, places: list[Workplace]) -> Buttons:
        buttons = [(f"📁 {self._label(place)}", self._project_data(place)) for place in places]
        return [buttons[start : start + 2] for start in range(0, len(buttons), 2)]

    def _label(self, place: Workplace) -> str:
        return one_line(place.full_name if self._name_counts[place.name] > 1 else place.name, MAX_LABEL)

    def _start_button(self, label: str, choice: Choice) -> Button:
        return f"{MARKS[choice.manner]} {label}", self._start_data(choice)

    def _last_row(self) -> list[Button]:
        return [("Refresh", self._refresh_data()), self._discard_button()]

    def _discard_button(self) -> Button:
        return "Discard" if self._what else "Cancel", self._route_data(DISCARD)

    def _project_data(self, place: Workplace) -> str:
        """With the agent named in the command, the project is all that was missing."""
        if self._command.agent in place.agents:
            return self._start_data(Choice.of(place, self._command.agent))
        return f"project:{self.offer_id}:{project_key(place)}"

    def _start_data(self, choice: Choice) -> str:
        return f"start:{self.offer_id}:{self.held.revision}:{choice.project}:{choice.agent}:{choice.manner}"

    def _route_data(self, seat_id: int) -> str:
        return f"route:{self.offer_id}:{seat_id}:{self.held.revision}"

    def _page_data(self, number: int) -> str:
        return f"projects:{self.offer_id}:{number}"

    def _refresh_data(self) -> str:
        return f"route:{self.offer_id}"
