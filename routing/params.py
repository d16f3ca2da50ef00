"""Parameter types for proxied calls.

Telegram reads values loosely (`12abc` is 12, and ids wrap at 32 bits), so a check on the raw value could pass one
thread and reach another. Each type here returns a fresh, exact value or refuses.
"""

import math
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from routing.calls import Json
from routing.failures import Refusal, forbidden, invalid
from routing.refusals import REFUSED_PARAMETERS

MAX_NESTING = 64
_INTEGER = re.compile(r"-?[0-9]{1,19}")
# What Telegram calls these when it cannot parse them.
_SPOKEN_NAMES = {"reply_markup": "reply keyboard markup", "reply_parameters": "reply parameters"}

Kind = Callable[[str, Any], Any]


class FileRef(Struct, frozen=True):
    """Marks a value that names a file, however deep it sits, so that none gets out unchecked."""

    value: str


class Dropped(Struct, frozen=True):
    """Stands where a parameter was that is not known here, until it has been counted."""


def text(name: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise _wrong_type(name, "String")
    return str(value)


def clearable_text(name: str, value: Any) -> str:
    """For the few parameters whose empty value removes something, and so is not the same as none."""
    return text(name, value)


def integer(name: str, value: Any) -> int:
    if isinstance(value, str) and _INTEGER.fullmatch(value):
        value = int(value)
    if type(value) is not int or abs(value) >= 2**63:
        raise invalid(f'field "{name}" must be a valid Number')
    return value


def number(name: str, value: Any) -> float:
    try:
        parsed = float(text(name, value))
    except ValueError:
        parsed = math.nan
    if not math.isfinite(parsed):
        raise invalid(f'field "{name}" must be a valid Number')
    return parsed


def chat_id(name: str, value: Any) -> int:
    if isinstance(value, str) and value.startswith("@"):
        raise forbidden("a key reaches its own chat only, so chats cannot be named by username")
    if isinstance(value, str) and not _INTEGER.fullmatch(value):
        raise invalid("chat not found")
    return integer(name, value)


def boolean(name: str, value: Any) -> bool:
    return str(value).strip().lower() in ("true", "yes", "1")


def file(name: str, value: Any) -> FileRef:
    return FileRef(text(name, value))


def decoded(name: str, value: Any) -> Any:
    """Forms and queries carry objects as JSON text."""
    if not isinstance(value, str):
        return value
    try:
        return msgspec.json.decode(value)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise invalid(f"can't parse {_SPOKEN_NAMES.get(name, name)} JSON object") from None


def marker(name: str, value: Any) -> Json:
    """An object that has no fields, and counts by being there."""
    return record({})(name, value)


def refused(rule: str) -> Kind:
    def refuse(name: str, value: Any) -> None:
        raise forbidden(rule)

    return refuse


def content(name: str, value: Any) -> Any:
    """Free-form JSON, for values that the leader keeps and Telegram never gets."""

    def copy(node: Any, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise invalid(f"{name} is nested more than {MAX_NESTING} levels deep")
        if isinstance(node, dict):
            return {key: copy(each, depth + 1) for key, each in node.items() if each is not None}
        return [copy(item, depth + 1) for item in node] if isinstance(node, list) else node

    return copy(decoded(name, value), 0)


def tree(keys: Collection[str], leaves: Mapping[str, Kind]) -> Kind:
    """Objects that nest freely under `keys`. Only the `leaves` can name anything, and each has its type."""
    nesting, typed = frozenset(keys), record(leaves)

    def branch(name: str, node: Any) -> Any:
        if isinstance(node, dict):
            rest = typed(name, {key: each for key, each in node.items() if key not in nesting})
            return {key: branch(key, each) for key, each in node.items() if key in nesting} | rest
        return [branch(name, item) for item in node] if isinstance(node, list) else node

    # Wrapped in a list, since a string here is words and not JSON.
    return lambda name, value: branch(name, content(name, [value])[0])


def array(item: Kind) -> Kind:
    def parse(name: str, value: Any) -> list[Any]:
        if not isinstance(items := decoded(name, value), list):
            raise _wrong_type(name, "Array")
        return [item(name, each) for each in items]

    return parse


def record(fields: Mapping[str, Kind]) -> Callable[[str, Any], Json]:
    def parse(name: str, value: Any) -> Json:
        if not isinstance(given := decoded(name, value), dict):
            raise _wrong_type(name, "Object")
        parsed: Json = {}
        for key, each in given.items():
            if _is_absent(each, kind := fields.get(key)):
                continue
            if kind:
                parsed[key] = kind(key, each)
            elif key not in REFUSED_PARAMETERS:
                parsed[key] = Dropped()
            elif each and str(each).lower() not in ("false", "0"):
                raise forbidden(REFUSED_PARAMETERS[key])
        return parsed

    return parse


def without_dropped(node: Any, dropped: set[str], within: str = "") -> Any:
    """Adds the name of each to `dropped`, after that of the object that held it."""
    if isinstance(node, dict):
        dropped.update(within + key for key, value in node.items() if isinstance(value, Dropped))
        kept = ((key, value) for key, value in node.items() if not isinstance(value, Dropped))
        return {key: without_dropped(value, dropped, f"{key}.") for key, value in kept}
    return [without_dropped(item, dropped, within) for item in node] if isinstance(node, list) else node


def resolve_files(node: Any, resolve: Callable[[str], str]) -> Any:
    if isinstance(node, dict):
        return {key: resolve_files(value, resolve) for key, value in node.items()}
    if isinstance(node, list):
        return [resolve_files(item, resolve) for item in node]
    return resolve(node.value) if isinstance(node, FileRef) else node


def _is_absent(value: Any, kind: Kind | None) -> bool:
    """Libraries write a parameter that is not set in many ways. In a form, each of them is text."""
    if kind is clearable_text:
        return value is None
    if kind is text:
        return value in (None, "")
    return value in (None, "", "null") or (value in ({}, "{}") and kind is not marker)


def _wrong_type(name: str, expected: str) -> Refusal:
    return invalid(f'field "{name}" must be of type {expected}')
