"""Personas in the test's own process, a step at a time, with a real leader, real SDKs and a real database."""

import io
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import tomlkit
from PIL import Image

from bridge.client.follower import Follower
from bridge.config import load_config
from bridge.costs.loader import PriceLoader
from bridge.follower.personas.bots import identify
from bridge.follower.personas.config import read_settings
from bridge.follower.personas.group import assemble
from bridge.follower.personas.intake import Spoke
from bridge.follower.personas.status import status_of
from bridge.home import Home, write_private
from bridge.sandbox import Sandbox, scripted_model
from bridge.sandbox.demo_group import add_personas
from bridge.sandbox.rig import UNPACED
from bridge.sandbox.scripted_model import small_talk
from tests.forking_rig import ForkingRig
from tools import strict_model
from tools.strict_model import StrictModel

# Long enough for a provider to cache.
CHARACTERS = {name: f"You are an AI called {name}. " + "You answer briefly. " * 220 for name in ("ada", "pip")}


@contextmanager
def start_servers(folder):
    with (
        Sandbox() as sandbox,
        StrictModel() as model,
        ForkingRig(sandbox, folder, sandbox.add_bot(), **UNPACED) as rig,
    ):
        rig.start_leader()
        yield SimpleNamespace(rig=rig, model=model, group=add_personas(rig, model.url, CHARACTERS), bots={})


def picture(colour="red", size=(40, 30), kind="PNG"):
    Image.new("RGB", size, colour).save(out := io.BytesIO(), kind)
    return out.getvalue()


def in_turn(*replies):
    """A script that gives these replies, and then makes small talk."""
    left = list(replies)
    return lambda request: left.pop(0) if left else small_talk(request)


def stop_with(monkeypatch, applies, *, openai, anthropic):
    """Gives the scripted model's answer another stop reason, for each request that the test picks."""
    completion, message = scripted_model._completion, strict_model._message

    def stopped_completion(request, *more):
        body = completion(request, *more)
        body["choices"][0] |= {"finish_reason": openai} if applies(request) else {}
        return body

    def stopped_message(request, *more):
        return message(request, *more) | ({"stop_reason": anthropic} if applies(request) else {})

    monkeypatch.setattr(scripted_model, "_completion", stopped_completion)
    monkeypatch.setattr(strict_model, "_message", stopped_message)


class Harness(ExitStack):
    def __init__(self, servers, folder):
        super().__init__()
        self.rig, self.group, self.home = servers.rig, servers.group, Home.at(folder)
        self.model = self.enter_context(StrictModel())
        self.member = self.rig.sandbox.add_person("Member")
        self.remarks = []
        self._first_id = max(self.group.messages)
        if not servers.bots:
            for name in CHARACTERS:
                self.rig._followers.append(Follower(self.rig.session(name), name, whole_group=True))
                servers.bots[name] = identify(self.rig._followers[-1], self.remarks.append)
        self.bots = servers.bots
        self._offsets = servers.__dict__.setdefault("offsets", dict.fromkeys(CHARACTERS, 0))
        self.callback(lambda: [bot.faults.clear() for bot in self.group.bots])

    def open(self, ada=None, **group):
        """Starts the personas, or starts them again on the same history."""
        config = tomlkit.parse(tomlkit.dumps(self.rig.config)).unwrap()
        config["group"] |= {"base_url": self.model.url} | group
        config["personas"]["ada"] |= ada or {}
        write_private(self.home.config_file, tomlkit.dumps(config))
        for name, text in CHARACTERS.items():
            if not (path := self.home.state / f"{name}.md").exists():
                path.write_text(text)
        loaded = load_config(self.home.config_file)
        self.prices = PriceLoader(loaded.prices, self.home).prices(time.time())
        self.personas = assemble(self.home, read_settings(loaded), self.bots, lambda: self.prices, self.remarks.append)
        self.store, (self.ada, self.pip) = self.personas.store, self.personas.responders.values()
        self.callback(self.ada.preparer.close)
        return self

    def say(self, text, *, by=None, topic=None, reply_to=None):
        return self.hear((by or self.member).say(self.group, text, topic, reply_to=reply_to))

    def show(self, content, *, name="a.png", kind="photo", caption=""):
        return self.hear(self.member.send_file(self.group, name, content, kind=kind, caption=caption))

    def edit(self, message_id, text):
        self.member.edit(self.group, message_id, text)
        return self.hear(self.group.messages[message_id])

    def hear(self, message):
        """Takes in each bot's copy, and returns the message's id. What it set off is left in `signals`."""
        self.signals = []
        for name, bot in self.bots.items():
            heard = None
            while heard != message:
                [update, *_] = bot.follower.poll(self._offsets[name], 15)
                self._offsets[name], heard = (
                    update["update_id"] + 1,
                    update.get("message", update.get("edited_message")),
                )
                self.take(name, update)
        return message["message_id"]

    def take(self, name, update):
        self.signals += [each for each in self.personas.intake.take(name, update) if not isinstance(each[1], Spoke)]

    def ask(self, text="Ada?", **where):
        """Says it, runs Ada's turn, and returns the newest request."""
        self.say(text, **where)
        self.ada.take_turn()
        return self.model.requests[-1]

    def replies(self):
        return [each for key, each in self.group.messages.items() if key > self._first_id and each["from"]["is_bot"]]

    def owed(self, name="ada"):
        return {each.message_id: each.attempts for each in self.store.claims.owed(name)}

    def context(self, name="ada"):
        return self.store.contexts.get(name)

    def status(self, name="ada"):
        return status_of(self.store, name)

    def runs(self, columns="kind, outcome"):
        return self.store.db.rows(f"SELECT {columns} FROM runs ORDER BY id")
