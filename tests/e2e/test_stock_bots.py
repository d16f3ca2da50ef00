import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support import said, texts

PROGRAMS = Path(__file__).parents[1] / "programs"
PYTHON_BOTS = {name: (sys.executable, str(PROGRAMS / f"{name}_bot.py")) for name in ("ptb", "aiogram")}


@pytest.mark.skipif(not find_spec("aiogram"), reason="aiogram does not install on this Python")
def test_two_libraries_share_one_token_with_text_buttons_and_files(rig):
    threads = exercise_side_by_side(rig, PYTHON_BOTS)
    assert len(set(threads.values())) == 2


def exercise_side_by_side(rig, commands):
    threads = {}
    for name, command in commands.items():
        issued = rig.run_json("key", "add", name)
        assert issued["chat_id"] == rig.chat.id
        threads[name] = issued["thread_id"]
        rig.spawn(*command, env={"BASE_URL": issued["base_url"], "TOKEN": issued["key"]})

    for name, thread in threads.items():
        rig.owner.say(rig.chat, f"hello {name}", thread)
        rig.owner.say(rig.chat, "/menu", thread)
        rig.owner.send_file(rig.chat, "notes.txt", f"for {name}".encode(), thread)

    for name, thread in threads.items():
        tap = rig.owner.tap(rig.chat, said(rig, thread, "Ready?", timeout=60), "Go")
        said(rig, thread, f"{name}: tapped go")
        assert rig.bot.taps[tap]["text"] == name
        [document] = rig.sandbox.wait_for(
            lambda thread=thread: [each["document"] for each in rig.chat.sent_by_bots(thread) if "document" in each]
        )
        assert rig.bot.files[document["file_id"]].content == f"FOR {name.upper()}".encode()
        assert [text for text in texts(rig, thread) if text and "hello" in text] == [f"{name}: hello {name}"]

    assert rig.chat.sent_by_bots(None) == []
    assert rig.bot.calls_to("deleteWebhook", "setMyCommands") == []
    return threads
