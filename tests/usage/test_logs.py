"""Every call in every file counts once, and what cannot be read says so, in a report and as followed."""

import json
import os
import sqlite3
import sys
from contextlib import closing

import pytest

from bridge.usage import tail
from bridge.usage.calls import LogGap
from bridge.usage.sessions import open_log
from tests.usage.following import Following, agreed
from tests.usage.machine import NOON, PLAIN, TURN, WRITING, claude_line, codex_count, codex_line, pi_line, row, write

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# What one of `claude_line`'s calls costs, and one of the others'.
CLAUDE, OTHER = 0.00106, 0.00096
SEARCHING = {"search_context_cost_per_query": {"search_context_size_medium": 0.01}}
USER = {"type": "user", "message": {"role": "user", "content": "Go on."}}


def times(count, dollars, *, is_lower_bound=False):
    return round(count * dollars, 9), is_lower_bound


def reasons(machine):
    return {each["reason"] for each in machine.report()["unpriced"]}


def rollout(session, *lines, thread=None, **meta):
    first = codex_line("session_meta", id=thread or session, session_id=session, **meta)
    return first, codex_line("turn_context", model="plain", turn_id=f"{TURN}{thread}"), *lines


def record(response, **counts):
    usage = codex_count(1)["payload"]["info"]["last_token_usage"] | counts
    return codex_line("token_usage_record", response_id=response, usage=usage)


def gemini(machine, name, *lines):
    return write(machine.user / f".gemini/tmp/shop/chats/{name}", *lines)


def gemini_line(message, **tokens):
    tokens = {"input": 1000, "cached": 600, "output": 50} | tokens
    return {"id": message, "timestamp": NOON, "model": "plain", "tokens": tokens}


def opencode(machine, *rows):
    (folder := machine.user / ".local/share/opencode").mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / "opencode.db")) as db, db:
        db.execute("CREATE TABLE IF NOT EXISTS session (id PRIMARY KEY, parent_id)")
        db.execute("CREATE TABLE IF NOT EXISTS message (id PRIMARY KEY, session_id, time_created, time_updated, data)")
        db.execute("REPLACE INTO session VALUES ('one', NULL), ('child', 'one'), ('deep', 'child'), ('fork', NULL)")
        for row_id, session, at, changes in rows:
            message = {"modelID": "plain", "tokens": {"input": 400, "output": 50, "cache": {"read": 600}}}
            message |= {"time": {"created": at}, "path": {"cwd": "/srv/shop"}} | changes
            db.execute("REPLACE INTO message VALUES (?, ?, ?, ?, ?)", (row_id, session, at, at, json.dumps(message)))
    return folder / "opencode.db"


def test_claude_is_still_followed_once_a_worktree_has_moved_its_transcript(machine):
    old = machine.claude("one", claude_line("a"), claude_line(None)).parent
    machine.claude("one/subagents/agent-1", claude_line("b"))
    following = Following(machine, "claude", "one")
    assert following.totals() == times(3, CLAUDE)
    new = old.rename(old.with_name("-home-demo-shop--claude-worktrees-fix"))
    write(new / "one.jsonl", claude_line("c"), mode="a")
    write(old / "one/subagents/workflows/run/agent-2.jsonl", claude_line("d"))
    assert following.totals(is_quiet=False) == agreed(machine, "claude", "one") == times(5, CLAUDE)


