"""Reads `config.toml`, and explains what is wrong with it."""

import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from bridge.errors import ConfigError

TOKEN_SHAPE = re.compile(r"[0-9]{1,19}:[A-Za-z0-9_-]+")
PROFILE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
TELEGRAM_URL = "https://api.telegram.org"
PRICES_URL = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"

_PORT = r"(?:[0-9]{1,4}|[1-5][0-9]{4}|6[0-4][0-9]{3}|65[0-4][0-9]{2}|655[0-2][0-9]|6553[0-5])"
_ADDRESS = rf"^(?:[\w.-]+|\[[0-9a-fA-F:]+\]):{_PORT}$"
_LOOPBACK = re.compile(rf"(?:127\.\d+\.\d+\.\d+|localhost|\[::1\]):{_PORT}")

# What comes along when a config is copied from a web page or a chat, or typed in a word processor.
_PASTING_MISTAKES = {
    "\u00a0\u2007\u202f\u3000": "that is a non-breaking or wide space, so type a plain one in its place",
    "\u200b\u200e\u200f\u2060\ufeff": "there is an invisible character there, so type that line again",
    "\u201c\u201d\u201e\u2018\u2019": 'that is a curly quote, so type a straight one (") in its place',
    "`": "remove the backticks, which are Markdown's",
}

S = TypeVar("S", bound=Struct)
Text = Annotated[str, Meta(description="text in quotes")]
Rate = Annotated[float, Meta(gt=0, le=1e12, description="a number of calls a second, above 0")]
Seconds = Annotated[float, Meta(gt=0, le=3600, description="a number of seconds, above 0 and at most 3600")]
Dollars = Annotated[
    Annotated[float, Meta(ge=0, le=1e6)] | None, Meta(description="a number of dollars per million tokens, as in 2.5")
]
Cap = Annotated[Annotated[float, Meta(ge=0, le=1e6)] | None, Meta(description="a number of dollars, as in 12.5")]
Table = Annotated[dict[str, Any], Meta(description="a [table] of settings")]


class FollowerBudget(Struct, frozen=True):
    daily: Cap = None
    monthly: Cap = None
    exempt: Annotated[bool | None, Meta(description="true or false")] = None


class BudgetConfig(Struct, frozen=True):
    daily: Cap = None
    monthly: Cap = None
    followers: Annotated[dict[str, FollowerBudget], Meta(description="a [table] for each follower")] = {}


class ProfileConfig(Struct, frozen=True):
    token: Text = ""
    token_env: Text = ""
    api_url: Annotated[
        str, Meta(pattern=r"^https?://[\w.\[\]:-]+(/\S*)?$", description=f"an address such as {TELEGRAM_URL}")
    ] = TELEGRAM_URL
    chat_rate: Rate = 1.0
    group_rate: Rate = 0.33
    bot_rate: Rate = 30.0
    raw_call_wait: Seconds = 3.0
    call_timeout: Seconds = 20.0
    poll_timeout: Seconds = 10.0
    overview_card: Annotated[bool, Meta(description="true or false")] = True
    rich_messages: Annotated[bool, Meta(description="true or false")] = True
    time_zone: Text = ""
    group_users: Annotated[tuple[int, ...], Meta(description="a list of numeric user ids, as in [123, 456]")] = ()
    budget: Annotated[BudgetConfig, Meta(description="a [table] of caps")] = BudgetConfig()

    def __repr__(self) -> str:
        return f"ProfileConfig(api_url={self.api_url!r})"


class ModelPrice(Struct, frozen=True):
    input: Dollars = None
    output: Dollars = None
    cache_read: Dollars = None
    cache_write: Dollars = None
    cache_write_1h: Dollars = None


class PricesConfig(Struct, frozen=True):
    source: str | Path = PRICES_URL
    models: dict[str, ModelPrice] = {}


