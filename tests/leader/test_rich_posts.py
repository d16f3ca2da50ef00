"""What becomes of a rich post that Telegram refuses, or never confirms."""

from itertools import count

import pytest

from bridge.leader.outbound.operations import OperationSender
from bridge.leader.outbound.rich_support import RETRY_SECONDS
from bridge.protocol import methods
from routing.calls import Accepted, Rejected, Throttled, Unknown
from tests.leader.in_process import THREAD, Profile

RICH, PLAIN = "sendRichMessage", "sendMessage"
TABLE = "a|b\n-|-\n1|2"
REFUSED = Rejected(400, "Bad Request: RICH_MESSAGE_DEPTH_INVALID")


class Telegram:
    """Ends its first calls as it is told to, and accepts the rest. None among the outcomes accepts one too."""

    def __init__(self, *outcomes):
        self.outcomes, self.calls, self.shown, self._ids = list(outcomes), [], [], count(100)

    def call(self, call):
        assert "html_form" not in call.params
        self.calls.append(call.method)
        if self.outcomes and (outcome := self.outcomes.pop(0)):
            return outcome
        self.shown.append(call.params)
        return Accepted({"message_id": next(self._ids), "message_thread_id": THREAD})


def post(profile, text=TABLE):
    return profile.send(profile.key, methods.SendPost(text=text, parse_mode="markdown"))


def deliver(profile, *outcomes):
    telegram = Telegram(*outcomes)
    while profile.wiring.get(OperationSender).advance(profile.seat, telegram):
        pass
    return telegram


def paragraphs(number):
    return "\n\n".join(f"p{index} " + "word " * 700 for index in range(number))


def first_words(telegram):
    texts = (
        [block["text"] for block in each["rich_message"]["blocks"]] if "rich_message" in each else [each["text"]]
        for each in telegram.shown
    )
    return [text.split()[0] for message in texts for text in message]


@pytest.mark.parametrize(
    "refusal",
    [REFUSED, Rejected(400, "Bad Request: news"), Rejected(413, "HTTP 413"), Rejected(403, "RICH_MESSAGE_FORBIDDEN")],
)
def test_a_refused_post_goes_as_html_and_the_next_is_rich_again(profile, refusal):
    answers = post(profile), post(profile)
    assert deliver(profile, refusal).calls == [RICH, PLAIN, RICH]
    assert all(answer["result"]["delivered"] for [answer] in answers)


@pytest.mark.parametrize("outcome", [Throttled(1), Rejected(403, "Forbidden: bot was blocked by the user")])
def test_a_refusal_that_is_about_the_chat_keeps_the_post_rich(profile, outcome):
    post(profile)
    assert deliver(profile, outcome).calls == [RICH, RICH]


def test_only_the_refused_message_of_a_long_answer_is_replaced_and_it_rings_once(profile):
    answers = post(profile, paragraphs(20))
    telegram = deliver(profile, None, REFUSED)
    assert telegram.calls == [RICH, RICH, *[PLAIN] * 9, RICH]
    assert first_words(telegram) == [f"p{index}" for index in range(20)]
    assert [each.get("disable_notification") for each in telegram.shown] == [None] + [True] * 10
    assert len(answers[0]["result"]["handle"]["message_ids"]) == 11


def test_html_that_is_refused_too_is_not_tried_again(profile):
    post(profile)
    assert deliver(profile, REFUSED, Rejected(400, "Bad Request: no")).calls == [RICH, PLAIN, PLAIN]
    assert not profile.outgoing()


@pytest.mark.parametrize("description", ["Not Found", "Not Found: method not found"])
def test_a_server_without_the_method_is_not_asked_again_for_hours(profile, description):
    post(profile), post(profile)
    outcome = profile.wiring.get(OperationSender).advance(profile.seat, Telegram(Rejected(404, description)))
    assert not outcome.bars_the_chat
    assert deliver(profile).calls == [PLAIN, PLAIN]
    profile.clock.now += RETRY_SECONDS
    post(profile)
    assert deliver(profile).calls == [RICH]


def test_the_setting_turns_rich_messages_off(tmp_path):
    profile = Profile(tmp_path, rich_messages=False)
    post(profile, paragraphs(3))
    telegram = deliver(profile)
    assert (telegram.calls, first_words(telegram)) == ([PLAIN] * 3, ["p0", "p1", "p2"])


def test_an_unconfirmed_post_waits_for_resend_which_can_still_fall_back(profile):
    post(profile, paragraphs(2))
    [notice] = deliver(profile, Unknown("reset")).shown
    assert "may not have arrived" in notice["text"]
    profile.tap(notice["reply_markup"]["inline_keyboard"][0][0]["callback_data"])
    telegram = deliver(profile, REFUSED)
    assert telegram.calls[:3] == [RICH, PLAIN, PLAIN]
    assert first_words(telegram)[:2] == ["p0", "p1"]
