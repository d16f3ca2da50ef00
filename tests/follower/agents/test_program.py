from pathlib import Path

import pytest

from bridge.errors import ThreadlineError
from bridge.follower.agents.metering.sources import source_of
from bridge.follower.agents.program import Program
from routing.callers import checked_name


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("opencode acp", "shop-opencode"),
        ("gemini --acp", "shop-gemini"),
        ("/opt/bin/codex-acp", "shop-codex"),
        ("npx -y @agentclientprotocol/claude-agent-acp@0.117.1", "shop-claude"),
        ("env DEBUG=1 node tools/helper.mjs", "shop-helper"),
        ("python3.12 -m agents.reviewer", "shop-reviewer"),
        ("node", "shop-agent"),
    ],
)
def test_the_default_name_is_the_folder_and_the_agent(command, name):
    assert Program(tuple(command.split()), Path("/srv/shop")).default_name == name


def test_codex_is_known_by_its_own_name_whatever_starts_it():
    assert source_of("@agentclientprotocol/codex-acp", "wrapper") == "codex"


def test_a_long_folder_name_is_cut_to_a_valid_name():
    assert checked_name(Program(("pi-acp",), Path("x" * 200)).default_name).endswith("x-pi")


def test_a_file_that_is_not_executable_gets_its_own_fix(tmp_path):
    (script := tmp_path / "agent.py").touch()
    with pytest.raises(ThreadlineError, match="chmod"):
        Program((str(script),), tmp_path).require(str(script))


@pytest.mark.parametrize(
    ("typed", "command", "name"),
    [
        ("claude", "claude-agent-acp", "claude"),
        ("gemini -m flash", "gemini --acp -m flash", "gemini"),
        ("gemini --acp", "gemini --acp", "gemini"),
        ("opencode acp", "opencode acp", "opencode"),
        ("pi", "npx pi-acp", "pi"),
        ("./claude", "./claude", ""),
    ],
)
def test_a_short_name_expands_unless_the_user_has_a_command_for_it(typed, command, name):
    program = Program.expand(tuple(typed.split()), Path("shop"), {"pi": ("npx", "pi-acp")})
    assert (str(program), program.short_name) == (command, name)
