"""The real leader, in which SIGUSR1 hands each actor of the kind in argv a message that it cannot handle."""

import signal
import sys

import pykka

from bridge.cli import main

kind = sys.argv.pop(1)


def poison(*_):
    for ref in pykka.ActorRegistry.get_by_class_name(kind):
        if ref._actor_weakref().address.name.partition("/")[0] in ("default", "leader"):
            ref.tell("poison")


signal.signal(signal.SIGUSR1, poison)
main()
