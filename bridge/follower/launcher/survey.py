"""Keeps looking at the config and the machine, so that a new repository, agent or setting needs no restart."""

import logging
import threading
import time
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from bridge.config import load_config
from bridge.errors import ThreadlineError
from bridge.follower.launcher.catalog import MAX_PROBLEM, Machine
from bridge.follower.launcher.environment import KEY_VARIABLE, stored_environment
from bridge.follower.launcher.settings import ProjectSettings
from bridge.home import Home
from bridge.protocol.launching import Catalog

log = logging.getLogger(__name__)

SHORTEST_PAUSE_SECONDS = 2.0
# With very many repositories, the pause grows so that looking takes no more of a core than this.
CPU_SHARE = 0.003


class Survey(Struct, frozen=True):
    profiles: tuple[str, ...] = ()
    # With a launcher's key, for a leader on another machine.
    url: str = ""
    max_running: int = ProjectSettings().max_running
    catalog: Catalog = Catalog()


def surveys(home: Home, stop: threading.Event) -> Iterator[Survey]:
    """The first at once, and then one for each change."""
    last, pause = None, 0.0
    while not stop.wait(pause):
        began = time.thread_time()
        survey = _look(home, last or Survey())
        pause = max(SHORTEST_PAUSE_SECONDS, (time.thread_time() - began) / CPU_SHARE if last else 0)
        if survey != last:
            if survey.catalog.problem and survey.catalog.problem != (last and last.catalog.problem):
                log.info("%s", survey.catalog.problem)
            yield (last := survey)


def _look(home: Home, survey: Survey) -> Survey:
    """Through a mistake in the config, the links stay as they were, and the chat is told of it."""
    try:
        survey = replace(survey, url=stored_environment(home).get(KEY_VARIABLE, ""))
        if home.config_file.exists():
            survey = replace(survey, profiles=tuple(load_config(home.config_file).profiles))
        machine = Machine.read(home)
    except ThreadlineError as error:
        return replace(survey, catalog=Catalog(problem=str(error)[:MAX_PROBLEM]))
    return replace(survey, max_running=machine.settings.max_running, catalog=machine.catalog)
