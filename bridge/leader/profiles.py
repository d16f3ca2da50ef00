"""How the event loop reaches the actors, without ever blocking on one."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol

from msgspec import Struct

from bridge.costs.prices import Prices
from bridge.home import Home
from bridge.leader.diagnostics import Diagnostics
from bridge.leader.messages import Action, Credential, GiveUp, Reply, Request
from bridge.protocol.envelope import unwrap
from routing.calls import ApiCall, Json
from routing.failures import restarting


class RunningProfile(Struct, frozen=True):
    name: str
    spool: Path
    database: Path
    diagnostics: Diagnostics
    raw_call_wait: float
    # To the present Profile actor, since a request can outlast the one that ran when it came.
    tell: Callable[[Request | GiveUp], bool]
    is_stuck: Callable[[], bool]


class Profiles(Protocol):
    home: Home

    def for_key(self, key: str) -> RunningProfile: ...

    def named(self, name: str) -> RunningProfile | None: ...

    def running(self) -> Sequence[RunningProfile]: ...

    def problems(self) -> dict[str, str | None]: ...

    def reload(self) -> str | None: ...

    def actors(self) -> list[Json]: ...

    def prices(self) -> Prices: ...


def ask(
    profile: RunningProfile,
    credential: Credential,
    action: Action,
    parts: list[ApiCall] | None = None,
    name: str | None = None,
    patience: float | None = None,
) -> "asyncio.Future[Json]":
    """Cancelling the future, as a hang-up does, tells the Profile that the caller has given up."""
    loop = asyncio.get_running_loop()
    answer: asyncio.Future[Json] = loop.create_future()
    reply = Reply(
        lambda envelope: loop.call_soon_threadsafe(lambda: None if answer.done() else answer.set_result(envelope))
    )
    if not profile.tell(Request(credential, action, reply, parts or [], name)):
        reply.refuse(restarting())
    timer = None if patience is None else loop.call_later(patience, profile.tell, GiveUp(reply))

    def on_done(_: object) -> None:
        if timer:
            timer.cancel()
        if answer.cancelled():
            reply.has_hung_up = True
            profile.tell(GiveUp(reply))

    answer.add_done_callback(on_done)
    return answer


async def result_of(profile: RunningProfile, credential: Credential, action: Action) -> Any:
    """Raises the Profile's refusal, if that is its answer."""
    envelope = await ask(profile, credential, action)
    return unwrap(envelope.get("error_code", 200), envelope)
