"""An MCP server that gives any agent one thread: to write in, to ask in and, while nobody else does, to read."""
