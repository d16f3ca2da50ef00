"""Runs Codex on a mock model and a stock python-telegram-bot echo bot at once, through one leader.

    python -m tools.real_agent

It needs Linux, npm, `unshare`, `ip` and the dev extras. Only the install has a network: all the rest runs in a
namespace with nothing but loopback, a scratch home and a clean environment.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import tomlkit

from bridge.sandbox import Sandbox
from bridge.sandbox.rig import COMMAND, Rig, eventually
from tools.mock_model import MockModel, serve_model

PACKAGE = "@zed-industries/codex-acp@0.16.0"
CHECKOUT = Path(__file__).resolve().parents[1]
ECHO_BOT = CHECKOUT / "tests" / "programs" / "ptb_bot.py"


def install_and_isolate() -> int:
    with tempfile.TemporaryDirectory(prefix="threadline-agent-") as scratch:
        subprocess.run(["npm", "install", "--prefix", scratch, "--ignore-scripts", "--no-audit", PACKAGE], check=True)
        environment = {
            "PATH": f"{scratch}/node_modules/.bin:{os.environ['PATH']}",
            "HOME": str(folder(Path(scratch), "home")),
            "TMPDIR": str(folder(Path(scratch), "tmp")),
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
            "npm_config_offline": "true",
        }
        unshare = ["unshare", "-n", *(["--map-root-user"] if os.geteuid() else [])]
        again = [sys.executable, "-m", "tools.real_agent", "--isolated"]
        return subprocess.run([*unshare, *again], cwd=CHECKOUT, env=environment).returncode


def run_isolated() -> None:
    check("the namespace has no network", not any(link.isup for link in psutil.net_if_stats().values()))
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with (
        serve_model() as model,
        Sandbox() as telegram,
        Rig(telegram, Path.home() / "threadline", telegram.add_bot()) as rig,
    ):
        rig.config["prices"] = {"url": f"{model.url}/prices.json"}
        rig.write_config()
        rig.start_leader()
        rig.pair()
        exercise(rig, model)


def exercise(rig: Rig, model: MockModel) -> None:
    echo = rig.run_json("key", "add", "echo")
    rig.spawn(sys.executable, str(ECHO_BOT), env={"BASE_URL": echo["base_url"], "TOKEN": echo["key"]})
    project = folder(Path.home(), "shop")
    variables = configure_codex(model) | {"TELEGRAM_BOT_TOKEN": rig.bot.token}
    follower = rig.spawn(*COMMAND, "follower", "--", "codex-acp", env=variables, cwd=project)
    eventually(lambda: rig.output_of(follower), 60)
    check(rig.output_of(follower).strip(), "is ready" in rig.output_of(follower))
    agent_thread, echo_thread = rig.chat.thread_named("shop-codex"), echo["thread_id"]
    rig.sandbox.wait_for(lambda: rig.chat.sent_by_bots(agent_thread))

    def transcript(thread: int | None) -> str:
        return "\n".join(message.get("text", "") for message in rig.chat.sent_by_bots(thread))

    def ask(prompts: dict[int | None, str]) -> None:
        """Sends them all at once, and waits for a reply that quotes or answers each."""
        sent = {thread: rig.owner.say(rig.chat, text, thread)["message_id"] for thread, text in prompts.items()}

        def is_answered(thread: int | None) -> bool:
            replied_to = [each.get("reply_to_message", {}).get("message_id") for each in rig.chat.sent_by_bots(thread)]
            return sent[thread] in replied_to or f"ptb: {prompts[thread]}" in transcript(thread)

        rig.sandbox.wait_for(lambda: all(map(is_answered, prompts)), 60)

    ask({agent_thread: "apples", echo_thread: "oranges"})
    ask({agent_thread: "run: touch forbidden.txt", echo_thread: "lemons"})
    ask({agent_thread: "pears"})
    agent_said, echo_said, model_heard = transcript(agent_thread), transcript(echo_thread), json.dumps(model.requests)
    print(f"\n--- shop-codex\n{agent_said}\n\n--- echo\n{echo_said}\n")

    check("the agent answered in its thread", "heard: apples" in agent_said and "heard: pears" in agent_said)
    check("the echo bot answered in its thread", "ptb: oranges" in echo_said and "ptb: lemons" in echo_said)
    check("the agent heard only its own", not any(word in model_heard + agent_said for word in ("oranges", "lemons")))
    check("the echo bot heard only its own", not any(word in echo_said for word in ("apples", "touch", "pears")))
    check("nothing was written outside a thread", not rig.chat.sent_by_bots(None))
    check("the request for permission was reported", "Refused" in agent_said and "touch forbidden.txt" in agent_said)
    check("the refused command did not run", not (project / "forbidden.txt").exists())

    processes = psutil.Process(follower.pid).children(recursive=True)
    check("no agent process has the token", not any(rig.bot.token in str(each.environ()) for each in processes))
    follower.terminate()
    check("the follower ended cleanly", follower.wait(10) == 0)
    check(f"all {len(processes)} agent processes ended", not psutil.wait_procs(processes, timeout=5)[1])


def configure_codex(model: MockModel) -> dict[str, str]:
    settings = {
        # Codex adds a warning to every reply for a model name that it does not know.
        "model": "gpt-5.2",
        "model_provider": "mock",
        "approval_policy": "untrusted",
        "sandbox_mode": "workspace-write",
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "features": {"plugins": False, "apps": False},
        "model_providers": {
            "mock": {
                "name": "mock",
                "base_url": f"{model.url}/v1",
                "wire_api": "responses",
                "env_key": "OPENAI_API_KEY",
            }
        },
    }
    codex_home = folder(Path.home(), ".codex")
    (codex_home / "config.toml").write_text(tomlkit.dumps(settings))
    return {"CODEX_HOME": str(codex_home), "OPENAI_API_KEY": "dummy"}


def folder(parent: Path, name: str) -> Path:
    (parent / name).mkdir()
    return parent / name


def check(claim: str, holds: bool) -> None:
    if not holds:
        sys.exit(f"FAILED  {claim}")
    print(f"ok      {claim}", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["--isolated"]:
        run_isolated()
    else:
        sys.exit(install_and_isolate())
