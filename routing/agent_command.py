"""Reads `/agent [PROJECT [AGENT] [@BRANCH] [PROMPT]]`, and names what it starts.

Only the first line can hold a project, an agent or a branch. A word that may be the prompt's is left in the prompt.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from itertools import count

from msgspec import Struct

from routing.callers import MAX_NAME_LENGTH
from routing.calls import Json
from routing.commands import as_plain_prompt, command_of, command_of_caption

COMMAND = "agent"
OWN_MACHINE = "local"
MAX_WORDS_IN_BRANCH = 4
MAX_BRANCH_STEM = 32
# It leaves room for a number.
MAX_NAME_STEM = MAX_NAME_LENGTH - 6
# As in "/agent shop claude: fix it".
_PUNCTUATION = ",:"
_WORDS_FIELDS = ("text", "entities", "rich_message", "caption", "caption_entities")


class Workplace(Struct, frozen=True):
    """A project on one machine, with the agents that are installed there."""

    # Empty on the leader's own machine.
    launcher: str
    name: str
    path: str
    agents: tuple[str, ...]

    @property
    def machine(self) -> str:
        return self.launcher or OWN_MACHINE

    @property
    def full_name(self) -> str:
        return f"{self.machine}:{self.name}"


class AgentCommand(Struct, frozen=True):
    # The project as it was typed, and all that it may mean.
    project: str = ""
    matches: tuple[Workplace, ...] = ()
    agent: str = ""
    branch: str = ""
    prompt: str = ""


def argument_of(message: Json) -> str | None:
    """What follows /agent, which may be the caption of a file. None for any other message."""
    command = command_of(message) or command_of_caption(message)
    return command.argument if command and command.name == COMMAND else None


def parse(argument: str, places: Sequence[Workplace], other_agents: Collection[str] = ()) -> AgentCommand:
    """`other_agents` are taken for agents although no machine has them."""
    line, line_break, later_lines = argument.partition("\n")
    installed = {agent for place in places for agent in place.agents}
    agents = {_folded(agent): agent for agent in (*other_agents, *sorted(installed))}
    project, matches, line = _take_project(line, places, agents)
    agent, line = _take_agent(line, agents, installed)
    word, rest = _first_word(line)
    branch, line = (word[1:].rstrip(_PUNCTUATION), rest) if _is_branch(word) else ("", line)
    return AgentCommand(project, matches, agent, branch, f"{line}{line_break}{later_lines}".lstrip("\n"))


def with_prompt(message: Json, prompt: str) -> Json | None:
    """The command's message as its agent should get it, or None if that is empty. `prompt` has the entities' marks."""
    bare = {key: value for key, value in message.items() if key not in _WORDS_FIELDS}
    if "caption" in message:
        return bare | {"caption": prompt}
    return bare | {"text": as_plain_prompt(prompt)} if prompt else None


def as_command(message: Json, command: str) -> Json:
    """A command from the sender of that message, under its id."""
    return {key: message[key] for key in ("message_id", "from", "chat", "date")} | {"text": command}


def branch_stem(prompt: str) -> str:
    """The first words, in the characters that any git host and file system takes. It may be empty."""
    words = re.findall(r"[a-z0-9]+", unicodedata.normalize("NFKD", prompt).encode("ascii", "ignore").decode().lower())
    return "-".join(words[:MAX_WORDS_IN_BRANCH])[:MAX_BRANCH_STEM].rstrip("-")


def free_name(project: str, detail: str, is_taken: Callable[[str], object]) -> str:
    """Like `shop-claude`, and then `shop-claude-2`. Neither part can crowd the other out."""
    stem = f"{project[: max(MAX_NAME_STEM // 2, MAX_NAME_STEM - len(detail) - 1)]}-{detail}"[:MAX_NAME_STEM]
    stem = " ".join("".join(each if each.isprintable() else " " for each in stem).split())
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if not is_taken(name))


def _take_project(
    line: str, places: Sequence[Workplace], agents: Collection[str]
) -> tuple[str, tuple[Workplace, ...], str]:
    """The longest whole name wins, then an agent's name, and then the start of a name."""
    named: dict[str, list[Workplace]] = {}
    for place in places:
        for name in (place.name, place.full_name):
            named.setdefault(_folded(name), []).append(place)
    most_words = max((name.count(" ") + 1 for name in named), default=0)
    for last in reversed(list(re.finditer(r"\S+", line))[:most_words]):
        if matches := named.get(_folded(typed := line[: last.end()])):
            return typed, tuple(matches), line[last.end() :].lstrip()

    word, rest = _first_word(line)
    if not (wanted := _folded(word)) or wanted in agents or _is_branch(word):
        return "", (), line
    next_word, _ = _first_word(rest)
    is_surely_project = not next_word or _folded(next_word) in agents or _is_branch(next_word)
    names = [_folded(place.full_name if ":" in wanted else place.name) for place in places]
    matches = [place for place, name in zip(places, names, strict=True) if name.startswith(wanted)]
    if is_surely_project and not matches:
        matches = [place for place, name in zip(places, names, strict=True) if wanted in name]
    return (word, tuple(matches), rest) if matches or is_surely_project else ("", (), line)


def _take_agent(line: str, agents: dict[str, str], installed: Collection[str]) -> tuple[str, str]:
    """A name cannot be shortened just before a prompt, since "open the file" is not for opencode."""
    word, rest = _first_word(line)
    if (wanted := _folded(word)) in agents:
        return agents[wanted], rest
    begun = [agent for agent in installed if wanted and _folded(agent).startswith(wanted)]
    if len(begun) == 1 and (not rest or _is_branch(_first_word(rest)[0])):
        return begun[0], rest
    return "", line


def _first_word(line: str) -> tuple[str, str]:
    word, rest, *_ = *line.split(maxsplit=1), "", ""
    return word, rest


def _is_branch(word: str) -> bool:
    return word.startswith("@") and word.rstrip(_PUNCTUATION) != "@"


def _folded(words: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", words).casefold().split()).rstrip(_PUNCTUATION)
