import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from routing.calls import Upload
from routing.failures import Refusal
from routing.methods import METHODS, build_call

NAMES = sorted({name for method in METHODS.values() for name in method.params} | {"type", "inline_keyboard", "x"})
values = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "12", "12x", "id", "attach://a", "file:/"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES), inner, max_size=3),
    max_leaves=8,
)


@given(st.data())
def test_any_request_is_refused_or_rebuilt_from_allowed_parts(data):
    method = data.draw(st.sampled_from(list(METHODS.values())))
    given_params = data.draw(st.dictionaries(st.sampled_from([*method.params, "x"]), values, max_size=4))
    uploads = data.draw(st.sampled_from([{}, {"a": Upload("/spool/1", "a.txt", 1)}]))
    try:
        built = build_call(method.name.upper(), given_params, uploads)
    except Refusal as refusal:
        assert refusal.status in (400, 403)  # noqa: PT017
        return
    assert built.call.method == method.name and built.call.params.keys() <= method.params.keys()
    assert None not in built.call.params.values() and "a" not in built.call.uploads
    assert all(type(built.call.params.get(name, 0)) is int for name in ("chat_id", "message_id", "message_thread_id"))
    json.dumps(built.call.params)


def test_file_ids_are_found_however_deep_they_sit():
    rich = {
        "blocks": [{"blocks": [{"video": {"media": "deep", "cover": "https://example.org/a", "thumbnail": "small"}}]}]
    }
    assert build_call("sendRichMessage", {"rich_message": json.dumps(rich)}, {}).file_ids == ["deep", "small"]


def refusal_of(method, /, **params):
    with pytest.raises(Refusal) as caught:
        build_call(method, params, {})
    return caught.value.status, caught.value.message


def test_unknown_parameters_are_dropped_and_named_at_every_depth():
    given_params = {
        "text": "x",
        "stray": 1,
        "entities": [{"type": "bold", "offset": 0, "length": 1, "colour": "red"}],
        "reply_markup": json.dumps({"inline_keyboard": [[{"text": "Go", "callback_data": "go", "hide": False}]]}),
    }
    built = build_call("sendMessage", given_params, {"attach": Upload("/spool/1", "a.txt", 1)})
    assert built.dropped == {"stray", "entities.colour", "inline_keyboard.hide", "attach"}
    assert not any(name in json.dumps(built.call.params) for name in ("stray", "colour", "hide"))
    rich = {"blocks": [{"type": "hologram", "text": "", "scene": {"media": "theirs"}}]}
    built = build_call("sendRichMessage", {"rich_message": rich}, {})
    assert (built.call.params["rich_message"], built.dropped) == (
        {"blocks": [{"type": "hologram", "text": ""}]},
        {"blocks.scene"},
    )


@pytest.mark.parametrize("empty", [None, "", "null", {}, "{}"])
def test_an_empty_value_is_an_absent_one(empty):
    names = ("message_thread_id", "reply_markup", "reply_parameters", "entities", "thumbnail", "business_connection_id")
    built = build_call("sendDocument", {"document": "id"} | dict.fromkeys(names, empty), {})
    assert (built.call.params, built.dropped) == ({"document": "id"}, set())


def test_unset_values_of_refused_parameters_pass_and_meaningful_empty_ones_are_kept():
    button = {"text": "Go", "callback_data": "go"}
    markup = {"inline_keyboard": [[button | {"pay": False, "switch_inline_query": ""}, {"text": "-", "disabled": {}}]]}
    unset = {"allow_paid_broadcast": "False", "receiver_user_id": 0, "reply_parameters": {"message_id": 0}}
    built = build_call("copyMessage", {"caption": "", "reply_markup": markup} | unset, {})
    assert built.call.params == {
        "caption": "",
        "reply_markup": {"inline_keyboard": [[button, {"text": "-", "disabled": {}}]]},
    }
    lone = {"inline_keyboard": [[{"text": "Share", "switch_inline_query": ""}]]}
    assert "inline query" in refusal_of("sendMessage", reply_markup=lone)[1]


def test_errors_are_in_telegrams_words():
    assert refusal_of("sendTelepathy") == (404, "method not found")
    assert refusal_of("sendMessage", reply_markup="{") == (400, "can't parse reply keyboard markup JSON object")
    assert refusal_of("sendMessage", chat_id="general") == (400, "chat not found")
    assert refusal_of("sendLocation", latitude="nan") == (400, 'field "latitude" must be a valid Number')
