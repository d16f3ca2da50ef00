"""The mark on a turn that began at the agent's own terminal. The leader only shows it, and never hands it out."""

from routing.calls import Json

FROM_DESK = "from_desk"


def is_from_desk(messages: list[Json]) -> bool:
    return FROM_DESK in messages[0]
