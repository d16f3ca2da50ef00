from routing.failures import Refusal, unavailable
from routing.failures import ThreadlineError as ThreadlineError


class ConfigError(ThreadlineError):
    """The config is missing or wrong. The message names the file, the key and the fix."""


class StoreUnavailable(ThreadlineError):
    """The database cannot be used. Only a fault that `may_pass`, such as a full disk, is worth waiting out."""

    def __init__(self, problem: str, *, may_pass: bool = True) -> None:
        super().__init__(problem)
        self.may_pass = may_pass

    @property
    def refusal(self) -> Refusal:
        return unavailable(str(self), 507 if self.may_pass else 500)
