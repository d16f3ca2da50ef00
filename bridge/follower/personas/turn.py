"""One turn: a batch, then calls to the model until it sends, stays silent or runs out of tool rounds."""

import time
from contextlib import nullcontext
from http import HTTPStatus

from msgspec import Struct
from msgspec.structs import replace

from bridge.follower.personas.bots import PersonaBot
from bridge.follower.personas.compaction import Compactor
from bridge.follower.personas.media import MediaPreparer
from bridge.follower.personas.messages import Said
from bridge.follower.personas.meter import Meter, Paused, Run
from bridge.follower.personas.models import Model, ModelError
from bridge.follower.personas.packing import MIN_BUDGET, Limits, find_unread, pack, recent_stickers
from bridge.follower.personas.prefix import SEARCH, SEND, Prefix
from bridge.follower.personas.sending import Receipt, deliver, notify, read_draft, typing_in
from bridge.follower.personas.settings import PersonaSettings
from bridge.follower.personas.store import PersonaStore
from bridge.follower.personas.store.claims import HOUR, ClaimKind, Intent, Obligation
from bridge.follower.personas.store.contexts import Context
from bridge.follower.personas.store.history import Kind
from bridge.follower.personas.store.runs import Outcome, Purpose
from bridge.follower.personas.text import IMAGE_TOKENS, clean_line
from bridge.follower.personas.transcript import Entry, FinishReason, ToolUse
from bridge.follower.personas.web.search import PAGE_TOKENS, Web
from bridge.text import plural
from routing.failures import Refusal

MARGIN_TOKENS = 2048
NO_SEND = "[no_send]"
ONE_CALL = "error: one tool call at a time"
FILTERED = "I cannot answer this one: my model's provider refused it under its content rules."


class _Filtered(Exception):
    """The provider's content filter refused the request, and would again."""


class Responder(Struct, frozen=True):
    """All that one persona's turns work with. Its methods block, and only one of them may run at a time."""

    persona: PersonaSettings
    bot: PersonaBot
    store: PersonaStore
    prefix: Prefix
    meter: Meter
    compactor: Compactor
    preparer: MediaPreparer
    web: Web
    chat: Model
    vision: Model | None

    def take_turn(self, sampled: Said | None = None) -> None:
        """Answers what is due, or else takes up the chance. If it raises, whatever was owed still is."""
        store, key = self.store, self.persona.key
        due, last_run = [each for each in store.claims.owed(key) if each.is_due], store.runs.last_id()
        try:
            self._take_turn(sampled)
        except ModelError:
            # No cap sees what a lost call cost, so the messages that it was for pay with one of their attempts.
            if store.runs.any_lost(key, after=last_run):
                store.claims.spend_attempt(key, (each for each in due if each.topic == due[0].topic))
            raise

    def _take_turn(self, sampled: Said | None) -> None:
        store, key = self.store, self.persona.key
        is_direct, context = store.claims.is_due(key), store.contexts.get(key)
        if not is_direct and sampled is None:
            return
        if self.room(context) < 0:
            self.compactor.compact_if_due(is_too_long=True)
            if self.room(context := store.contexts.get(key)) < 0:
                raise ModelError("the context is full and could not be compacted; see `threadline personas feed`")
        if sampled and not is_direct:
            store.claims.claim(sampled, key, ClaimKind.CHANCE)
        topic = sampled.topic if sampled else None
        unread = find_unread(store, key, self.bot.user.id, context, topic)
        with typing_in(self.bot, unread.topic) if is_direct else nullcontext():
            self.preparer.prepare(unread.to_see, key, self.meter, self.vision)
            _Turn(self, context, sampled).run()
        # A repair turn comes first, while the messages that it is about are still in view.
        if not any(each.is_due and each.attempts for each in store.claims.owed(key)):
            self.compactor.compact_if_due()

    def refresh_cache(self) -> None:
        """Sends the last turn's prompt again and asks for no output. Reading a cache renews it."""
        key = self.persona.key
        context, last = self.store.contexts.get(key), self.store.runs.latest_chat(key)
        is_cached = last and (last["cached"] or last["cache_write"]) and last["epoch"] == context.epoch
        batch_ends = [end for end, entry in enumerate(context.entries, 1) if entry.role == "user"]
        # Timers stand still while a machine sleeps, and a cache that has expired would be written in full.
        if not (last and is_cached and batch_ends and time.time() - last["at"] < HOUR):
            return
        prompt = self.prefix.prompt(replace(context, entries=context.entries[: batch_ends[-1]]))
        try:
            self.meter.call(self.chat, replace(prompt, max_output=0), Purpose.REFRESH, epoch=context.epoch)
        except (ModelError, Paused) as error:
            self.store.runs.note(key, f"could not refresh its cache: {error}")

    def room(self, context: Context) -> int:
        """What is left of the window after the context, the smallest batch and the answer."""
        prompt = self.prefix.prompt(context)
        return self.persona.chat.context_window - prompt.tokens(context.scale) - prompt.max_output - MIN_BUDGET

    def limits(self, context: Context) -> Limits:
        conduct = self.persona.conduct
        for_tools = PAGE_TOKENS * (max(1, conduct.max_tool_rounds) if conduct.search else 1)
        budget = MIN_BUDGET + max(0, self.room(context) - for_tools - MARGIN_TOKENS)
        return Limits(min(budget, conduct.max_suffix_tokens), conduct.max_message_tokens, self.preparer.images_per_turn)


