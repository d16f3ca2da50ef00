"""The real agents, each pointed at a mock model from a scratch home."""

import json
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import tomlkit

from tools.isolation import folder

FAST, LOG_HIDDEN, OWN_TELEMETRY, WEBSOCKETS = "fast mode", "log hidden", "own telemetry", "WebSockets"
BASIC_CHECKS = ("day", "bills")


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
    # Whether a second source counts all of its calls.
    has_witness: bool = False
    has_titles: bool = False
    has_subagents: bool = True
    has_worktrees: bool = False
    # It logs a call only once its tools have run, and never if they are cancelled.
    logs_after_tools: bool = False
    # The prompts that make it compact its context, and the mock's order for work that outlives a turn.
    compaction: tuple[str, ...] = ("/compact",)
    background_order: str = ""
    # The only checks that are written for it. Empty for all of them.
    checks: tuple[str, ...] = ()
    # Other ways to set it up. Each takes the mock's address, and may return another command.
    variants: Mapping[str, Callable[[str], tuple[str, ...] | None]] = field(default_factory=dict)


def claude(url, model):
    write(".claude", "settings.json", {"permissions": {"defaultMode": "default"}})
    quiet = switches("DISABLE_", "TELEMETRY AUTOUPDATER ERROR_REPORTING")
    quiet |= switches("CLAUDE_CODE_DISABLE_", "NONESSENTIAL_TRAFFIC OFFICIAL_MARKETPLACE_AUTOINSTALL")
    # Tool search would hide the MCP tools from a mock that does not look for them.
    own = {"CLAUDE_CODE_TMPDIR": str(folder(Path.home(), "claude-tmp")), "ENABLE_TOOL_SEARCH": "false"}
    return quiet | own | {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_MODEL": model}


def codex_provider(url):
    return {"name": "mock", "base_url": f"{url}/v1", "wire_api": "responses", "env_key": "OPENAI_API_KEY"}


def codex(url, model):
    settings = {
        "model": model,
        "model_provider": "mock",
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "features": {"plugins": False, "apps": False},
        "model_providers": {"mock": codex_provider(url)},
    }
    write(".codex", "config.toml", settings)
    return {"OPENAI_API_KEY": "dummy", "INITIAL_AGENT_MODE": "workspace-write"}


def gemini(url, model):
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "tools": {"useRipgrep": False},
        "model": {"name": model},
    }
    write(".gemini", "settings.json", settings)
    return {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}


def opencode(url, model, prefix="OPENCODE_"):
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {model: {"limit": {"context": 100_000, "output": 4000}}},
    }
    settings = {"share": "disabled", "model": f"mock/{model}", "enabled_providers": ["mock"]}
    quiet = switches(f"{prefix}DISABLE_", "AUTOUPDATE MODELS_FETCH DEFAULT_PLUGINS LSP_DOWNLOAD CLAUDE_CODE")
    quiet |= switches(prefix, "PURE DISABLE_EXTERNAL_SKILLS")
    return quiet | {f"{prefix}CONFIG_CONTENT": json.dumps(settings | {"provider": {"mock": provider}})}


def pi(url, model):
    provider = {"baseUrl": f"{url}/v1", "api": "openai-completions", "apiKey": "dummy", "models": [{"id": model}]}
    write(
        ".pi/agent",
        "settings.json",
        {"defaultProvider": "mock", "defaultModel": model, "compaction": {"keepRecentTokens": 1}},
    )
    write(".pi/agent", "models.json", {"providers": {"mock": provider}})
    return switches("PI_", "OFFLINE SKIP_VERSION_CHECK")


def copilot(url, model):
    provider = {"COPILOT_PROVIDER_BASE_URL": f"{url}/v1", "COPILOT_PROVIDER_API_KEY": "dummy"}
    return provider | {"COPILOT_OFFLINE": "true", "COPILOT_MODEL": model}


def goose(url, model):
    provider = {"GOOSE_PROVIDER": "openai", "OPENAI_HOST": url, "OPENAI_API_KEY": "dummy"}
    return provider | {"GOOSE_MODEL": model, "GOOSE_DISABLE_KEYRING": "1"}


def kimi(url, model):
    settings = {
        "default_model": model,
        "telemetry": False,
        "providers": {"mock": {"type": "openai", "base_url": f"{url}/v1", "api_key": "dummy"}},
        "models": {model: {"provider": "mock", "model": model, "max_context_size": 100_000}},
    }
    write(".kimi-code", "config.toml", settings)
    return {}


def qwen(url, model):
    settings = {
        "security": {"auth": {"selectedType": "openai"}},
        "general": {"enableAutoUpdate": False},
        "privacy": {"usageStatisticsEnabled": False},
        "model": {"generationConfig": {"contextWindowSize": 1_000_000}},
    }
    write(".qwen", "settings.json", settings)
    return {"OPENAI_API_KEY": "dummy", "OPENAI_BASE_URL": f"{url}/v1", "OPENAI_MODEL": model}


