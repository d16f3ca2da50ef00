"""Everything that is settled before an agent first starts."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.errors import ThreadlineError
from bridge.follower import received_files
from bridge.follower.agents import claude_files
from bridge.follower.agents.process.approval_env import asking_variables
from bridge.follower.agents.process.environment import Secrets
from bridge.follower.agents.process.group import output_of
from bridge.follower.agents.process.pi_extension import pi_variables
from bridge.follower.agents.program import Program, installed_agents
from bridge.follower.agents.settings import AgentSettings, load_settings
from bridge.home import Home
from bridge.known_agents import SHORT_NAMES

VERSION_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Setup:
    program: Program
    settings: AgentSettings
    secrets: Secrets
    files: Path
    # What any agent gets, and what this one gets besides.
    inherited: Mapping[str, str] = field(repr=False)
    variables: Mapping[str, str] = field(repr=False)

    @classmethod
    def prepare(
        cls,
        words: tuple[str, ...],
        folder: Path,
        home: Home,
        inherited: Mapping[str, str],
        *,
        trusts_folder: bool = True,
    ) -> "Setup":
        settings, secrets = load_settings(home.config_file), Secrets.find(inherited, home.config_file)
        program, environment = _program(words, folder, settings, trusts_folder), secrets.withheld_from(inherited)
        variables = _variables_for(program, settings, environment, home)
        return cls(program, settings, secrets, received_files.received_folder(home), environment, variables)

    @classmethod
    def for_terminal(cls, agent: str, folder: Path, home: Home, inherited: Mapping[str, str]) -> "Setup":
        """The agent runs already, so the environment is only for git and the owner's own commands."""
        settings, secrets = load_settings(home.config_file), Secrets.find(inherited, home.config_file)
        program, files = Program((agent,), folder, agent), received_files.received_folder(home)
        return cls(program, settings, secrets, files, secrets.withheld_from(inherited), {})

    @property
    def environment(self) -> Mapping[str, str]:
        return {**self.inherited, **self.variables}

    def with_guest_key(self, url: str) -> "Setup":
        secrets = replace(self.secrets, values=self.secrets.values | {url.rpartition("/bot")[2]})
        return replace(self, secrets=secrets, inherited={**self.inherited, "THREADLINE_URL": url})

    def with_checks(self) -> "Setup":
        """They take a moment, and the agent's process need not wait for them."""
        return replace(self, program=examined(self.program, self.environment))

    def for_stand_in(self, name: str) -> "Setup":
        """The name was kept by the leader, which does not choose what this machine runs."""
        if name not in installed_agents(self.settings.commands):
            raise ThreadlineError("it is not installed on this machine")
        program = _program((name,), self.program.folder, self.settings, self.program.trusts_folder)
        variables = _variables_for(program, self.settings, self.inherited, Home.find())
        return replace(self, program=program, variables=variables).with_checks()


def _program(words: tuple[str, ...], folder: Path, settings: AgentSettings, trusts_folder: bool) -> Program:
    program = replace(Program.expand(words, folder, settings.commands), trusts_folder=trusts_folder)
    if (name := program.short_name) in SHORT_NAMES and name not in settings.unasked:
        return replace(program, asking_modes=SHORT_NAMES[name].asking_modes)
    return program


def _variables_for(
    program: Program, settings: AgentSettings, environment: Mapping[str, str], home: Home
) -> Mapping[str, str]:
    program.require(program.command[0])
    asks = program.short_name not in settings.unasked
    if program.short_name == "pi":
        return pi_variables(program, environment, home, asks=asks)
    usual = SHORT_NAMES[program.short_name].variables if program.short_name in SHORT_NAMES else {}
    unset = {name: value for name, value in usual.items() if name not in environment}
    return unset | (asking_variables(program, environment) if asks else {})


def examined(program: Program, environment: Mapping[str, str]) -> Program:
    """Adds what this machine's set-up means for the program."""
    has_gateway = program.agent_name == "claude" and claude_files.has_gateway_headers(program.folder, environment)
    return replace(program, node_problem=_node_problem(program, environment), knows_its_login=not has_gateway)


def _node_problem(program: Program, environment: Mapping[str, str]) -> str:
    """Empty unless the `node` that would run this agent is known to be too old for it. The agent would not say so."""
    if (name := program.agent_name) in SHORT_NAMES and (needed := SHORT_NAMES[name].oldest_node):
        printed = output_of(("node", "--version"), program.folder, environment, VERSION_SECONDS)
        match = re.match(rb"v(\d+)\.(\d+)\.(\d+)", printed)
        if match and (found := tuple(map(int, match.groups()))) < needed:
            return f"{name} needs Node.js {_dotted(needed)} or later, and `node` here is {_dotted(found)}"
    return ""


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
