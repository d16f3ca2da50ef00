"""A reader for each agent's log. Those that keep a file for each session are listed in `sessions.SESSION_READERS`."""
