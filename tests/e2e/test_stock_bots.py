import sys
from pathlib import Path

from tests.support import said, texts

PROGRAMS = Path(__file__).parents[1] / "programs"


def test_two_libraries_share_one_token_with_text_buttons_and_files(rig):
    threads = {}
    for name in ("ptb", "aiogram"):
        issued = rig.run_json("key", "add", name)
        assert issued["chat_id"] == rig.chat.id
        threads[name] = issued["thread_id"]
        program = str(PROGRAMS / f"{name}_bot.py")
        rig.spawn(sys.executable, program, env={"BASE_URL": issued["base_url"], "TOKEN": issued["key"]})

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
