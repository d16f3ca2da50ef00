"""Sending and stopping polls."""

import secrets
import time

from bridge.sandbox.bots import Bot
from bridge.sandbox.errors import bad_request
from bridge.sandbox.methods import checks
from bridge.sandbox.params import Params
from bridge.sandbox.voting import show_poll
from routing.calls import Json

MAX_QUESTION = 300
MAX_OPTIONS = 12
MAX_OPTION = 100
_MEDIA_KINDS = ("animation", "photo", "live_photo", "video", "location", "venue")


def send_poll(bot: Bot, params: Params) -> Json:
    if not isinstance(given := params.json("options"), list):
        raise bad_request("can't parse options JSON object")
    if (kind := params.text("type") or "regular") not in ("regular", "quiz"):
        raise bad_request("unsupported poll type specified")
    chat = checks.chat_of(bot, params)
    place = checks.place_of(bot, chat, params)
    question = _words(params, "question", MAX_QUESTION, "poll question")
    if not given:
        raise bad_request("poll must have at least one answer option")
    if len(given) > MAX_OPTIONS:
        raise bad_request(f"poll can't have more than {MAX_OPTIONS} options")
    options = [params.nested({"text": each} if isinstance(each, str) else each) for each in given]
    poll = {
        "id": str(secrets.randbits(62)),
        "question": question,
        "options": [_option(bot, option, index) for index, option in enumerate(options)],
        "total_voter_count": 0,
        "type": kind,
        "is_anonymous": _flag(params, "is_anonymous", default=True),
        "allows_revoting": _flag(params, "allows_revoting", default=kind == "regular"),
        **{key: params.flag(key) for key in ("is_closed", "allows_multiple_answers", "members_only")},
        **({"description": params.text("description")} if params.text("description") else {}),
        **_media(bot, params, "media", "audio", "document"),
        **_closing_time(params),
        **(_quiz(bot, params, len(options)) if kind == "quiz" else {}),
    }
    return checks.post(bot, chat, place, params, {"poll": poll})


def stop_poll(bot: Bot, params: Params) -> Json:
    chat = checks.chat_of(bot, params)
    if (message := chat.messages.get(params.integer("message_id"))) is None:
        raise bad_request("message with poll to stop not found")
    if "poll" not in message:
        raise bad_request("message is not a poll")
    if message["poll"]["is_closed"]:
        raise bad_request("poll has already been closed")
    if message["from"]["id"] != bot.id or "forward_origin" in message:
        raise bad_request("poll can't be stopped")
    without_buttons = {key: value for key, value in message.items() if key != "reply_markup"}
    chat.messages[message["message_id"]] = without_buttons | checks.markup_fields(params)
    show_poll(bot, poll := message["poll"] | {"is_closed": True})
    return dict(poll)


def _flag(params: Params, key: str, *, default: bool) -> bool:
    return params.flag(key) if key in params.values else default


def _words(params: Params, key: str, limit: int, called: str) -> str:
    if not (words := params.text(key).strip()):
        raise bad_request("text must be non-empty")
    if len(words) > limit:
        raise bad_request(f"{called} length must not exceed {limit}")
    return words


def _option(bot: Bot, option: Params, index: int) -> Json:
    text = _words(option, "text", MAX_OPTION, "poll options")
    return {"persistent_id": str(index), "text": text, "voter_count": 0} | _media(
        bot, option, "media", "sticker", "link"
    )


def _media(bot: Bot, params: Params, key: str, *more_kinds: str) -> Json:
    if not params.text(key):
        return {}
    media = params.nested(params.json(key))
    if (kind := media.text("type")) not in (*_MEDIA_KINDS, *more_kinds):
        raise bad_request("failed to parse InputPollMedia: invalid type specified")
    if kind == "link":
        return {key: {"link": {"url": media.text("url")}}}
    if kind in ("location", "venue"):
        return {key: {kind: checks.location_of(media) if kind == "location" else checks.venue_of(media)}}
    return {key: {kind: checks.media_fields(bot, media, kind, "media")[kind]}}


def _closing_time(params: Params) -> Json:
    now = int(time.time())
    period = params.integer("open_period") or params.integer("close_date", now) - now
    return {"open_period": period, "close_date": now + period} if period > 0 else {}


def _quiz(bot: Bot, params: Params, option_count: int) -> Json:
    older = [params.integer("correct_option_id")] if params.text("correct_option_id") else []
    if not (correct := params.json("correct_option_ids") or older):
        raise bad_request("correct quiz option list must be non-empty")
    if correct != sorted(set(correct)):
        raise bad_request("correct quiz option list must be increasing")
    if not 0 <= correct[0] <= correct[-1] < option_count:
        raise bad_request("wrong quiz correct_option_id")
    quiz = {"correct_option_ids": correct, **({"correct_option_id": correct[0]} if len(correct) == 1 else {})}
    explanation = {"explanation": params.text("explanation")} if params.text("explanation") else {}
    return quiz | explanation | _media(bot, params, "explanation_media", "audio", "document")
