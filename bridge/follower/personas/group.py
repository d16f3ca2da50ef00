"""Puts the personas of one group together, and checks at the start what would otherwise fail in silence."""

import fcntl
import io
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager

from msgspec import Struct
from msgspec.structs import replace

from bridge.costs.prices import Prices
from bridge.election.locks import open_lock
from bridge.errors import ThreadlineError
from bridge.follower.personas import frames
from bridge.follower.personas.bots import PersonaBot, Say, attach, identify
from bridge.follower.personas.commands import Commands
from bridge.follower.personas.compaction import Compactor
from bridge.follower.personas.intake import Intake
from bridge.follower.personas.media import VISION_SECONDS, MediaPreparer
from bridge.follower.personas.meter import Meter, Paused
from bridge.follower.personas.models import ModelError, open_model
from bridge.follower.personas.prefix import Prefix
from bridge.follower.personas.sending import recover_send
from bridge.follower.personas.settings import PersonaSettings, Settings
from bridge.follower.personas.store import PersonaStore
from bridge.follower.personas.store.runs import Purpose
from bridge.follower.personas.transcript import Entry, Image, ModelInput
from bridge.follower.personas.turn import Responder
from bridge.follower.personas.web.search import Web
from bridge.home import Home


class PersonaGroup(Struct, frozen=True):
    settings: Settings
    store: PersonaStore
    intake: Intake
    commands: Commands
    responders: dict[str, Responder]


@contextmanager
def open_group(
    home: Home, settings: Settings, prices: Callable[[], Prices], say: Say, *, replace_live: bool = False
) -> Iterator[PersonaGroup]:
    with ExitStack() as stack:
        stack.callback(os.close, lock := open_lock(PersonaStore.lock_in(home)))
        fcntl.flock(lock, fcntl.LOCK_SH)
        bots = {}
        for key, persona in settings.personas.items():
            try:
                bots[key] = identify(stack.enter_context(attach(persona, say, replace=replace_live)), say)
            except ThreadlineError as error:
                raise ThreadlineError(f"{key}: {error}") from None
        # Only now is the store touched: the leader lets one process at a time have these names.
        group = assemble(home, settings, bots, prices, say)
        stack.enter_context(closing(next(iter(group.responders.values())).preparer))
        if settings.group.media == "context":
            for responder in group.responders.values():
                _check_sight(responder, say)
        if (settings.group.media == "context" or settings.group.vision_model) and not frames.has_ffmpeg():
            say("FFmpeg is not installed, so videos are shown to the models as placeholders.")
        yield group


def assemble(
    home: Home, settings: Settings, bots: Mapping[str, PersonaBot], prices: Callable[[], Prices], say: Say
) -> PersonaGroup:
    chat_id, *others = {bot.chat_id for bot in bots.values()}
    if others:
        raise ThreadlineError("these bots are paired with different groups; run `threadline pair --group` in one")
    store = PersonaStore(home)
    store.bind_group(chat_id)
    store.contexts.enrol({key: each.chat.context_window for key, each in settings.personas.items()})
    store.runs.abandon_running()
    preparer, web = MediaPreparer(store, settings.group, list(bots.values())), Web(settings.group)

    def responder_for(persona: PersonaSettings, bot: PersonaBot) -> Responder:
        recover_send(store, persona.key, bot)
        prefix, meter = Prefix(persona, bot, store), Meter(store, persona.key, bot.follower, prices)
        prefix.restore(say)
        meter.report()
        chat, vision = open_model(persona.chat, store.media_folder), None
        cheap = [] if persona.summary is persona.chat else [open_model(persona.summary, store.media_folder)]
        if persona.vision:
            bounded = replace(persona.vision, timeout=min(persona.vision.timeout, VISION_SECONDS))
            vision = open_model(bounded, store.media_folder)
        compactor = Compactor(persona, store, prefix, meter, preparer, [*cheap, chat])
        return Responder(persona, bot, store, prefix, meter, compactor, preparer, web, chat, vision)

    secret = os.environ.get(settings.group.secret_env) or store.secret()
    commands = Commands(settings, home.config_file)
    intake = Intake(store, settings, chat_id, {key: bot.user for key, bot in bots.items()}, secret, commands.declared)
    responders = {key: responder_for(persona, bots[key]) for key, persona in settings.personas.items()}
    return PersonaGroup(settings, store, intake, commands, responders)


def _check_sight(responder: Responder, say: Say) -> None:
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
