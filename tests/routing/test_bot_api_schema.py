"""Holds the allowlist against aiogram's model of the Bot API, so that nothing new in it goes undecided."""

import json
from typing import get_args, get_origin

import pytest

from routing.failures import Refusal
from routing.methods import METHODS, build_call
from routing.refusals import NO_WEBHOOKS, REFUSED_METHODS, REFUSED_PARAMETERS

api, types = pytest.importorskip("aiogram.methods"), pytest.importorskip("aiogram.types")

MODELS = {
    each.__api_method__: each for each in vars(api).values() if isinstance(getattr(each, "__api_method__", 0), str)
}
OLD_PARAMETERS = {"reply_to_message_id", "allow_sending_without_reply", "thumb"}
# Telegram's server still has these, and its reference does not.
UNLISTED_METHODS = {
    "kickchatmember",
    "getchatmemberscount",
    "setstickersetthumb",
    "answercustomquery",
    "sendcustomrequest",
}
# The first two become inline buttons before they are parsed. Of a mentioned user, Telegram reads only the id.
NOT_WALKED = (types.ReplyKeyboardMarkup, types.ReplyKeyboardRemove, types.User)
FILE_FIELDS = {"media", "photo", "live_photo", "thumbnail", "cover"}
SAMPLES = {bool: True, int: 7, float: 7.0, str: "7"}
FILE_ID = "some-file-id"


def values_of(annotation, name, seen):
    """A value for each type that a field can have, with one field set in each object. Each model is opened once."""
    if get_origin(annotation) is list:
        yield from ([each] for each in values_of(get_args(annotation)[0], name, seen))
    elif hasattr(annotation, "__value__"):
        if annotation not in seen:
            seen.add(annotation)
            yield from values_of(annotation.__value__, name, seen)
    elif annotation is types.InputFile or (annotation is str and name in FILE_FIELDS):
        yield FILE_ID
    elif hasattr(annotation, "model_fields"):
        if annotation not in seen and annotation not in NOT_WALKED:
            seen.add(annotation)
            for key, field in annotation.model_fields.items():
                yield from ({key: each} for each in values_of(field.annotation, key, seen))
    elif isinstance(annotation, type) and annotation in SAMPLES:
        yield SAMPLES[annotation]
    else:
        for option in get_args(annotation):
            yield from values_of(option, name, seen)


def test_every_method_is_confined_or_answered_or_refused_for_a_reason():
    known = {name.lower() for name in MODELS} | UNLISTED_METHODS
    assert len(MODELS) > 150 and METHODS.keys() ^ REFUSED_METHODS.keys() == known
    assert not METHODS.keys() & REFUSED_METHODS.keys()
    for name in REFUSED_METHODS:
        with pytest.raises(Refusal, match=r"is refused: .{20}") as caught:
            build_call(name, {}, {})
        assert caught.value.status == 403


def test_every_parameter_at_every_depth_is_passed_on_or_refused_for_a_reason_and_every_file_is_marked():
    problems, files = [], 0
    # With no address to send to, the rest of a webhook's settings mean nothing.
    for method in (each for each in METHODS.values() if each.name != "setWebhook"):
        fields = MODELS[method.name].model_fields
        assert method.params.keys() - OLD_PARAMETERS <= fields.keys()
        for name, field in fields.items():
            for value in values_of(field.annotation, name, set()):
                try:
                    built = build_call(method.name, {name: value}, {})
                except Refusal as refusal:
                    if refusal.message not in REFUSED_PARAMETERS.values():
                        problems.append((method.name, name, value, refusal.message))
                    continue
                names_file = FILE_ID in json.dumps(value)
                files += names_file
                if built.dropped or names_file != (FILE_ID in built.file_ids):
                    problems.append((method.name, name, value, built.dropped))
    assert problems == [] and files > 50


def test_a_webhook_is_refused_unless_it_is_empty():
    assert build_call("setWebhook", {"url": ""}, {}).call.params == {}
    with pytest.raises(Refusal, match=NO_WEBHOOKS):
        build_call("setWebhook", {"url": "https://example.org"}, {})
