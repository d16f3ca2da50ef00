import signal
import sys

import psutil

from bridge.election import election
from bridge.sandbox.rich_blocks import visible_text
from bridge.sandbox.rig import eventually
from tests.follower.agents.running import AGENT, Running, is_gone
from tests.support import StockBot, error_line, texts


def test_prompts_are_answered_in_order_and_across_a_leader_restart(rig, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    module = (sys.executable, "-m", "bridge.sandbox.scripted_agent")
    agent = Running(rig, "--profile", "default", name="shop-scripted_agent", agent=module, cwd=folder)
    assert agent.card("shop")["message_id"] in rig.chat.silent_ids

    prompts = [agent.start("!wait go"), agent.queue("add a cart"), agent.queue("then a checkout")]
    agent.said("2. then a checkout")
    old_leader = rig.leader
    psutil.Process(old_leader.pid).kill()
    (folder / "go").touch()

    replies = [agent.reply_to(prompt) for prompt in prompts]
    assert replies == agent.rung
    assert replies[0]["text"] == "The wait is over."
    assert "add a cart" in replies[1]["text"] and {"bold", "pre"} <= {each["type"] for each in replies[1]["entities"]}
    assert rig.leader.epoch > old_leader.epoch
    assert agent.output.count("is ready") == 1


def test_odd_answers_are_said_plainly_and_long_ones_come_as_files(rig):
    agent = Running(rig)
    empty, error, junk, long, huge = map(
        agent.send, ["!empty", "!error no *credit* left", "!junk", "!long 600", "!long 12000"]
    )

    assert agent.reply_to(empty)["text"] == "⚠️ The agent finished without an answer."
    assert agent.reply_to(error)["text"] == "⚠️ The agent reported an error: no *credit* left"
    assert agent.reply_to(junk)["text"] == "Still here 😀"
    assert visible_text(agent.reply_to(long)).startswith("Line 0 of") and agent.said("Line 599 of")
    assert "All of it is in answer.md" in visible_text(agent.reply_to(huge))
    files = [rig.bot.files[each["document"]["file_id"]].content for each in agent.sent if "document" in each]
    assert [file.decode().splitlines() for file in files] == [
        [f"Line {n} of a long answer." for n in range(count)] for count in (600, 12_000)
    ]
    assert "Traceback" not in agent.output


def test_progress_is_silent_and_only_the_answer_rings(rig, tmp_path):
    agent = Running(rig, settings={"drafts": True}, cwd=tmp_path)

    answer = agent.reply_to(agent.send("!work 20"))
    assert agent.rung == [answer] and len(agent.sent) == 2
    card = agent.card("All 20 steps are done")
    assert "☑ Step 20" in card["text"] and "Small" in card["text"]

    prompt = agent.send("!wait go Half of it")
    eventually(lambda: rig.chat.drafts.get(agent.thread, (0, ""))[1] == "Half of it")
    agent.card("Half of it")
    (tmp_path / "go").touch()
    assert agent.reply_to(prompt)["text"] == "Half of it\nThe wait is over."

    promise = agent.reply_to(agent.send("!later built"))
    (tmp_path / "built").touch()
    assert agent.says("The wait is over.", after=promise) in agent.rung


def test_the_agent_gets_a_guest_key_and_the_users_variables_but_no_token(rig):
    given = {"TELEGRAM_BOT_TOKEN": "1:other", "HOOK": f"curl /bot{rig.bot.token}/getMe", "MODEL_API_KEY": "kept"}
    agent = Running(rig, env=given)

    environment = agent.descendants[0].environ()
    assert given.keys() & environment.keys() == {"MODEL_API_KEY"}
    assert rig.bot.token not in str(environment)
    guest = {"THREADLINE_URL": environment["THREADLINE_URL"]}
    assert rig.run("send", "from a tool", env=guest).returncode == 0
    agent.said("from a tool")

    agent.send("!env")
    assert 'token = "<redacted>"' in agent.ask(f"!cat {rig.home.config_file}")
    agent.card("api_url")
    everything = str(texts(rig, agent.thread))
    assert "THREADLINE_URL" in everything
    assert rig.bot.token not in everything and guest["THREADLINE_URL"] not in everything
    agent.assert_ends_on(signal.SIGHUP)


def test_being_replaced_ends_the_whole_group_and_passes_on_the_queue(rig):
    agent = Running(rig)
    agent.ask("!child")
    processes = agent.descendants
    cut_short, waiting = agent.start("!wait never"), agent.send("for the next one")
    assert "--replace" in error_line(rig.run("follower", "--name", "coder", "--", *AGENT))
    successor = Running(rig, "--name", "coder", "--replace")

    assert agent.process.wait(10) == 1
    assert agent.output.splitlines()[1:] == ["threadline: another follower took over the name 'coder'"]
    assert len(processes) == 2 and eventually(lambda: all(map(is_gone, processes)))
    assert "stopped before it finished" in successor.reply_to(cut_short)["text"]
    assert "for the next one" in successor.reply_to(waiting)["text"]
    successor.assert_ends_on(signal.SIGINT)


def test_a_follower_that_is_killed_takes_its_agents_group_along(rig):
    agent = Running(rig, agent=("sh", "-c", '"$@"; sleep 600', "sh", *AGENT))
    agent.ask("!child")
    processes = agent.descendants + agent.guards

    agent.process.kill()

    assert len(processes) == 4 and eventually(lambda: all(map(is_gone, processes)))


def test_a_key_decides_the_name_and_revoking_it_ends_the_agent(rig, tmp_path):
    elsewhere = {"THREADLINE_URL": StockBot.add(rig, "remote").url, "THREADLINE_HOME": str(tmp_path / "no-config")}
    agent = Running(rig, "--profile", "default", name="remote", env=elsewhere)
    assert "hello" in agent.ask("hello")
    [process] = agent.descendants
    assert process.environ()["THREADLINE_URL"] != elsewhere["THREADLINE_URL"]

    rig.call("revokeKey", name="remote")

    assert agent.process.wait(10) == 1
    assert agent.output.splitlines()[1:] == ["threadline: the key of 'remote' was revoked"]
    assert is_gone(process)


def test_in_classic_mode_it_says_how_to_get_the_chat_and_waits(classic_rig):
    classic_rig.attach("first")
    agent = Running(classic_rig, until="/use coder")

    agent.send("/use coder")

    assert "my turn" in agent.ask("my turn")
    eventually(lambda: "is ready" in agent.output)
    agent.assert_ends_on(signal.SIGTERM)


def test_whatever_keeps_it_from_starting_gets_one_line_with_the_fix(make_rig):
    rig = make_rig()
    election.halt(rig.home, election.Halt.STOP)

    assert "npm install -g @agentclientprotocol/codex-acp" in error_line(rig.run("follower", "codex", env={"PATH": ""}))
    assert rig.leader is None
    assert "threadline pair" in error_line(rig.run("follower", "--", *AGENT))

    rig.pair()
    rig.config["agents"] = {"commands": {"codex": AGENT}}
    rig.write_config()
    logged_out = rig.run("follower", "codex", "--name", "coder", "--logged-out", "--older")
    assert "Authentication required; to log in, run `codex-acp cli login`" in error_line(logged_out)

    rig.bot.revoke_token()
    eventually(lambda: rig.call("getStatus")["problem"])
    assert "rejected the bot token" in error_line(rig.run("follower", "--", *AGENT))
    assert rig.call("listFollowers") == []
