"""Second sources of what an agent has spent, to set against its log."""
