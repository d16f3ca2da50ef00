"""What the HTTP server and a profile's actors tell each other, and the way back to a caller that waits."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from msgspec import Struct

from bridge.cards.events import Report
from bridge.database.connection import Commits
from bridge.leader.store.spend import Origin
from bridge.protocol.envelope import failure, success
from bridge.protocol.methods import DeleteView, EditView, LeaderMethod, SendView
from routing.callers import Caller
from routing.calls import ApiCall, Json
from routing.failures import Refusal
from routing.methods import Proxied
from routing.targets import Target


class Reply:
    """To a caller whose HTTP request is being held. Any thread may answer. The first answer counts."""

    def __init__(self, deliver: Callable[[Json], object] = lambda _: None) -> None:
        self._deliver = deliver
        self.is_sent = self.has_hung_up = False
        # What the caller is shown of a result.
        self.rewrite: Callable[[object], object] | None = None
        # Run by the Profile actor when the caller hangs up or has waited as long as it said it would.
        self.on_give_up: Callable[[], object] = lambda: None

    def send(self, envelope: Json) -> None:
        if not self.is_sent:
            self.is_sent = True
            rewritten = {"result": self.rewrite(envelope["result"])} if self.rewrite and envelope["ok"] else {}
            self._deliver(envelope | rewritten)

    def succeed(self, result: object) -> None:
        self.send(success(result))

    def refuse(self, refusal: Refusal) -> None:
        self.send(failure(refusal))


# To a Profile actor.


@dataclass(frozen=True, slots=True)
class Credential:
    # None for the operator, whose secret the HTTP server has checked.
    key: str | None = field(repr=False)
    as_guest: bool = False
    name: str | None = None


class Download(Struct, frozen=True):
    alias: str


class CheckKey(Struct, frozen=True):
    """Asked before a large body is read, and before a refusal says more than "Unauthorized"."""


Action = LeaderMethod | Proxied | Download | CheckKey


@dataclass(frozen=True, slots=True)
class Request:
    credential: Credential
    action: Action = field(repr=False)
    reply: Reply
    parts: list[ApiCall] = field(default_factory=list, repr=False)
    # The caller's name for the operation, under which it may ask again.
    name: str | None = None

    @property
    def method(self) -> str:
        if isinstance(self.action, Proxied):
            return self.action.call.method
        name = type(self.action).__name__
        return name[0].lower() + name[1:]

    @property
    def is_answered_after_transport(self) -> bool:
        if isinstance(self.action, Proxied):
            return self.action.effect.is_queued
        return isinstance(self.action, SendView | EditView | DeleteView)

    @property
    def scope_kind(self) -> str:
        scope = getattr(self.action, "scope", "handle" if hasattr(self.action, "handle") else "instance")
        return scope if isinstance(scope, str) else "target"


class GiveUp(Struct, frozen=True):
    reply: Reply


@dataclass(frozen=True, slots=True)
class Admitted(Request):
    """A request as a feature gets it: its caller is known, and its name is one that no other caller can use."""

    caller: Caller = field(kw_only=True)
    # For a launcher's method, the name of that launcher.
    launcher: str = field(default="", kw_only=True)


class ReportStored(Struct, frozen=True):
    """A SessionAggregator has stored a report, or priced old calls. The reply waits for the budgets' verdict."""

    seat_id: int
    calls: int
    reply: Reply


# From a profile's objects to its other actors.


@dataclass(frozen=True, slots=True, eq=False)
class DirectCall:
    """A call that is not stored. It is not made if its caller's generation has ended."""

    call: ApiCall
    caller: Caller | None = None
    reply: Reply = field(default_factory=Reply)


class DirectDownload(Struct, frozen=True, eq=False):
    file_path: str
    caller: Caller
    reply: Reply


class Wake(Struct, frozen=True):
    """There may be work in the store for this seat's TargetQueue."""

    seat_id: int


class ShowStatus(Struct, frozen=True):
    """Typing or a draft, which is not stored."""

    seat_id: int
    status: DirectCall


class Favour(Struct, frozen=True):
    """The owner has just used this thread, so its cards come first."""

    target: Target


class StoreReport(Struct, frozen=True):
    seat_id: int
    caller: Caller
    report: Report
    origin: Origin
    # The request's own name, which makes a repeat of it harmless even if its events have no ids.
    name: str | None
    reply: Reply


class Redraw(Struct, frozen=True):
    seat_id: int


Signal = Wake | ShowStatus | Favour | DirectCall | DirectDownload | StoreReport | Redraw


class Actors(Struct, frozen=True):
    commits: Commits
    deliver: Callable[[Signal], object]

    def tell(self, signal: Signal) -> None:
        """Once the present transaction has committed."""
        self.commits.after_commit(partial(self.deliver, signal))
