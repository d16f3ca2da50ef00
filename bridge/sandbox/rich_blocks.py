"""Checks the blocks of a bot's rich message, and reads the text that a rich message shows."""

from collections.abc import Iterator
from typing import Any

from bridge.sandbox.errors import ApiError, bad_request
from bridge.telegram.html import checked_url
from routing.calls import Json

MAX_CHARACTERS = 32_768
MAX_BLOCKS = 500
MAX_DEPTH = 16
MAX_MEDIA = 50
MAX_COLUMNS = 20

_MEDIA = ("photo", "video", "animation", "audio", "voice_note", "document")
# For each type, the fields that it must have.
BLOCK_FIELDS = {
    **dict.fromkeys(("paragraph", "pre", "footer", "expandable_blockquote", "pullquote", "thinking"), ("text",)),
    **dict.fromkeys(("blockquote", "collage", "slideshow"), ("blocks",)),
    **{kind: (kind,) for kind in _MEDIA},
    "heading": ("text", "size"),
    "divider": (),
    "list": ("items",),
    "details": ("summary", "blocks"),
    "table": ("cells",),
    "buttons": ("buttons",),
    "anchor": ("name",),
    "map": ("location",),
    "mathematical_expression": ("expression",),
}
TEXT_FIELDS = {
    **dict.fromkeys(("bold", "italic", "underline", "strikethrough", "spoiler", "code", "marked"), ("text",)),
    **dict.fromkeys(("subscript", "superscript"), ("text",)),
    **{kind: ("text", kind) for kind in ("url", "email_address", "phone_number", "bank_card_number")},
    **{kind: ("text", kind) for kind in ("hashtag", "cashtag", "bot_command")},
    "date_time": ("text", "unix_time", "date_time_format"),
    "mention": ("text", "username"),
    "text_mention": ("text", "user"),
    "custom_emoji": ("custom_emoji_id", "alternative_text"),
    "mathematical_expression": ("expression",),
    "anchor": ("name",),
    "anchor_link": ("text", "anchor_name"),
    "reference": ("text", "name"),
    "reference_link": ("text", "reference_name"),
    "button": ("button",),
}
_CHOICES = {"size": range(1, 7), "align": ("left", "center", "right"), "valign": ("top", "middle", "bottom")}
_LABEL_TYPES = ("1", "a", "A", "i", "I")
_BUTTONS_IN_A_ROW = range(1, 9)
_WORDS = ("summary", "text", "alternative_text", "expression", "button", "credit", "caption")


def checked_blocks(blocks: object, *, is_draft: bool) -> list[Json]:
    """The blocks as a message shows them, which is with a label on each list item."""
    reader = _Reader(is_draft=is_draft)
    shown = reader.blocks(blocks, 1)
    if reader.count > MAX_BLOCKS:
        raise bad_request("RICH_MESSAGE_BLOCKS_TOO_MANY")
    if reader.media > MAX_MEDIA:
        raise bad_request("RICH_MESSAGE_MEDIA_TOO_MANY")
    if reader.characters > MAX_CHARACTERS:
        raise bad_request("RICH_MESSAGE_TEXT_TOO_LONG")
    if all(block["type"] == "paragraph" for block in shown) and not text_of_blocks(shown).strip():
        raise bad_request("RICH_MESSAGE_EMPTY")
    return shown


def visible_text(message: Json) -> str:
    """What a message shows once its folds are open, whether it is rich or not. Empty for a file."""
    return text_of_blocks(message["rich_message"]["blocks"]) if "rich_message" in message else message.get("text", "")


def text_of_blocks(blocks: list[Json], gap: str = "\n\n") -> str:
    return gap.join(filter(None, (part for block in blocks for part in _parts(block, gap))))


def _parts(block: Json, gap: str) -> Iterator[str]:
    yield _words(block)
    yield text_of_blocks(block.get("blocks", []), gap)
    items = block.get("items", ())
    yield "\n".join(" ".join((item.get("label", "•"), text_of_blocks(item["blocks"], "\n"))) for item in items)
    yield "\n".join(" | ".join(map(_words, row)) for row in block.get("cells", ()))
    yield " ".join(map(_words, block.get("buttons", ())))