@pytest.mark.parametrize("marked_at", ["2026-12-10T12:00:59.950Z", "2026-12-10T12:01:00.050Z"])
def test_claudes_compaction_is_a_lower_bound_until_its_own_record_gives_the_tokens(machine, marked_at):
    mark = {"type": "system", "subtype": "compact_boundary", "timestamp": marked_at}
    path = machine.claude("one", claude_line("a"), mark)
    following = Following(machine, "claude", "one")
    assert following.totals(is_quiet=False) == times(1, CLAUDE)
    assert agreed(machine, "claude", "one") == times(1, CLAUDE, is_lower_bound=True)
    assert reasons(machine) == {LogGap.COMPACTION}

    def side(**part):
        attachment = {"type": "model_call", "source": "compact"} | part
        return {"type": "attachment", "uuid": "u", "timestamp": "2026-12-10T12:00:59.900Z", "attachment": attachment}

    lines = side(sent={"model": "writing"}), side(came={"usage": claude_line("")["message"]["usage"]})
    write(path.with_suffix("") / "subagents/model-calls/calls.jsonl.record", *lines)
    assert following.totals() == agreed(machine, "claude", "one") == times(2, CLAUDE)
    assert machine.groups("activity") == {"Conversation": 1, "Planning": 1}


def test_each_of_claudes_iterations_takes_its_own_band(machine):
    machine.list_prices(
        m=PLAIN | {"input_cost_per_token_above_200k_tokens": 1, "output_cost_per_token_above_200k_tokens": 1}
    )
    step = {"input_tokens": 150_000, "output_tokens": 0}
    usage = {"input_tokens": 300_000, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    usage["iterations"] = [step | {"type": kind} for kind in ("compaction", "message", "message")]
    machine.claude("one", *[claude_line("a", 0, model="m", usage=usage)] * 2)
    assert agreed(machine, "claude", "one") == (0.45, False)


@pytest.mark.parametrize(
    ("between", "first", "second", "calls"),
    [
        ([], {"stop": None, "usage": {"input_tokens": 0}}, {}, 1),
        ([USER], {"stop": "tool_use"}, {"stop": "tool_use"}, 1),
        ([claude_line("other")], {"stop": None}, {}, 2),
        ([USER], {}, {}, 2),
        ([USER], {"stop": "tool_use"}, {"usage": {"input_tokens": 301}}, 2),
        ([], {"requestRef": "x"}, {"requestRef": "y"}, 2),
    ],
)
def test_a_reused_id_is_told_from_a_further_line_of_one_answer(machine, between, first, second, calls):
    lines = claude_line("id", **first), *between, claude_line("id", 51, timestamp="2026-12-10T12:00:09Z", **second)
    machine.claude("one", *lines)
    machine.claude("resumed", *lines)
    assert (machine.totals()["calls"], len(open_log("claude", "one").poll(turn_is_over=True))) == (calls, calls)


def test_claudes_region_searches_and_bedrock_names_are_priced(machine):
    dearer = {key: 2 * rate for key, rate in WRITING.items()}
    writing = WRITING | SEARCHING | {"provider_specific_entry": {"us": 3, "fast": 2}}
    machine.list_prices(writing=writing, **{"us.anthropic.writing": dearer})
    usage = {"inference_geo": "us", "speed": "fast", "server_tool_use": {"web_search_requests": 2}}
    machine.claude("one", claude_line("a", usage=usage), claude_line("b", requestedModel="us.anthropic.writing"))
    assert agreed(machine, "claude", "one") == times(1, 8 * CLAUDE + 0.02)
    machine.claude("one", claude_line("c"), USER | {"uuid": "u", "toolUseResult": {"searchCount": 3}})
    assert agreed(machine, "claude", "one") == times(1, CLAUDE + 0.03, is_lower_bound=True)


def test_codexs_subagents_and_reviews_count_once_wherever_their_rollouts_are(machine):
    own = machine.codex("root", *rollout("root", record("a"), codex_count(1), codex_count(1)))
    following = Following(machine, "codex", "root")
    machine.codex("stranger", *rollout("stranger"))
    child = machine.codex("child")
    assert following.totals() == times(1, OTHER)
    write(child, *rollout("root", record("a"), record("b"), thread="child", source={"subagent": "review"}))
    lines = b"".join(f"{json.dumps(line)}\n".encode() for line in rollout("root", record("c"), thread="late"))
    write(machine.user / ".codex/sessions/2027/01/01/rollout-2027-01-01T00-00-00-late.jsonl.zst", zstd.compress(lines))
    assert following.totals() == agreed(machine, "codex", "root") == times(3, OTHER)

    write(machine.user / f".codex/archived_sessions/{own.name}.zst", zstd.compress(own.read_bytes()))
    assert agreed(machine, "codex", "root") == times(3, OTHER)
    own.unlink()
    machine.record({"follower": "shop", "source": "codex", "session": "root"})
    assert following.totals() == agreed(machine, "codex", "root") == times(3, OTHER)
    assert machine.groups("agent") == {"shop": 3}


def test_codexs_tier_searches_and_uncounted_compactions(machine):
    machine.list_prices(plain=PLAIN | SEARCHING | {f"{key}_flex": rate / 2 for key, rate in PLAIN.items()})

    def tier(name):
        return codex_line("event_msg", type="thread_settings_applied", thread_settings={"service_tier": name})

    looks = [codex_line("response_item", type="web_search_call", action={"type": it}) for it in ("search", "open_page")]
    machine.codex("s", *rollout("s", tier("flex"), *looks, codex_count(1), tier(None), codex_count(2)))
    assert agreed(machine, "codex", "s") == times(1, 1.5 * OTHER + 0.01)
    machine.codex("s", codex_line("compacted", message=""), mode="a")
    assert agreed(machine, "codex", "s")[1] and reasons(machine) == {LogGap.COMPACTION}


def test_pis_reused_ids_routed_models_and_uncounted_compactions(machine):
    lines = [pi_line("same") | {"id": name} for name in "ab"]
    lines[1]["message"] |= {"model": "auto", "responseModel": "plain"}
    machine.pi("one", *lines, {"type": "compaction", "id": "c", "fromHook": True})
    assert agreed(machine, "pi", "one") == times(2, OTHER)
    machine.pi("one", {"type": "compaction", "id": "d"}, mode="a")
    assert agreed(machine, "pi", "one") == times(2, OTHER, is_lower_bound=True)


def test_geminis_children_and_older_documents(machine):
    session = "0123abcd-ffff"
    document = {"sessionId": session, "messages": [gemini_line("a"), gemini_line("b")]}
    gemini(machine, "session-1-0123abcd.json", json.dumps(document, indent=2).encode())
    main = gemini(machine, "session-2-0123abcd.jsonl", {"sessionId": session}, gemini_line("b"), gemini_line("b"))
    gemini(machine, f"{session}/child.jsonl", {"sessionId": "child", "kind": "subagent"}, gemini_line("c"))
    gemini(machine, "child/deep.jsonl", {"sessionId": "deep", "kind": "subagent"}, gemini_line("d"))
    machine.record({"source": "gemini", "session": session})
    assert agreed(machine, "gemini", session) == times(4, OTHER)
    assert (machine.groups("project"), machine.groups("activity")["Delegation"]) == ({"shop": 4}, 2)
    search = {"id": "t", "name": "google_web_search", "status": "success"}
    write(main, gemini_line("b") | {"toolCalls": [search]}, mode="a")
    assert agreed(machine, "gemini", session) == times(4, OTHER, is_lower_bound=True)


@pytest.mark.parametrize(("audio_rate", "is_lower_bound"), [(1e-6, False), (3e-6, True)])
def test_audio_that_costs_more_than_text_makes_a_lower_bound(machine, audio_rate, is_lower_bound):
    machine.list_prices(plain=PLAIN | {"input_cost_per_audio_token": audio_rate})
    voice = {"id": "u", "content": [{"inlineData": {"mimeType": "audio/ogg", "data": ""}}]}
    gemini(machine, "session-1-one.jsonl", voice, gemini_line("a"))
    assert agreed(machine, "gemini", "one") == (OTHER, is_lower_bound)


def test_opencodes_children_forks_and_own_prices(machine):
    opencode(machine, ("a", "one", 1000, {}), ("b", "child", 2000, {}), ("copy", "fork", 1000, {}))
    machine.record({"source": "opencode", "session": "one"})
    assert agreed(machine, "opencode", "one") == times(2, OTHER)
    database = opencode(machine, ("c", "deep", 3000, {"modelID": "unlisted", "cost": 0.25}))
    assert agreed(machine, "opencode", "one") == times(1, 2 * OTHER + 0.25)
    assert machine.groups("project") == {"shop": 3}

    following = Following(machine, "opencode", "one")
    assert following.totals() == times(1, 2 * OTHER + 0.25)
    database.write_text("not a database" * 100)
    assert following.totals()[1] and machine.totals()["is_lower_bound"]
    assert [each["path"] for each in machine.report()["unreadable"]] == [str(database)]


@pytest.mark.parametrize("count", ["input", "cached", "output"])
@pytest.mark.parametrize("source", ["claude", "codex", "gemini", "opencode", "pi", "lingtai"])
def test_a_null_count_is_unknown(machine, source, count):
    def null(*names):
        return {dict(zip(("input", "cached", "output"), names, strict=True))[count]: None}

    tokens = {"input": 400, "output": 50, "cache": {"read": None if count == "cached" else 600}, count: None}
    {
        "claude": lambda: machine.claude(
            "one", claude_line("a", usage=null("input_tokens", "cache_read_input_tokens", "output_tokens"))
        ),
        "codex": lambda: machine.codex(
            "one", *rollout("one", record("a", **null("input_tokens", "cached_input_tokens", "output_tokens")))
        ),
        "gemini": lambda: gemini(machine, "session-1-one.jsonl", gemini_line("a", **{count: None})),
        "opencode": lambda: opencode(machine, ("a", "one", 1000, {"tokens": tokens})),
        "pi": lambda: machine.pi("one", pi_line("a", **null("input", "cacheRead", "output"))),
        "lingtai": lambda: machine.ledger(row(**{count: None})),
    }[source]()
    totals = machine.totals()
    assert (totals["calls"], totals["is_lower_bound"]) == (1, True)
    assert 0 < totals["cost_usd"] < (CLAUDE if source == "claude" else OTHER)
    if source != "lingtai":
        agreed(machine, source, "one")


def test_an_answer_that_a_gateway_gave_no_counts_for_is_not_free(machine):
    zeros = dict.fromkeys(("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"), 0)
    machine.claude("one", claude_line("a", 0, usage=zeros))
    assert agreed(machine, "claude", "one") == (None, True)


@pytest.mark.parametrize("damage", ["torn line", "bad count", "pipe", "bad archive"])
def test_what_cannot_be_read_is_named_and_makes_a_lower_bound(machine, damage):
    machine.codex("one", *rollout("one", record("a")))
    machine.claude("sound", claude_line("a"))
    path = machine.user / ".codex/archived_sessions/rollout-2026-12-10T12-00-00-one.jsonl"
    if damage == "pipe":
        path.parent.mkdir()
        os.mkfifo(path)
    elif damage == "bad archive":
        path = write(path.with_suffix(".jsonl.zst"), zstd.compress(os.urandom(1000))[:-9])
    else:
        write(path, record("b", output_tokens=-1) if damage == "bad count" else b'{"timestamp": "2026\n')
    assert [each["path"] for each in machine.report()["unreadable"]] == [str(path)]
    assert machine.totals()["is_lower_bound"] and machine.groups("source", figure="is_lower_bound")["codex"]
    assert "so the total is a lower bound" in machine.run().stdout
    assert not machine.totals("--since", "2999-01-01")["is_lower_bound"]
    log = open_log("codex", "one")
    assert {call.unread for call in log.poll()} == {None, LogGap.FILE}
    assert Following(machine, "codex", "one").totals(is_quiet=False) == (OTHER, True)


def test_a_prompt_that_is_too_long_to_read_hides_no_call(machine, monkeypatch):
    monkeypatch.setattr(tail, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(tail, "MAX_LINE_BYTES", 2000)
    machine.claude("one", USER | {"picture": "x" * 5000}, claude_line("a"))
    assert agreed(machine, "claude", "one") == (CLAUDE, False)
