"""What the HTTP server and the other actors tell a Profile actor."""

from dataclasses import dataclass, field

from msgspec import Struct

from bridge.leader.reply import Reply
from bridge.protocol.methods import DeleteView, EditView, LeaderMethod, SendView
from routing.callers import Caller
from routing.calls import ApiCall
from routing.methods import Effect, Proxied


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
            return self.action.effect in (Effect.SEND, Effect.CHANGE)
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


class ReportStored(Struct, frozen=True):
    """A SessionAggregator has stored a report, or priced old calls. The reply waits for the budgets' verdict."""

    seat_id: int
    calls: int
    reply: Reply
