"""Writes seeded agent logs, and prints the totals that a report on them must give.

python tools/make_logs.py lingtai FOLDER LINES    # for LINGTAI_HOME
python tools/make_logs.py claude FOLDER CALLS     # for CLAUDE_CONFIG_DIR; about 4 kB a call
"""

import argparse
import json
import random
import time
import uuid
from collections import Counter
from pathlib import Path

START, SPAN = 1_788_220_800, 90 * 86400
AGENTS = 20
LEDGER_MODELS = ("claude-sonnet-5-5", "claude-opus-5-5", "gpt-6.2-sol", "gemini-3.8-flash")
SOURCES = ("main",) * 5 + ("tc_wake",) * 11 + ("daemon",) * 3 + ("summarize_apriori",)
CLAUDE_MODELS = ("claude-sonnet-5-5", "claude-opus-5-5", "claude-haiku-5-5")


def timestamp(at, fraction=""):
    return time.strftime(f"%Y-%m-%dT%H:%M:%S{fraction}Z", time.gmtime(at))


def make_ledgers(home, lines, seed=1):
    """A few lines are cut short, have no tokens, or leave the model to the manifest."""
    rng, expected = random.Random(seed), Counter()
    for number in range(AGENTS):
        folder, count = home / f"agent{number:02}", lines // AGENTS + (number < lines % AGENTS)
        (folder / "logs").mkdir(parents=True)
        manifest = {"agent_name": folder.name, "llm": {"model": rng.choice(LEDGER_MODELS)}}
        (folder / ".agent.json").write_text(json.dumps(manifest))
        with (folder / "logs" / "token_ledger.jsonl").open("w") as ledger:
            ledger.writelines(ledger_line(rng, START + SPAN * line // count, expected) for line in range(count))
    return dict(expected)


def ledger_line(rng, at, expected):
    draw = rng.random
    sent, output, luck = 500 + int(draw() ** 2 * 250_000), 10 + int(draw() * 4000), draw()
    cached, thinking = int(sent * draw()) * (draw() > 0.1), int(output * draw()) * (draw() > 0.5)
    if luck < 0.005:
        sent = cached = output = thinking = 0
    model = f', "model": "{rng.choice(LEDGER_MODELS)}", "endpoint": "https://models.invalid/v1"' * (draw() > 0.02)
    line = (
        f'{{"source": "{rng.choice(SOURCES)}", "api_call_id": "api_{rng.getrandbits(48):012x}", "ts": "{timestamp(at)}"'
        f', "input": {sent}, "output": {output}, "thinking": {thinking}, "cached": {cached}{model}}}'
    )
    if luck < 0.006:
        expected["skipped_lines"] += 1
        return f"{line[:40] if sent else line}\n"
    expected["calls"] += 1
    expected["fresh_input"] += sent - cached
    expected["cache_read"] += cached
    expected["output"] += output
    expected["reasoning"] += thinking
    return f"{line}\n"


def make_claude_logs(home, calls, seed=1):
    """Answers stream over several lines, some sessions resume another, and some have a subagent."""
    rng, expected = random.Random(seed), Counter()
    code = Path(__file__).read_text() * 8
    lines = []
    while expected["calls"] < calls:
        session, project = str(uuid.UUID(int=rng.getrandbits(128))), f"/home/demo/project{rng.randrange(12)}"
        folder = home / "projects" / project.replace("/", "-")
        paths = [folder / f"{session}.jsonl"] + [folder / session / "subagents/agent-1.jsonl"] * (rng.random() < 0.3)
        for path in paths:
            is_subagent = path != paths[0]
            lines = lines[-60:] if not is_subagent and rng.random() < 0.1 else []
            common = {"isSidechain": is_subagent, "cwd": project, "sessionId": session, "version": "2.1.341"}
            at, model = START + rng.randrange(SPAN), rng.choice(CLAUDE_MODELS)
            for number in range(min(1 + int(rng.expovariate(1 / 120)), calls - expected["calls"])):
                for line in claude_lines(rng, model, code, expected):
                    line |= {"uuid": f"{rng.getrandbits(128):032x}", "timestamp": timestamp(at + 20 * number, ".250")}
                    lines.append(json.dumps(common | line, separators=(",", ":")) + "\n")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text("".join(lines))
    return dict(expected)


def claude_lines(rng, model, code, expected):
    def text(mean):
        start = rng.randrange(5000)
        return code[start : start + int(rng.expovariate(1 / mean))]

    fresh, read, written, output = (rng.randrange(3, most) for most in (50, 180_000, 6000, 2000))
    expected.update(calls=1, fresh_input=fresh, cache_read=read, cache_write=written, output=output)
    call, for_an_hour = f"{rng.getrandbits(96):024x}", rng.choice((0, written))
    result = {"type": "tool_result", "tool_use_id": f"toolu_{call}", "content": text(1700)}
    yield {"type": "user", "message": {"role": "user", "content": [result]}}
    for is_last in [False] * rng.choice((0, 0, 1, 2)) + [True]:
        usage = {
            "input_tokens": fresh,
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
            "output_tokens": output if is_last else 2,
            "service_tier": "standard",
            "cache_creation": {
                "ephemeral_1h_input_tokens": for_an_hour,
                "ephemeral_5m_input_tokens": written - for_an_hour,
            },
        }
        message = {"id": f"msg_{call}", "role": "assistant", "model": model, "content": [{"text": text(300)}]}
        message |= {"stop_reason": "tool_use" if is_last else None, "usage": usage}
        yield {"message": message, "requestId": f"req_{call}", "type": "assistant"}


if __name__ == "__main__":
    makers = {"lingtai": make_ledgers, "claude": make_claude_logs}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("agent", choices=makers)
    parser.add_argument("folder", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(json.dumps(makers[options.agent](options.folder, options.count, options.seed)))
