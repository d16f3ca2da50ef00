"""Talks to a real LingTai agent, on a mock model, through the sandbox.

    python -m tools.real_lingtai [VENV]

VENV is one that already has `lingtai`; without it, one is made from PyPI. It needs Linux, `unshare`, `ip` and the dev
extras. Only the install has a network: all the rest runs in a namespace with nothing but loopback and a scratch home.
"""

import json
import os
import re
import secrets
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bridge.sandbox import Sandbox
from bridge.sandbox.rig import COMMAND, Rig, eventually
from tools.isolation import check, run_isolated

PACKAGE = "lingtai==0.19.3"
MODEL = "gpt-6.1-terra"
PRICES = {MODEL: (2, 8, 0.5)}
USAGE = {"prompt_tokens": 12000, "prompt_tokens_details": {"cached_tokens": 8000}, "completion_tokens": 500}
DOLLARS_A_CALL = (4000 * 2 + 8000 * 0.5 + 500 * 8) / 1e6


class MockModel(ThreadingHTTPServer):
    """Speaks Chat Completions. It answers each `fruit: WORD` that it is shown once, by mail."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.answered = 0, set()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def complete(self, request):
        self.calls += 1
        message = {"role": "assistant", "content": "Nothing more to do."}
        if words := set(re.findall(r"fruit: (\w+)", json.dumps(request["messages"]))) - self.answered:
            self.answered |= words
            mail = {"address": "human", "subject": "Re: Telegram", "message": f"I heard **{' '.join(words)}**."}
            arguments = json.dumps({"action": "send", "input": mail, "reasoning": "answer the human"})
            call = {"id": secrets.token_hex(6), "type": "function"}
            message |= {"content": None, "tool_calls": [call | {"function": {"name": "email", "arguments": arguments}}]}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if words else "stop"}
        return {"id": "mock", "object": "chat.completion", "model": MODEL, "choices": [choice], "usage": USAGE}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        answer = self.server.complete(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


def install(scratch):
    venv = Path(sys.argv[1]).absolute() if sys.argv[1:] else scratch / "venv"
    if not sys.argv[1:]:
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        subprocess.run([venv / "bin/pip", "install", "--quiet", "--no-compile", PACKAGE], check=True)
    return {"LINGTAI_VENV": str(venv)}


def run_agent(_scratch):
    venv = os.environ["LINGTAI_VENV"]
    with (
        MockModel() as model,
        Sandbox() as telegram,
        Rig(telegram, Path.home() / "threadline", telegram.add_bot()) as rig,
    ):
        rig.list_prices(PRICES)
        rig.start_leader()
        rig.pair()
        scout = make_agent(venv, model)
        agent = rig.spawn(f"{venv}/bin/lingtai-agent", "run", str(scout), cwd=scout)
        try:
            exercise(rig, model, scout, agent)
        except (SystemExit, TimeoutError):
            print(rig.output_of(agent))
            raise


def make_agent(venv, model):
    llm = {"provider": "custom", "api_compat": "openai", "model": MODEL, "api_key": "dummy"}
    manifest = {"agent_name": "scout", "llm": llm | {"base_url": f"http://127.0.0.1:{model.server_port}/v1"}}
    settings = {"manifest": manifest | {"admin": {}, "streaming": False}, "venv_path": venv}
    scout = Path.home() / "shop" / ".lingtai" / "scout"
    scout.mkdir(parents=True)
    (scout / "init.json").write_text(json.dumps(settings | {"covenant": "", "pad": "", "lingtai": ""}))
    return scout


def exercise(rig, model, scout, agent):
    def follow():
        follower = rig.spawn(*COMMAND, "follower", "--lingtai", str(scout))
        eventually(lambda: "is ready" in rig.output_of(follower), 60)
        return follower

    def transcript():
        return "\n".join(message.get("text", "") for message in rig.chat.sent_by_bots(thread))

    def expect(claim, words):
        with suppress(TimeoutError):
            eventually(lambda: words() in transcript(), 60)
        check(f"{claim}: {words()}", words() in transcript())

    eventually(lambda: (scout / ".agent.heartbeat").exists() or agent.poll() is not None, 120)
    check("the agent started", agent.poll() is None)
    follower, thread = follow(), rig.chat.thread_named("shop-scout")
    rig.owner.say(rig.chat, "fruit: apples", thread)
    expect("the reply came", lambda: "I heard apples.")
    follower.kill()
    follower.wait()
    rig.owner.say(rig.chat, "fruit: pears", thread)
    follow()
    expect("a message sent while the follower was dead was answered", lambda: "I heard pears.")
    expect("the agent came to rest", lambda: "Agent · idle")
    expect("the card agrees with the mock's bill", lambda: f"total ~${model.calls * DOLLARS_A_CALL:.4f}")
    print(f"\n{transcript()}\n")
    check("each reply came once", transcript().count("I heard") == 2)
    check("the agent took each message once", len([*(scout.parent / "human/mailbox/sent").iterdir()]) == 2)
    agent.kill()
    expect("the card shows a dead agent", lambda: "offline")


if __name__ == "__main__":
    run_isolated(install, run_agent)
