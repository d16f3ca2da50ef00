"""The agents that have a short name."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Preset:
    command: tuple[str, ...]
    packages: str
    login: str
    # Said when the agent does not start, for a cause that its own error hides.
    caveat: str = ""


PRESETS = {
    "claude": Preset(("claude-agent-acp",), "@agentclientprotocol/claude-agent-acp", "run `claude` and type /login"),
    "codex": Preset(("codex-acp",), "@zed-industries/codex-acp", "run `codex login`"),
    "gemini": Preset(("gemini", "--acp"), "@google/gemini-cli", "run `gemini` and sign in"),
    "opencode": Preset(("opencode", "acp"), "opencode-ai", "run `opencode auth login`"),
    "pi": Preset(
        ("pi-acp",),
        "pi-acp @earendil-works/pi-coding-agent",
        "run `pi` and type /login",
        "Pi needs Node.js 22.19 or later",
    ),
}
