import hashlib
import hmac
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from routing.addressing import Character, Route, Utterance, Why, bucket, entity_text, route

AL = Character("al", 1, "al_bot", ("Al", "小艾"))
ZOE = Character("zoe", 2, "Zoe_Bot", ("Zoë", "미나", "C++"))


def routed(text="", characters=(AL, ZOE), message_id=1, **about):
    return route(Utterance(-100, message_id, text, **about), characters, "secret")


def test_a_mention_beats_a_reply_which_beats_a_name_whatever_the_order_of_the_bots():
    assert routed("Al", mentions=["zoe_bot"], replies_to_user=1) == Route(Why.MENTION, ("zoe",))
    assert routed("Al", replies_to_user=2) == Route(Why.REPLY, ("zoe",))
    assert routed("Al", mentions=["someone"], replies_to_user=9) == Route(Why.NAME, ("al",))


def test_everyone_who_is_mentioned_is_called():
    assert routed(mentions=[2, "al_bot"]) == Route(Why.MENTION, ("al", "zoe"))


@pytest.mark.parametrize(
    "text", ["al", "Hey AL!", "Al's turn", "(Al)", "🙂Al🙂", "Ａｌ?", "Al你好", "请问小艾在吗", "x\nAl"]
)
def test_a_name_is_heard(text):
    assert routed(text) == Route(Why.NAME, ("al",))


@pytest.mark.parametrize("text", ["ZOË?", "zoe\u0308", "미나야 안녕", "ask c++ then"])
def test_in_any_case_composition_or_script(text):
    assert routed(text) == Route(Why.NAME, ("zoe",))


@pytest.mark.parametrize(
    "text", ["Also…", "pal", "Alé", "al_x", "Al2", "@al_bot2", "@al", "al@example.org", "https://example.org/al", ""]
)
def test_a_loose_address_is_not(text):
    assert routed(text, mentions=["al_bot2", "al"]) is None


@given(st.text(), st.integers(1, 2**31))
def test_a_bot_never_triggers_anyone(text, message_id):
    eager = Character("al", 1, "al_bot", ("Al",), 1.0)
    assert routed(f"Al {text}", [eager], message_id, is_by_bot=True, mentions=[1], replies_to_user=1) is None


def test_one_bucket_is_shared_out_in_config_order():
    characters = [Character("a", 1, "a", (), 0.1), Character("b", 2, "b", (), 0.3)]
    picks = {each: routed("hello", characters, each) for each in range(10_000)}
    shares = Counter(found and found.keys for found in picks.values())
    assert [shares[key] / 10_000 for key in (("a",), ("b",), None)] == pytest.approx([0.1, 0.3, 0.6], abs=0.015)
    assert all((found == Route(Why.CHANCE, ("a",))) == (bucket("secret", -100, n) < 0.1) for n, found in picks.items())
    assert bucket("k", -5, 7) == int(hmac.new(b"k", b"-5:7", hashlib.sha256).hexdigest()[:12], 16) / 2**48


@given(st.text(), st.text(), st.text())
def test_entities_are_counted_in_utf16(before, inside, after):
    offset, length = (len(each.encode("utf-16-le")) // 2 for each in (before, inside))
    assert entity_text(before + inside + after, offset, length) == inside
