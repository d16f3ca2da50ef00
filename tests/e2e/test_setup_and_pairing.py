import json
import socket
import stat
import subprocess

import pytest

from bridge.leader.features.pairing import GUESSES_IN_ALL, GUESSES_PER_USER
from bridge.protocol.views import View
from bridge.sandbox.rig import COMMAND, eventually
from routing.failures import Refusal
from tests.support import StockBot, error_line, leader_thread, said, settled, texts


def start_pairing(rig, *args):
    process = rig.spawn(*COMMAND, "pair", "--json", *args, stdout=subprocess.PIPE)
    return process, json.loads(process.stdout.readline())


def test_setup_saves_the_token_privately_and_goes_on_to_pair(make_rig):
    rig = make_rig()
    rig.home.config_file.write_text('# mine\nlisten = "127.0.0.1:0"\n')
    process = rig.spawn(*COMMAND, "setup", "--api-url", rig.sandbox.url, env={"TELEGRAM_BOT_TOKEN": rig.bot.token})
    eventually(lambda: "Waiting" in rig.output_of(process))
    printed = rig.output_of(process)
    assert "█" in printed, "a QR code"
    rig.owner.say(rig.chat, "/start " + printed.split(f"t.me/{rig.bot.username}?start=")[1].split()[0])

    assert process.wait(15) == 0
    assert "Paired with Owner" in rig.output_of(process)
    assert rig.bot.token not in rig.output_of(process)
    assert rig.home.config_file.read_text().startswith("# mine")
    said(rig, eventually(lambda: leader_thread(rig)), "Paired")
    for path in (rig.home.config_file, *rig.home.state.glob("profiles/*"), *rig.home.state.glob("leader.*")):
        assert stat.S_IMODE(path.stat().st_mode) == 0o600, path


def test_setup_walks_through_botfather_and_explains_threaded_mode(make_rig):
    rig = make_rig(threaded=False)
    rig.home.config_file.unlink()
    done = rig.run("setup", "--api-url", rig.sandbox.url, "--no-pair", stdin=f" {rig.bot.token}\r\n")
    assert done.returncode == 0
    assert "/newbot" in done.stderr
    assert "turn on Threaded Mode" in done.stderr
    assert rig.bot.token in rig.home.config_file.read_text()


def test_setup_saves_nothing_that_is_wrong(make_rig):
    rig = make_rig()
    before = rig.home.config_file.read_text()

    def setup(token, *args):
        return error_line(rig.run("setup", "--api-url", rig.sandbox.url, *args, env={"TELEGRAM_BOT_TOKEN": token}))

    assert "not a bot token" in setup("my bot")
    assert "rejected the bot token" in setup("123:revoked")
    assert "default already uses this bot" in setup(rig.bot.token, "--profile", "second")
    assert rig.home.config_file.read_text() == before


def test_a_stranger_reaches_no_follower_before_or_after_pairing(make_rig):
    rig = make_rig()
    rig.start_leader()
    stranger = rig.sandbox.add_person("Stranger")
    elsewhere = stranger.chat_with(rig.bot)
    follower = rig.attach("early")
    process, offer = start_pairing(rig)
    stranger.say(elsewhere, "hello?")
    rig.owner.say(rig.chat, "said before pairing")
    rig.owner.say(rig.chat, f"/start {offer['code'].lower()}")
    assert process.wait(15) == 0

    stranger.say(elsewhere, f"/start {offer['code']}")
    stranger.say(elsewhere, "run this", follower.target.thread_id)
    rig.owner.say(rig.chat, "mine", follower.target.thread_id)
    assert next(follower.updates())["message"]["text"] == "mine"
    assert elsewhere.sent_by_bots(None) == []
    assert "already paired with Owner" in error_line(rig.run("pair"))


def test_a_code_expires(make_rig):
    rig = make_rig()
    process, offer = start_pairing(rig, "--expires", "1")
    assert process.wait(15) == 1
    assert "the code expired" in rig.output_of(process)
    rig.owner.say(rig.chat, f"/start {offer['code']}")
    settled(rig)
    assert rig.call("getStatus")["owner"] is None


