"""The launcher's part: it runs the watcher of each installed agent whose terminals cannot start a follower."""

import logging
import threading
import time

from bridge.errors import ThreadlineError
from bridge.follower.terminals.installation import installation_of
from bridge.follower.terminals.kind import TerminalKind
from bridge.follower.terminals.kinds import KINDS
from bridge.home import Home

log = logging.getLogger(__name__)

LOOK_SECONDS = 1.0
RETRY_SECONDS = 10.0


def start_watchers(home: Home) -> None:
    for kind in KINDS.values():
        if kind.watch:
            threading.Thread(target=_keep_watching, args=(kind, home), name=kind.name, daemon=True).start()


def _keep_watching(kind: TerminalKind, home: Home) -> None:
    """No fault of a watcher's may end the launcher."""
    assert kind.watch
    while True:
        try:
            if installation_of(kind.name, home):
                kind.watch(home)
            time.sleep(LOOK_SECONDS)
        except Exception as error:
            log.warning("%s's terminals: %s", kind.title, error, exc_info=not isinstance(error, ThreadlineError))
            time.sleep(RETRY_SECONDS)
