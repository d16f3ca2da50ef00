"""Finds out whether a persona's model takes images."""

import io

from bridge.errors import ThreadlineError
from bridge.follower.personas.bots import Say
from bridge.follower.personas.meter import Paused
from bridge.follower.personas.models import ModelError
from bridge.follower.personas.store.runs import Purpose
from bridge.follower.personas.transcript import Entry, Image, ModelInput
from bridge.follower.personas.turn import Responder


def check_sight(responder: Responder, say: Say) -> None:
    """Servers have no common way to say whether a model takes images, so it is sent one, once."""
    from PIL import Image as Picture

    store, key, chat = responder.store, responder.persona.key, responder.persona.chat
    if chat.images or store.fact(fact := f"{chat.model} at {chat.url} takes images"):
        return
    Picture.new("RGB", (64, 64), "white").save(blank := io.BytesIO(), "JPEG")
    (store.media_folder / "probe.jpg").write_bytes(blank.getvalue())
    try:
        entry = Entry("user", images=(Image("[an image]", "probe.jpg"),))
        responder.meter.call(responder.chat, ModelInput("Answer with one word.", (entry,), 16), Purpose.PROBE)
        store.settle_fact(fact, "yes")
    except (ModelError, Paused) as error:
        if isinstance(error, ModelError) and error.blames_images:
            problem = f'{key}: {chat.model} takes no images; choose a model that does, or set media = "vision"'
            raise ThreadlineError(problem) from None
        say(f"{key}: whether {chat.model} takes images could not be checked: {error}")
    finally:
        (store.media_folder / "probe.jpg").unlink()
