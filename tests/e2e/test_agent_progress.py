"""A turn as the owner follows and corrects it."""

import json

from bridge.sandbox.rig import eventually
from tests.follower.agents.running import AGENT, Running, is_progress, labels

AT_ONCE = {"progress_seconds": 0.01}


def reacts(rig, message, emoji):
    rig.sandbox.wait_for(lambda: rig.chat.reactions.get(message["message_id"]) == emoji)


def progress_messages(agent):
    return [each for each in agent.rig.chat.sent_by_bots(agent.thread) if is_progress(each)]


def test_a_message_steers_the_turn_and_progress_follows_it_down_the_thread(rig, tmp_path):
    # Its first message then has buttons, which stay open.
    agent = Running(rig, agent=(*AGENT, "--auto"), settings=AT_ONCE, cwd=tmp_path)
    prompt = agent.start("!wait go")
    reacts(rig, prompt, "👀")
    assert labels(agent.progress("Thinking")) == ["Stop"]

    later, correction = agent.queue("then deploy"), agent.send("NO, use Postgres")
    reacts(rig, correction, "✍")
    agent.said("1. then deploy")
    eventually(lambda: progress_messages(agent) == rig.chat.sent_by_bots(agent.thread)[-1:])
    stale = agent.progress("Thinking")
    assert stale["message_id"] in rig.chat.silent_ids

    (tmp_path / "go").touch()
    assert agent.reply_to(correction)["text"] == "The wait is over.\n\nI was also told: NO, use Postgres"
    assert "reply_markup" not in agent.progress("✅ Done")
    agent.reply_to(later)
    eventually(lambda: not any("Waiting for the next turn" in each.get("text", "") for each in agent.sent))
    assert len(agent.rung) == 2 and rig.chat.reactions[prompt["message_id"]] == "👀"


def test_stop_is_a_button_that_asks_about_the_queue_and_a_kill_ends_the_progress(rig):
    agent = Running(rig, settings=AT_ONCE)
    prompt, behind = agent.start("!wait never"), agent.send("!wait again")
    agent.said("1. !wait again")
    eventually(lambda: progress_messages(agent) == rig.chat.sent_by_bots(agent.thread)[-1:])
    first = json.loads(json.dumps(agent.progress("Thinking")))
    assert agent.tap(first, "Stop") == "Stopping…"
    assert agent.reply_to(prompt)["text"] == "⏹ Stopped." and not agent.rung
    agent.progress("⏹ Stopped · ")

    agent.said("Do you still want them?")
    agent.tap(agent.command("/status", "Do you still want them?"), "▶️ Run it")
    agent.progress("Thinking")
    assert agent.tap(first, "Stop") == "That turn is over." and not agent.replies_to(behind)

    agent.process.kill()
    rig.attach("coder", replace=True)
    agent.progress("⚠️ Cut short.")
    assert not any("reply_markup" in each for each in progress_messages(agent))


def test_a_failed_command_says_so_and_its_output_and_warnings_keep_out_of_the_answer(rig, tmp_path):
    command = {"toolCallId": "1", "kind": "execute", "title": "make test", "rawInput": {"command": "make test"}}
    result = {"status": "completed", "rawOutput": {"output": "\x1b[31m2 <failed>\x1b[0m", "metadata": {"exit": 2}}}
    warning = {"sessionUpdate": "notice", "severity": "warning", "title": "Model metadata not found"}
    updates = [warning, warning, {"sessionUpdate": "tool_call", **command}]
    updates.append({"sessionUpdate": "tool_call_update", "toolCallId": "1", **result})
    (script := tmp_path / "updates.json").write_text(json.dumps(updates))
    agent = Running(rig)

    assert "metadata" not in agent.ask(f"!updates {script}")
    assert not any("2 <failed>" in each["text"] for each in agent.sent)
    assert agent.command("/output", "$ make test")["text"] == "$ make test (failed)\n2 <failed>"
    assert [each["text"] for each in agent.sent if "metadata" in each["text"]] == ["ℹ️ Model metadata not found"]
