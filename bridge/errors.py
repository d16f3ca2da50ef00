from routing.failures import ThreadlineError

__all__ = ["ConfigError", "StoreUnavailable", "ThreadlineError"]


class ConfigError(ThreadlineError):
    """The config is missing or wrong. The message names the file, the key and the fix."""


class StoreUnavailable(ThreadlineError):
    """The database cannot be used, most often because the disk is full."""