class _Prices(Struct):
    url: Annotated[
        str,
        Meta(pattern=r"^(https?://[^\s/]\S*|(?!\w+://)[^\x00]+)$", description="an http(s) address or a file path"),
    ] = PRICES_URL
    models: Table = {}


class RemoteConfig(Struct, frozen=True):
    listen: Annotated[str, Meta(pattern=_ADDRESS, description='an address and a port, such as "0.0.0.0:8766"')] = ""
    url: Annotated[str, Meta(pattern=r"^https?://[^\s/]+(/\S*)?$", description="the address that followers use")] = ""
    cert: Text = ""
    key: Text = ""
    tunnel: Annotated[bool, Meta(description="true or false")] = False


class _Document(Struct):
    listen: Text = "127.0.0.1:8765"
    remote: Table = {}
    prices: Table = {}
    profiles: Table = {}
    agents: Table = {}
    projects: Table = {}
    terminals: Table = {}
    personas: Table = {}
    group: Table = {}


class Config(Struct, frozen=True):
    path: Path
    listen: str
    remote: RemoteConfig
    profiles: dict[str, ProfileConfig]
    prices: PricesConfig
    # Tables that one feature reads and checks for itself.
    sections: dict[str, dict[str, Any]]

    def profile(self, name: str) -> ProfileConfig:
        if name not in self.profiles:
            hint = _near(name, list(self.profiles)) or f"run `threadline setup --profile {name}`"
            raise ConfigError(f"{self.path}: there is no [profiles.{name}]; {hint}")
        return self.profiles[name]

    def token(self, name: str) -> str:
        profile = self.profile(name)
        where = f"{self.path}: profiles.{name}"
        token = (os.environ.get(profile.token_env, "") if profile.token_env else profile.token).strip()
        if profile.token and profile.token_env:
            raise ConfigError(f"{where} has both token and token_env; keep one")
        if profile.token_env and not profile.token_env.isidentifier():
            raise ConfigError(f"{where}.token_env is not the name of a variable; a token itself goes under token")
        if profile.token_env and not token:
            raise ConfigError(f"{where}.token_env names {profile.token_env}, which is not set; export it and try again")
        if not token:
            raise ConfigError(f"{where} has no token; run `threadline setup --profile {name}`")
        if not TOKEN_SHAPE.fullmatch(token):
            raise ConfigError(f"{where}.token is not a bot token; copy the whole of it from @BotFather")
        return token


def bot_id_of(token: str) -> str:
    return token.partition(":")[0]


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        raise ConfigError(f"{path} does not exist; run `threadline setup`") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise ConfigError(f"{path} cannot be read ({error.strerror}); check its permissions") from None


def load_config(path: Path) -> Config:
    text = read_text(path)
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid TOML: {error}; {_syntax_hint(text, error)}") from None
    document = read_table(_Document, data, f"{path}: ")
    profiles = {}
    for name, table in document.profiles.items():
        if not PROFILE_NAME.fullmatch(name) or not isinstance(table, dict):
            raise ConfigError(
                f"{path}: profiles.{name} is not a profile; write [profiles.NAME], with letters, digits, - and _"
            )
        profiles[name] = read_table(ProfileConfig, table, f"{path}: profiles.{name}.")
        if zone := profiles[name].time_zone:
            _check_time_zone(zone, f"{path}: profiles.{name}.time_zone")
    listen = document.listen.strip().lower()
    if not _LOOPBACK.fullmatch(listen):
        raise ConfigError(
            f'{path}: listen must be a loopback address and a port, such as "127.0.0.1:8765"; '
            "other machines are served under [remote], with TLS or a tunnel"
        )
    sections = {name: getattr(document, name) for name in ("agents", "projects", "terminals", "personas", "group")}
    remote, prices = _read_remote(document.remote, path), _read_prices(document.prices, path)
    return Config(path, listen, remote, profiles, prices, sections)


