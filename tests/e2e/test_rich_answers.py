"""Rich answers, through a real leader."""

import json
import textwrap

from bridge.protocol.views import View
from bridge.sandbox.errors import ApiError, bad_request
from bridge.sandbox.faults import Ending, Fault
from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually
from tests.follower.agents.running import AGENT, Running
from tests.support import StockBot, first_words, holding, long_text, said, settled

TABLE = "| Case | Time |\n|---|---|\n| cold | 4 s |"


def test_a_reply_quotes_a_rich_post_to_the_agent_and_no_other_follower_touches_it(rig):
    agent, other = Running(rig, agent=(*AGENT, "--echo")), StockBot.add(rig, "other")
    rig.run("send", "--name", "coder", "--markdown", TABLE)
    table = agent.said("cold | 4 s")
    assert [block["type"] for block in table["rich_message"]["blocks"]] == ["table"]
    assert not other.attempt("deleteMessage", chat_id=rig.chat.id, message_id=table["message_id"])["ok"]

    echo = agent.reply_to(agent.send("why?", reply_to=table["message_id"]))
    assert json.loads(visible_text(echo))[0]["text"] == f"[In reply to]\n{textwrap.indent(TABLE, '> ')}\n\nwhy?"


def test_the_html_form_goes_on_after_a_kill_and_nothing_is_sent_twice(make_rig):
    rig = make_rig()
    leader = rig.start_leader()
    rig.pair()
    with rig.attach("worker") as follower:
        thread = eventually(lambda: rig.chat.thread_named("worker"))
        rig.bot.inject(Fault("sendRichMessage", bad_request("RICH_MESSAGE_BLOCKS_TOO_MANY")))
        held = rig.bot.inject(Fault("sendMessage", Ending.SILENCE, lands=True, when=holding("two")))
        follower.post(View(long_text("one", "two", "three"), "markdown"))
        eventually(lambda: held.struck)
        said(rig, thread, "two")
        leader.kill()
        held.clear()
        said(rig, thread, "may not have arrived")
        assert first_words(rig, thread)[:3] == ["one", "two", "three"]
        assert len(rig.bot.calls_to("sendRichMessage")) == 1


def test_a_stock_bot_hears_its_own_rich_messages_refusal(rig):
    bot = StockBot.add(rig, "stock")
    rig.bot.inject(Fault("sendRichMessage", ApiError(404, "Not Found: method not found")))
    refused = bot.attempt("sendRichMessage", chat_id=rig.chat.id, rich_message={"markdown": "# hi"})
    assert refused["error_code"] == 404
    settled(rig)
    assert not rig.chat.sent_by_bots(bot.thread_id)
