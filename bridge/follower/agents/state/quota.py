"""The subscription's quota: one warning near a limit, and at the limit a wait that ends by itself.

Only a prompt that is refused begins a wait, since an agent may go on past a limit on credits or another model. Only
a prompt that is taken ends it for good.
"""

from msgspec.structs import replace

from bridge import backoff
from bridge.cards import events as activity
from bridge.cards.formats import day_and_time, escape
from bridge.cards.quota import meter_lines
from bridge.follower.agents import events
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.memory import QuotaWait, SessionMemory
from bridge.follower.agents.state.ports import Effects, QuotaDue

WARNING_PERCENT = 90
# A meter that falls this low is in a new window, whatever its time of reset says.
NEW_WINDOW_PERCENT = 50
MAX_WARNED = 16
# Timers stand still while a laptop sleeps, so the wall clock is looked at this often.
LOOK_SECONDS = 30.0
# A limit may be lifted early, and asking costs nothing.
READ_SECONDS = 600.0
# For a provider whose clock is a little behind ours.
MARGIN_SECONDS = 5.0
# A reset may be stated wrongly. Each try leaves a copy of the prompt in the conversation, so they are rare.
LONGEST_WAIT = 6 * 3600.0
# If another prompt is refused this long after a wait was due to end, that is a new wait, and rings again.
FORGET_SECONDS = 3600.0


