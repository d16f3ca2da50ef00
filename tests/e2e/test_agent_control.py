import signal

from bridge.sandbox import Fault
from bridge.sandbox.errors import ApiError
from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually
from tests.follower.agents.running import AGENT, Running, is_gone, labels


def test_stop_is_reported_once_the_agent_has_stopped_by_whatever_means(rig):
    agent = Running(rig, settings={"stop_seconds": 1})
    agent.command("/stop", "Nothing is running")
    session, [process] = agent.session(), agent.descendants

    prompt = agent.send("!wait never")
    agent.send("/stop")
    assert agent.reply_to(prompt)["text"] == "⏹ Stopped."

    prompt = agent.start("!flood")
    agent.command("/status", "Prompt: !flood")
    assert "did not stop" not in agent.command("/stop", "⏹ Stopped.")["text"]
    assert "More and more" in visible_text(agent.reply_to(prompt)) and not is_gone(process)

    prompt, after = agent.start("!hang"), agent.send("!session")
    agent.command("/stop", "did not stop in 1 s, so its processes were ended")
    assert is_gone(process)
    assert agent.reply_to(prompt)["text"] == "I will not be stopped."
    agent.tap(agent.said("Do you still want them?\n1. !session"), "▶️ Run it")
    assert session["id"] in agent.reply_to(after)["text"]


def test_prompts_that_wait_can_be_edited_and_dropped(rig, tmp_path):
    agent = Running(rig, agent=(*AGENT, "--older"), cwd=tmp_path)
    running, dropped, edited = map(agent.send, ["!wait go", "a mistake", "a tpyo"])
    listing = agent.said("1. a mistake\n2. a tpyo")
    assert listing not in agent.rung and "takes no message in the middle of a turn" in listing["text"]

    assert agent.tap(listing, "Drop 1") == "Dropped."
    rig.owner.edit(rig.chat, edited["message_id"], "a typo")
    rig.owner.edit(rig.chat, running["message_id"], "!wait elsewhere")
    agent.said("has not seen your edit")
    assert labels(agent.command("/queue", "1. a typo")) == ["Drop 1"]
    agent.command("/status", "Waiting: 1")
    rig.bot.inject(Fault("deleteMessage", ApiError(401, "Unauthorized")))
    (tmp_path / "go").touch()

    assert "a typo" in agent.reply_to(edited)["text"] and not agent.replies_to(dropped)
    assert "no longer waiting" in agent.tap(listing, "Drop 2")
    eventually(lambda: not any("⏳ Waiting" in each["text"] for each in agent.sent))
    agent.command("/queue", "No prompt is waiting")


def test_a_crash_is_shown_and_its_turn_runs_again_only_on_retry(rig):
    agent = Running(rig)
    session = agent.session()

    crashed = agent.send("!crash")
    assert "exited with status 1: Error: the script called for a crash" in agent.reply_to(crashed)["text"]
    assert session["id"] in agent.ask("!session")
    assert agent.output.count("called for a crash") == 1
    agent.command("/status", "Last error: The agent exited with status 1")

    agent.tap(agent.replies_to(crashed)[-1], "Retry")
    eventually(lambda: agent.output.count("called for a crash") == 2)
    assert agent.session()["by"] == "session/resume"
    agent.descendants[0].kill()
    agent.said("was ended by signal 9")
    assert agent.session()["id"] == session["id"]


def test_sessions_models_and_modes_are_chosen_by_button(rig):
    agent = Running(rig)
    assert "/code_review A scripted code-review\n//status" in agent.command("/help", "/sessions")["text"]
    assert "/code-review main" in agent.ask("/code_review@some_bot main")
    assert "/status" in agent.ask("//status")

    menu = agent.command("/model", "Which model?")
    assert labels(menu) == ["● Small", "Large"]
    agent.tap(menu, "Large")
    agent.said("The model is now Large")
    agent.command("/mode bold", "The mode is now Bold")
    first = agent.session()
    assert (first["model"], first["mode"]) == ("large", "bold")

    running = agent.send("!wait never")
    agent.send("/new")
    second = agent.session()
    assert "Stopped, to change session" in agent.reply_to(running)["text"]
    assert second["id"] != first["id"] and (second["model"], second["mode"]) == ("large", "careful")

    agent.tap(agent.command("/sessions", "Which session?"), "review")
    agent.said("Resumed: /code-review main")
    assert agent.session()["id"] == first["id"]
    assert list(rig.chat.topics) == [rig.chat.thread_named("Threadline"), agent.thread]


def test_a_restart_continues_the_session_without_replaying_it(rig):
    older = (*AGENT, "--older")
    agent = Running(rig, agent=older)
    agent.command("/model large", "is now Large")
    agent.command("/mode bold", "is now Bold")
    session = agent.session()
    agent.assert_ends_on(signal.SIGTERM)
    backlog = agent.send("sent while it was away")

    agent = Running(rig, agent=older)
    assert "while it was away" in agent.reply_to(backlog)["text"]
    assert agent.session() | {"mcp": None} == session | {"by": "session/load", "mcp": None}
    assert labels(agent.command("/sessions", "Which session?")) == ["● !session"]
    assert "replayed history" not in str(agent.sent)
    agent.assert_ends_on(signal.SIGTERM)

    agent = Running(rig, agent=(*older, "--forgetful"))
    agent.said("could not be resumed, so this is a new one: Session not found")
    assert agent.session()["id"] != session["id"]
