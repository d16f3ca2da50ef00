"""Everything that is settled before an agent first starts."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.follower import received_files
from bridge.follower.agents import claude_files
from bridge.follower.agents.process.approval_env import asking_variables
from bridge.follower.agents.process.environment import Secrets
from bridge.follower.agents.process.node_version import node_problem
from bridge.follower.agents.program import Program
from bridge.follower.agents.settings import AgentSettings, load_settings
from bridge.home import Home


@dataclass(frozen=True, slots=True)
class Setup:
    program: Program
    settings: AgentSettings
    secrets: Secrets
    files: Path
    environment: Mapping[str, str] = field(repr=False)

    @classmethod
    def prepare(cls, words: tuple[str, ...], folder: Path, home: Home, inherited: Mapping[str, str]) -> "Setup":
        settings, secrets = load_settings(home.config_file), Secrets.find(inherited, home.config_file)
        program = Program.expand(words, folder, settings.commands)
        program.check()
        environment = secrets.withheld_from(inherited)
        program = examined(program, environment)
        if program.short_name not in settings.unasked:
            environment |= asking_variables(program, environment, home)
        return cls(program, settings, secrets, received_files.received_folder(home), environment)

    def with_guest_key(self, url: str) -> "Setup":
        environment = {**self.environment, "THREADLINE_URL": url}
        return replace(self, secrets=self.secrets.with_key_of(url), environment=environment)


def examined(program: Program, environment: Mapping[str, str]) -> Program:
    """Adds what this machine's set-up means for the program."""
    has_gateway = program.agent_name == "claude" and claude_files.has_gateway_headers(program.folder, environment)
    return replace(program, node_problem=node_problem(program.agent_name, environment), knows_its_login=not has_gateway)