def test_wrong_guesses_are_limited_for_each_person_and_in_all(make_rig):
    rig = make_rig()
    rig.start_leader()
    code = rig.call("openPairing")["code"]

    def guess(times, then=None):
        person = rig.sandbox.add_person("Stranger")
        for text in [*["/start WRONG"] * times, *([then] if then else [])]:
            person.say(person.chat_with(rig.bot), text)
        settled(rig)

    guess(GUESSES_PER_USER, then=f"/start {code}")
    assert rig.call("getPairing", code=code)["paired_with"] is None
    for _ in range(GUESSES_IN_ALL // GUESSES_PER_USER):
        guess(GUESSES_PER_USER)
    with pytest.raises(Refusal, match="too many wrong guesses"):
        rig.call("getPairing", code=code)


def test_unpairing_closes_the_chat_and_pairing_again_finds_the_same_threads(rig):
    bot = StockBot.add(rig, "bot")
    assert rig.run("unpair").returncode == 0
    rig.owner.say(rig.chat, "unheard", bot.thread_id)
    assert "not paired" in bot.attempt("sendMessage", text="hi")["description"]
    for command in (["send", "hi"], ["card", "hi"], ["key", "add", "other"]):
        assert "run `threadline pair`" in error_line(rig.run(*command))

    rig.pair()
    rig.owner.say(rig.chat, "heard", bot.thread_id)
    assert bot.heard(1) == ["heard"]
    bot.call("sendMessage", text="back")
    assert texts(rig, bot.thread_id)[-1] == "back"


def test_a_running_leader_picks_up_profiles_and_keeps_them_apart(rig):
    first = StockBot.add(rig, "shared-name")
    second_bot, revoked_bot = rig.sandbox.add_bot("second_bot"), rig.sandbox.add_bot("revoked_bot")
    rig.configure("revoked", revoked_bot)
    revoked_bot.revoke_token()
    rig.configure("twin", rig.bot)
    rig.config["profiles"]["unset"] = {"token_env": "NO_SUCH_VARIABLE"}
    rig.configure("second", second_bot, chat_rate=1000)
    rig.sandbox.wait_for(lambda: second_bot.updates.is_polled)

    process, offer = start_pairing(rig, "--profile", "second")
    second_chat = rig.owner.chat_with(second_bot)
    rig.owner.say(second_chat, f"/start {offer['code']}")
    assert process.wait(15) == 0
    issued = rig.run_json("key", "add", "shared-name", "--profile", "second")
    second = StockBot(issued["base_url"], issued["key"], issued["thread_id"])
    rig.owner.say(second_chat, "for the second", second.thread_id)
    rig.owner.say(rig.chat, "for the first", first.thread_id)
    assert (first.heard(1), second.heard(1)) == (["for the first"], ["for the second"])
    crossed = StockBot(first.base_url, f"{second_bot.id}:{first.key.partition(':')[2]}", None)
    assert crossed.attempt("getMe")["error_code"] == 401

    problems = {each["name"]: each["problem"] for each in rig.inspect()["profiles"]}
    assert (problems["default"], problems["second"]) == (None, None)
    assert "rejected the bot token" in problems["revoked"]
    assert "default and twin use the same bot" in problems["twin"]
    assert "NO_SUCH_VARIABLE" in problems["unset"]
    assert "rejected the bot token" in error_line(rig.run("pair", "--profile", "revoked"))
    assert "there is no profile named nope" in error_line(rig.run("send", "hi", "--profile", "nope"))
    assert {path.name for path in rig.home.state.glob("profiles/*.db")} >= {"default.db", "second.db"}


def test_a_config_broken_while_running_changes_nothing(rig):
    rig.home.config_file.write_text("listen = ")
    eventually(lambda: "not valid TOML" in rig.inspect()["actors"][0]["state"])
    assert rig.run("send", "still here").returncode == 0


def test_a_taken_port_gets_one_line_however_the_leader_was_started(make_rig):
    rig = make_rig()
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        squatter.setblocking(False)
        rig.config["listen"] = f"127.0.0.1:{squatter.getsockname()[1]}"
        rig.write_config()
        for command in (["leader"], ["send", "hi"]):
            assert "(the port is taken); change listen in" in error_line(rig.run(*command))
        with pytest.raises(BlockingIOError):
            squatter.accept()


def test_a_missing_config_names_the_file_and_the_fix(make_rig):
    rig = make_rig()
    rig.home.config_file.unlink()
    for command in (["leader"], ["send", "hi"], ["pair"]):
        assert f"{rig.home.config_file} does not exist; run `threadline setup`" in error_line(rig.run(*command))


def test_the_next_owner_gets_nothing_that_was_the_last_ones(rig):
    agent = rig.attach("agent")
    for text in ("private prompt", "private and unread"):
        rig.owner.say(rig.chat, text, agent.target.thread_id)
    turn = next(agent.turns())
    agent.put_card("card", View("private card"))
    settled(rig)
    rig.call("unpair")
    turn.finish(View("private answer"))

    rig.owner = rig.sandbox.add_person("Successor")
    rig.chat = rig.owner.chat_with(rig.bot)
    rig.pair()
    agent.call("sendView", text="fresh")
    settled(rig)
    assert "private" not in str([message.get("text") for message in rig.chat.messages.values()])
    assert agent.poll(0, timeout=0) == []
