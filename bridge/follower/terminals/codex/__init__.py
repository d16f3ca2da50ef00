"""Codex's terminal, which is a client of Codex's own daemon. Threadline is a second client, and installs nothing.

The launcher runs `watcher`, which starts a follower for each terminal that the daemon tells of.
"""
