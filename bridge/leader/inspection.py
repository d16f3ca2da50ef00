"""The report behind `inspect`, the dashboard and the metrics. It takes no lock, so a stuck actor cannot hold it up."""

import asyncio
import time
from contextlib import suppress

from bridge.election.leader_record import LeaderRecord
from bridge.leader.messages import Credential
from bridge.leader.profiles import Profiles, result_of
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
    "dropped_parameters": [],
}


class Inspection:
    def __init__(self, profiles: Profiles, record: LeaderRecord) -> None:
        self._profiles = profiles
        self._leader = {"pid": record.pid, "epoch": record.epoch, "url": record.url}
        self._started_at = time.time()

    async def report(self) -> Json:
        problems = self._profiles.problems()
        statuses = await asyncio.gather(*(self._status(name, problem) for name, problem in problems.items()))
        reports = [{"name": name, **_UNANSWERED, **status} for name, status in zip(problems, statuses, strict=True)]
        followers = [{"profile": each["name"], **follower} for each in reports for follower in each.pop("followers")]
        return {
            "leader": self._leader | {"uptime_seconds": round(time.time() - self._started_at, 1)},
            "actors": self._profiles.actors(),
            "followers": followers,
            "profiles": reports,
        }

    async def _status(self, name: str, problem: str | None) -> Json:
        if (profile := self._profiles.named(name)) is None:
            return {"problem": problem}
        # Asking a Profile that is known to be stuck would only cost time, and fill its mailbox.
        if not profile.is_stuck():
            with suppress(TimeoutError, Refusal):
                status: Json = await asyncio.wait_for(result_of(profile, Credential(None), GetStatus()), STATUS_TIMEOUT)
                return status | {"answering": True}
        return profile.diagnostics.snapshot() | {"problem": "its Profile actor is not answering"}
