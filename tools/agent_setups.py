"""The five real agents, each pointed at a mock model from a scratch home."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from tools.isolation import folder


@dataclass(frozen=True)
class RealAgent:
    packages: tuple[str, ...]
    model: str
    # Takes the mock's address and the model, writes the agent's settings and returns its variables.
    configure: Callable[[str, str], dict[str, str]]
    # Runs one more turn of a session as someone at the desk would.
    at_the_desk: str = ""
    # The variable without which it says that it is logged out.
    key_variable: str = ""


def claude(url, model):
    write(".claude", "settings.json", {"permissions": {"defaultMode": "default"}})
    quiet = switches("DISABLE_", "TELEMETRY AUTOUPDATER ERROR_REPORTING")
    quiet |= switches("CLAUDE_CODE_DISABLE_", "NONESSENTIAL_TRAFFIC OFFICIAL_MARKETPLACE_AUTOINSTALL")
    # Tool search would hide the MCP tools from a mock that does not look for them.
    own = {"CLAUDE_CODE_TMPDIR": str(folder(Path.home(), "claude-tmp")), "ENABLE_TOOL_SEARCH": "false"}
    return quiet | own | {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_MODEL": model}


def codex(url, model):
    provider = {"name": "mock", "base_url": f"{url}/v1", "wire_api": "responses", "env_key": "OPENAI_API_KEY"}
    settings = {
        "model": model,
        "model_provider": "mock",
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "features": {"plugins": False, "apps": False},
        "model_providers": {"mock": provider},
    }
    write(".codex", "config.toml", settings)
    return {"OPENAI_API_KEY": "dummy"}


def gemini(url, model):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "tools": {"useRipgrep": False},
        "model": {"name": model},
    }
    write(".gemini", "settings.json", settings)
    return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}


def opencode(url, model):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {model: {"limit": {"context": 100_000, "output": 4000}}},
    }
    settings = {"share": "disabled", "model": f"mock/{model}", "enabled_providers": ["mock"]}
    quiet = switches("OPENCODE_DISABLE_", "AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD CLAUDE_CODE")
    quiet |= switches("OPENCODE_", "PURE DISABLE_EXTERNAL_SKILLS")
    return quiet | {"OPENCODE_CONFIG_CONTENT": json.dumps(settings | {"provider": {"mock": provider}})}


def pi(url, model):
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": model}]}
    write(".pi/agent", "settings.json", {"defaultProvider": "mock", "defaultModel": model})
    write(".pi/agent", "models.json", {"providers": {"mock": provider}})
    return switches("PI_", "OFFLINE SKIP_VERSION_CHECK")


def switches(prefix, names):
    return {prefix + name: "1" for name in names.split()}


def write(place, name, settings):
    dumps = tomlkit.dumps if name.endswith(".toml") else json.dumps
    (folder(Path.home(), place) / name).write_text(dumps(settings))


AGENTS = {
    "claude": RealAgent(
        ("@agentclientprotocol/claude-agent-acp@0.117.1",),
        "claude-sonnet-5-5",
        claude,
        "claude-agent-acp --cli --resume {session} -p {prompt}",
        "ANTHROPIC_API_KEY",
    ),
    # Codex adds a warning to every reply for a model that it does not know. It lets no second program into a session.
    "codex": RealAgent(("@agentclientprotocol/codex-acp@2.14.1",), "gpt-5.5", codex, key_variable="OPENAI_API_KEY"),
    "gemini": RealAgent(
        ("@google/gemini-cli@0.72.0",), "gemini-3.8-flash", gemini, "gemini --resume {session} -p {prompt}"
    ),
    "opencode": RealAgent(("opencode-ai@1.19.5",), "m1", opencode, "opencode run --session {session} {prompt}"),
    "pi": RealAgent(
        ("pi-acp@0.0.34", "@earendil-works/pi-coding-agent@1.12.0"), "m1", pi, "pi --session {session} -p {prompt}"
    ),
}
