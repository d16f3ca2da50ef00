"""The group's commands. They are answered by this code alone, and neither they nor their answers reach a model."""

from pathlib import Path

from bridge.errors import ConfigError
from bridge.follower.personas.config import change_setting
from bridge.follower.personas.intake import Commanded
from bridge.follower.personas.settings import Settings
from bridge.follower.personas.status import describe, status_of
from bridge.follower.personas.turn import Performer

SETTABLE = ("probability", "cooldown")
HELP = """Mention a persona, reply to it or use its name, and it answers.

/status shows what each has done and cost.
For admins: /compact folds the older chat into a summary. /set probability 0.05 and /set cooldown 30 decide how \
often a persona joins in unasked."""
BUSY = "A turn is running. Send /compact again when it is over."


class Commands:
    def __init__(self, settings: Settings, config_file: Path) -> None:
        self._settings = settings
        self._config_file = config_file

    def objection(self, performer: Performer, command: Commanded) -> str | None:
        if command.name in ("help", "status"):
            return None
        if (member := command.said.author.id) not in self._settings.group.admins:
            return f"Only admins can use /{command.name}. Your user id is {member}, for `admins` under [group]."
        if not command.is_aimed and len(self._settings.personas) > 1:
            return f"Say which persona, as in /{command.name}@{performer.bot.user.username}."
        return None

    def obey(self, performer: Performer, command: Commanded) -> str:
        """For all but /compact, which has to wait its turn."""
        if command.name == "status":
            keys = [performer.persona.key] if command.is_aimed else list(self._settings.personas)
            pause = (
                [f"⏸ {performer.persona.name} is paused by a spend cap."] if performer.bot.follower.is_paused() else []
            )
            return "\n\n".join([*pause, *(describe(status_of(performer.store, key)) for key in keys)])
        return self._set(performer, command.argument.split()) if command.name == "set" else HELP

    def over_limit(self) -> str:
        limit = self._settings.group.member_turns_per_hour
        return f"You have called on the personas {limit} times in an hour, which is the limit here. Try again later."

    def _set(self, performer: Performer, words: list[str]) -> str:
        if len(words) != 2 or (key := words[0].lower()) not in SETTABLE:
            return "Send /set probability 0.05, or /set cooldown 30 for a number of seconds."
        try:
            with performer.store.db.lock:  # Two admins' changes must not overwrite each other in the file.
                change_setting(self._config_file, self._settings, performer.persona, key, words[1])
        except ConfigError as error:
            return f"Not set: {error}."
        return f"{performer.persona.name}'s {key} is now {getattr(performer.persona.conduct, key):g}."
