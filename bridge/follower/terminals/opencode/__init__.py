"""OpenCode's terminal. A plugin passes on the events of the server inside it, and makes our calls to that server."""
