"""What a launcher and the leader tell each other.

The leader keeps a record of each agent that should exist, and never a command line. The launcher says what its machine
offers, and brings the machine into line with the records that are its own.
"""

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct

MAX_PROJECTS = 2000
MAX_AGENTS = 50

Word = Annotated[str, Meta(min_length=1, max_length=255)]


class Project(Struct, frozen=True):
    # What the owner sees and types.
    name: Word
    # It comes back in a record, and the launcher then checks it against its roots again.
    path: Annotated[str, Meta(min_length=1, max_length=4096)]


class Catalog(Struct, frozen=True):
    """What the chat may start on one machine."""

    # Those that were worked in most lately come first.
    projects: Annotated[tuple[Project, ...], Meta(max_length=MAX_PROJECTS)] = ()
    # The short names of the agents that are installed.
    agents: Annotated[tuple[Word, ...], Meta(max_length=MAX_AGENTS)] = ()
    # Why there is less than the owner may expect, with what to do about it.
    problem: Annotated[str, Meta(max_length=1024)] = ""


class Goal(StrEnum):
    RUNNING = "running"
    # It has no process until something comes for it.
    PARKED = "parked"
    # Its worktree goes too, if that loses nothing but what the owner has agreed to lose.
    CLOSED = "closed"
    CLOSED_KEEPING_FOLDER = "closed, keeping its folder"


class AgentRecord(Struct, frozen=True):
    id: int
    name: str
    # Both are empty for a follower that was started with `--detach`, whose command only its launcher knows.
    agent: str
    project: str
    # Empty if it works in the project's own folder, and not in a worktree.
    branch: str
    goal: Goal
    # It rises at each /restart and /close. A process that was started for an earlier one is ended.
    revision: int
    # False until its agent has been ready once.
    has_started: bool
    # The `losses` that the owner has agreed to.
    agreed_losses: str = ""


class AgentRecords(Struct, frozen=True):
    version: str
    agents: list[AgentRecord]


class Phase(StrEnum):
    """How a launcher is getting on with a record whose goal is to run."""

    STARTING = "starting"
    READY = "ready"
    WAITING_FOR_ROOM = "waiting for room"
    FAILING = "failing"


class Ending(StrEnum):
    # Its first start failed, so its name and thread go too.
    FAILED_TO_START = "failed to start"
    # It is no longer the launcher's to run, as when a terminal has taken over. Its name stays.
    RELEASED = "released"
    CLOSED = "closed"
    # Closing it would lose work, so the owner is asked.
    NOT_CLOSED = "not closed"
