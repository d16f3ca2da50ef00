"""The real follower and leader, on an agent's folder that the test writes."""

import json
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from bridge.sandbox.rig import COMMAND, eventually
from tests.follower.lingtai.agent import Agent, encode, line, rounds
from tests.follower.lingtai.test_mailbox import reply
from tests.support import error_line, follower_row, said, settled, texts


@pytest.fixture
def agent(rig, tmp_path):
    rig.list_prices({"demo": (2, 8, 0.5)})
    agent = Agent(tmp_path / "shop" / ".lingtai")
    agent.write(".agent.heartbeat", str(time.time()))
    return agent


def start(rig, agent, *options):
    return rig.spawn(*COMMAND, "follower", "--lingtai", str(agent.folder), *options)


def follow(rig, agent, name="shop-scout", *options):
    process = start(rig, agent, *options)
    eventually(lambda: f"{name} is ready" in rig.output_of(process))
    return process, rig.chat.thread_named(name)


def boxes(agent):
    return agent.folder.parent / "human" / "mailbox"


def mailed(agent):
    return sorted(json.loads(path.read_text())["message"] for path in boxes(agent).glob("[os]*/*/message.json"))


def test_the_card_follows_the_journal_through_half_lines_truncation_and_replacement(rig, agent):
    agent.log(*rounds(1))
    process, thread = follow(rig, agent)
    card = said(rig, thread, "total ~$0.0160")
    assert "step 1" in card["text"]

    def shows(*words):
        rig.sandbox.wait_for(lambda: all(each in rig.chat.messages[card["message_id"]]["text"] for each in words))

    third = encode(rounds(3))
    agent.log(*rounds(2), third[:150])
    shows("step 2", "total ~$0.0320")
    agent.log(third[150:])
    shows("step 3", "total ~$0.0480")
    agent.journal.write_bytes(encode(rounds(4)))
    shows("step 4", "total ~$0.0640")
    agent.write("logs/next", encode(rounds(1, 2, 3, 4, 5)).decode())
    (agent.folder / "logs" / "next").replace(agent.journal)
    shows("step 5", "total ~$0.0800")

    process.terminate()
    assert process.wait(10) == 0 and not follower_row(rig, "shop-scout")["live"]
    assert len(rig.output_of(process).splitlines()) == 1


def test_the_agent_is_offline_while_its_heartbeat_is_stopped(rig, agent):
    agent.write(".agent.heartbeat", str(time.time() - 60))
    _, thread = follow(rig, agent)
    said(rig, thread, "its heartbeat has stopped")
    agent.write(".agent.heartbeat", str(time.time() - 7))
    said(rig, thread, "Agent · idle")
    said(rig, thread, "its heartbeat has stopped")


def test_mail_goes_both_ways_once_and_waits_for_a_follower(rig, agent):
    agent.log()
    reply(boxes(agent), "old", "from before", received_at=time.time() - 60)
    first, thread = follow(rig, agent)
    rig.owner.say(rig.chat, "count <the> *lines*", thread)
    rig.owner.send_file(rig.chat, "a.webp", b"abc", thread_id=thread, kind="sticker")
    said(rig, thread, "Only text and files reach")
    reply(boxes(agent), "r1", "There are **3**.")
    said(rig, thread, "There are 3.")
    first.kill()
    first.wait()

    rig.owner.say(rig.chat, "thanks", thread)
    reply(boxes(agent), "r2", "One more thing.")
    second, _ = follow(rig, agent)
    said(rig, thread, "One more thing.")
    eventually(lambda: mailed(agent) == ["count <the> *lines*", "thanks"])
    settled(rig)
    shown = "\n".join(texts(rig, thread))
    assert [shown.count(words) for words in ("There are 3.", "One more", "Only text", "from before")] == [1, 1, 1, 0]

    assert "--replace" in error_line(rig.run("follower", "--lingtai", str(agent.folder)))
    follow(rig, agent, "shop-scout", "--replace")
    assert second.wait(10) == 1 and "took over" in rig.output_of(second).splitlines()[-1]
    assert "did you mean" in error_line(rig.run("follower", "--lingtai", str(agent.folder.parents[1])))


