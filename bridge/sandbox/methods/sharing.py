"""Sending places, contacts and dice."""

import random

from bridge.sandbox.bots import Bot
from bridge.sandbox.errors import bad_request
from bridge.sandbox.methods import checks
from bridge.sandbox.params import Params
from routing.calls import Json

# The highest value that each can show.
DICE = {"🎲": 6, "🎯": 6, "🎳": 6, "🏀": 5, "⚽": 5, "🎰": 64}


def send_location(bot: Bot, params: Params) -> Json:
    location = checks.location_of(params) | (checks.live_fields(params) if params.integer("live_period") else {})
    return _send(bot, params, {"location": location})


def send_venue(bot: Bot, params: Params) -> Json:
    venue = checks.venue_of(params)
    return _send(bot, params, {"location": venue["location"], "venue": venue})


def send_contact(bot: Bot, params: Params) -> Json:
    for key in ("phone_number", "first_name"):
        if not params.text(key):
            raise bad_request(f'parameter "{key}" is required')
    return _send(bot, params, {"contact": params.given("phone_number", "first_name", "last_name", "vcard")})


def send_dice(bot: Bot, params: Params) -> Json:
    if (emoji := params.text("emoji").removesuffix("\ufe0f") or "🎲") not in DICE:
        raise bad_request("EMOTICON_INVALID")
    return _send(bot, params, {"dice": {"emoji": emoji, "value": random.randint(1, DICE[emoji])}})


def _send(bot: Bot, params: Params, content: Json) -> Json:
    chat = checks.chat_of(bot, params)
    return checks.post(bot, chat, checks.place_of(bot, chat, params), params, content)