class _Turn:
    def __init__(
        self, responder: Responder, context: Context, sampled: Said | None, only: Obligation | None = None
    ) -> None:
        """With `only`, the batch holds that message and none of the chat around it."""
        self._responder = responder
        self._store = store = responder.store
        self._key = responder.persona.key
        self._context, self._is_alone, bot_id = context, only is not None, responder.bot.user.id
        with store.transaction():
            self._unread = find_unread(store, self._key, bot_id, context, sampled.topic if sampled else None, only)
            self._batch = batch = pack(store, self._unread, context.visible, responder.limits(context))
            stickers = recent_stickers(store, [*context.entries, batch.entry], bot_id, batch.spare_tokens)
        self._stickers = [Entry("user", f"\n{stickers}")] if stickers else []
        self._trigger = batch.asked[-1].message_id if batch.asked else sampled.id if sampled else None
        # This turn's entries, of which the first `_saved` are in the store.
        self._entries, self._saved = [batch.entry], 0

    def run(self) -> None:
        if not self._batch.entry.text:
            return
        try:
            self._converse()
        except _Filtered as refusal:
            self._set_aside(refusal)

    def _converse(self) -> None:
        asked, rounds = self._batch.asked, self._responder.persona.conduct.max_tool_rounds
        reason = "by chance" if not asked else "to repair" if any(each.attempts for each in asked) else "addressed"
        self._note(f"turn {reason} at #{self._trigger}: {plural(len(self._batch.entry.shows), 'new message')}")
        for number in range(rounds + 1):
            run = self._ask(number)
            outcome = self._act(run, is_last=number == rounds)
            self._store.runs.update(run.id, outcome=outcome)
            if Receipt(outcome).is_final:
                return
            if outcome in (Outcome.SILENT, Outcome.UNSENT):
                break
        self._store.claims.spend_attempt(self._key, asked)

    def _set_aside(self, refusal: _Filtered) -> None:
        """The batch must leave the context, or every later request would be refused too.

        The filter does not say which message it minds, so each that asked for an answer gets one try on its own.
        """
        store, responder, asked = self._store, self._responder, self._batch.asked
        was_alone = self._is_alone or len(self._unread.events) == len(asked) == 1
        with store.transaction():
            store.contexts.take_back(self._key, self._saved)
            store.contexts.advance(self._key, self._unread.cursor)
            # One that is pending would come back with every batch, and it may be the cause.
            pending = [each for each in self._batch.owed if not each.is_due]
            store.claims.discharge(self._key, [*pending, *asked] if was_alone else pending)
            self._note(f"batch skipped: {refusal}")
        for each in asked:
            if not was_alone:
                _Turn(responder, store.contexts.get(self._key), None, only=each).run()
            elif said := store.history.latest(each.message_id):
                notify(responder.bot, said, FILTERED)

    def _ask(self, number: int) -> Run:
        responder, context = self._responder, self._context
        # The stickers keep their place from round to round, since signed reasoning needs all before it unchanged.
        prompt = responder.prefix.prompt(context, self._entries[:1], [*self._stickers, *self._entries[1:]])
        about = {"epoch": context.epoch, "trigger_id": self._trigger, "estimated_input": prompt.tokens(context.scale)}
        try:
            run = responder.meter.call(responder.chat, prompt, Purpose.CHAT, round=number, **about)
        except ModelError as error:
            if error.blames_length:
                responder.compactor.compact_if_due(is_too_long=True)
            if error.blames_content:
                raise _Filtered(error) from None
            raise
        if run.answer.ending == FinishReason.FILTERED:
            self._store.runs.update(run.id, outcome=Outcome.FILTERED)
            raise _Filtered(f"{responder.chat.server} stopped the answer for its content")
        # Later rounds hold signed reasoning, whose size we cannot estimate.
        if number == 0 and (reported := run.answer.tokens.input):
            for_images = IMAGE_TOKENS * sum(len(each.images) for each in prompt.entries)
            scale = (reported - for_images) / (prompt.tokens() - for_images)
            self._store.contexts.calibrate(self._key, min(2.0, max(0.25, scale)))
        return run

    def _act(self, run: Run, *, is_last: bool) -> Outcome:
        """One action a round. Prose goes to the feed alone: in the history it would teach the model to write more."""
        answer, responder = run.answer, self._responder
        if prose := answer.text.replace(NO_SEND, "").strip():
            self._note(f"thinks: {clean_line(prose, 500)}")
        # A call that was cut short may still parse, and would post half a message.
        is_whole = answer.ending == FinishReason.WHOLE
        if not (answer.calls and is_whole):
            self._note("stays silent" if is_whole else "was cut short; raise max_output_tokens")
            self._save(Entry("assistant", NO_SEND))
            return Outcome.SILENT
        call = next((each for each in answer.calls if each.name == SEND.name), answer.calls[0])
        opening = [Entry("assistant", calls=answer.calls, reasoning=answer.reasoning, signed=answer.signed)]
        opening += (Entry("tool", ONE_CALL, answers=each.id) for each in answer.calls if each is not call)
        if call.name == SEND.name:
            return self._send(run, call, opening)
        if call.name != SEARCH.name or not responder.persona.conduct.search:
            result = note = "error: there is no such tool"
        elif is_last:
            result = note = "error: this turn has used all its tool rounds"
        else:
            result, note = responder.web.look_up(call.arguments)
        self._note(note)
        self._save(*opening, Entry("tool", result, answers=call.id))
        return Outcome.TOOL

    def _send(self, run: Run, call: ToolUse, opening: list[Entry]) -> Outcome:
        store, visible = self._store, self._context.visible | set(self._batch.entry.shows)
        try:
            draft = read_draft(call.arguments, store, visible, self._sendable_stickers(), self._unread.topic)
        except Refusal as refusal:
            self._note(f"send refused: {refusal}")
            self._save(*opening, Entry("tool", f"error: {refusal}", answers=call.id))
            return Outcome.REFUSED
        answered = [each for each in self._batch.owed if each.topic == draft.topic]
        generation = self._responder.bot.follower.generation
        assert generation  # Only a guest has none, and a guest reads no messages.
        intent = Intent(generation, draft.name, time.time(), run.id, call.id, answered)
        # Stored as an unknown outcome, which it stays after a crash unless the leader knows better.
        with store.transaction():
            store.contexts.set_intent(self._key, intent)
            self._save(*opening, Entry("tool", str(Receipt(Outcome.UNKNOWN)), answers=call.id))
            store.claims.discharge(self._key, answered)
            store.runs.update(run.id, outcome=Outcome.UNKNOWN)
        began = time.monotonic()
        receipt = deliver(self._responder.bot, draft)
        with store.transaction():
            store.contexts.set_intent(self._key, None)
            store.contexts.take_back(self._key, 1)
            self._entries.pop()
            self._saved -= 1
            self._save(Entry("tool", str(receipt), answers=call.id, shows=tuple(said.id for said in receipt.sent)))
            for said in receipt.sent:
                store.history.append(Kind.MESSAGE, said)
            # A reply in another topic leaves this turn's own question open, and has used up one attempt at it.
            missed = [each._replace(attempts=each.attempts + 1) for each in self._batch.asked if each not in answered]
            store.claims.owe(self._key, missed if receipt.is_final else answered)
            store.runs.update(run.id, outcome=receipt.outcome, send_seconds=time.monotonic() - began)
            self._note(f"send: {receipt}")
        if receipt.refusal and receipt.refusal.status == HTTPStatus.UNAUTHORIZED:
            raise receipt.refusal  # The attachment has ended, which is no fault of the model's.
        return receipt.outcome

    def _sendable_stickers(self) -> dict[str, str]:
        library, bot_id = self._store.library, self._responder.bot.user.id
        seen = [each for entry in (*self._context.entries, self._batch.entry) for each in entry.stickers]
        return {
            f"s{item.number}": file_id
            for unique_id in {*self._responder.prefix.catalogue, *seen}
            if (item := library.find(unique_id)) and (file_id := library.file_ids(unique_id).get(bot_id))
        }

    def _save(self, *entries: Entry) -> None:
        """The cursor moves with the first answer, so a batch that got none is packed again."""
        self._entries += entries
        with self._store.transaction():
            self._store.contexts.append(self._key, self._entries[self._saved :])
            self._store.contexts.advance(self._key, self._unread.cursor)
        self._saved = len(self._entries)

    def _note(self, text: str) -> None:
        self._store.runs.note(self._key, text)
