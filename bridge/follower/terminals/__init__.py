"""Agents that run in their own terminals. Each gets the follower that any agent has, over a link of its own.

A kind of terminal is a subclass of `live_terminal.LiveTerminal`, and a `kind.TerminalKind` that is listed in `kinds`.
"""
