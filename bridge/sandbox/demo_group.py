"""A supergroup with personas in it, on a scripted model. The demo, tests and benchmarks all set one up this way."""

from collections.abc import Mapping

from bridge.home import write_private
from bridge.sandbox.chats import Chat
from bridge.sandbox.flood import FloodLimits
from bridge.sandbox.rig import UNPACED, Rig

# Made up, and in dollars per million tokens, so that costs have something to show.
PRICE = {"input": 1.0, "output": 5.0, "cache_read": 0.1, "cache_write": 1.25, "cache_write_1h": 2.0}
CHARACTERS = {
    "ada": "You are an AI who likes exact answers, and gives them in a sentence or two.",
    "pip": "You are a cheerful AI in the shape of a small robot bird, and you love a pun.",
}


def add_personas(
    rig: Rig, model_url: str, characters: Mapping[str, str] = CHARACTERS, *, flood: FloodLimits | None = None
) -> Chat:
    """Gives each a bot and a profile in the running leader, and pairs them all with one new group."""
    bots = {name: rig.sandbox.add_bot(f"{name}_bot", threaded=False, flood=flood) for name in characters}
    group = rig.sandbox.add_group("Lounge", list(bots.values()))
    rig.config["prices"].setdefault("models", {})["scripted"] = PRICE
    rig.config["group"] = {"admins": [rig.owner.id], "model": "scripted", "base_url": model_url}
    rig.config["personas"] = {name: {"profile": name, "persona": f"{name}.md"} for name in characters}
    for name, bot in bots.items():
        write_private(rig.home.config_file.with_name(f"{name}.md"), characters[name])
        rig.configure(name, bot, **({} if flood else UNPACED))
    for name, bot in bots.items():
        rig.pair(name, bot)
        rig.pair_group(group, name)
    return group
