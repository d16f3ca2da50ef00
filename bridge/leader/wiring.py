"""Builds a profile's objects. Each one's fields name, by their types, the others that it needs."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar, cast, get_type_hints

from msgspec import Struct

from bridge.config import ProfileConfig
from bridge.costs.prices import Prices

T = TypeVar("T")


class ProfileSetup(Struct, frozen=True):
    """What features know of the config. It holds no token."""

    bot_id: str
    config: ProfileConfig
    config_file: Path
    spool: Path
    prices: Callable[[], Prices]


class Wiring:
    """Holds one object of each type, and makes one that is missing when it is first asked for."""

    def __init__(self, given: Mapping[type, object], classes: Sequence[type] = ()) -> None:
        """An abstract type stands for whichever of `classes` implements it."""
        self._objects = dict(given)
        self._classes = classes

    def get(self, kind: type[T]) -> T:
        if inspect.isabstract(kind):
            [kind] = (each for each in self._classes if issubclass(each, kind))
        if kind not in self._objects:
            self._objects[kind] = self.make(kind)
        return cast(T, self._objects[kind])

    def make(self, kind: type[T], **own: object) -> T:
        """A new one, for an actor to keep to itself. Fields that are in `own`, or have a default, are not looked up."""
        types = get_type_hints(kind)
        fields = inspect.signature(kind).parameters.values()
        needs = (each.name for each in fields if each.name not in own and each.default is each.empty)
        return kind(**own, **{name: self.get(types[name]) for name in needs})

    def extended(self, given: Mapping[type, object], classes: Sequence[type] = ()) -> "Wiring":
        """Shares the objects that exist now, and keeps those that it makes to itself."""
        return Wiring(self._objects | dict(given), classes)
