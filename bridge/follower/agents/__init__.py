"""Runs a coding agent that speaks the Agent Client Protocol, and words what it does for a chat."""
