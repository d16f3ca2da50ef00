"""What the leader's own methods return. They travel as JSON objects with these fields."""

from msgspec import UNSET, Struct, UnsetType

from bridge.protocol.views import Handle
from routing.calls import Json


class Attached(Struct, frozen=True):
    name: str
    # None if the caller's key already belongs to a generation.
    key: str | None
    generation: str | None
    has_thread: bool = True


class PostStatus(Struct, frozen=True):
    """A delivered post has a `handle`. One that still waits has a `problem`, which is None if it will mend itself."""

    delivered: bool
    handle: Handle | UnsetType | None = UNSET
    problem: str | UnsetType | None = UNSET


class TurnRecord(Struct, frozen=True):
    id: int
    state: str
    messages: list[Json]


class NameRecord(Struct, frozen=True):
    name: str
    # No follower, key or other machine has it, so a terminal may take it.
    is_free: bool
    note: Json


class Verdict(Struct, frozen=True, omit_defaults=True):
    state: str
    option: int | None
    # The toggles that were on.
    picked: tuple[int, ...] = ()


class CapStatus(Struct, frozen=True):
    """What a follower needs to know in order to stop by itself. The amounts are None if no cap is on it."""

    paused: bool = False
    reason: str | None = None
    left_usd: float | None = None
    # This follower's part of what is left, where others are at work under the same cap.
    share_usd: float | None = None


class ActivityStatus(CapStatus, frozen=True):
    cursor: str | None = None


class BotStatus(Struct, frozen=True):
    """The fields of `getStatus` that commands read."""

    mode: str
    owner: str | None
    problem: str | None


class PairingLink(Struct, frozen=True):
    code: str
    link: str


class PairingStatus(Struct, frozen=True):
    # None while the code is open.
    paired_with: str | None
    has_threads: bool = False
    problem: str | None = None


class DayCost(Struct, frozen=True):
    cost_usd: float | None
    inexact_calls: int
    is_lower_bound: bool = False


class FollowerPlace(Struct, frozen=True):
    name: str
    chat_id: int | None
    thread_id: int | None
    generation: str | None
    pid: int | None
    live: bool
    inbox: int
    outbox: int


class IssuedKey(FollowerPlace, frozen=True):
    key: str


class FollowerStatus(FollowerPlace, frozen=True):
    key_created_at: float | None
    state: str
    turns: int
    today: DayCost | None


class CapFigures(Struct, frozen=True):
    # None for the cap that all followers share.
    follower: str | None
    period: str
    limit_usd: float
    spent_usd: float | None
    reached: bool
    uncounted: int
    is_lower_bound: bool


class AwaitedPrice(Struct, frozen=True):
    follower: str
    model: str | None


class BudgetSummary(Struct, frozen=True):
    caps: list[CapFigures]
    exempt: list[str]
    silent: list[str]
    unmatched: list[str]
    missing_prices: list[AwaitedPrice]


class ScheduleSummary(Struct, frozen=True):
    id: int
    name: str
    rule: str
    time_zone: str | None
    # None while it waits for the owner to say whether it should go on.
    next_run_at: float | None
    text: str