def claude_in_fast_mode(_):
    """Over ACP, Claude ignores its `fastMode` setting."""
    amend(".claude", "settings.json", env={"CLAUDE_CODE_EXTRA_BODY": json.dumps({"speed": "fast"})})


def codex_in_fast_mode(_):
    amend(".codex", "config.toml", service_tier="fast")


def hide_claudes_log(_):
    """As in a container: only the agent knows where its folder is."""
    hidden = folder(Path.home(), "hidden")
    (hidden / "settings.json").symlink_to(Path.home() / ".claude/settings.json")
    return ("env", f"CLAUDE_CONFIG_DIR={hidden}", "claude-agent-acp")


def codex_over_websockets(url):
    amend(".codex", "config.toml", model_providers={"mock": codex_provider(url) | {"supports_websockets": True}})


def codex_with_own_telemetry(url):
    amend(".codex", "config.toml", otel={"exporter": {"otlp-http": {"endpoint": f"{url}/v1/logs", "protocol": "json"}}})


def gemini_with_own_telemetry(url):
    amend(".gemini", "settings.json", telemetry={"enabled": True, "otlpEndpoint": url, "otlpProtocol": "http"})


def switches(prefix, names):
    return {prefix + name: "1" for name in names.split()}


def write(place, name, settings):
    dumps = tomlkit.dumps if name.endswith(".toml") else json.dumps
    (folder(Path.home(), place) / name).write_text(dumps(settings))


def amend(place, name, **changes):
    loads = tomllib.loads if name.endswith(".toml") else json.loads
    write(place, name, loads((Path.home() / place / name).read_text()) | changes)


AGENTS = {
    "claude": RealAgent(
        ("@agentclientprotocol/claude-agent-acp@0.117.1",),
        "claude-opus-5-5",
        claude,
        "claude-agent-acp --cli --resume {session} -p {prompt}",
        "ANTHROPIC_API_KEY",
        has_witness=True,
        has_titles=True,
        has_worktrees=True,
        background_order="mock later",
        variants={FAST: claude_in_fast_mode, LOG_HIDDEN: hide_claudes_log},
    ),
    # Codex adds a warning to every reply for a model that it does not know. It lets no second program into a session.
    "codex": RealAgent(
        ("@agentclientprotocol/codex-acp@2.14.1",),
        "gpt-5.5",
        codex,
        key_variable="OPENAI_API_KEY",
        has_witness=True,
        has_titles=True,
        background_order="mock background",
        variants={FAST: codex_in_fast_mode, WEBSOCKETS: codex_over_websockets, OWN_TELEMETRY: codex_with_own_telemetry},
    ),
    "gemini": RealAgent(
        ("@google/gemini-cli@0.72.0",),
        "gemini-3.8-flash",
        gemini,
        "gemini --resume {session} -p {prompt}",
        has_witness=True,
        # Its adapter has no command for this.
        compaction=("mock fill", "mock say after filling"),
        variants={OWN_TELEMETRY: gemini_with_own_telemetry},
    ),
    "opencode": RealAgent(
        ("opencode-ai@1.19.5",),
        "m1",
        opencode,
        "opencode run --session {session} {prompt}",
        has_titles=True,
        logs_after_tools=True,
    ),
    "pi": RealAgent(
        ("pi-acp@0.0.34", "@earendil-works/pi-coding-agent@1.12.0"),
        "m1",
        pi,
        "pi --session {session} -p {prompt}",
        has_subagents=False,
    ),
    "copilot": RealAgent(
        ("@github/copilot@1.0.102",),
        "m1",
        copilot,
        "copilot --resume {session} -p {prompt}",
        checks=BASIC_CHECKS,
    ),
    "goose": RealAgent(
        ("@aaif/goose-acp@1.50.0",),
        "m1",
        goose,
        "goose run --resume --session-id {session} -t {prompt}",
        has_titles=True,
        checks=BASIC_CHECKS,
    ),
    "kilo": RealAgent(
        ("@kilocode/cli@7.7.7",),
        "m1",
        partial(opencode, prefix="KILO_"),
        "kilo run --session {session} {prompt}",
        logs_after_tools=True,
        checks=BASIC_CHECKS,
    ),
    # It lets no second program into a session.
    "kimi": RealAgent(("@moonshot-ai/kimi-code@2.12.0",), "m1", kimi, checks=BASIC_CHECKS),
    "qwen": RealAgent(
        ("@qwen-code/qwen-code@0.35.1",),
        "m1",
        qwen,
        "qwen --resume {session} -p {prompt}",
        compaction=("mock fill", "mock say after filling"),
        checks=BASIC_CHECKS,
    ),
}
