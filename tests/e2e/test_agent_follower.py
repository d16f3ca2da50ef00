import signal
import sys

import psutil

from bridge.leadership import office
from bridge.sandbox import scripted_agent
from bridge.sandbox.rig import COMMAND, eventually
from tests.support import StockBot, error_line, said, texts

# By its path, which spares each start the import of the sandbox.
AGENT = (sys.executable, "-I", scripted_agent.__file__)


class Running:
    """`threadline follower` with the scripted agent."""

    def __init__(self, rig, *options, name="coder", agent=AGENT, until="is ready", **spawning):
        self.rig = rig
        options = options or ("--name", name)
        self.process = rig.spawn(*COMMAND, "follower", *options, "--", *agent, **spawning)
        eventually(lambda: until in self.output or self.process.poll() is not None, 30)
        assert until in self.output
        self.thread = rig.chat.thread_named(name)

    @property
    def output(self):
        return self.rig.output_of(self.process)

    @property
    def descendants(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def send(self, text):
        return self.rig.owner.say(self.rig.chat, text, self.thread)

    def reply_to(self, prompt):
        def find():
            sent = self.rig.chat.sent_by_bots(self.thread)
            return next((m for m in sent if m.get("reply_to_message", {}).get("message_id") == prompt["message_id"]), 0)

        return self.rig.sandbox.wait_for(find)

    def ask(self, text):
        return self.reply_to(self.send(text))["text"]

    def is_typing(self):
        return self.rig.chat.actions.get(self.thread)

    def assert_ends_on(self, signal_number):
        [agent] = self.descendants
        self.process.send_signal(signal_number)
        assert self.process.wait(10) == 0
        assert is_gone(agent)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_prompts_are_answered_in_order_and_across_a_leader_restart(rig, tmp_path):
    (folder := tmp_path / "shop").mkdir()
    module = (sys.executable, "-m", "bridge.sandbox.scripted_agent")
    agent = Running(rig, "--profile", "default", name="shop-scripted_agent", agent=module, cwd=folder)
    assert said(rig, agent.thread, "works in shop")["message_id"] in rig.chat.silent_ids

    prompts = [agent.send(text) for text in ("!wait go", "add a cart", "then a checkout")]
    eventually(agent.is_typing)
    old_leader = rig.leader
    psutil.Process(old_leader.pid).kill()
    (folder / "go").touch()

    replies = [agent.reply_to(prompt) for prompt in prompts]
    assert replies == rig.chat.sent_by_bots(agent.thread)[1:]
    assert replies[0]["text"] == "The wait is over."
    assert "add a cart" in replies[1]["text"] and "scripted" in replies[1]["text"]
    assert rig.leader.epoch > old_leader.epoch
    assert agent.output.count("is ready") == 1


def test_whatever_goes_wrong_in_a_turn_is_said_and_the_next_one_works(rig):
    agent = Running(rig)
    said(rig, agent.thread, "Messages here go to")

    assert agent.ask("!permission rm -rf <build>").startswith("I need to run a command.\n\nThe decision was")
    report, answer = texts(rig, agent.thread)[-2:]
    assert "Refused" in report and report.endswith("Run a command\nrm -rf <build>")
    assert "reject_once" in answer

    assert agent.ask("!empty") == "⚠️ The agent finished without an answer."
    assert agent.ask("!error no *credit* left") == "⚠️ The agent reported an error: no *credit* left"
    assert agent.ask("!junk") == "Still here 😀"

    photo = rig.owner.send_file(rig.chat, "a.jpg", b"picture", agent.thread, kind="photo")
    assert "has not seen this" in agent.reply_to(photo)["text"]
    captioned = rig.owner.send_file(rig.chat, "a.jpg", b"picture", agent.thread, kind="photo", caption="what is it")
    assert "what is it" in agent.reply_to(captioned)["text"]
    said(rig, agent.thread, "without the attachment")

    assert "answer.md" in agent.ask("!long 100000")
    [file] = [each["document"] for each in rig.chat.sent_by_bots(agent.thread) if "document" in each]
    assert rig.bot.files[file["file_id"]].content.decode().splitlines() == [
        f"Line {n} of a long answer." for n in range(100_000)
    ]

    assert "exited with status 1: Error: the script called for a crash" in agent.ask("!crash")
    assert agent.ask("!crash Half an answer") == "Half an answer"
    assert "still there" in agent.ask("still there")
    assert "called for a crash" in texts(rig, agent.thread)[-2]
    agent.descendants[0].kill()
    said(rig, agent.thread, "was ended by signal 9")
    assert "and now" in agent.ask("and now")
    assert "Traceback" not in agent.output


def test_the_agent_gets_a_guest_key_and_the_users_variables_but_no_token(rig):
    given = {"TELEGRAM_BOT_TOKEN": "1:other", "HOOK": f"curl /bot{rig.bot.token}/getMe", "MODEL_API_KEY": "kept"}
    agent = Running(rig, env=given)

    environment = agent.descendants[0].environ()
    assert given.keys() & environment.keys() == {"MODEL_API_KEY"}
    assert rig.bot.token not in str(environment)
    guest = {"THREADLINE_URL": environment["THREADLINE_URL"]}
    assert rig.run("send", "from a tool", env=guest).returncode == 0
    said(rig, agent.thread, "from a tool")
    agent.assert_ends_on(signal.SIGHUP)


def test_being_replaced_ends_the_whole_group_and_passes_on_the_queue(rig):
    agent = Running(rig)
    agent.ask("!child")
    processes = agent.descendants
    cut_short, waiting = agent.send("!wait never"), agent.send("for the next one")
    eventually(agent.is_typing)
    assert "--replace" in error_line(rig.run("follower", "--name", "coder", "--", *AGENT))
    successor = Running(rig, "--name", "coder", "--replace")

    assert agent.process.wait(10) == 1
    assert agent.output.splitlines()[1:] == ["threadline: another follower took over the name 'coder'"]
    assert len(processes) == 2 and eventually(lambda: all(map(is_gone, processes)))
    assert "stopped before it finished" in successor.reply_to(cut_short)["text"]
    assert "for the next one" in successor.reply_to(waiting)["text"]
    assert sum("Messages here go to" in text for text in texts(rig, agent.thread)) == 1
    successor.assert_ends_on(signal.SIGINT)


def test_a_key_decides_the_name_and_revoking_it_ends_the_agent(rig):
    url = StockBot.add(rig, "remote").url
    agent = Running(rig, "--profile", "default", name="remote", env={"THREADLINE_URL": url})
    assert "hello" in agent.ask("hello")
    [process] = agent.descendants
    assert process.environ()["THREADLINE_URL"] != url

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


def test_it_lifts_a_stop_and_names_what_is_wrong_with_the_profile(make_rig):
    rig = make_rig()
    office.halt(rig.home, office.Halt.STOP)

    assert "no program 'no-such-agent'" in error_line(rig.run("follower", "--", "no-such-agent"))
    assert rig.leader is None
    assert "threadline pair" in error_line(rig.run("follower", "--", *AGENT))

    rig.pair()
    rig.bot.revoke_token()
    eventually(lambda: rig.call("getStatus")["problem"])
    assert "rejected the bot token" in error_line(rig.run("follower", "--", *AGENT))
    assert rig.call("listFollowers") == []


def test_an_agent_that_fails_at_start_gets_one_line(rig):
    dying = ("sh", "-c", "echo 'Error: no config' >&2; echo '  at main' >&2; exit 3")
    assert "exited with status 3: Error: no config;" in error_line(rig.run("follower", "--", *dying))
    assert "no session: Authentication required;" in error_line(rig.run("follower", "--", *AGENT, "--logged-out"))
