import json

from bridge.sandbox import ApiError, Ending, Fault
from bridge.sandbox.rig import eventually
from tests.support import StockBot, error_line, follower_row, in_background, leader_thread, said, settled, texts


def test_send_writes_in_the_leaders_thread_or_in_a_named_one(rig):
    assert rig.run("send", "from the operator").returncode == 0
    assert rig.run("send", "--name", "Nightly  build", "-", stdin=b"\xef\xbb\xbfone\r\ntwo \xff").returncode == 0
    assert rig.run("send", "--name", "nightly build", "--html", "<b>three</b>").returncode == 0
    assert texts(rig, leader_thread(rig))[-1] == "from the operator"
    assert texts(rig, rig.chat.thread_named("Nightly build")) == ["one\ntwo \ufffd", "three"]
    assert len(rig.chat.topics) == 2


def test_a_name_that_only_scripts_use_is_not_missing_a_follower(rig):
    assert rig.run("send", "--name", "backups", "done").returncode == 0
    StockBot.add(rig, "bot")
    assert {each["name"]: each["state"] for each in rig.call("listFollowers")} == {
        "backups": "scripts only",
        "bot": "away",
    }
    rig.owner.say(rig.chat, "thanks", thread := rig.chat.thread_named("backups"))
    said(rig, thread, "Only scripts write here")
    assert next(rig.attach("backups").updates())["message"]["text"] == "thanks"


def test_send_takes_a_file_with_the_text_as_its_caption_or_before_it(rig, tmp_path):
    (report := tmp_path / "résumé.txt").write_bytes(b"\x00report")
    assert rig.run("send", "--name", "ci", "--file", str(report), "short").returncode == 0
    assert rig.run("send", "--name", "ci", "--file", str(report), "long " * 300).returncode == 0
    captioned, text, bare = rig.chat.sent_by_bots(rig.chat.thread_named("ci"))
    assert (captioned["caption"], captioned["document"]["file_name"]) == ("short", "résumé.txt")
    assert text["text"].startswith("long") and "caption" not in bare
    assert rig.bot.files[bare["document"]["file_id"]].content == b"\x00report"
    eventually(lambda: not list(rig.home.state.glob("uploads/default/*")))


def test_bad_input_to_send_gets_one_line_and_sends_nothing(rig, tmp_path):
    before = len(rig.bot.calls_to("sendMessage", "sendDocument"))
    (empty := tmp_path / "empty").touch()
    assert 'Unsupported start tag "br"' in error_line(rig.run("send", "--html", "a<br>b"))
    assert "empty" in error_line(rig.run("send", " "))
    assert "empty" in error_line(rig.run("send", "--file", str(empty)))
    assert "256 KiB" in error_line(rig.run("send", "-", stdin="x" * 300_000))
    assert "--help" in error_line(rig.run("send"), status=2)
    assert "Choose one" in error_line(rig.run("send", "--html", "--markdown", "x"), status=2)
    assert "printable" in error_line(rig.run("send", "--name", "\x1b[2J", "x"))
    assert len(rig.bot.calls_to("sendMessage", "sendDocument")) == before


def test_send_exits_with_3_when_the_outcome_is_unknown(rig):
    rig.bot.inject(Fault("sendMessage", Ending.RESET, lands=True))
    assert "commit-unknown" in error_line(rig.run("send", "maybe"), status=3)


def test_two_sends_overlap_and_the_running_follower_never_notices(rig):
    follower = rig.attach("agent")
    jobs = [in_background(rig.run, "send", "--name", "agent", f"job {n}") for n in (1, 2)]
    assert [job.result().returncode for job in jobs] == [0, 0]
    assert sorted(texts(rig, follower.target.thread_id)) == ["job 1", "job 2"]
    assert follower_row(rig, "agent")["generation"] == follower.generation


def test_card_run_three_times_leaves_one_message_with_the_last_text(rig):
    for step in (1, 2, 3):
        assert rig.run("card", "--name", "build", f"step {step}").returncode == 0
    thread = eventually(lambda: rig.chat.thread_named("build"))
    message = said(rig, thread, "step 3")
    assert texts(rig, thread) == ["step 3"]
    assert message["message_id"] in rig.chat.silent_ids
    assert "one message" in error_line(rig.run("card", "word " * 1000))


