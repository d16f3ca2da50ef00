"""What the fuzzer tries. A target takes a scratch folder, and yields a function that makes one attempt."""

import http.client
import json
import resource
from contextlib import contextmanager, suppress

from bridge.config import load_config
from bridge.costs.litellm import read_list
from bridge.costs.prices import Prices
from bridge.follower.lingtai.preview import preview
from bridge.known_agents import KNOWN_AGENTS
from bridge.protocol.methods import LEADER_METHODS, OperatorMethod
from bridge.render import render
from bridge.sandbox.rig import eventually
from bridge.telegram.html import parse_html
from bridge.usage.formats import reader_of
from bridge.usage.formats.ledger import LedgerReader
from bridge.usage.reader import SessionReader
from routing.methods import METHODS
from tools.fuzz_inputs import CONFIG, HTML, JOURNAL, LEDGERS, MARKDOWN, PARAMS, PRICE_LIST, damaged, mutated, reshaped
from tools.measuring import key_for, paired_rig

MEMORY_CAP = 2**31


@contextmanager
def edge(scratch):
    with paired_rig(raw_call_wait=0.2) as rig:
        with suppress(AttributeError):  # Linux only.
            resource.prlimit(rig.leader.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        url, thread = key_for(rig, "fuzz")
        host, _, path = url.removeprefix("http://").partition("/")
        parameters = {name: method.params for name, method in METHODS.items()}
        parameters |= {
            name: each.__struct_fields__
            for name, each in LEADER_METHODS.items()
            if not issubclass(each, OperatorMethod)
        }
        for ending in ("attach", "detach"):
            del parameters[ending]
        message = rig.owner.say(rig.chat, "prompt", thread)

        def attempt(dice):
            method = dice.choice(list(parameters))
            params = {name: PARAMS[name] for name in parameters[method] if name in PARAMS and dice.random() < 0.8}
            multipart = b"".join(
                b'--b\r\nContent-Disposition: form-data; name="%b"%b\r\n\r\n%b\r\n'
                % (name.encode(), extra, json.dumps(value).encode())
                for name, value, extra in [
                    *((*each, b"") for each in params.items()),
                    ("document", 1, b'; filename="a"'),
                ]
            )
            kind, body = dice.choice(
                [
                    *[("application/json", damaged(dice, params))] * 4,
                    ("multipart/form-data; boundary=b", mutated(dice, multipart + b"--b--\r\n")),
                    (
                        "application/x-www-form-urlencoded",
                        mutated(dice, b"text=a%20b&message_id=5&reply_markup=%7B%7D"),
                    ),
                ]
            )
            rig.bot.updates.push(
                dice.choice(["message", "edited_message"]), reshaped(dice, message | {"text": "/budget daily 1"})
            )
            connection = http.client.HTTPConnection(host, timeout=10)
            waits = "?timeout=0" if "timeout" in parameters[method] else ""
            connection.request("POST", f"/{path}/{method}{waits}", body, {"Content-Type": kind})
            response = connection.getresponse()
            answer = json.load(response)
            connection.close()
            # 504 is the timeout of 0 that keeps this from waiting.
            assert response.status < 500 or response.status == 504, (method, answer["description"], body[:300])

        yield attempt
        eventually(lambda: not len(rig.bot.updates))
        assert [each["last_error"] for each in rig.inspect()["actors"] if each["restarts"]] == []
        assert "Traceback" not in (log := rig.home.log_file.read_text()), log[log.index("Traceback") :][:3000]


def markup(mode, seed):
    def attempt(dice):
        for chunk in render(mutated(dice, seed).decode(errors="replace"), mode):
            visible = parse_html(chunk.params["text"]).text if "parse_mode" in chunk.params else chunk.params["text"]
            assert 0 < len(visible) <= 4096

    return contextmanager(lambda scratch: (yield attempt))


@contextmanager
def journal(scratch):
    (scratch / "logs").mkdir()
    prices = Prices("ok", read_list(json.dumps(PRICE_LIST).encode()))

    def attempt(dice):
        (scratch / "logs" / "events.jsonl").write_bytes(damaged(dice, *dice.choices(JOURNAL, k=12)) + b"\n")
        (scratch / ".agent.json").write_bytes(
            damaged(dice, {"state": "idle", "llm": {"model": "m", "base_url": "http://a"}})
        )
        assert preview(scratch, prices, 3)

    yield attempt


@contextmanager
def ledgers(scratch):
    readers = [reader for reader in map(reader_of, KNOWN_AGENTS) if issubclass(reader, SessionReader)]

    def attempt(dice):
        for reader in (LedgerReader, *readers):
            for call in reader().read(damaged(dice, *LEDGERS) + b"\n"):
                assert 0 <= call.cached <= call.input < 2**63 and 0 <= call.output < 2**63, call

    yield attempt


@contextmanager
def settings(scratch):
    def attempt(dice):
        with suppress(ValueError):
            read_list(damaged(dice, PRICE_LIST))
        (scratch / "config.toml").write_bytes(mutated(dice, CONFIG))
        load_config(scratch / "config.toml")

    yield attempt


TARGETS = {"edge": edge, "journal": journal, "ledgers": ledgers, "settings": settings}
TARGETS |= {mode: markup(mode, seed) for mode, seed in (("markdown", MARKDOWN), ("html", HTML), ("plain", MARKDOWN))}
