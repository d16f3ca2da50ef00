"""What the launchers offer at this moment, and what the owner's messages ask of them."""

from bridge.known_agents import SHORT_NAMES
from bridge.leader.feature import Component
from bridge.leader.features.menu.records import Choice, key_of, project_key
from bridge.leader.launchers import Launchers
from bridge.leader.store.agents import AgentTable
from bridge.leader.store.launchers import LauncherTable
from routing.agent_command import AgentCommand, Workplace, argument_of, parse, with_prompt
from routing.calls import Json

NOT_SET_UP = """To start agents from here, run this once on your computer, with the folder that holds your projects:
threadline projects add ~/code"""


class Projects(Component):
    known: LauncherTable
    agents: AgentTable
    launchers: Launchers

    def all(self) -> list[Workplace]:
        """Those that some agent could work in. Machines take turns, so that each one's latest come early."""
        ranked = [
            (rank, Workplace(launcher.name, project.name, project.path, launcher.catalog.agents))
            for launcher in self.launchers.present()
            if launcher.catalog.agents
            for rank, project in enumerate(launcher.catalog.projects)
        ]
        return [place for _, place in sorted(ranked, key=lambda each: each[0])]

    def problems(self) -> list[str]:
        """Why there is less on offer than the owner may expect, and what to run."""
        problems = []
        for launcher in self.known.all():
            if absence := self.launchers.absence(launcher.name):
                problems += [absence] if launcher.catalog.projects else []
            elif problem := launcher.catalog.problem:
                problems.append(f"On {launcher.name}: {problem}" if launcher.name else problem)
        return problems

    def why_none(self) -> str:
        return "\n\n".join(self.problems()) or NOT_SET_UP

    def sharing_warning(self, place: Workplace, branch: str) -> str:
        """Empty if no agent works in that folder yet."""
        agents = self.agents.run_by(place.launcher)
        names = [each.name for each in agents if (each.project, each.branch) == (place.path, branch)]
        if not names:
            return ""
        others = f"{names[0]} works" if len(names) == 1 else f"{names[0]} and {len(names) - 1} more work"
        return f"⚠️ {others} in the same folder, so their edits can get mixed up."


def find(places: list[Workplace], choice: Choice) -> tuple[Workplace, str] | None:
    """The project and the agent, if both are still on offer."""
    chosen = (place for place in places if project_key(place) == choice.project)
    return next(((place, agent) for place in chosen for agent in place.agents if key_of(agent) == choice.agent), None)


def command_in(messages: list[Json], places: list[Workplace]) -> AgentCommand | None:
    argument = next((each for each in map(argument_of, messages) if each is not None), None)
    # With every short name, so that one which is not installed is not taken for the first word of a prompt.
    return None if argument is None else parse(argument, places, SHORT_NAMES)


def prompts_in(messages: list[Json], places: list[Workplace]) -> list[Json]:
    """The messages as an agent should get them: of a command, only its prompt."""
    commands = ((each, command_in([each], places)) for each in messages)
    return list(filter(None, (with_prompt(each, command.prompt) if command else each for each, command in commands)))
