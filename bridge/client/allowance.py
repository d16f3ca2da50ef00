"""What a follower needs in order to hold itself to a spend cap while the leader is away."""

from msgspec import Struct


class Allowance(Struct, frozen=True):
    paused: bool = False
    reason: str | None = None
    # None with no cap. The share is this follower's part of what is left, where others are at work under the same cap.
    left_usd: float | None = None
    share_usd: float | None = None
