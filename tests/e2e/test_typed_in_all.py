from bridge.delivery import View
from tests.follower.agents.running import Running
from tests.support import said


def test_an_album_typed_in_all_shows_in_the_thread_and_the_answer_attaches_to_it(rig):
    agent = rig.attach("agent")
    thread, rig.bot.lets_users_create_topics = agent.target.thread_id, True
    for name, caption in (("a.log", "why **this**?"), ("b.log", "")):
        topic = rig.owner.send_file(rig.chat, name, b"log", caption=caption, album="1")["message_thread_id"]
    rig.owner.tap(rig.chat, said(rig, topic, "Who should get these 2 messages"), "agent")
    updates = agent.updates()
    first, second = next(updates), next(updates)
    agent.queue_turn(first["update_id"], second["update_id"])
    agent.claim_turn().finish(View("Because."))

    answer = said(rig, thread, "Because.")
    copies = [each for each in rig.chat.sent_by_bots(thread) if "forward_origin" in each]
    assert [each["document"]["file_name"] for each in copies] == ["a.log", "b.log"]
    assert copies[0]["caption_entities"] and copies[0]["media_group_id"] == copies[1]["media_group_id"]
    assert {each["message_id"] for each in copies} <= rig.chat.silent_ids
    assert answer["reply_to_message"]["message_id"] == copies[1]["message_id"]
    rig.sandbox.wait_for(lambda: rig.chat.reactions)
    assert "forward_origin" not in first["message"] and len(rig.bot.calls_to("forwardMessages")) == 1


def test_stop_typed_in_all_stops_the_agent_that_is_picked(rig):
    agent = Running(rig)
    prompt, rig.bot.lets_users_create_topics = agent.start("!wait never"), True
    topic = rig.owner.say(rig.chat, "/stop")["message_thread_id"]
    rig.owner.tap(rig.chat, said(rig, topic, "Which agent should stop?"), "coder")
    said(rig, prompt["message_thread_id"], "⏹ Stopped.")
