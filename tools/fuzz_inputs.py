"""Valid inputs for the fuzzer, and the ways in which it spoils them."""

import json

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2**31,
    2**63,
    10**40,
    1e308,
    0.5,
    "",
    "\ud83d",
    "\0",
    "x" * 5000,
    "-1",
    [],
    {},
    [[]],
    [{}],
    {"": {}},
]
ODD_BYTES = [
    *map(str.encode, '<>&"\\[](){}*_`~|#\n\r\0\t:,=;'),
    b"\xff",
    b"\xef\xbb\xbf",
    b"\\ud83d",
    b"1e999",
    b"NaN",
    b"9" * 30,
]

MARKDOWN = b"# T\n- a **b *c*** `d` [e](f.py) ~~g~~\n  1. [x] h\n> i\n\n"
MARKDOWN += b"| a | b |\n|---|--:|\n| 1 | 2 |\n```py\nj\n```\n[k]: https://l.org"
HTML = b'<b>a<i>&lt;&#65;</i></b><a href="https://b.org">c</a>'
HTML += b'<pre><code class="language-d">e</code></pre><blockquote>f</blockquote>'
USAGE = {
    "input_tokens": 9,
    "output_tokens": 2,
    "cached_tokens": 1,
    "thinking_tokens": 0,
    "api_call_id": "a",
    "ts": 1.7e9,
}
JOURNAL = [
    {"type": "llm_call", "api_call_id": "a", "model": "m", "ts": 1.7e9},
    {
        "type": "llm_response",
        **USAGE,
        "usage_billing": {"model": "m"},
        "stream_timing": {"first_token_s": 1, "generation_s": 2},
    },
    {"type": "diary", "text": "words", "api_call_id": "a", "ts": 1.7e9},
    {
        "type": "tool_call",
        "tool_name": "shell",
        "tool_call_id": "t",
        "tool_args": {"action": "run", "_reasoning": "why"},
    },
    {"type": "tool_result", "tool_call_id": "t", "status": "ok", "elapsed_ms": 5},
    {"type": "agent_state", "old": "idle", "new": "active", "ts": 1.7e9},
    {"type": "psyche_molt", "molt_count": 1},
]
STAMP = "2027-01-01T00:00:00Z"
COUNTS = {"input_tokens": 9, "cached_input_tokens": 1, "output_tokens": 2, "total_tokens": 11}
LEDGERS = [
    {"ts": STAMP, "input": 9, "output": 2, "thinking": 1, "cached": 1, "model": "m", "source": "main"},
    {
        "type": "assistant",
        "timestamp": STAMP,
        "message": {"id": "a", "model": "m", "usage": COUNTS | {"cache_creation": {}}},
    },
    {
        "type": "event_msg",
        "timestamp": STAMP,
        "payload": {"type": "token_count", "info": {"last_token_usage": COUNTS, "total_token_usage": COUNTS}},
    },
    {
        "type": "message",
        "timestamp": STAMP,
        "message": {"role": "assistant", "model": "m", "usage": {"input": 9, "output": 2}},
    },
]
PRICE_LIST = {"m": {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6, "tiered_pricing": [{"range": [0, 9]}]}}
CONFIG = b'listen = "127.0.0.1:1"\n[prices.models.m]\ninput = 1\n[profiles.a]\ntoken = "1:a"\n'
CONFIG += b"[profiles.a.budget.followers.b]\ndaily = 1\n"
KEYBOARD = {"inline_keyboard": [[{"text": "a", "callback_data": "b"}]]}
PARAMS = {
    "text": "a",
    "caption": "a",
    "name": "a",
    "id": "a",
    "action": "typing",
    "options": ["a"],
    "note": {"a": 1},
    "message_id": 5,
    "message_ids": [5],
    "turn_id": 1,
    "update_ids": [1],
    "offset": 1,
    "limit": 1,
    "draft_id": 1,
    "reply_markup": KEYBOARD,
    "reply_parameters": {"message_id": 5},
    "scope": {"chat_id": 1},
    "parse_mode": "html",
    "media": [{"type": "photo", "media": "https://a.org"}],
    "rich_message": {"blocks": [{"type": "a"}]},
    "entities": [{"type": "bold", "offset": 0, "length": 1}],
    "commands": [{"command": "a"}],
    "cursor": "a",
    "handle": {"target": {"chat_id": 1}, "message_ids": [5], "generation": "a"},
    "events": [{"type": "call", "id": "a", "model": "m", "input": 9, "at": 1.7e9}, {"type": "text", "text": "a"}],
}


def mutated(dice, data):
    for _ in range(dice.randint(1, 6)):
        start = dice.randrange(len(data) + 1)
        piece = data[start : start + dice.randint(1, 12)]
        inserted = dice.choice([b"", dice.choice(ODD_BYTES), piece * dice.choice([2, 30, 3000]), dice.randbytes(1)])
        data = data[:start] + inserted + data[start + dice.choice([0, 0, len(piece)]) :]
    return data[: 2**18]


def reshaped(dice, value):
    """JSON that is still well formed, with some values of the wrong type or size."""
    if dice.random() < 0.08:
        return dice.choice(ODD_VALUES)
    if isinstance(value, dict):
        return {key: reshaped(dice, each) for key, each in value.items() if dice.random() > 0.05}
    return [reshaped(dice, each) for each in value] if isinstance(value, list) else value


def damaged(dice, *documents):
    lines = b"\n".join(json.dumps(reshaped(dice, each)).encode() for each in documents)
    return mutated(dice, lines) if dice.random() < 0.3 else lines
