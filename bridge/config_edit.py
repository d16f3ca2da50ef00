"""Changes one thing in the config, and leaves the rest as its owner wrote it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec
import tomlkit

from bridge.config import ModelPrice, load_config, read_text
from bridge.errors import ConfigError
from bridge.home import write_private


def table_at(document: Any, *keys: str) -> Any:
    """The table under these settings' names, made if it is missing."""
    for key in keys:
        document = document.setdefault(spelling(document, key), tomlkit.table(is_super_table=True))
    return document


def spelling(table: Any, key: str) -> str:
    """The config is read without regard to letter case, so a key may already be there in another."""
    return next((str(written) for written in table if written.lower() == key), key)


def save_price(path: Path, model: str, price: ModelPrice) -> None:
    rates = {key: rate for key, rate in msgspec.structs.asdict(price).items() if rate is not None}
    with editing(path) as document:
        table_at(document, "prices", "models")[model] = rates


def leave_out_folders(path: Path, folders: Iterable[Path]) -> None:
    with editing(path) as document:
        table = table_at(document, "terminals")
        listed = table.setdefault(spelling(table, "leave_out"), [])
        listed.extend(str(folder) for folder in folders if str(folder) not in listed)


@contextmanager
def editing(path: Path) -> Iterator[Any]:
    load_config(path)  # A config that is wrong already gets its own error, and is left alone.
    yield (document := tomlkit.parse(read_text(path)))
    try:
        write_private(path, tomlkit.dumps(document))
    except OSError as error:
        raise ConfigError(f"{path} cannot be written ({error.strerror})") from None
