"""Every review command. The inbox, Telegram's menu and /help follow from their declarations."""

from bridge.follower.review.commit import Commit
from bridge.follower.review.diff_command import Diff
from bridge.follower.review.get import Get
from bridge.follower.review.merge import Merge
from bridge.follower.review.shell import Shell
from bridge.follower.review.undo_command import Undo
from bridge.follower.review.workspace import Commands
from bridge.protocol.declarations import OnCommand, OnTap, declared_in

GROUPS: tuple[type[Commands], ...] = (Diff, Undo, Commit, Merge, Shell, Get)

COMMANDS = tuple(command for group in GROUPS for command, _ in declared_in(group, OnCommand))
NAMES = frozenset(command.name for command in COMMANDS)
VERBS = frozenset(tap.verb for group in GROUPS for tap, _ in declared_in(group, OnTap))
