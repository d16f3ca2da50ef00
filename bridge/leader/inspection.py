"""The report behind `inspect`, the dashboard and the metrics. It takes no lock, so a stuck actor cannot hold it up."""

import asyncio
import time
from contextlib import suppress

from bridge.election.leader_record import LeaderRecord
from bridge.leader.messages import Credential
from bridge.leader.profiles import Directory, result_of
from bridge.protocol.methods import GetStatus
from routing.calls import Json
from routing.failures import Refusal

STATUS_TIMEOUT = 2.0
_UNANSWERED: Json = {
    "answering": False,
    "followers": [],
    "caps": [],
    "chats": [],
    "failures": [],
    "unknown_outcomes": [],
}


class Inspection:
    def __init__(self, directory: Directory, notice: LeaderRecord) -> None:
        self._directory = directory
        self._leader = {"pid": notice.pid, "epoch": notice.epoch, "url": notice.url}
        self._started_at = time.time()

    async def report(self) -> Json:
        problems = self._directory.profiles()
        profiles = await asyncio.gather(*(self._profile(name, problem) for name, problem in problems.items()))
        followers = [{"profile": each["name"], **follower} for each in profiles for follower in each.pop("followers")]
        return {
            "leader": self._leader | {"uptime_seconds": round(time.time() - self._started_at, 1)},
            "actors": self._directory.actors(),
            "followers": followers,
            "profiles": profiles,
        }

    async def _profile(self, name: str, problem: str | None) -> Json:
        return {"name": name, **_UNANSWERED, **await self._status(name, problem)}

    async def _status(self, name: str, problem: str | None) -> Json:
        if (door := self._directory.door_for_profile(name)) is None:
            return {"problem": problem}
        # Asking a Profile that is known to be stuck would only cost time, and fill its mailbox.
        if not door.is_stuck:
            with suppress(TimeoutError, Refusal):
                status: Json = await asyncio.wait_for(result_of(door, Credential(None), GetStatus()), STATUS_TIMEOUT)
                return status | {"answering": True}
        return door.diagnostics.snapshot() | {"problem": "its Profile actor is not answering"}
