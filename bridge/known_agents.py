"""One record for each coding agent that is known by name: how to run it, and how to learn what it spends."""

from collections.abc import Mapping
from typing import NamedTuple


class KnownAgent(NamedTuple):
    """It is no Struct, since every command imports this as it starts, and not all of them need msgspec."""

    # The module in `bridge.usage.formats` and the class that read its log. It is imported only when it is needed.
    log: str

    # What its short name runs. With no command it has no short name, and only its log is read.
    command: tuple[str, ...] = ()
    install: str = ""
    login: str = ""
    # The oldest Node.js that it runs on. Empty for a native program.
    oldest_node: tuple[int, ...] = ()
    # They come between the agent's own command and a session's id, to open that session in a terminal.
    resume_words: tuple[str, ...] = ("--resume",)
    # What it calls itself in `initialize`, in lower case.
    own_name: str = ""
    # Its short name sets those of these that the user has not.
    variables: Mapping[str, str] = {}

    # For one that acts unasked as it comes: the mode that it starts in with the mode to change that to, or else the
    # variable that takes permission rules in OpenCode's form.
    asking_modes: Mapping[str, str] = {}
    permission_variable: str = ""

    # Whether it is Claude's adapter, which gives its totals and takes a limit.
    has_totals: bool = False
    # For an agent whose telemetry is read: the longest that it holds an event back, in seconds.
    telemetry_delay: float | None = None
    # Where the `usage` in its reply to a prompt sums that turn: the keys that add up to all of its input.
    reply_input: tuple[str, ...] = ()
    # How many seconds early its log may date a call, by rounding down.
    time_rounding: float = 0.0
    # Whether a new process goes on from the running cost that the last one stated.
    keeps_cost: bool = False


# Each key is also the `source` in `threadline usage`.
KNOWN_AGENTS = {
    # The adapters for Claude and Codex bring their agent along, but do not put its command on PATH.
    "claude": KnownAgent(
        log="claude:ClaudeReader",
        command=("claude-agent-acp",),
        install="npm install -g @agentclientprotocol/claude-agent-acp",
        login="run `claude-agent-acp --cli auth login`",
        oldest_node=(22,),
        own_name="@agentclientprotocol/claude-agent-acp",
        has_totals=True,
    ),
    "codex": KnownAgent(
        log="codex:CodexReader",
        command=("codex-acp",),
        install="npm install -g @agentclientprotocol/codex-acp",
        login="run `codex-acp cli login`, with `--with-api-key` to pipe in a key",
        oldest_node=(22, 15),
        resume_words=("resume",),
        own_name="@agentclientprotocol/codex-acp",
        telemetry_delay=0.4,
        reply_input=("inputTokens", "cachedReadTokens", "cachedWriteTokens"),
    ),
    "copilot": KnownAgent(
        log="copilot:CopilotReader",
        command=("copilot", "--acp"),
        install="npm install -g @github/copilot",
        login="run `copilot login`",
        own_name="copilot",
    ),
    "gemini": KnownAgent(
        log="gemini:GeminiReader",
        command=("gemini", "--acp"),
        install="npm install -g @google/gemini-cli",
        login="run `gemini` and sign in",
        oldest_node=(20,),
        own_name="gemini-cli",
        telemetry_delay=1.2,
        reply_input=("inputTokens",),
    ),
    "goose": KnownAgent(
        log="goose:GooseReader",
        command=("goose", "acp"),
        install="npm install -g @aaif/goose-acp",
        login="run `goose configure`",
        resume_words=("session", "--resume", "--session-id"),
        own_name="goose",
        asking_modes={"auto": "smart_approve"},
        time_rounding=1.0,
    ),
    # It speaks ACP, but runs most commands unasked in every mode.
    "hermes": KnownAgent(log="hermes:HermesReader"),
    "kilo": KnownAgent(
        log="opencode:KiloReader",
        command=("kilo", "acp"),
        install="npm install -g @kilocode/cli",
        login="run `kilo auth login`",
        resume_words=("--session",),
        own_name="kilo",
        permission_variable="KILO_PERMISSION",
        keeps_cost=True,
    ),
    "kimi": KnownAgent(
        log="kimi:KimiReader",
        command=("kimi", "acp"),
        install="npm install -g @moonshot-ai/kimi-code",
        login="run `kimi login`",
        oldest_node=(24, 15),
        resume_words=("--session",),
        own_name="kimi code cli",
        # It does without an MCP server for the whole session if that takes over two seconds to start.
        variables={"KIMI_MCP_STARTUP_WAIT_MS": "15000"},
    ),
    # Its ACP command is no agent, but a link to a gateway that must be running, with a workspace of its own.
    "openclaw": KnownAgent(log="openclaw:OpenClawReader"),
    "opencode": KnownAgent(
        log="opencode:OpenCodeReader",
        command=("opencode", "acp"),
        install="npm install -g opencode-ai",
        login="run `opencode auth login`",
        resume_words=("--session",),
        own_name="opencode",
        permission_variable="OPENCODE_PERMISSION",
        keeps_cost=True,
    ),
    "pi": KnownAgent(
        log="pi:PiReader",
        command=("pi-acp",),
        install="npm install -g pi-acp @earendil-works/pi-coding-agent",
        login="run `pi` and type /login",
        oldest_node=(22, 19),
        resume_words=("--session",),
        own_name="pi-acp",
    ),
    "qwen": KnownAgent(
        log="qwen:QwenReader",
        command=("qwen", "--acp"),
        install="npm install -g @qwen-code/qwen-code",
        login="run `qwen` and type /auth",
        oldest_node=(22,),
        own_name="qwen-code",
        asking_modes={"auto": "default"},
    ),
}
SHORT_NAMES = {name: agent for name, agent in KNOWN_AGENTS.items() if agent.command}
