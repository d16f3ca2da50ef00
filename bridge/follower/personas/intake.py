"""Stores an update with its routing and its obligation, in one transaction. Every bot hears each message."""

from collections.abc import Container
from dataclasses import dataclass

from msgspec import Struct
from msgspec.structs import replace

from bridge.follower.personas.messages import Member, Parent, Said, read_media, read_message
from bridge.follower.personas.settings import Settings
from bridge.follower.personas.store import PersonaStore
from bridge.follower.personas.store.claims import ClaimKind
from bridge.follower.personas.store.history import Kind
from routing.addressing import Character, Why, route
from routing.calls import Json
from routing.commands import ChatCommand, command_of

# Answers share the group's twenty messages a minute with the personas' replies.
COMMANDS_PER_MINUTE = 4


class Addressed(Struct, frozen=True):
    member: int


class Sampled(Struct, frozen=True):
    said: Said


class Spoke(Struct, frozen=True):
    """Told to every persona, since it may be the rest of a burst."""

    member: int


class OverLimit(Struct, frozen=True):
    said: Said


class GroupCommand(Struct, frozen=True):
    said: Said
    name: str
    argument: str
    # Whether it says which persona it is for, as in /status@ada_bot.
    is_aimed: bool


Signal = Addressed | Sampled | Spoke | OverLimit | GroupCommand


@dataclass
class Intake:
    _store: PersonaStore
    _settings: Settings
    _chat_id: int
    _bots: dict[str, Member]
    _secret: str
    _command_names: Container[str]

    def __post_init__(self) -> None:
        self._bot_ids = {each.id for each in self._bots.values()}

    def take(self, heard_by: str, update: Json) -> list[tuple[str, Signal]]:
        """Returns what to tell each persona. Taking an update twice changes nothing."""
        try:
            message = update.get("message") or update["edited_message"]
            said, files, command = read_message(message), read_media(message), command_of(message)
            is_ours = message["chat"]["id"] == self._chat_id
        except (AttributeError, LookupError, TypeError, ValueError):
            return []  # It would be as unreadable each time, and would hold up all behind it.
        # A persona's words are stored when it sends them, so whatever else its bot says is no part of the chat.
        if not is_ours or said.author.id in self._bot_ids or not (said.text or said.media):
            return []
        with self._store.transaction():
            if command:
                return [] if said.edited_at or "sender_chat" in message else self._command(heard_by, said, command)
            for media, file_id in files:
                if file_id:
                    self._store.library.add(media, self._bots[heard_by].id, file_id)
            kind, said = self._news(self._with_known_parent(said))
            if kind is None:
                return []
            self._store.history.append(kind, said)
            return self._route(said, is_new=kind == Kind.MESSAGE)

    def _news(self, said: Said) -> tuple[Kind | None, Said]:
        """What this copy adds to the canonical message, and that message as it then stands."""
        known = [event.said for event in self._store.history.of_message(said.id)]
        if not known:
            return Kind.MESSAGE, said
        latest = known[-1]
        # Edits are dated to the second, and one bot's copies may lag behind another's.
        is_stale = said.edited_at < latest.edited_at or any(_revision(each) == _revision(said) for each in known)
        if not is_stale and _revision(said)[1:] != _revision(latest)[1:]:
            return Kind.EDIT, replace(said, parent=said.parent or latest.parent)
        # Telegram may show a bot's message, as the one replied to, to that bot alone.
        if said.parent and said.parent.author and not (latest.parent and latest.parent.author):
            return Kind.METADATA, replace(latest, parent=said.parent)
        return None, latest

    def _with_known_parent(self, said: Said) -> Said:
        if (parent := said.parent) is None:
            return said
        if stored := self._store.history.latest(parent.id):
            return replace(said, parent=stored.as_parent())
        if parent.author and parent.author.id in self._bot_ids:
            # The answer to a command, of which no model is shown a word.
            return replace(said, parent=Parent(parent.id, parent.author), quote="")
        return said

    def _route(self, said: Said, *, is_new: bool) -> list[tuple[str, Signal]]:
        claims, member, limit = self._store.claims, said.author.id, self._settings.group.member_turns_per_hour
        signals: list[tuple[str, Signal]] = [(key, Spoke(member)) for key in self._bots if not said.author.is_bot]
        found = route(said.utterance(self._chat_id), self._characters(), self._secret)
        if found is None or (found.why == Why.CHANCE and not is_new):
            return signals
        for key in (key for key in found.keys if not claims.was_addressed(said.id, key)):
            if claims.in_hour_before(said, ClaimKind.DIRECT, ClaimKind.CHANCE) < limit:
                if found.why != Why.CHANCE:
                    claims.claim(said, key, ClaimKind.DIRECT)
                signals.append((key, Sampled(said) if found.why == Why.CHANCE else Addressed(member)))
            elif found.why != Why.CHANCE and not claims.in_hour_before(said, ClaimKind.OVER_LIMIT):
                claims.claim(said, key, ClaimKind.OVER_LIMIT)
                signals.append((key, OverLimit(said)))
        return signals

    def _characters(self) -> list[Character]:
        return [
            Character(key, bot.id, bot.username, (each.name, *each.identity.aliases), each.conduct.probability)
            for key, each in self._settings.personas.items()
            if (bot := self._bots[key])
        ]

    def _command(self, heard_by: str, said: Said, command: ChatCommand) -> list[tuple[str, Signal]]:
        # A bot can reply only to a message that it has heard, and it always hears a command that names it.
        is_for_another = command.bot and command.bot != self._bots[heard_by].username.lower()
        if command.name not in self._command_names or is_for_another or said.author.is_bot:
            return []
        limit = float("inf") if said.author.id in self._settings.group.admins else COMMANDS_PER_MINUTE
        is_claimed = self._store.claims.claim_command(said, limit)
        return [(heard_by, GroupCommand(said, command.name, command.argument, bool(command.bot)))] if is_claimed else []


def _revision(said: Said) -> tuple[int, str, str]:
    return said.edited_at, said.text, " ".join(media.unique_id for media in said.all_media)
