import base64
import json
import re
from pathlib import Path

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import AGENT, Running
from tests.pictures import picture_as

ECHO = (*AGENT, "--echo")


def heard(agent, message):
    """The prompt's text, and the blocks after it."""
    text, *blocks = json.loads(agent.reply_to(message)["text"])
    return text["text"], blocks


def test_each_gesture_is_one_prompt(rig):
    agent = Running(rig, agent=ECHO)

    one, two = picture_as("JPEG", "red"), picture_as("JPEG", "blue")
    first = agent.send_file("a.jpg", one, kind="photo", album="7", caption="compare these")
    last = agent.send_file("b.jpg", two, kind="photo", album="7")
    text, blocks = heard(agent, last)
    assert text.startswith("compare these\n[Attached file: ") and not agent.replies_to(first)
    assert [(each["type"], base64.b64decode(each["data"])) for each in blocks] == [("image", one), ("image", two)]

    agent.send("x" * 3000)
    assert heard(agent, agent.send("the rest"))[0] == "x" * 3000 + "\nthe rest"

    document = agent.send_file("../../-rf $(id).pdf", b"%PDF")
    text, [link] = heard(agent, document)
    path = Path(re.fullmatch(r"\[Attached file: (.*)\]", text)[1])
    assert (path.name, path.read_bytes(), link["uri"]) == ("rf_id_.pdf", b"%PDF", path.as_uri())
    assert path.is_relative_to(rig.home.state) and not (path.stat().st_mode | path.parent.stat().st_mode) & 0o077

    text, [link] = heard(agent, agent.send("and this?", reply_to=document["message_id"]))
    assert text.startswith("[In reply to]\n> [Attached file: ") and text.endswith("\n\nand this?")

    voice = agent.send_file("voice.ogg", b"sound", kind="voice")
    assert "has not seen this. No transcriber is set" in agent.reply_to(voice)["text"]


def test_a_voice_note_goes_through_the_transcriber_which_stop_can_end(rig):
    transcriber = ["sh", "-c", 'grep -v endless "$0" || exec sleep 600', "{file}"]
    agent = Running(rig, agent=ECHO, settings={"transcriber": transcriber})

    assert heard(agent, agent.send_file("voice.ogg", b"run the tests", kind="voice")) == ("run the tests", [])
    assert agent.said("🎙 run the tests") not in agent.rung

    endless = agent.send_file("voice.ogg", b"endless", kind="voice")
    eventually(lambda: "sleep" in [each.name() for each in agent.descendants])
    agent.send("/stop")
    assert agent.reply_to(endless)["text"] == "⏹ Stopped."
    eventually(lambda: len(agent.descendants) == 1)
