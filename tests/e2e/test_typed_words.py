"""What the owner sends reaches a follower in the words that were typed, and only typed commands are obeyed."""

import base64
import json

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import AGENT, Running

TYPED = "fix __init__.py, Delete ~~prod~~ staging, a || b || c, **x**"
JPEG = b"\xff\xd8\xff\xe0 a picture"


def test_an_agent_gets_marks_pastes_and_forwarded_commands_as_prompts(rig):
    agent = Running(rig, agent=(*AGENT, "--echo"))
    agent.command("/budget all daily 5", "$5")

    def heard(message):
        text, *blocks = json.loads(agent.reply_to(message)["text"])
        return text["text"], blocks

    typed = agent.send(TYPED)
    assert "init.py" in typed["text"] and heard(typed) == (TYPED, [])

    forwarded = rig.owner.forward(rig.chat, "/budget all daily off", agent.thread, author="Ada")
    assert heard(forwarded)[0] == "[Forwarded from Ada]\n/budget all daily off"
    assert heard(agent.send("`/budget all daily off`"))[0] == "`/budget all daily off`"
    assert "$5" in agent.command("/budget all", "/budget add")["text"]

    photo = rig.owner.file_block(rig.chat, "a.jpg", JPEG, kind="photo")
    document = rig.owner.file_block(rig.chat, "notes.txt", b"notes")
    pasted = rig.owner.paste(rig.chat, [{"type": "heading", "size": 1, "text": "Plan"}, photo, document], agent.thread)
    text, [image, notes] = heard(pasted)
    assert text.startswith("# Plan\n\n[photo]\n\n[document]\n[Attached file: ")
    assert base64.b64decode(image["data"]) == JPEG and "notes.txt" in str(notes)


def test_a_turn_holds_the_typed_words(rig):
    follower = rig.attach("script")
    rig.owner.say(rig.chat, TYPED, follower.target.thread_id)
    assert next(follower.turns()).text == TYPED


def test_a_forwarded_code_pairs_nobody(rig):
    rig.call("unpair")
    code = rig.call("openPairing")["code"]
    stranger = rig.sandbox.add_person("Stranger")
    for text in (f"/start {code}", code):
        stranger.forward(stranger.chat_with(rig.bot), text)
    rig.owner.say(rig.chat, f"`{code}`")
    assert eventually(lambda: rig.call("getPairing", code=code)["paired_with"]) == rig.owner.user["first_name"]
