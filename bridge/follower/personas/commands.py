"""The group's commands. They are answered by this code alone, and neither they nor their answers reach a model."""

from pathlib import Path

from bridge.errors import ConfigError
from bridge.follower.personas.config import change_setting
from bridge.follower.personas.intake import GroupCommand
from bridge.follower.personas.settings import Settings
from bridge.follower.personas.status import describe, status_of
from bridge.follower.personas.turn import Responder
from bridge.protocol.declarations import OnCommand, declared

SETTABLE = ("probability", "cooldown")
INTRODUCTION = "Mention a persona, reply to it or use its name, and it answers."
BUSY = "A turn is running. Send /{name} again when it is over."


class OnGroupCommand(OnCommand, frozen=True):
    # Such a command also has to say which persona it is for, where there are several.
    is_for_admins: bool = False
    # It runs in place of a turn, and is refused while one is running.
    excludes_turns: bool = False


class Commands:
    def __init__(self, settings: Settings, config_file: Path) -> None:
        self._settings = settings
        self._config_file = config_file
        self.declared = {each.name: each for each, _ in declared(self, OnGroupCommand)}
        self._handlers = {each.name: handler for each, handler in declared(self, OnGroupCommand)}

    def objection(self, responder: Responder, command: GroupCommand) -> str | None:
        if not self.declared[command.name].is_for_admins:
            return None
        if (member := command.said.author.id) not in self._settings.group.admins:
            return f"Only admins can use /{command.name}. Your user id is {member}, for `admins` under [group]."
        if not command.is_aimed and len(self._settings.personas) > 1:
            return f"Say which persona, as in /{command.name}@{responder.bot.user.username}."
        return None

    def answer(self, responder: Responder, command: GroupCommand) -> str:
        return str(self._handlers[command.name](responder, command))

    def over_limit(self) -> str:
        limit = self._settings.group.member_turns_per_hour
        return f"You have called on the personas {limit} times in an hour, which is the limit here. Try again later."

    @OnGroupCommand("help")
    def _help(self, *_: object) -> str:
        listed = [each for each in self.declared.values() if each.purpose]
        for_all = " ".join(f"/{each.name} {each.purpose}." for each in listed if not each.is_for_admins)
        for_admins = " ".join(f"/{each.name} {each.purpose}." for each in listed if each.is_for_admins)
        return f"{INTRODUCTION}\n\n{for_all}\nFor admins: {for_admins}"

    @OnGroupCommand("status", "shows what each has done and cost")
    def _status(self, responder: Responder, command: GroupCommand) -> str:
        keys = [responder.persona.key] if command.is_aimed else list(self._settings.personas)
        pause = [f"⏸ {responder.persona.name} is paused by a spend cap."] if responder.bot.follower.is_paused() else []
        return "\n\n".join(pause + [describe(status_of(responder.store, key)) for key in keys])

    @OnGroupCommand("compact", "folds the older chat into a summary", is_for_admins=True, excludes_turns=True)
    def _compact(self, responder: Responder, _: GroupCommand) -> str:
        return f"{responder.persona.name}: {responder.compactor.compact()}."

    @OnGroupCommand(
        "set", "probability 0.05 and /set cooldown 30 decide how often a persona joins in unasked", is_for_admins=True
    )
    def _set(self, responder: Responder, command: GroupCommand) -> str:
        words = command.argument.split()
        if len(words) != 2 or (key := words[0].lower()) not in SETTABLE:
            return "Send /set probability 0.05, or /set cooldown 30 for a number of seconds."
        try:
            with responder.store.db.lock:  # Two admins' changes must not overwrite each other in the file.
                change_setting(self._config_file, self._settings, responder.persona, key, words[1])
        except ConfigError as error:
            return f"Not set: {error}."
        return f"{responder.persona.name}'s {key} is now {getattr(responder.persona.conduct, key):g}."
