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


@pytest.mark.parametrize("method", METHODS.values(), ids=lambda method: method.name)
def test_the_table_agrees_with_an_independent_model_of_the_bot_api(method):
    model = getattr(pytest.importorskip("aiogram.methods"), method.name[0].upper() + method.name[1:])
    assert method.params.keys() - {"reply_to_message_id", "allow_sending_without_reply"} <= model.model_fields.keys()
    assert {name for name, field in model.model_fields.items() if field.is_required()} <= method.params.keys()


def test_file_ids_are_found_however_deep_they_sit():
    rich = {
        "blocks": [{"blocks": [{"video": {"media": "deep", "cover": "https://example.org/a", "thumbnail": "small"}}]}]
    }
    assert build_call("sendRichMessage", {"rich_message": json.dumps(rich)}, {}).file_ids == ["deep", "small"]
