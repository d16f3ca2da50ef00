"""OpenCode acts unasked, and Codex's adapter ignores stricter settings. Variables mend both, and no file is edited."""

import json
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from bridge.follower.agents.process.group import output_of
from bridge.follower.agents.program import Program
from bridge.json_values import dig
from bridge.known_agents import SHORT_NAMES

OPENCODE_TOOLS = ("bash", "edit", "webfetch", "websearch")
OPENCODE_CONFIG_SECONDS = 30


def asking_variables(program: Program, environment: Mapping[str, str]) -> dict[str, str]:
    if (known := SHORT_NAMES.get(program.short_name)) and known.permission_variable:
        return _for_opencode(known.permission_variable, program, environment)
    return _for_codex(program, environment) if program.short_name == "codex" else {}


def _for_codex(program: Program, environment: Mapping[str, str]) -> dict[str, str]:
    """The adapter starts in a mode where a model grants requests. That stands, unless the user has set otherwise."""
    if environment.get("INITIAL_AGENT_MODE"):
        return {}
    settings = _codex_settings(program.folder, environment)
    sandbox = str(settings.get("default_permissions") or settings.get("sandbox_mode") or "workspace-write")
    if sandbox in ("read-only", ":read-only"):
        return {"INITIAL_AGENT_MODE": "read-only"}
    wants_asking = settings.get("approval_policy") != "never" and settings.get("approvals_reviewer") == "user"
    if wants_asking and sandbox in ("workspace-write", ":workspace"):
        return {"INITIAL_AGENT_MODE": "workspace-write"}
    return {}


def _codex_settings(folder: Path, environment: Mapping[str, str]) -> dict[str, Any]:
    """The user's file, then those of a project that they trust, then the adapter's variable."""
    home = environment.get("CODEX_HOME") or Path(environment.get("HOME") or Path.home(), ".codex")
    settings = _read_toml(Path(home, "config.toml"))
    projects, is_trusted = settings.get("projects"), False
    for place in (*reversed(folder.parents), folder):
        if level := dig(projects, str(place), "trust_level"):
            is_trusted = level == "trusted"
        if is_trusted:
            settings |= _read_toml(place / ".codex" / "config.toml")
    with suppress(ValueError, TypeError):
        settings |= json.loads(environment.get("CODEX_CONFIG", "{}"))
    return settings


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}


def _for_opencode(variable: str, program: Program, environment: Mapping[str, str]) -> dict[str, str]:
    """The variable outranks every config file, so it names only the tools that the user has no rule for."""
    if variable in environment:
        return {}
    rules = _opencode_rules(program, environment)
    unruled = [tool for tool in OPENCODE_TOOLS if tool not in rules and "*" not in rules]
    return {variable: json.dumps(dict.fromkeys(unruled, "ask"))}


def _opencode_rules(program: Program, environment: Mapping[str, str]) -> Mapping[str, object]:
    """OpenCode merges many sources, so it is asked for the result. If it does not say, there are no rules."""
    with suppress(ValueError):
        command = (*program.command[: program.command.index("acp")], "debug", "config")
        printed = output_of(command, program.folder, environment, OPENCODE_CONFIG_SECONDS)
        match json.loads(printed):
            case {"permission": dict(rules)}:
                return rules
            case {"permission": str(rule)}:
                return {"*": rule}
    return {}
