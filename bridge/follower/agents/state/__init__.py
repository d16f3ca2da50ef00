"""The state machines for restarts, sessions, turns and chat commands. They have no I/O, thread or timer."""
