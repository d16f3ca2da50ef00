"""Everything that a profile's features have declared."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from bridge.leader.feature import Every, OnButton, OnHook, OnMethod
from bridge.protocol.declarations import Declaration, OnCommand, declared
from bridge.protocol.methods import LEADER_METHODS, Attach

Handler = Callable[..., Any]
D = TypeVar("D", bound=Declaration)


class Registry:
    def __init__(self) -> None:
        self.methods: dict[type, tuple[OnMethod, Handler]] = {}
        self.commands: dict[str, tuple[OnCommand, Handler]] = {}
        self.buttons: dict[str, tuple[OnButton, Handler]] = {}
        self.ticks: list[tuple[Every, Handler]] = []
        self._hooks: dict[type, list[Handler]] = defaultdict(list)

    def register(self, features: Sequence[object]) -> None:
        """Fails if a method has no handler, since its callers would wait for ever."""
        self.methods = _by_key(features, OnMethod, lambda method: method.action)
        self.commands = _by_key(features, OnCommand, lambda command: command.name)
        self.buttons = _by_key(features, OnButton, lambda button: button.name)
        for feature in features:
            self.ticks += declared(feature, Every)
            for hook, handler in declared(feature, OnHook):
                self._hooks[hook.event].append(handler)
        # Attach comes before there is a caller to give a feature.
        if unhandled := set(LEADER_METHODS.values()) - {*self.methods, Attach}:
            raise TypeError(f"no feature handles {', '.join(sorted(each.__name__ for each in unhandled))}")

    def emit(self, event: object) -> None:
        for handler in self._hooks[type(event)]:
            handler(event)


def _by_key(features: Sequence[object], kind: type[D], key: Callable[[D], Any]) -> dict[Any, tuple[D, Handler]]:
    found: dict[Any, tuple[D, Handler]] = {}
    for declaration, handler in (each for feature in features for each in declared(feature, kind)):
        if found.setdefault(key(declaration), (declaration, handler))[1] is not handler:
            raise TypeError(f"two features handle {key(declaration)}")
    return found