def test_a_key_in_the_environment_is_the_only_credential(rig):
    bot = StockBot.add(rig, "cron")
    env = {"THREADLINE_URL": bot.url}
    assert rig.run("send", "by key", env=env).returncode == 0
    assert texts(rig, bot.thread_id) == ["by key"]
    assert follower_row(rig, "cron")["generation"] is None
    assert "this key is for 'cron' alone" in error_line(rig.run("send", "--name", "other", "x", env=env))
    for command in (["key", "add", "mine"], ["inspect"], ["stop"], ["unpair"], ["pair"], ["followers", "list"]):
        assert "only the owner" in error_line(rig.run(*command, env=env))
    assert "THREADLINE_URL must be" in error_line(rig.run("send", "x", env={"THREADLINE_URL": "nonsense"}))


def test_keys_are_listed_rotated_and_revoked_and_stored_only_as_hashes(rig):
    first = rig.run_json("key", "add", "bot")
    assert set(first) == {"key", "base_url", "chat_id", "thread_id"}
    assert "already has a key" in error_line(rig.run("key", "add", "bot"))
    second = rig.run_json("key", "rotate", "bot")
    assert second | {"key": first["key"]} == first and second["key"] != first["key"]
    assert [each["name"] for each in rig.run_json("key", "list")] == ["bot"]
    stored = b"".join(path.read_bytes() for path in rig.home.state.rglob("*") if path.is_file())
    assert second["key"].partition(":")[2].encode() not in stored

    assert rig.run("key", "revoke", "bot").returncode == 0
    assert rig.run_json("key", "list") == []
    assert "no follower is named 'nope'" in error_line(rig.run("key", "revoke", "nope"))


def test_a_key_made_in_an_outage_is_shown_and_gets_its_thread_later(rig):
    rig.sandbox.go_offline()
    done = rig.run("key", "add", "late", "--json")
    issued = json.loads(done.stdout)
    assert issued["thread_id"] is None and "The key is good" in done.stderr
    rig.sandbox.go_online()
    sent = StockBot(issued["base_url"], issued["key"], None).call("sendPost", text="hello")
    assert texts(rig, sent["handle"]["target"]["thread_id"]) == ["🧵 This is the thread of late.", "hello"]


def test_followers_are_renamed_and_removed(rig):
    follower = rig.attach("old")
    thread = follower.target.thread_id
    assert rig.run("followers", "rename", "old", "new").returncode == 0
    rig.sandbox.wait_for(lambda: rig.chat.thread_named("new") == thread)
    assert "is running" in error_line(rig.run("followers", "remove", "new"))
    follower.close()
    assert "new" in rig.run("followers", "list").stdout
    assert rig.run("followers", "remove", "new").returncode == 0
    assert rig.run_json("followers", "list") == []
    assert thread in rig.chat.topics


def test_inspect_shows_actors_and_followers_to_people_and_to_programs(rig):
    follower = rig.attach("[bold]api")
    thread = follower.target.thread_id
    report = rig.run_json("inspect")
    assert (report["leader"]["pid"], report["leader"]["epoch"]) == (rig.leader.pid, 1)
    assert {actor["kind"] for actor in report["actors"]} >= {"Supervisor", "Profile", "Leader", "TargetQueue"}
    assert all(actor["alive"] and actor["restarts"] == 0 and actor["mailbox"] < 5 for actor in report["actors"])
    [row] = report["followers"]
    assert (row["name"], row["thread_id"], row["generation"], row["live"]) == (
        "[bold]api",
        thread,
        follower.generation,
        True,
    )

    table = rig.run("inspect").stdout
    assert "└─ Profile default" in table and "TargetQueue default/[bold]api" in table
    assert str(thread) in table and follower.generation in table


def test_inspect_never_starts_a_leader(make_rig):
    rig = make_rig()
    assert "no leader is running" in error_line(rig.run("inspect"))
    assert rig.leader is None


def test_no_secret_reaches_a_log_an_error_or_inspect(make_rig):
    rig = make_rig()
    rig.environment["THREADLINE_DEBUG"] = "1"
    leader = rig.start_leader()
    rig.pair()
    bot = StockBot.add(rig, "bot")
    rig.bot.inject(Fault("sendMessage", Ending.RESET))
    rig.bot.inject(Fault("sendMessage", ApiError(404, f"Not Found: /bot{rig.bot.token}/sendMessage")))
    answers = [bot.attempt("sendMessage", text="private words") for _ in range(2)]
    assert [answer["error_code"] for answer in answers] == [400, 404]
    settled(rig)

    log = rig.home.log_file.read_text()
    assert "sendMessage" in log, "debug logging is on"
    visible = log + rig.output_of(leader) + json.dumps([answers, rig.inspect()])
    for secret in (rig.bot.token.partition(":")[2], bot.key.partition(":")[2], rig.leader.secret, "private words"):
        assert secret not in visible