def _words(text: Any) -> str:
    if isinstance(text, dict):
        return "".join(_words(text[key]) for key in _WORDS if key in text)
    return text if isinstance(text, str) else "".join(map(_words, text))


class _Reader:
    def __init__(self, *, is_draft: bool) -> None:
        self.is_draft = is_draft
        self.count = self.media = self.characters = 0

    def blocks(self, given: object, depth: int) -> list[Json]:
        return [self._block(each, depth) for each in _array(given)]

    def _block(self, given: object, depth: int) -> Json:
        block = _typed(given, BLOCK_FIELDS, depth)
        kind = block["type"]
        if kind == "thinking" and not self.is_draft:
            raise _unreadable('a "thinking" block is only for drafts')
        self.count += 1
        self.media += kind in _MEDIA
        self._texts(block, depth)
        if kind == "table":
            self._table(block["cells"], depth + 1)
        elif kind == "buttons":
            if len(_array(block["buttons"])) not in _BUTTONS_IN_A_ROW:
                raise _unreadable("a row holds 1 to 8 buttons")
            for button in block["buttons"]:
                self._texts(_record(button, ("text",)), depth)
        elif kind == "list":
            items = enumerate(_array(block["items"]), 1)
            return block | {"items": [self._item(item, number, depth + 1) for number, item in items]}
        return block | {"blocks": self.blocks(block["blocks"], depth + 1)} if "blocks" in block else block

    def _item(self, given: object, number: int, depth: int) -> Json:
        item = _record(given, ("blocks",))
        if item.get("type", "1") not in _LABEL_TYPES or type(item.get("value", number)) is not int:
            raise _unreadable("invalid list item label")
        self.count += 1
        label = f"{item.get('value', number)}." if item.keys() & {"type", "value"} else "•"
        return item | {"label": label, "blocks": self.blocks(item["blocks"], depth + 1)}

    def _table(self, rows: object, depth: int) -> None:
        for row in _array(rows):
            cells = [_record(cell, ("align", "valign")) for cell in _array(row)]
            if sum(cell.get("colspan", 1) for cell in cells) > MAX_COLUMNS:
                raise bad_request("RICH_MESSAGE_TABLE_COLS_TOO_MANY")
            self.count += 1
            for cell in cells:
                self._texts(cell, depth + 1)

    def _texts(self, holder: Json, depth: int) -> None:
        for key in _WORDS:
            if key in holder:
                value = holder[key]
                # A button, and the caption of a picture, hold text without being text.
                if key in ("button", "caption") and isinstance(value, dict) and "type" not in value:
                    self._texts(_record(value, ("text",)), depth)
                else:
                    self._text(value, depth)

    def _text(self, text: object, depth: int) -> None:
        if isinstance(text, str):
            self.characters += len(text)
        elif isinstance(text, list):
            for each in text:
                self._text(each, depth)
        else:
            node = _typed(text, TEXT_FIELDS, depth + 1)
            if node["type"] == "url" and not (isinstance(node["url"], str) and checked_url(node["url"])):
                raise _unreadable("invalid URL")
            self._texts(node, depth + 1)


def _typed(given: object, fields: dict[str, tuple[str, ...]], depth: int) -> Json:
    if depth > MAX_DEPTH:
        raise bad_request("RICH_MESSAGE_DEPTH_INVALID")
    kind = _record(given, ("type",))["type"]
    if not isinstance(kind, str) or kind not in fields:
        raise _unreadable(f'unsupported type "{kind}"')
    return _record(given, fields[kind])


def _record(given: object, required: tuple[str, ...]) -> Json:
    if not isinstance(given, dict):
        raise _unreadable("expected an Object")
    for name in required:
        if name not in given:
            raise _unreadable(f'can\'t find field "{name}"')
    for name, value in given.items():
        is_flag = name.startswith(("is_", "has_"))
        if (is_flag and not isinstance(value, bool)) or (name in _CHOICES and value not in _CHOICES[name]):
            raise _unreadable(f'invalid value of field "{name}"')
    return given


def _array(given: object) -> list[Any]:
    if not isinstance(given, list):
        raise _unreadable("expected an Array")
    return given


def _unreadable(why: str) -> ApiError:
    """Telegram's own words for these are not known."""
    return bad_request(f"can't parse rich message: {why}")
