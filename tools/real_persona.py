"""Runs a persona on a real llama.cpp server, and shows the cached tokens that it reports rising from turn to turn.

    python -m tools.real_persona LLAMA_SERVER MODEL.gguf

Any chat model will do. For a small one, get llama.cpp from conda-forge, download HuggingFaceTB/SmolLM2-135M-Instruct
and convert it with tools/to_gguf.py. That one is too small to call `send`, so it shows only the cache.

It needs Linux, `unshare` and `ip`. Everything runs in a namespace with nothing but loopback, and a scratch home.
"""

import os
import sys
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import requests

from bridge.follower.personas.store import PersonaStore
from bridge.sandbox import Sandbox
from bridge.sandbox.demo_group import add_personas
from bridge.sandbox.rig import COMMAND, UNPACED, Rig, eventually
from tools.isolation import CHECKOUT, run_isolated

# The namespace is new, so any port is free.
PORT = 8080
QUESTIONS = ("Ada, what is the capital of France?", "Ada, and of Italy?", "Ada, name a fruit.", "Ada, thank you!")


def locate(_scratch: Path) -> dict[str, str]:
    return {"LLAMA_SERVER": str(Path(sys.argv[1]).absolute()), "LLAMA_MODEL": str(Path(sys.argv[2]).absolute())}


def exercise(_scratch: Path) -> None:
    server, model = os.environ["LLAMA_SERVER"], os.environ["LLAMA_MODEL"]
    with Sandbox() as telegram, Rig(telegram, Path.home() / "threadline", telegram.add_bot(), **UNPACED) as rig:
        options = f"--host 127.0.0.1 --port {PORT} -c 8192 -np 1 -t 1 --jinja --offline"
        llama = rig.spawn(server, "-m", model, *options.split())
        rig.start_leader()
        character = (CHECKOUT / "examples" / "personas" / "ada.md").read_text()
        group = add_personas(rig, f"http://127.0.0.1:{PORT}/v1", {"ada": character})
        rig.config["group"] |= {"model": Path(model).stem, "max_output_tokens": 128, "timeout": 600, "burst": 0}
        rig.write_config()
        eventually(lambda: llama.poll() is not None or is_serving(), 120)
        if llama.poll() is not None:
            sys.exit(rig.output_of(llama))
        personas = rig.spawn(*COMMAND, "personas")
        eventually(lambda: "Ready" in rig.output_of(personas), 60)
        store = PersonaStore(rig.home)
        for question in QUESTIONS:
            asked = rig.owner.say(group, question)["message_id"]
            eventually(lambda asked=asked: store.history.latest(asked) and not store.claims.is_due("ada"), 900)
        print(rig.run("personas", "feed", "--once", "-n", "99").stdout, rig.run("personas", "status").stdout, sep="\n")
        report(store.db.rows("SELECT input, cached, seconds, outcome FROM runs ORDER BY id"))


def is_serving() -> bool:
    with suppress(requests.ConnectionError):
        return requests.get(f"http://127.0.0.1:{PORT}/health", timeout=10).ok
    return False


def report(runs: list[tuple[int, int, float, str]]) -> None:
    print("call   input  cached  seconds  outcome")
    for number, (sent, cached, seconds, outcome) in enumerate(runs, 1):
        print(f"{number:>4} {sent!s:>7} {cached!s:>7} {seconds:>8.1f}  {outcome}")
    if len(runs) < len(QUESTIONS) or not all((before[1] or 0) < (after[1] or 0) for before, after in pairwise(runs)):
        sys.exit("FAILED: the cached tokens did not rise with every call")
    print("ok: the cached tokens rose with every call")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    run_isolated(locate, exercise)
