"""Keeping an installation healthy: token setup, checks, logs, backups and system services."""
