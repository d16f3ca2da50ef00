"""The SessionAggregator actor folds one follower's reports, and keeps its task card drawn."""

import math
import time
from typing import Any, assert_never

from msgspec import Struct

from actors import price_cache
from actors.base import Actor, Address, Started, Tick
from actors.leader.pool import Retire
from actors.timers import Alarm, Timers
from bridge.cards.timing import BriefCardTiming
from bridge.errors import StoreUnavailable
from bridge.leader.features.activity.aggregator import Aggregator
from bridge.leader.messages import Redraw, Reply, ReportStored, StoreReport
from bridge.leader.wiring import Wiring
from routing.failures import Refusal, restarting, unavailable

# A flood of reports is drawn no more often than this. Telegram would not show more anyway.
REDRAW_SECONDS = 0.2
# While more history is on its way, the total is too low to show. If it never comes, the card is drawn as it is.
HISTORY_SECONDS = 5.0
IDLE_SECONDS = 600.0


class PricesChanged(Struct, frozen=True):
    pass


Message = Started | Tick | StoreReport | Redraw | PricesChanged


class SessionAggregator(Actor[Message]):
    def __init__(
        self, address: Address[Message], seat_id: int, retire: Retire, wiring: Wiring, profile: Address[Any]
    ) -> None:
        super().__init__(address)
        self._seat_id = seat_id
        self._retire = retire
        self._aggregator = wiring.make(Aggregator, seat_id=seat_id)
        self._prices = wiring.get(price_cache.PriceService)
        self._profile = profile
        self._alarm = Alarm(wiring.get(Timers), address, Tick())
        self._brief_timing = BriefCardTiming(self._aggregator.setup.config.chat_rate)
        self._draw_at = math.inf
        self._drawn_at = self._active_at = self._history_until = -math.inf

    def handle(self, message: Message) -> None:
        now, prices = time.monotonic(), self._prices.board.prices
        match message:
            case Started():
                self._active_at = now
                self._prices.tell(price_cache.Watch(self.actor_urn, lambda: self.address.tell(PricesChanged())))
            case StoreReport(report=report):
                self._active_at = now
                self._fold(message)
                is_more_to_come = report.more or self._aggregator.awaits_description()
                self._history_until = now + HISTORY_SECONDS if is_more_to_come else now
                self._note_news(now)
            case PricesChanged():
                self._aggregator.settle(prices)
                self._profile.tell(ReportStored(self._seat_id, 0, Reply()))
                self._note_news(now)
            case Redraw():
                self._draw_at = now
            case Tick():
                pass
            case _:
                assert_never(message)
        due_at = min(self._draw_at, self._brief_timing.due_at)
        due_at = max(due_at, self._drawn_at + REDRAW_SECONDS, self._history_until)
        if due_at <= now:
            self._aggregator.redraw(prices)
            self._brief_timing.note_drawn(now)
            self._drawn_at = now
            self._draw_at = due_at = math.inf
        # Only this actor hears of a new price, and a follower that is paused for want of one would never wake it.
        if due_at == math.inf and now - self._active_at >= IDLE_SECONDS and not self._aggregator.awaits_prices():
            self._retire()
        self._alarm.set(min(due_at, now + IDLE_SECONDS))
        self.address.state = f"prices {prices.status}"

    def release(self) -> None:
        self._prices.tell(price_cache.Unwatch(self.actor_urn))

    def _note_news(self, now: float) -> None:
        self._brief_timing.note_report(now, is_at_work=self._aggregator.is_at_work())
        if not self._aggregator.has_brief_card():
            self._draw_at = now

    def _fold(self, submission: StoreReport) -> None:
        reply = submission.reply
        try:
            calls = self._aggregator.fold(submission, self._prices.board.prices)
        except Refusal as refusal:
            reply.refuse(refusal)
        except StoreUnavailable as error:
            reply.refuse(error.refusal)
        except Exception:
            reply.refuse(unavailable("the leader hit a bug and stored nothing; see its log", 500))
            raise
        else:
            if not self._profile.tell(ReportStored(self._seat_id, calls, reply)):
                reply.refuse(restarting())
