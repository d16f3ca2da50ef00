"""What Pykka leaves to its users: an address that outlives a crash."""

import queue
import sys
import threading
import time
import traceback
from abc import abstractmethod
from collections.abc import Callable, Container
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

import pykka
from msgspec import Struct

from bridge.errors import ThreadlineError
from bridge.text import redact
from routing.calls import Json

M = TypeVar("M")

ASK_TIMEOUT = 10.0
# No actor waits on the network, so a message should take milliseconds.
STUCK_SECONDS = 2.0


class Started(Struct, frozen=True):
    """Every actor's first message. Pykka reports a failure here, and would not report one in `on_start`."""


class Tick(Struct, frozen=True):
    pass


class Address(Generic[M]):
    """Reaches whichever actor fills a role now. While none does, messages wait for the next."""

    def __init__(
        self,
        actor: "type[Actor[M]]",
        name: str,
        *args: object,
        on_crash: "Callable[[Address[Any]], object]",
        parent: "Address[Any] | None" = None,
    ) -> None:
        self.kind = actor.__name__
        self.name = name
        self.restarts = 0
        self.last_error: str | None = None
        self._start = partial(actor.start, self, *args)
        self._on_crash = on_crash
        self._parent = parent
        self._lock = threading.Lock()
        self._ref: pykka.ActorRef[Any] | None = None
        self._backlog: list[M] = []
        self._is_closed = False
        # Written by the actor and read by anyone, so that `inspect` need not wait for a stuck one.
        self.state = "starting"
        self.thread_id = 0
        self.handling: tuple[type, float] | None = None

    @property
    def is_alive(self) -> bool:
        return self._ref is not None and self._ref.is_alive()

    @property
    def mailbox(self) -> int:
        inbox: Any = self._ref and self._ref.actor_inbox
        return len(self._backlog) + (inbox.qsize() if inbox else 0)

    @property
    def busy_seconds(self) -> float:
        handling = self.handling
        return time.monotonic() - handling[1] if handling else 0.0

    @property
    def is_stuck(self) -> bool:
        return self.busy_seconds >= STUCK_SECONDS

    def launch(self) -> "Address[M]":
        with self._lock:
            if not self._is_closed and not self.is_alive:
                self._ref = self._start()
                for message in (Started(), *self._backlog):
                    self._ref.tell(message)
                self._backlog.clear()
        return self

    def tell(self, message: M) -> bool:
        """False once the address is closed, when nobody will read it."""
        with self._lock:
            if self._is_closed:
                return False
            if self._ref:
                with suppress(pykka.ActorDeadError):
                    self._ref.tell(message)
                    return True
            if not isinstance(message, Tick):
                self._backlog.append(message)
            return True

    def ask(self, message: M, timeout: float = ASK_TIMEOUT) -> Any:
        try:
            if ref := self._ref:
                return ref.ask(message, timeout=timeout)
        except (pykka.ActorDeadError, pykka.Timeout):
            pass
        raise ThreadlineError(f"the {self.kind} actor is not answering; see `threadline inspect`")

    def close(self) -> None:
        """Stops the actor for good, once it has handled what is in its mailbox."""
        with self._lock:
            self._is_closed = True
            if self._ref:
                self._ref.stop(block=False)

    def crashed(self, error: BaseException | None, inbox: "queue.SimpleQueue[Any]") -> None:
        """Only the message that caused the crash is lost. Pykka would drop the ones behind it too."""
        with self._lock:
            envelopes = [inbox.get() for _ in range(inbox.qsize())]
            self._backlog[:0] = [each.message for each in envelopes if each.reply_to is None]
            for asked in (each for each in envelopes if each.reply_to is not None):
                inbox.put(asked)
            self.restarts += 1
            self.last_error = redact(f"{type(error).__name__}: {error}")[:200]
            self.state = "restarting"
        self._on_crash(self)

    def snapshot(self, store_holders: Container[int] = ()) -> Json:
        """The threads that hold a store's lock tell the actor that is at fault from those that wait for it."""
        return {
            "kind": self.kind,
            "name": self.name,
            "parent": self._parent and {"kind": self._parent.kind, "name": self._parent.name},
            "alive": self.is_alive,
            "mailbox": self.mailbox,
            "restarts": self.restarts,
            "state": self.state,
            "last_error": self.last_error,
            "busy_seconds": round(self.busy_seconds, 3),
            "stuck": self._whereabouts(store_holders) if self.is_stuck else None,
        }

    def _whereabouts(self, store_holders: Container[int]) -> Json | None:
        """Names only: a message's fields, and a frame's variables, may hold what was said."""
        handling, top = self.handling, sys._current_frames().get(self.thread_id)
        if not handling or not top:
            return None
        places = ((frame.f_globals.get("__name__", ""), line) for frame, line in traceback.walk_stack(top))
        ours = (f"{module}:{line}" for module, line in places if module.startswith(("actors.", "bridge.", "routing.")))
        return {"message": handling[0].__name__, "at": next(ours, None), "holds_store": self.thread_id in store_holders}


class Actor(pykka.ThreadingActor, Generic[M]):
    # The leader drains on its own terms, and no forgotten actor may then keep the process alive.
    use_daemon_thread = True

    def __init__(self, address: Address[M]) -> None:
        super().__init__()
        self.address = address

    @staticmethod
    def _create_actor_inbox() -> "queue.SimpleQueue[Any]":
        """Pykka's hook for new kinds of actor. Its own queue costs a proxied call a twentieth more."""
        return queue.SimpleQueue()

    def on_start(self) -> None:
        self.address.thread_id = threading.get_ident()

    def on_receive(self, message: M) -> object:
        self.address.handling = type(message), time.monotonic()
        try:
            return self.handle(message)
        finally:
            self.address.handling = None

    @abstractmethod
    def handle(self, message: M) -> object: ...

    def release(self) -> None:
        """Lets go of workers and callers. Pykka calls different hooks for a stop and a crash, and this follows both."""

    def on_stop(self) -> None:
        self.release()

    def on_failure(self, exception_type: object, exception_value: BaseException | None, traceback: object) -> None:
        try:
            self.release()
        finally:
            assert isinstance(self.actor_inbox, queue.SimpleQueue)
            self.address.crashed(exception_value, self.actor_inbox)
