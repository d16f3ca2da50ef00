"""Points one process's telemetry at our receiver, by variables alone.

An agent sends to only one place. So wherever the user has any telemetry setting, even one that turns it off, nothing
is changed.
"""

import os
import re
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bridge.follower.agents.metering.telemetry.receiver import TelemetryReceiver
from bridge.follower.agents.program import Program
from bridge.home import Home, write_private

USERS_OWN = "your own telemetry settings are left alone"
OUT_OF_REACH = "the agent's telemetry cannot be turned on"

# Codex takes this setting only as an argument. Its adapter passes none on, but can be told which program is Codex.
CODEX_LAUNCHER = """#!/bin/sh
export OTEL_BLRP_SCHEDULE_DELAY=200
exporter="{otlp-http={endpoint=\\"$THREADLINE_TELEMETRY/v1/logs\\",protocol=\\"json\\"}}"
exec "$THREADLINE_CODEX" -c "otel.exporter=$exporter" "$@"
"""
CODEX_SYSTEM_FOLDER = Path("/etc/codex")
GEMINI_SYSTEM_FOLDERS = (Path("/etc/gemini-cli"), Path("/Library/Application Support/GeminiCli"))
_VARIABLE = re.compile(r"OTEL_EXPORTER_|OTEL_SDK_DISABLED|OTLP_GOOGLE_|GEMINI_TELEMETRY_")
# Gemini's settings may have comments, so they are searched and not parsed.
_GEMINI_SETTING = re.compile(rf'"telemetry"\s*:|{_VARIABLE.pattern}')


@dataclass(frozen=True, slots=True)
class Export:
    """Either a receiver with the variables that lead to it, or why there is none."""

    receiver: TelemetryReceiver | None = None
    variables: Mapping[str, str] = field(default_factory=dict)
    problem: str = OUT_OF_REACH


def prepare_export(program: Program, environment: Mapping[str, str], home: Home) -> Export:
    """For each start of the agent, since the user's settings may have changed."""
    if program.agent_name not in ("codex", "gemini"):
        return Export()
    has_settings = _codex_has_settings if program.agent_name == "codex" else _gemini_has_settings
    if any(map(_VARIABLE.match, environment)) or has_settings(program, environment):
        return Export(problem=USERS_OWN)
    if program.agent_name == "gemini":
        receiver = TelemetryReceiver()
        settings = {"ENABLED": "true", "TARGET": "local", "OTLP_PROTOCOL": "http", "LOG_PROMPTS": "false"}
        settings["OTLP_ENDPOINT"] = receiver.url
        variables = {f"GEMINI_TELEMETRY_{name}": value for name, value in settings.items()}
    elif codex := _codex_program(program, environment):
        launcher = home.folder("codex") / "codex"
        write_private(launcher, CODEX_LAUNCHER, mode=0o700)
        receiver = TelemetryReceiver()
        variables = {"CODEX_PATH": str(launcher), "THREADLINE_CODEX": codex, "THREADLINE_TELEMETRY": receiver.url}
    else:
        return Export()
    return Export(receiver, variables | _past_any_proxy(environment), "")


def _codex_program(program: Program, environment: Mapping[str, str]) -> str | None:
    """The one that the adapter would run: the user's choice, or else the one that it was installed with."""
    if chosen := environment.get("THREADLINE_CODEX") or environment.get("CODEX_PATH"):
        return chosen
    if program.command[0] == "npx":  # It puts the adapter's own first on PATH.
        return "codex"
    adapter = Path(shutil.which(program.command[0], path=environment.get("PATH")) or os.devnull).resolve()
    beside = (folder / "node_modules/@openai/codex/bin/codex.js" for folder in adapter.parents)
    return next((str(path) for path in beside if os.access(path, os.X_OK)), None)


def _codex_has_settings(program: Program, environment: Mapping[str, str]) -> bool:
    own = Path(environment.get("CODEX_HOME") or _user_folder(environment) / ".codex")
    folders = [own, CODEX_SYSTEM_FOLDER, *(place / ".codex" for place in (program.folder, *program.folder.parents))]
    try:
        texts = _texts([file for folder in folders for file in folder.glob("*config.toml")])
        is_in_a_file = any("otel" in tomllib.loads(text) for text in texts)
    except (OSError, ValueError):
        return True
    return is_in_a_file or any('"otel' in word for word in (environment.get("CODEX_CONFIG", ""), *program.command))


def _gemini_has_settings(program: Program, environment: Mapping[str, str]) -> bool:
    places = (Path(environment.get("GEMINI_CLI_HOME") or _user_folder(environment)), program.folder)
    files = [place / ".gemini/settings.json" for place in places]
    files += [place / name for place in (*places, *program.folder.parents) for name in (".env", ".gemini/.env")]
    named = [Path(environment[name]) for name in environment if re.fullmatch(r"GEMINI_CLI_SYSTEM_\w+_PATH", name)]
    for folder in (*GEMINI_SYSTEM_FOLDERS, *(path.parent for path in named)):
        files += [folder / "settings.json", folder / "system-defaults.json"]
    try:
        is_in_a_file = any(map(_GEMINI_SETTING.search, _texts(files + named)))
    except OSError:
        return True
    return is_in_a_file or any(re.match(r"--(no-)?telemetry", word) for word in program.command)


def _texts(files: list[Path]) -> Iterator[str]:
    return (file.read_text(encoding="utf-8", errors="replace") for file in files if file.is_file())


def _user_folder(environment: Mapping[str, str]) -> Path:
    return Path(environment.get("HOME") or Path.home())


def _past_any_proxy(environment: Mapping[str, str]) -> dict[str, str]:
    """The events hold tools' output, and must not leave this machine."""
    exempt = environment.get("no_proxy") or environment.get("NO_PROXY")
    if exempt == "*" or not any(name.lower() in ("http_proxy", "all_proxy") for name in environment):
        return {}
    return dict.fromkeys(("no_proxy", "NO_PROXY"), f"{exempt},127.0.0.1" if exempt else "127.0.0.1")
