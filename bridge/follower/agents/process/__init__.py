"""An agent's process: its environment, the checks before it starts, and how it is ended."""
