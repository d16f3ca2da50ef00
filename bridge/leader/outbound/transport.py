"""The transport that a worker is given. It tells the Leader actor of whatever concerns more than the one call."""

from collections.abc import Callable

from msgspec import Struct

from bridge.leader.jobs import retry_until_stored
from bridge.leader.store.bot import BotTable
from bridge.telegram.api import BotApi
from routing.calls import Accepted, ApiCall, Json, NotSent, Outcome, Rejected, Throttled, describe
from routing.pacer import Demand


class Silence(Struct, frozen=True):
    """A 429. One on typing or a draft says nothing about messages."""

    chat_id: int
    seconds: float
    statuses_only: bool


class ModeKnown(Struct, frozen=True):
    """Telegram has just said whether Threaded Mode is on."""


class Leaving(Struct, frozen=True):
    """A job's first call is about to be made. The pacer counts it from now."""

    demand: Demand


class WatchedTransport(Struct):
    """For one job, or without a `demand` for one call that is not paced."""

    api: BotApi
    bot: BotTable
    identify: Callable[[Json], object]
    tell: Callable[[Silence | ModeKnown | Leaving], object]
    demand: Demand | None = None
    has_left: bool = False

    def call(self, call: ApiCall) -> Outcome:
        if self.demand and not self.has_left:
            self.has_left = True
            self.tell(Leaving(self.demand))
        match outcome := self.api.call(call):
            case Throttled(seconds) if chat_id := call.params.get("chat_id"):
                self.tell(Silence(chat_id, seconds, statuses_only=call.is_status))
                if not call.is_status:
                    retry_until_stored(lambda: self.bot.silence(chat_id, seconds))
            case Accepted(dict(bot)) if call.method == "getMe":
                self.identify(bot)
                self.tell(ModeKnown())
        return outcome

    def download(self, file_path: str) -> Outcome:
        return self.api.download(file_path)

    def check_mode(self) -> Outcome | None:
        """A Classic send would land in All if the mode had been switched. Returns what stopped the check, if any."""
        match outcome := self.call(ApiCall("getMe")):
            case Accepted():
                return None
            case Rejected(bars_the_chat=True):
                return outcome
            case _:
                return NotSent(describe(outcome))