def _check_time_zone(name: str, where: str) -> None:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError  # Few configs name one.

    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ConfigError(f'{where} is not a time zone; write its name, as in "America/New_York"') from None


def _syntax_hint(text: str, error: Exception) -> str:
    """The line itself is never quoted, since it may hold a token."""
    if position := re.search(r"at line (\d+), column (\d+)", str(error)):
        line, column = map(int, position.groups())
        character = text.split("\n")[line - 1][column - 1 : column]
        for characters, hint in _PASTING_MISTAKES.items():
            if character and character in characters:
                return hint
    return "check the quotes and brackets there"


def _read_remote(table: dict[str, Any], path: Path) -> RemoteConfig:
    remote = read_table(RemoteConfig, table, f"{path}: remote.")
    if remote.listen and not (remote.cert or remote.tunnel):
        raise ConfigError(
            f"{path}: remote.listen would send keys over the network in the clear; set remote.cert and remote.key, "
            "or remote.tunnel = true if a tunnel such as WireGuard protects that address"
        )
    cert, key = (name and str(path.parent / Path(name).expanduser()) for name in (remote.cert, remote.key))
    return msgspec.structs.replace(remote, cert=cert, key=key)


def load_prices(path: Path) -> PricesConfig:
    """For commands that need no bot, and so no config either."""
    return load_config(path).prices if path.exists() else PricesConfig()


def _read_prices(table: dict[str, Any], path: Path) -> PricesConfig:
    prices = read_table(_Prices, table, f"{path}: prices.")
    models = {}
    for name, rates in prices.models.items():
        where = f'{path}: prices.models."{name}"'
        # Without quotes, TOML reads the dot in gpt-4.1 as one more level.
        if not isinstance(rates, dict) or any(isinstance(value, dict) for value in rates.values()):
            raise ConfigError(f'{where} is not a price; write [prices.models."NAME"], with the whole name in quotes')
        models[name] = read_table(ModelPrice, rates, f"{where}.")
        if models[name].input is None or models[name].output is None:
            raise ConfigError(f"{where} needs both input and output, in dollars per million tokens")
    # Unlike Path's, this expanduser does not raise on an unknown user.
    is_address = prices.url.startswith(("http://", "https://"))
    return PricesConfig(prices.url if is_address else path.parent / os.path.expanduser(prices.url), models)  # noqa: PTH111


def read_table(schema: type[S], table: dict[str, Any], where: str) -> S:
    """Key by key rather than in one conversion, so that each error can say what that key should be."""
    fields = {field.name: field.type for field in msgspec.structs.fields(schema)}
    values = {}
    for written, value in table.items():
        key = written.lower()
        if key not in fields:
            hint = _near(key, list(fields)) or f"the keys here are {', '.join(fields)}"
            raise ConfigError(f"{where}{written} is not a setting; {hint}")
        if key in values:
            raise ConfigError(f"{where}{key} is set twice; keep one")
        try:
            values[key] = _read_value(get_args(fields[key])[0], fields[key], value, f"{where}{key}.")
        except msgspec.ValidationError:
            raise ConfigError(f"{where}{key} must be {get_args(fields[key])[1].description}") from None
    return schema(**values)


def _read_value(kind: Any, annotated: Any, value: object, where: str) -> Any:
    """Tables within tables get the same care, so that a misspelt cap is not a cap that silently does nothing."""
    inner = get_args(kind)[-1] if get_origin(kind) is dict else kind
    if not (isinstance(value, dict) and isinstance(inner, type) and issubclass(inner, Struct)):
        return msgspec.convert(value, annotated, strict=False)
    if inner is kind:
        return read_table(inner, value, where)
    return {name: _read_value(inner, inner, table, f"{where}{name}.") for name, table in value.items()}


def _near(word: str, known: list[str]) -> str | None:
    import difflib  # Only a mistake needs it.

    matches = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean {matches[0]}?" if matches else None
