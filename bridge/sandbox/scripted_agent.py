"""An ACP agent with no model behind it. It speaks the protocol without the SDK, so it is a check on the SDK.

A prompt that starts with `!` and the name of a trick (`!crash`, `!wait FILE`) performs that trick.
Any other is answered at once, unless `--pace 1` has it act out a job in human time (or `--pace 0.1`, in a tenth of it).
"""

import json
import os
import secrets
import sys
import threading
from itertools import chain, repeat

from bridge.sandbox.scripted_job import act_out
from bridge.sandbox.scripted_quota import quota
from bridge.sandbox.scripted_session import HAS_TOTALS, SYSTEM_TOKENS, RpcError, session
from bridge.sandbox.scripted_tricks import TRICKS, answer, show
from routing.calls import Json

CHOICES: dict[str, tuple[str, ...]] = {"model": ("small", "large"), "mode": ("careful", "bold")}
SWITCHES: dict[str, bool] = {}
if "--auto" in sys.argv:
    # Like Claude: it starts in a mode that seldom asks, and has an effort and a switch for speed.
    CHOICES |= {"mode": ("auto", "default", "yolo"), "thought_level": ("medium", "high")}
    SWITCHES = {"speed": False}
DESCRIPTIONS = {"auto": "The agent decides what needs your word", "default": "Always ask before making changes"}
COMMANDS = ("code-review", "status", "compact")
# Like Gemini: it loads sessions but neither resumes nor lists them, and has a method each for model and mode.
# It has no `auth/status`, and refuses a session when it is logged out.
IS_OLDER = "--older" in sys.argv

titles: dict[str, str] = {}
# Like Codex on a busy machine, it does not know at first that it is logged out.
login_states = chain(["unknown"], repeat("unauthenticated")) if "--logged-out" in sys.argv else repeat("authenticated")


def words_in(blocks: list[Json]) -> str:
    return "\n".join(block["text"] for block in blocks if block["type"] == "text")


def take_prompt(blocks: list[Json]) -> Json:
    prompt = words_in(blocks)
    titles.setdefault(session.id, prompt)
    keyword, _, argument = prompt.partition(" ")
    quota.require_room()
    if "--echo" in sys.argv:
        show(blocks)
    elif keyword in ("/compact", "/usage"):
        pass  # Like a real agent's, it succeeds without a word.
    elif keyword == "!quota":
        quota.set(argument)
    elif keyword == "!briefing":
        show(session.system_prompt)
    elif keyword in TRICKS:
        TRICKS[keyword](argument)
    elif "--pace" in sys.argv:
        act_out(prompt, float(sys.argv[sys.argv.index("--pace") + 1]))
    else:
        answer(prompt)
    return {"stopReason": "cancelled" if session.cancelled.is_set() else "end_turn"}


def open_session(method: str, params: Json) -> Json:
    if "--logged-out" in sys.argv and IS_OLDER:
        raise RpcError("Authentication required", -32000)
    if "--forgetful" in sys.argv and "sessionId" in params:
        raise RpcError("Session not found")
    session.id, session.opened_by = params.get("sessionId") or secrets.token_hex(4), method
    session.servers, session.chosen = params["mcpServers"], {key: values[0] for key, values in CHOICES.items()}
    session.chosen |= SWITCHES
    session.system_prompt = params.get("systemPrompt")
    session.context, session.cached, session.output = SYSTEM_TOKENS, 0, 0
    options = params.get("_meta", {}).get("claudeCode", {}).get("options", {})
    session.limit = options.get("maxBudgetUsd") if HAS_TOTALS else None
    commands = [{"name": name, "description": f"A scripted {name}"} for name in COMMANDS]
    session.update("available_commands_update", availableCommands=commands)
    if method == "session/load":
        session.say("This is replayed history.")
    return {"sessionId": session.id} | configuration()


def configuration() -> Json:
    def listed(category: str, key: str) -> list[Json]:
        return [
            {key: value, "name": value.capitalize(), "description": DESCRIPTIONS.get(value)}
            for value in CHOICES[category]
        ]

    if IS_OLDER:
        return {
            "models": {"currentModelId": session.chosen["model"], "availableModels": listed("model", "modelId")},
            "modes": {"currentModeId": session.chosen["mode"], "availableModes": listed("mode", "id")},
        }
    return {
        "configOptions": [
            {"id": key, "name": key, "category": key, "currentValue": value}
            | ({"type": "boolean"} if key in SWITCHES else {"type": "select", "options": listed(key, "value")})
            for key, value in session.chosen.items()
        ]
    }


def handle(method: str, params: Json) -> Json:
    match method:
        case "initialize":
            newer = {
                "sessionCapabilities": {"resume": {}, "list": {}, "systemPrompt": {}},
                "promptCapabilities": {"image": True},
            }
            newer |= {"auth": {"status": {}}, "quota": {}}
            capabilities = {"loadSession": True} | ({} if IS_OLDER else newer)
            return {
                "protocolVersion": 1,
                "agentCapabilities": capabilities,
                "_meta": {"steering": {"supported": not IS_OLDER}},
            }
        case "_session/steering" if not IS_OLDER:
            words = words_in(params["prompt"])
            is_taken = not words.startswith("!") and session.take_steering(words)  # A trick needs a turn of its own.
            return {"outcome": "injected" if is_taken else "promptRequired"}
        case "auth/status" if not IS_OLDER:
            return {"state": next(login_states)}
        case "quota/status" if not IS_OLDER:
            return quota.status()
        case "session/new" | "session/load" | "session/resume":
            os.chdir(params["cwd"])
            return open_session(method, params)
        case "session/list":
            return {"sessions": [{"sessionId": key, "cwd": params["cwd"], "title": titles[key]} for key in titles]}
        case "session/set_config_option" if not IS_OLDER:
            session.chosen[params["configId"]] = params["value"]
            return configuration()
        case "session/set_model" | "session/set_mode" if IS_OLDER:
            category = method.removeprefix("session/set_")
            session.chosen[category] = params[f"{category}Id"]
            return {}
        case "session/prompt":
            try:
                return take_prompt(params["prompt"])
            finally:
                for words in session.end_turn():
                    session.say(f"\n\nI was also told: {words}")
                if HAS_TOTALS:
                    session.state_totals()
    raise RpcError(f"{method} is not in the script", -32601)


def serve(request: Json) -> None:
    try:
        session.write(id=request["id"], result=handle(request["method"], request["params"]))
    except RpcError as error:
        session.write(id=request["id"], error=error.error)
    except (OSError, ValueError) as error:  # A trick was given an argument that it cannot use.
        session.write(id=request["id"], error=RpcError(str(error)).error)


def main() -> None:
    for message in map(json.loads, sys.stdin):
        match message:
            case {"method": "session/cancel"}:
                session.cancelled.set()
            case {"method": "session/prompt"}:
                session.cancelled.clear()
                session.steering = []
                threading.Thread(target=serve, args=(message,), daemon=True).start()
            case {"method": _, "id": _}:
                serve(message)
            case {"id": str()}:
                session.decisions.put(message)


if __name__ == "__main__":
    main()
