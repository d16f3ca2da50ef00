"""What the state machines need of the way to an agent, which is ACP or the agent's own terminal."""

from collections.abc import Callable, Coroutine
from typing import Protocol

from bridge.follower.agents.events import Category, FormAction, Option
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.agents.wanted_session import WantedSession
from routing.calls import Json


class Controls(Protocol):
    """What comes of a call is reported as events."""

    async def prompt(self, prompt: Prompt) -> None: ...

    async def steer(self, prompt: Prompt) -> None: ...

    async def cancel(self) -> None: ...

    async def decide(self, request_id: str, option: Option | None) -> None: ...

    async def answer_form(self, request_id: str, action: FormAction, content: Json) -> None: ...

    async def switch(self, wanted: WantedSession) -> None: ...

    async def reopen(self, wanted: WantedSession) -> None: ...

    async def choose(self, category: Category, option: Option) -> None: ...

    async def list_sessions(self) -> None: ...

    async def read_quota(self) -> None: ...


Job = Callable[[Controls], Coroutine[None, None, None]]


class Link(Protocol):
    """Neither method waits."""

    def submit(self, job: Job) -> None:
        """Jobs begin in order, and none waits for another to end."""

    def end(self) -> None: ...
