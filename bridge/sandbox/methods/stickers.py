"""Sticker sets. A set is the stickers that a bot holds under names such as `cats/😺.webp`."""

from pathlib import PurePosixPath

from bridge.sandbox.bots import Bot
from bridge.sandbox.errors import bad_request
from bridge.sandbox.params import Params
from routing.calls import Json


def get_sticker_set(bot: Bot, params: Params) -> Json:
    name, stickers = params.text("name"), []
    for file in bot.files.values():
        path = PurePosixPath(file.name)
        if file.kind == "sticker" and path.parent.name == name != "":
            stickers.append(file.as_fields()["sticker"] | {"emoji": path.stem, "set_name": name})
    if not stickers:
        raise bad_request("STICKERSET_INVALID")
    return {"name": name, "title": name, "sticker_type": "regular", "stickers": stickers}