class QuotaWatch:
    def __init__(self, effects: Effects, lifecycle: Lifecycle) -> None:
        self._effects = effects
        self._lifecycle = lifecycle
        # None until there is something to say. Claude knows of no meter before its first turn.
        self.for_card: activity.Quota | None = None
        self._read: events.QuotaRead | None = None
        self._read_at = 0.0
        self._is_look_due = False
        self._is_try_the_owners = False

    @property
    def _memory(self) -> SessionMemory:
        return self._lifecycle.memory

    @property
    def is_waiting(self) -> bool:
        return self._memory.quota_wait is not None and self._effects.now() < self._memory.quota_wait.try_at

    @property
    def reason(self) -> str:
        """Why it waits, as plain text."""
        return f"{wait.label} reached" if (wait := self._memory.quota_wait) and self.is_waiting else ""

    def status_lines(self) -> list[str]:
        """As HTML."""
        wait = self._memory.quota_wait
        meters = meter_lines(self.for_card, self._effects.now()) if self.for_card else []
        return [*meters, self._wait_words(wait)] if wait and self.is_waiting else meters

    def forget_readings(self) -> None:
        """They were another agent's."""
        self._read, self.for_card = None, activity.Quota([])

    def ask_agent(self) -> None:
        self._read_at = self._effects.now()
        self._lifecycle.submit(lambda acp: acp.read_quota())
        self._look_later()

    def take_reading(self, read: events.QuotaRead) -> None:
        self._read, wait = read, self._memory.quota_wait
        if read.meters or self.for_card:
            self._show(read)
        for meter in self._current_meters():
            self._warn_once(meter)
            if wait and meter.key == wait.meter_key and not meter.is_exhausted:
                self._try_now()

    def look(self) -> None:
        self._is_look_due = False
        if self.is_waiting and self._effects.now() >= self._read_at + READ_SECONDS:
            self.ask_agent()
        self._look_later()

    def note_choice(self, chosen: events.Chosen) -> None:
        """Agents do not say which pool a model draws on, so the way to find out is to try."""
        if chosen.category == "model" and not chosen.error and self.is_waiting:
            self._is_try_the_owners = True
            self._try_now()

    def note_success(self) -> None:
        """The model has answered."""
        self._is_try_the_owners = False
        if self._read:
            self._show(self._read)
        if self._memory.quota_wait:
            self._memory.quota_wait = None
            self._lifecycle.save()

    def is_used_up(self, limit: events.RateLimit) -> bool:
        """Too many requests in a minute are also a rate limit, but no meter says so."""
        return limit.is_quota or self._binding_meter(limit) is not None

    def begin_wait(self, turn_id: int, limit: events.RateLimit, error: str) -> tuple[str, bool]:
        """Returns the notice as HTML, which is empty if the owner knows already, and whether it should ring."""
        now, last, meter = self._effects.now(), self._memory.quota_wait, self._binding_meter(limit)
        if last and last.turn_id != turn_id and now > last.try_at + FORGET_SECONDS:
            last = None
        stated = (limit.resets_at, meter and meter.resets_at)
        resets_at = next((each for each in stated if each and each > now), None)
        tries = last.tries + 1 if last else 1
        seconds = backoff.delay(backoff.QUOTA, tries)
        if resets_at:
            # Later tries keep to the back-off too, since a provider may always say that its reset is seconds away.
            seconds = max(min(resets_at + MARGIN_SECONDS - now, LONGEST_WAIT), seconds if last else 0)
        label, key = (meter.label, meter.key) if meter else ("Usage limit", "")
        wait = self._memory.quota_wait = QuotaWait(turn_id, label, key, resets_at, now + seconds, tries)
        self._lifecycle.save()
        self._read_at, is_awaited, self._is_try_the_owners = now, self._is_try_the_owners, False
        self._look_later()
        if last and not is_awaited:
            return "", False
        lines = [self._wait_words(wait)]
        if not resets_at:
            lines.append(f"The agent said: {escape(error)}")
        if "model" in self._lifecycle.selectors:
            lines.append("Another /model may have room. Choosing one tries again at once.")
        return "\n".join(lines), last is None

    def _wait_words(self, wait: QuotaWait) -> str:
        until = "are tried again from time to time"
        if wait.resets_at:
            until = f"go on by themselves at the reset, {day_and_time(wait.resets_at)}"
        return f"⏸ {escape(wait.label)} reached. Prompts wait, and {until}."

    def _current_meters(self) -> list[events.Meter]:
        now = self._effects.now()
        return [each for each in (self._read.meters if self._read else ()) if (each.resets_at or now) >= now]

    def _binding_meter(self, limit: events.RateLimit) -> events.Meter | None:
        """A pool has room once its last meter resets. Unless the pool is named, the first to have room is tried."""
        exhausted = [each for each in self._current_meters() if each.is_exhausted and each.resets_at]
        by_reset = sorted(exhausted, key=_reset_time)
        last_of_pool = {each.pool_id: each for each in by_reset if limit.pool_id in ("", each.pool_id)}
        return min(last_of_pool.values(), key=_reset_time, default=None)

    def _warn_once(self, meter: events.Meter) -> None:
        """A meter that is used up needs no warning, since the wait has a notice of its own."""
        warned, used = self._memory.quota_warnings, meter.used_percent
        if used is None:
            return
        ends_at = warned.get(meter.key)
        is_warned = meter.key in warned and (ends_at is None or self._effects.now() < ends_at)
        if used < NEW_WINDOW_PERCENT and meter.key in warned:
            del warned[meter.key]
            self._lifecycle.save()
        elif used >= WARNING_PERCENT and not is_warned and (meter.key in warned or len(warned) < MAX_WARNED):
            warned[meter.key] = meter.resets_at
            self._lifecycle.save()
            if not meter.is_exhausted:
                reset = f" It resets {day_and_time(meter.resets_at)}." if meter.resets_at else ""
                self._effects.notify_html(f"🪫 {escape(meter.label)}: {int(used)}% used.{reset}")

    def _show(self, read: events.QuotaRead) -> None:
        meters = [
            activity.QuotaMeter(each.label, each.used_percent, each.resets_at, each.is_exhausted)
            for each in read.meters[: activity.MAX_METERS]
        ]
        self.for_card = activity.Quota(meters, self._lifecycle.program.agent_name.capitalize(), read.account)

    def _try_now(self) -> None:
        if (wait := self._memory.quota_wait) and self.is_waiting:
            self._memory.quota_wait = replace(wait, try_at=self._effects.now())
            self._lifecycle.save()

    def _look_later(self) -> None:
        if (wait := self._memory.quota_wait) and self.is_waiting and not self._is_look_due:
            self._is_look_due = True
            self._effects.remind(min(LOOK_SECONDS, wait.try_at - self._effects.now()), QuotaDue())


def _reset_time(meter: events.Meter) -> float:
    return meter.resets_at or 0.0
