import psutil

from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually
from tests.follower.agents.running import Running, labels
from tests.support import settled


def test_a_form_is_answered_through_a_deletion_and_a_leaders_restart(rig):
    agent = Running(rig)
    prompt = agent.send("!question all")
    first = agent.says("Question 1 of 4", after=prompt)
    assert "Postgres: Already runs in production" in first["text"]
    settled(rig)
    rig.owner.delete(rig.chat, first["message_id"])
    status = agent.command("/status", "waiting for an answer")
    again = agent.says("Question 1 of 4", after=status)
    agent.tap(again, "SQLite")
    assert "Already answered" in agent.tap(first, "Postgres")

    second = agent.says("Question 2 of 4", after=again)
    agent.tap(second, "Lint")
    eventually(lambda: "☑ Lint" in labels(rig.chat.messages[second["message_id"]]))
    settled(rig)
    psutil.Process(rig.leader.pid).kill()
    agent.send("/usr/bin/check")
    agent.says("Question 3 of 4", after=second)
    agent.command("eighty", "a whole number")
    last = agent.says("Question 4 of 4", after=agent.send("80"))
    answer = agent.reply_to(agent.send("yes"))
    assert visible_text(answer) == "You answered: SQLite; Lint; /usr/bin/check; 80; True"
    assert [each["message_id"] for each in agent.rung] == [answer["message_id"]]
    assert first["message_id"] not in rig.chat.silent_ids
    eventually(lambda: rig.chat.messages[last["message_id"]]["text"] == "💬 yes · Add sample data?")


def test_a_reply_refuses_a_plan_and_is_the_next_prompt(rig):
    agent = Running(rig)
    request = agent.says("Approve this plan?", after=agent.send("!plan"))
    answer = agent.reply_to(agent.send("!work 1", reply_to=request["message_id"]))
    assert visible_text(answer).startswith("All 1 steps are done.") and "was reject_once" in visible_text(answer)
    eventually(lambda: rig.chat.messages[request["message_id"]]["text"] == "💬 No: !work 1 · Ready to code?")
