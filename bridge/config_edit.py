"""Changes one thing in the config, and leaves the rest as its owner wrote it."""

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
    load_config(path)  # A config that is wrong already gets its own error, and is left alone.
    document = tomlkit.parse(read_text(path))
    rates = {key: rate for key, rate in msgspec.structs.asdict(price).items() if rate is not None}
    table_at(document, "prices", "models")[model] = rates
    try:
        write_private(path, tomlkit.dumps(document))
    except OSError as error:
        raise ConfigError(f"{path} cannot be written ({error.strerror})") from None
