"""Parameter types for proxied calls.

Telegram reads values loosely (`12abc` is 12, and ids wrap at 32 bits), so a check on the raw value could pass one
thread and reach another. Each type here returns a fresh, exact value or refuses.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from routing.calls import Json
from routing.failures import forbidden, invalid

MAX_NESTING = 64

Kind = Callable[[str, Any], Any]


class FileRef(Struct, frozen=True):
    """Marks a value that names a file, however deep it sits, so that none gets out unchecked."""

    value: str


def text(name: str, value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise invalid(f"{name} must be a string")
    return str(value)


def integer(name: str, value: Any) -> int:
    if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,19}", value):
        value = int(value)
    if type(value) is not int or abs(value) >= 2**63:
        raise invalid(f"{name} must be a whole number")
    return value


def chat_id(name: str, value: Any) -> int:
    if isinstance(value, str) and value.startswith("@"):
        raise forbidden("a key reaches its own chat only, so chats cannot be named by username")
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
        raise invalid(f"{name} must be JSON") from None


def content(name: str, value: Any) -> Any:
    """Free-form JSON that says how a message looks. All it can reach is files, and those are marked."""

    def copy(node: Any, key: str, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise invalid(f"{name} is nested more than {MAX_NESTING} levels deep")
        if isinstance(node, dict):
            return {k: copy(v, k, depth + 1) for k, v in node.items() if v is not None}
        if isinstance(node, list):
            return [copy(item, key, depth + 1) for item in node]
        return file(key, node) if key in ("media", "thumbnail", "thumb", "cover") else node

    return copy(decoded(name, value), name, 0)


def array(item: Kind) -> Kind:
    def parse(name: str, value: Any) -> list[Any]:
        if not isinstance(items := decoded(name, value), list):
            raise invalid(f"{name} must be an array")
        return [item(name, each) for each in items]

    return parse


def record(fields: Mapping[str, Kind]) -> Callable[[str, Any], Json]:
    def parse(name: str, value: Any) -> Json:
        if not isinstance(given := decoded(name, value), dict):
            raise invalid(f"{name} must be an object")
        present = {key: each for key, each in given.items() if each is not None}
        if unlisted := present.keys() - fields.keys():
            raise forbidden(f"{min(unlisted)[:64]!r} is not an allowed parameter of {name}")
        return {key: fields[key](key, each) for key, each in present.items()}

    return parse


def resolve_files(node: Any, resolve: Callable[[str], str]) -> Any:
    if isinstance(node, dict):
        return {key: resolve_files(value, resolve) for key, value in node.items()}
    if isinstance(node, list):
        return [resolve_files(item, resolve) for item in node]
    return resolve(node.value) if isinstance(node, FileRef) else node
