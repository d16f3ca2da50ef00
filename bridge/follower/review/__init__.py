"""Reviewing and finishing an agent's work from the chat. It knows of git and of the thread, and nothing of ACP."""