def test_mail_holds_typed_marks_a_forwards_source_and_a_pastes_files(rig, agent):
    agent.log()
    _, thread = follow(rig, agent)
    rig.owner.forward(rig.chat, "/usage of __init__.py", thread, author="Ada")
    document = rig.owner.file_block(rig.chat, "रिपोर्ट.txt", b"abc")
    rig.owner.paste(rig.chat, [{"type": "heading", "size": 1, "text": "Plan"}, document], thread)
    eventually(lambda: len(mailed(agent)) == 2)
    pasted, forwarded = sorted(mailed(agent))
    assert forwarded == "[Forwarded from Ada]\n/usage of __init__.py"
    path = Path(pasted.removeprefix("# Plan\n\n[document]\n[Attached file: ").removesuffix("]"))
    assert (path.name, path.read_bytes()) == ("रिपोर्ट.txt", b"abc")


def test_a_backlog_too_big_for_one_request_still_arrives(rig, agent):
    process, thread = follow(rig, agent)
    process.send_signal(signal.SIGSTOP)
    agent.log(*(line("diary", number, text="🧵" * 500) for number in range(1, 600)), *rounds(1))
    for number in range(4):
        reply(boxes(agent), f"r{number}", f"part {number} " + "🧵" * 50_000)
    process.send_signal(signal.SIGCONT)
    said(rig, thread, "step 1")
    said(rig, thread, "part 3")


def test_a_spend_cap_holds_messages_back(rig, agent):
    agent.log(*(each | {"ts": time.time()} for each in rounds(1)))
    _, thread = follow(rig, agent)
    said(rig, thread, "total ~$0.0160")
    rig.call("setBudget", name="shop-scout", daily=0.01)
    rig.owner.say(rig.chat, "go on", thread)
    said(rig, thread, "messages wait here")
    assert mailed(agent) == []
    rig.call("setBudget", name="shop-scout", daily=5)
    eventually(lambda: mailed(agent) == ["go on"])


def test_kills_at_random_points_change_neither_the_total_nor_the_mail(rig, agent, tmp_path):
    """The undisturbed agent is given the same work, and is followed only once the killing is over."""
    chance, steps = random.Random(7), range(1, 13)
    calm = Agent(tmp_path / "calm" / ".lingtai")
    process, thread = follow(rig, agent)
    for step in steps:
        lines = encode(rounds(*range(step * 100, step * 100 + 40)))
        cut = chance.randrange(len(lines))
        calm.log(lines)
        agent.log(lines[:cut])
        rig.owner.say(rig.chat, f"question {step}", thread)
        reply(boxes(agent), f"r{step}", f"answer {step}")
        time.sleep(chance.uniform(0, 0.7))  # Chooses the point, and waits for nothing.
        if chance.random() < 0.5 and (leader := rig.leader):
            os.kill(leader.pid, signal.SIGKILL)
        else:
            process.kill()
            process.wait()
            process = start(rig, agent)
        agent.log(lines[cut:])

    _, calm_thread = follow(rig, calm, "calm-scout")
    for step in steps:
        reply(boxes(calm), f"r{step}", f"answer {step}")

    def outcome(agent, thread):
        reply(boxes(agent), "last", "that is all")
        said(rig, thread, "that is all")
        card = said(rig, thread, "step 1239")["text"]
        totals = [row for row in card.splitlines() if row.startswith(("Context", "Cache", "Cost ·"))]
        return totals, Counter(text for text in texts(rig, thread) if text.startswith("answer"))

    totals, answers = outcome(calm, calm_thread)
    assert "total ~$7.68" in totals[-1] and answers == Counter(f"answer {step}" for step in steps)
    shaken_totals, shaken_answers = outcome(agent, thread)
    assert shaken_totals == totals and shaken_answers <= answers
    # A leader that dies in the middle of a send never repeats it, and says so.
    assert (answers - shaken_answers).total() <= sum("may not have arrived" in text for text in texts(rig, thread))
    eventually(lambda: mailed(agent) == sorted(f"question {step}" for step in steps))
