"""Reads the personas' part of `config.toml`, and finds all that is wrong with it in one go."""

import os
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import tomlkit
from msgspec import Struct
from msgspec.structs import replace

from bridge.config import PROFILE_NAME, Config, read_table, read_text
from bridge.config_edit import spelling
from bridge.errors import ConfigError
from bridge.follower.personas.settings import Conduct, GroupSettings, Identity, ModelSettings, PersonaSettings, Settings
from bridge.follower.personas.text import estimate
from bridge.home import write_private
from bridge.text import plural

S = TypeVar("S", bound=Struct)

# Between the compaction threshold and the window, there must be room for one more turn.
HEADROOM_TOKENS = 16_384
TOO_LIKELY = "the personas' probabilities add up to more than 1; lower one"


class ConfigErrors(ConfigError):
    def __init__(self, path: Path, problems: list[str]) -> None:
        super().__init__(f"{path} has {plural(len(problems), 'problem')}, listed above")
        self.problems = problems


def read_settings(config: Config) -> Settings:
    if not config.sections["personas"]:
        raise ConfigError(f"{config.path} has no [personas.NAME]; add one, with a `persona` file and a `model`")
    reader = _Reader(config)
    settings = reader.read()
    if reader.problems:
        raise ConfigErrors(config.path, list(dict.fromkeys(reader.problems)))
    return settings


def persona_files(config: Config) -> list[Path]:
    """The files that the config names, whatever else is wrong with it."""
    tables = [each for each in config.sections["personas"].values() if isinstance(each, dict)]
    return [_locate(config, str(name)) for each in tables if (name := each.get(spelling(each, "persona")))]


def change_setting(path: Path, settings: Settings, persona: PersonaSettings, key: str, written: str) -> None:
    """Takes effect at once, and lasts: the file is rewritten with its comments in place."""
    value = getattr(read_table(Conduct, {key: written}, ""), key)
    changed = replace(persona.conduct, **{key: value})
    if _are_too_likely([changed if each is persona else each.conduct for each in settings.personas.values()]):
        raise ConfigError(TOO_LIKELY)
    try:
        document: Any = tomlkit.parse(read_text(path))
        table = document[spelling(document, "personas")][persona.key]
        table[spelling(table, key)] = value
        write_private(path, tomlkit.dumps(document))
    except (ConfigError, KeyError, ValueError, OSError):
        raise ConfigError("the config file could not be rewritten, so nothing has changed") from None
    persona.conduct = changed


