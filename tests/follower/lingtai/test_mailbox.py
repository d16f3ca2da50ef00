import json
import re
import time

import pytest

from bridge.follower.lingtai.mailbox import Mailbox
from tests.follower.lingtai.agent import T0


@pytest.fixture
def boxes(agent):
    return agent.folder.parent / "human" / "mailbox"


def reply(boxes, mail_id, message, **fields):
    (boxes / "inbox" / mail_id).mkdir(parents=True, exist_ok=True)
    mail = {"from": "scout", "subject": "Re: Telegram", "message": message, "received_at": time.time()} | fields
    (boxes / "inbox" / mail_id / "message.json").write_text(json.dumps(mail))


def test_a_message_is_mailed_once_even_after_the_agent_took_it(agent, boxes):
    def send():
        return Mailbox(agent.folder).send("héllo", key="7", sent_at=T0)

    mail_id = send()
    assert re.fullmatch("20270115T080000-[0-9a-f]{4}", mail_id) and send() == mail_id
    mail = json.loads((boxes / "outbox" / mail_id / "message.json").read_text())
    assert (mail["from"], mail["to"], mail["message"], mail["_mailbox_id"]) == ("human", ["scout"], "héllo", mail_id)
    assert json.loads((boxes.parent / ".agent.json").read_text())["admin"] is None
    claim = (boxes / "outbox" / mail_id).rename(boxes / "sent" / f".{mail_id}.claim-1")
    assert send() == mail_id
    claim.rename(boxes / "sent" / mail_id)
    assert send() == mail_id
    assert sorted(path.name for path in boxes.glob("*")) == ["inbox", "outbox", "sent"]
    assert not any((boxes / "outbox").iterdir())


def test_other_peoples_files_are_never_overwritten(agent, boxes):
    boxes.mkdir(parents=True)
    (boxes.parent / ".agent.json").write_text("theirs")
    mailbox = Mailbox(agent.folder)
    taken = mailbox.send("theirs", key="1", sent_at=T0)
    ours = mailbox.send("ours", key="1", sent_at=T0)
    assert taken != ours == mailbox.send("ours", key="1", sent_at=T0)
    assert "theirs" in (boxes / "outbox" / taken / "message.json").read_text()
    assert (boxes.parent / ".agent.json").read_text() == "theirs"


def test_replies_come_once_each_across_restarts_and_stay_in_the_inbox(leader, boxes):
    reply(boxes, "old", "from before", received_at="2020-01-01T00:00:00Z")
    reply(boxes, "theirs", "from another agent", **{"from": "other"})
    reply(boxes, "z", "first")
    reply(boxes, "a", "second")
    leader.card()
    reply(boxes, "b", "while we were away", subject="News", attachments=["/srv/report.pdf"])
    leader.restart_follower()
    leader.card()
    assert leader.posts == ["first", "second", "**News**\n\nwhile we were away\n\n📎 report.pdf"]
    assert len(list(boxes.glob("inbox/*/message.json"))) == 5


def test_a_half_written_reply_waits(leader, boxes):
    (boxes / "inbox" / "a").mkdir(parents=True)
    (boxes / "inbox" / "a" / "message.json").write_text('{"from": "sco')
    leader.card()
    reply(boxes, "a", "whole")
    leader.card()
    assert leader.posts == ["whole"]
