"""Keeping an installation healthy: checks, logs, backups, and running with no terminal."""