class _Reader:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.problems: list[str] = []
        self._shared = self._checked(config.sections["group"], "group.", GroupSettings, ModelSettings, Conduct)
        self._group = _build(GroupSettings, self._shared)

    def read(self) -> Settings:
        personas = {}
        for key, table in self._config.sections["personas"].items():
            if PROFILE_NAME.fullmatch(key) and isinstance(table, dict):
                personas[key] = self._persona(key, table)
            else:
                self.problems.append(f"personas.{key} is not a persona; write [personas.NAME], in letters and digits")
        bots: dict[str, str] = {}
        for key, persona in personas.items():
            if (first := bots.setdefault(persona.identity.url_env or persona.identity.profile, key)) != key:
                self.problems.append(f"personas.{first} and personas.{key} share a bot; give each its own profile")
        if _are_too_likely([each.conduct for each in personas.values()]):
            self.problems.append(TOO_LIKELY)
        self._require_variable(self._group.secret_env, "group.secret_env")
        self._require_variable(self._group.tinyfish_key_env, "group.tinyfish_key_env")
        return Settings(self._group, personas)

    def _persona(self, key: str, table: dict[str, Any]) -> PersonaSettings:
        where, group = f"personas.{key}.", self._group
        values = self._shared | self._checked(table, where, Identity, ModelSettings, Conduct)
        identity, chat, conduct = _build(Identity, values), _build(ModelSettings, values), _build(Conduct, values)
        self._check_model(chat, where)
        self._check_bot(identity, where)
        if conduct.compaction_threshold > chat.context_window - HEADROOM_TOKENS:
            self.problems.append(f"{where}compaction_threshold must be at least {HEADROOM_TOKENS} below context_window")
        if conduct.kept_tokens >= conduct.compaction_threshold:
            self.problems.append(f"{where}keep_recent must be below compaction_threshold")
        if conduct.search and not (group.searxng_url or group.tinyfish_key_env):
            self.problems.append(f"{where}search needs an engine; set searxng_url or tinyfish_key_env under [group]")
        if group.media == "context" and chat.images is False:
            self.problems.append(f'{where}model takes no images; choose another, or media = "vision"')
        summary = self._helper(chat, conduct.summary_model, f"{where}summary_model.") or chat
        vision = self._helper(chat, group.vision_model, "group.vision_model.") if group.media == "vision" else None
        text = self._persona_text(identity, conduct, where)
        return PersonaSettings(key, identity, conduct, text, chat, summary, vision)

    def _helper(self, chat: ModelSettings, given: str | dict[str, object], where: str) -> ModelSettings | None:
        """Unless it names a server of its own, a helper model is on the persona's."""
        if not given:
            return None
        values = self._checked({"model": given} if isinstance(given, str) else given, where, ModelSettings)
        if not values.keys() & {"api", "base_url"}:
            values = {"api": chat.dialect, "base_url": chat.base_url, "api_key_env": chat.api_key_env} | values
        self._check_model(helper := _build(ModelSettings, values), where)
        return helper

    def _check_bot(self, identity: Identity, where: str) -> None:
        if identity.url_env:
            self._require_variable(identity.url_env, f"{where}url_env")
        elif identity.profile not in self._config.profiles and not os.environ.get("THREADLINE_URL"):
            self.problems.append(f"{where}profile is not set up; run `threadline setup --profile {identity.profile}`")

    def _check_model(self, model: ModelSettings, where: str) -> None:
        if model.model:
            self._require_variable(model.key_variable, f"{where}api_key_env")
        else:
            self.problems.append(f"{where}model is missing; name one")

    def _persona_text(self, identity: Identity, conduct: Conduct, where: str) -> str:
        path = _locate(self._config, identity.persona)
        try:
            text = path.read_text(encoding="utf-8-sig").strip() if identity.persona else ""
        except (OSError, ValueError):
            self.problems.append(f"{where}persona names {path}, which cannot be read as UTF-8 text; check the path")
            return ""
        if not text:
            self.problems.append(f"{where}persona must name a file that describes the character")
        if estimate(text) >= conduct.compaction_threshold:
            self.problems.append(f"{where}persona is longer than compaction_threshold; shorten it, or raise that")
        return text

    def _checked(self, table: dict[str, Any], where: str, *schemas: type[Struct]) -> dict[str, Any]:
        """The values that are right. `read_table` stops at its first error, so it gets one key at a time."""
        fields = [(each.name, each.type, each.default) for one in schemas for each in msgspec.structs.fields(one)]
        whole, values = msgspec.defstruct("Table", fields), {}
        for key, value in table.items():
            try:
                values[key.lower()] = getattr(read_table(whole, {key: value}, where), key.lower())
            except ConfigError as error:
                self.problems.append(str(error))
        return values

    def _require_variable(self, name: str, where: str) -> None:
        if name and not os.environ.get(name):
            self.problems.append(f"{where} needs {name}, which is not set; export it")


def _locate(config: Config, name: str) -> Path:
    return config.path.parent / os.path.expanduser(name)  # noqa: PTH111


def _build(schema: type[S], values: dict[str, Any]) -> S:
    return schema(**{key: value for key, value in values.items() if key in schema.__struct_fields__})


def _are_too_likely(conducts: list[Conduct]) -> bool:
    return round(sum(each.probability for each in conducts), 9) > 1
