"""The agents that have a short name."""

from msgspec import Struct


class Preset(Struct, frozen=True):
    command: tuple[str, ...]
    packages: str
    login: str
    # The oldest Node.js that it runs on. Empty for a native program.
    oldest_node: tuple[int, ...] = ()


# The adapters for Claude and Codex bring their agent along, but do not put its command on PATH.
PRESETS = {
    "claude": Preset(
        ("claude-agent-acp",), "@agentclientprotocol/claude-agent-acp", "run `claude-agent-acp --cli auth login`", (22,)
    ),
    "codex": Preset(
        ("codex-acp",),
        "@agentclientprotocol/codex-acp",
        "run `codex-acp cli login`, with `--with-api-key` to pipe in a key",
        (22, 15),
    ),
    "gemini": Preset(("gemini", "--acp"), "@google/gemini-cli", "run `gemini` and sign in", (20,)),
    "opencode": Preset(("opencode", "acp"), "opencode-ai", "run `opencode auth login`"),
    "pi": Preset(("pi-acp",), "pi-acp @earendil-works/pi-coding-agent", "run `pi` and type /login", (22, 19)),
}
