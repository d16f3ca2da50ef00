"""Decorators by which an object says what it handles. Dispatch, Telegram's menu and /help are derived from them."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from msgspec import Struct

F = TypeVar("F", bound=Callable[..., Any])
D = TypeVar("D", bound="Declaration")


class Declaration(Struct, frozen=True):
    def __call__(self, handler: F) -> F:
        vars(handler).setdefault("declarations", []).append(self)
        return handler


class OnCommand(Declaration, frozen=True):
    """A chat command. One with no `purpose` is not listed."""

    name: str
    purpose: str = ""
    is_in_menu: bool = True


class OnTap(Declaration, frozen=True):
    """A follower's button, whose data is `verb:number`."""

    verb: str


def declared(owner: object, kind: type[D]) -> Iterator[tuple[D, Callable[..., Any]]]:
    """Each declaration of that kind with its bound method, in the order of the source."""
    return ((declaration, getattr(owner, name)) for declaration, name in declared_in(type(owner), kind))


def declared_in(owner: type, kind: type[D]) -> Iterator[tuple[D, str]]:
    """Likewise for a class, with the method's name."""
    for name, member in vars(owner).items():
        for declaration in getattr(member, "declarations", ()):
            if isinstance(declaration, kind):
                yield declaration, name
