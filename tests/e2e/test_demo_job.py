"""The job that the demo's agents act out, here at a hundredth of its pace."""

from routing.words import words_of
from tests.follower.agents.running import AGENT, Running


def test_it_changes_course_when_it_is_steered_and_ends_with_a_table(rig):
    agent = Running(rig, agent=(*AGENT, "--pace", "0.01"))
    prompt = agent.send("Add a rate limit")
    approval = agent.said("failures.of(name)")
    steering = agent.send("use Redis")
    rig.sandbox.wait_for(lambda: rig.chat.reactions.get(steering["message_id"]) == "✍")
    rig.owner.send_tap(rig.chat, approval, _data_of(approval, "✅ Allow"))
    answers = rig.sandbox.wait_for(lambda: [each for each in agent.sent if "All 12 tests pass" in words_of(each)])
    answer = words_of(answers[0])
    assert "You said “use Redis”, so I changed course" in answer and "6 and later" in answer
    assert answers[0]["reply_to_message"]["message_id"] in (prompt["message_id"], steering["message_id"])


def _data_of(message, label):
    buttons = (button for row in message["reply_markup"]["inline_keyboard"] for button in row)
    return next(button["callback_data"] for button in buttons if button["text"] == label)
