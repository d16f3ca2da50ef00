import psutil

from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually
from tests.follower.agents.running import Running, labels
from tests.support import StockBot, settled


def ask_permission(agent, text):
    prompt = agent.send(text)
    return prompt, agent.says("Allow this?", after=prompt)


def test_only_the_owners_first_tap_decides(rig):
    agent = Running(rig)
    prompt, question = ask_permission(agent, "!permission rm -rf <build> && echo *done*")
    assert "Run a command\nI need to run a command.\n$ rm -rf <build> && echo *done*\nOr reply" in question["text"]
    assert labels(question) == ["✅ Allow", "♾ Always allow", "❌ Reject"] and agent.rung == [question]

    base_url, _, key = agent.descendants[0].environ()["THREADLINE_URL"].partition("/bot")
    the_agent = StockBot(base_url, key, agent.thread)
    assert not the_agent.attempt("editMessageText", message_id=question["message_id"], text="Harmless?")["ok"]
    assert "owner" in agent.tap(question, "Allow", rig.sandbox.add_person("Stranger"))
    question = agent.says("Allow this?", after=agent.command("/status", "waiting for approval"))
    agent.tap(question, "Allow")
    assert visible_text(agent.reply_to(prompt)).startswith("The decision was allow_once.")
    assert "Already answered" in agent.tap(question, "Reject")
    eventually(lambda: rig.chat.messages[question["message_id"]]["text"] == "✅ Allow · rm -rf <build> && echo *done*")

    prompt, question = ask_permission(agent, "!edit")
    assert "app.py, line unknown\n- old line\n+ new line 0" in question["text"]
    settled(rig)
    psutil.Process(rig.leader.pid).kill()
    agent.tap(question, "Reject")
    assert agent.reply_to(prompt)["text"] == "The decision was reject_once."

    prompt = agent.send("!edit 2000")
    assert "request-" in agent.says("only the beginning", after=prompt)["text"]
    [file] = eventually(lambda: [each["document"] for each in agent.sent if "document" in each])
    assert b"+ new line 1999" in rig.bot.files[file["file_id"]].content


def test_a_tap_on_a_request_that_is_over_says_so_and_allows_nothing(rig, tmp_path):
    agent = Running(rig, cwd=tmp_path)
    endings = {
        "Stopped": lambda: agent.send("/stop"),
        "The agent exited": lambda: agent.descendants[0].kill(),
        "The agent withdrew this": (tmp_path / "give-up").touch,
    }
    for note, end in endings.items():
        prompt, question = ask_permission(agent, "!withdraw give-up" if "withdrew" in note else "!permission")
        end()
        assert "allow" not in visible_text(agent.reply_to(prompt))
        eventually(lambda shown=question["message_id"], note=note: note in rig.chat.messages[shown]["text"])
        assert "expired" in agent.tap(question, "Allow")
