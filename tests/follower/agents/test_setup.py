import json
import os
import subprocess

import pytest

from bridge.errors import ConfigError, ThreadlineError
from bridge.follower.agents.process.setup import Setup
from bridge.home import Home, write_private

EVERY_TOOL = {"bash", "edit", "webfetch", "websearch"}


@pytest.fixture
def prepare(tmp_path, monkeypatch):
    """Stands shell scripts in for the agents' programs."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def prepare(name, programs, config="", **variables):
        for program, script in programs.items():
            (tmp_path / program).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / program).chmod(0o700)
        write_private(Home.find().config_file, config)
        return Setup.prepare((name,), tmp_path, Home.find(), {"PATH": f"{tmp_path}:{os.defpath}", **variables})

    return prepare


@pytest.mark.parametrize(
    ("resolved", "asked"),
    [
        ("{}", EVERY_TOOL),
        ("not json", EVERY_TOOL),
        ('{"permission": {"bash": {"git *": "allow"}, "webfetch": "deny"}}', {"edit", "websearch"}),
        ('{"permission": {"*": "allow"}}', set()),
        ('{"permission": "deny"}', set()),
    ],
)
def test_opencode_asks_wherever_the_user_has_no_rule(prepare, resolved, asked):
    setup = prepare("opencode", {"opencode": f"""[ "$*" = "debug config" ] && echo '{resolved}'"""})
    assert json.loads(setup.environment["OPENCODE_PERMISSION"]) == dict.fromkeys(asked, "ask")


def test_the_users_own_opencode_variable_stands(prepare):
    assert prepare("opencode", {"opencode": ""}, OPENCODE_PERMISSION="{}").environment["OPENCODE_PERMISSION"] == "{}"


@pytest.mark.parametrize(
    ("config", "variables", "mode"),
    [
        ("", {}, None),
        ("not toml", {}, None),
        ('approvals_reviewer = "user"', {}, "workspace-write"),
        ("", {"INITIAL_AGENT_MODE": "agent"}, "agent"),
        ('sandbox_mode = "read-only"', {}, "read-only"),
        ("", {"CODEX_CONFIG": '{"default_permissions": ":read-only"}'}, "read-only"),
        ('approvals_reviewer = "user"\ndefault_permissions = "mine"', {}, None),
        ('approvals_reviewer = "user"\napproval_policy = "never"', {}, None),
        ('approvals_reviewer = "user"\nprojects."{project}".trust_level = "trusted"', {}, None),
    ],
)
def test_codex_keeps_its_own_mode_unless_the_user_has_chosen_a_stricter_one(prepare, tmp_path, config, variables, mode):
    (tmp_path / ".codex").mkdir()
    (tmp_path / ".codex" / "config.toml").write_text('approvals_reviewer = "auto_review"')
    (tmp_path / "config.toml").write_text(config.format(project=tmp_path))
    setup = prepare("codex", {"codex-acp": ""}, CODEX_HOME=str(tmp_path), **variables)
    assert setup.environment.get("INITIAL_AGENT_MODE") == mode


def test_pi_is_started_with_the_extension_that_asks(prepare):
    programs = {"pi-acp": '"$PI_ACP_PI_COMMAND" --mode rpc', "my-pi": 'echo "$1 $3 $4"; cat "$2"'}
    setup = prepare("pi", programs, PI_ACP_PI_COMMAND="my-pi")
    printed = subprocess.run(setup.program.command, env=setup.environment, capture_output=True, text=True).stdout
    assert printed.startswith("--extension --mode rpc\n") and "ui.confirm" in printed


@pytest.mark.parametrize(("own", "wait"), [({}, "15000"), ({"KIMI_MCP_STARTUP_WAIT_MS": "1"}, "1")])
def test_kimi_waits_for_the_mcp_server_unless_the_user_says_how_long(prepare, own, wait):
    assert prepare("kimi", {"kimi": ""}, **own).environment["KIMI_MCP_STARTUP_WAIT_MS"] == wait


def test_pi_can_be_left_unasked(prepare):
    environment = prepare("pi", {"pi-acp": "", "pi": ""}, '[agents]\nunasked = ["pi"]').environment
    assert environment["THREADLINE_PI_ASKS"] == "no" and "send --file" in environment["THREADLINE_PI_BRIEFING"]


def test_an_adapter_without_pi_gets_the_line_that_installs_it(prepare):
    with pytest.raises(ThreadlineError, match="no program 'pi'; run `npm install -g pi-acp @earendil"):
        prepare("pi", {"pi-acp": ""})


@pytest.mark.parametrize(
    ("setting", "fix"),
    [
        ('transcriber = "whisper {file}"', "must be a list of arguments"),
        ("draft = true", "did you mean drafts?"),
        ("commands = { pi = [] }", "argument lists"),
    ],
)
def test_a_bad_setting_names_its_fix(prepare, setting, fix):
    with pytest.raises(ConfigError, match=fix):
        prepare("pi", {}, f"[agents]\n{setting}")
