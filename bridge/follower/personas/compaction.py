"""Folds the older part of a context into a summary, and opens a new epoch. Anything less than that changes nothing."""

import sys
import time
from collections.abc import Sequence

from msgspec import Struct

from bridge.follower.personas.media import MediaPreparer
from bridge.follower.personas.meter import Meter, Paused
from bridge.follower.personas.models import Model, ModelError
from bridge.follower.personas.prefix import SEND, SUMMARY_PROMPT, Prefix, remembered
from bridge.follower.personas.settings import PersonaSettings
from bridge.follower.personas.store import PersonaStore
from bridge.follower.personas.store.contexts import Context
from bridge.follower.personas.store.runs import Purpose
from bridge.follower.personas.text import framed
from bridge.follower.personas.transcript import Completion, Entry, FinishReason, ModelInput

SUMMARY_TOKENS = 4096
# A summary that was paid for and came to nothing is not bought again after every turn.
RETRY_SECONDS = 600.0


class Compactor(Struct):
    _persona: PersonaSettings
    _store: PersonaStore
    _prefix: Prefix
    _meter: Meter
    _preparer: MediaPreparer
    # Each is tried if the provider of the one before it fails.
    _models: Sequence[Model]
    _not_before: float = 0.0

    def compact_if_due(self, *, is_too_long: bool = False) -> None:
        context = self._store.contexts.get(self._persona.key)
        size = self._prefix.prompt(context).tokens(context.scale)
        if (is_too_long or size >= self._persona.conduct.compaction_threshold) and time.monotonic() >= self._not_before:
            self.compact(at_most=size // 4 if is_too_long else size)

    def compact(self, at_most: int = sys.maxsize) -> str:
        """Keeps no more than that many tokens verbatim. Returns what happened."""
        context = self._store.contexts.get(self._persona.key)
        try:
            report = self._fold(context, at_most)
        except (ModelError, Paused) as error:
            if isinstance(error, ModelError) and error.may_be_billed:
                self._not_before = time.monotonic() + RETRY_SECONDS
            report = f"not compacted: {error}"
        self._store.runs.note(self._persona.key, report)
        return report

    def _fold(self, context: Context, at_most: int) -> str:
        conduct, entries = self._persona.conduct, context.entries
        size = self._prefix.prompt(context).tokens(context.scale)
        # However large the prefix, the tail leaves room to grow, or every turn would end in a summary.
        room = conduct.compaction_threshold - size + sum(each.tokens(context.scale) for each in entries)
        cut = find_cut(entries, min(conduct.kept_tokens, room * 3 // 4, at_most), context.scale)
        if not cut:
            return "not compacted: the whole context is recent enough to keep"
        answer, unseen = self._summarise(context, entries[:cut])
        if answer.ending != FinishReason.WHOLE or not answer.text.strip():
            raise ModelError("the summary was empty or cut short", may_be_billed=True)
        self._prefix.open_epoch(answer.text.strip(), keep=len(entries) - cut)
        after = self._prefix.prompt(self._store.contexts.get(self._persona.key)).tokens(context.scale)
        notes = ((unseen, "images left out of the summary"), (self._preparer.prune(), "media items pruned"))
        extras = "".join(f", {count} {what}" for count, what in notes if count)
        return f"compacted about {size:,} tokens to {after:,}: epoch {context.epoch + 1}{extras}"

    def _summarise(self, context: Context, discarded: Sequence[Entry]) -> tuple[Completion, int]:
        """With the number of images that the model was not shown."""
        for model in self._models:
            sees = model.settings.images or (
                model.settings is self._persona.chat and self._preparer.images_per_turn > 0
            )
            entries = [each for entry in discarded if (each := self._retold(entry, with_images=bool(sees)))]
            closing = Entry("user", "[end of the chat. Write the new notes.]")
            prompt = ModelInput(SUMMARY_PROMPT, remembered(context, [*entries, closing]), SUMMARY_TOKENS)
            if prompt.tokens(context.scale) + SUMMARY_TOKENS > model.settings.context_window:
                raise ModelError(f"the input is too large for {model.settings.model}; raise its context_window")
            unseen = sum(len(each.images) for each in discarded) - sum(len(each.images) for each in entries)
            try:
                return self._meter.call(model, prompt, Purpose.SUMMARY, epoch=context.epoch).answer, unseen
            except ModelError:
                if model is self._models[-1]:
                    raise
        raise AssertionError("there is always a model")

    def _retold(self, entry: Entry, *, with_images: bool) -> Entry | None:
        """The chat and the persona's own words. Pages that it read are left out."""
        if entry.role == "user":
            images = tuple(
                each for each in entry.images if with_images and (self._store.media_folder / each.file).exists()
            )
            return Entry("user", f"{entry.text}\n", images)
        said = [str(call.arguments.get("message") or "") for call in entry.calls if call.name == SEND.name]
        return Entry("user", f"[{self._persona.name}, the character]: {framed(said[0])}\n") if any(said[:1]) else None


def find_cut(entries: Sequence[Entry], keep_tokens: int, scale: float) -> int:
    """Where the kept tail starts. That is always at a batch, so no tool call is parted from its result."""
    cut, kept = len(entries), 0
    for index in reversed(range(len(entries))):
        if (kept := kept + entries[index].tokens(scale)) > keep_tokens:
            break
        if entries[index].role == "user":
            cut = index
    return cut
