"""Turns a view into the calls that show it."""

from collections.abc import Sequence
from typing import Literal

from bridge.protocol.views import MAX_FOLDED_LENGTH
from bridge.render import MAX_CAPTION_LENGTH, ParseMode, render, render_fold, render_post
from bridge.render.chunks import Chunk, RichChunk
from bridge.render.folds import CUT_NOTE
from bridge.telegram.html import checked_url
from routing.calls import ApiCall, Json, Upload
from routing.failures import Refusal, invalid
from routing.methods import MAX_PHOTO_BYTES, inline_keyboard

MAX_VIEW_BYTES = 256 * 2**10
MAX_BUTTONS = 100

FileKind = Literal["document", "photo", "audio"]

# Rows of labels, each with its callback data.
Buttons = Sequence[Sequence[tuple[str, str]]]

# A rich post is stored with its HTML form under this name. That is never sent along with it.
HTML_FORM = "html_form"

_NO_PREVIEW = {"link_preview_options": {"is_disabled": True}}


def view_parts(text: str, parse_mode: ParseMode = "plain", reply_markup: object = None) -> list[ApiCall]:
    """A `sendMessage` for each chunk, with the keyboard on the last. Chat and thread are filled in at transport."""
    return with_keyboard([message_for(chunk) for chunk in render(_bounded(text), parse_mode)], reply_markup)


def post_parts(text: str, parse_mode: ParseMode, reply_markup: object = None, folded: str = "") -> list[ApiCall]:
    """An answer or a post, with the Markdown in `folded` after it. Only its first message rings."""
    chunks = render_post(_bounded(text), parse_mode, _shortened(folded))
    return _ringing_once(with_keyboard([message_for(chunk) for chunk in chunks], reply_markup))


def file_parts(
    text: str, parse_mode: ParseMode, file: Upload, kind: FileKind = "document", folded: str = ""
) -> list[ApiCall]:
    """The text is the file's caption if it fits, and comes before the file if not."""
    if not file.size:
        raise invalid("the file is empty, and Telegram takes no empty files")
    call = ApiCall(f"send{kind.capitalize()}", {}, {kind: file})
    if kind == "document" or (kind == "photo" and file.size > MAX_PHOTO_BYTES):
        call = as_document(call)
    folded = _shortened(folded)
    chunks = render_post(_bounded(text), parse_mode, folded) if text.strip() else render_fold(folded)
    html = [each for chunk in chunks for each in (chunk.html if isinstance(chunk, RichChunk) else [chunk])]
    if len(html) != 1 or len(html[0].visible) > MAX_CAPTION_LENGTH:
        return _ringing_once([*map(message_for, chunks), call])
    params = html[0].params
    formatting = {"parse_mode": params.get("parse_mode"), "caption_entities": params.get("entities")}
    return [call.with_params(caption=params["text"], **formatting)]


def as_document(call: ApiCall) -> ApiCall:
    """The same upload in the form that Telegram takes whatever is in it."""
    [file] = call.uploads.values()
    # Or Telegram would make a sticker of a .webp, and drop its caption.
    return ApiCall("sendDocument", call.params | {"disable_content_type_detection": True}, {"document": file})


def as_html(rich: ApiCall) -> list[ApiCall]:
    """The ordinary messages that stand in for a rich post. They reply, ring and end in a keyboard as it would have."""
    first, *rest = (ApiCall("sendMessage", params | _NO_PREVIEW) for params in rich.params[HTML_FORM])
    opening = {name: rich.params.get(name) for name in ("reply_parameters", "disable_notification")}
    *before, last = _ringing_once([first.with_params(**opening), *rest])
    return [*before, last.with_params(reply_markup=rich.params.get("reply_markup"))]


def message_for(chunk: Chunk | RichChunk) -> ApiCall:
    if isinstance(chunk, RichChunk):
        html = [each.params for each in chunk.html]
        return ApiCall("sendRichMessage", {"rich_message": chunk.rich_message, HTML_FORM: html})
    return ApiCall("sendMessage", chunk.params | _NO_PREVIEW)


def replying(parts: list[ApiCall], message_id: int | None) -> list[ApiCall]:
    if message_id is None:
        return parts
    anchor = {"message_id": message_id, "allow_sending_without_reply": True}
    return [parts[0].with_params(reply_parameters=anchor), *parts[1:]]


def silent(parts: list[ApiCall]) -> list[ApiCall]:
    return [part.with_params(disable_notification=True) for part in parts]


def keyboard(buttons: Buttons) -> Json:
    return {"inline_keyboard": [[{"text": label, "callback_data": data} for label, data in row] for row in buttons]}


def _ringing_once(parts: list[ApiCall]) -> list[ApiCall]:
    return [parts[0], *silent(parts[1:])]


def with_keyboard(parts: list[ApiCall], reply_markup: object) -> list[ApiCall]:
    if reply_markup is None:
        return parts
    return [*parts[:-1], parts[-1].with_params(reply_markup=_checked_keyboard(reply_markup))]


def _shortened(folded: str) -> str:
    return folded if len(folded) <= MAX_FOLDED_LENGTH else f"{folded[:MAX_FOLDED_LENGTH]}\n\n{CUT_NOTE}"


def _bounded(text: str) -> str:
    if len(text) > MAX_VIEW_BYTES or len(text.encode(errors="replace")) > MAX_VIEW_BYTES:
        raise invalid(f"a view holds at most {MAX_VIEW_BYTES // 2**10} KiB of text; send this as a file")
    return text


def _checked_keyboard(given: object) -> Json:
    """Checked here because the keyboard goes last, when Telegram's refusal would leave half a view."""
    try:
        markup = inline_keyboard("reply_markup", given)
    except Refusal as refusal:
        raise invalid(refusal.message) from None
    buttons = [button for row in markup.get("inline_keyboard", ()) for button in row]
    if "inline_keyboard" not in markup or len(buttons) > MAX_BUTTONS:
        raise invalid(f"reply_markup must hold an inline_keyboard of at most {MAX_BUTTONS} buttons")
    for button in buttons:
        if not button.get("text") or not button.keys() - {"text", "style", "icon_custom_emoji_id"}:
            raise invalid("each button needs its text, and callback_data or a url")
        if not 1 <= len(button.get("callback_data", " ").encode()) <= 64:
            raise invalid("a button's callback_data holds 1 to 64 bytes")
        if "url" in button and not checked_url(button["url"]):
            raise invalid("a button's url must be an address that Telegram opens, which localhost is not")
    return markup
