"""Chooses a terminal's name, and so its thread."""

from itertools import count

from bridge.follower.agents.program import Program
from bridge.protocol.results import NameRecord
from routing.callers import MAX_NAME_LENGTH


def choose_name(program: Program, session_id: str, records: list[NameRecord]) -> str:
    """The name that last had this session, or else the folder's own with the lowest number that is free."""
    place = (program.agent_name, ascii(str(program.folder)))
    usable = [each for each in records if each.is_free and (each.note.get("agent"), each.note.get("folder")) == place]
    if resumed := [each for each in usable if each.note.get("session_id") == session_id]:
        return resumed[0].name
    taken = {each.name.lower() for each in records} - {each.name.lower() for each in usable}
    suffixes = (f"-{number}" if number > 1 else "" for number in count(1))
    names = (program.default_name[: MAX_NAME_LENGTH - len(suffix)] + suffix for suffix in suffixes)
    return next(name for name in names if name.lower() not in taken)
