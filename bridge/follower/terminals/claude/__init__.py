"""Claude Code's terminal, reached through a plugin that runs inside it."""
