"""What the follower and `doctor` say of an agent that could not take a prompt."""

import json
import shlex

from tests.follower.agents.running import AGENT, Running
from tests.support import error_line


def programs(folder, **scripts):
    for name, script in scripts.items():
        (path := folder / name.replace("_", "-")).write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
    return {"PATH": str(folder), "CLAUDE_CONFIG_DIR": str(folder), "CODEX_HOME": str(folder)}


def finding(rig, name, variables):
    done = rig.run("doctor", "--json", env=variables)
    [found] = [each for each in json.loads(done.stdout)["checks"] if each["check"] == name]
    return done.returncode, found["detail"], found["fix"]


def test_an_agent_that_opens_a_session_while_logged_out_is_not_ready(rig, tmp_path):
    variables = programs(tmp_path, claude_agent_acp=f"exec {shlex.join(AGENT)} --logged-out")
    advice = "to log in, run `claude-agent-acp --cli auth login`"
    assert error_line(rig.run("follower", "claude", env=variables)).endswith(f"it is logged out; {advice}")
    assert finding(rig, "claude", variables) == (1, "logged out", advice)

    (tmp_path / "settings.json").write_text('{"env": {"ANTHROPIC_CUSTOM_HEADERS": "Authorization: Bearer a"}}')
    Running(rig, agent=("claude",), env=variables)


def test_too_old_a_node_is_named_as_the_cause(rig, tmp_path):
    variables = programs(tmp_path, codex_acp="exit 1", node="echo v22.9.1")
    cause = "codex needs Node.js 22.15 or later, and `node` here is 22.9.1"
    assert cause in error_line(rig.run("follower", "codex", env=variables))
    assert finding(rig, "codex", variables)[1] == cause

    programs(tmp_path, node="echo v22.15.0")
    assert "Node" not in error_line(rig.run("follower", "codex", env=variables))
