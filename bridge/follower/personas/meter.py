"""Every call to a model passes here: it is allowed by the budget, timed, priced once, and reported to the leader."""

import hmac
import json
import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

import msgspec

from bridge.cards.events import Call
from bridge.client.follower import Follower
from bridge.costs.prices import Prices, is_unlisted
from bridge.costs.pricing import Cost, Terms
from bridge.costs.tariff import Usage
from bridge.follower.personas.models import Model, ModelError
from bridge.follower.personas.store import PersonaStore
from bridge.follower.personas.store.runs import Outcome, Purpose
from bridge.follower.personas.transcript import Completion, ModelInput
from routing.calls import Json


class Paused(Exception):
    """The call was not made."""


class Run(NamedTuple):
    id: int
    answer: Completion


class Meter:
    def __init__(self, store: PersonaStore, persona: str, follower: Follower, prices: Callable[[], Prices]) -> None:
        self._runs = store.runs
        self._key = store.secret().encode()
        self._persona = persona
        self._follower = follower
        self._prices = prices

    def call(self, model: Model, prompt: ModelInput, purpose: Purpose, **about: int | None) -> Run:
        if self._follower.is_paused():
            raise Paused("a spend cap is reached")
        # Written first, so that a crash during the call leaves a cost that is unknown rather than none.
        run_id = self._runs.add(
            name=secrets.token_hex(12),
            persona=self._persona,
            at=time.time(),
            kind=purpose,
            model=model.settings.model,
            server=model.server,
            images=sum(len(each.images) for each in prompt.entries),
            **about,
        )
        began = time.monotonic()
        try:
            answer = model.answer(prompt)
        except ModelError as error:
            outcome = Outcome.LOST if error.may_be_billed else Outcome.FAILED
            self._runs.update(
                run_id, outcome=outcome, seconds=time.monotonic() - began, is_reported=not error.may_be_billed
            )
            self.report()
            raise
        columns = {"outcome": Outcome.ANSWERED, "seconds": time.monotonic() - began} | self._billing(model, answer)
        if purpose == Purpose.CHAT:
            columns |= self._against_last_prompt(model, prompt, answer, about.get("epoch"))
        self._runs.update(run_id, **columns)
        self.report()
        return Run(run_id, answer)

    def report(self) -> None:
        """Each call has a name, so the leader counts it once even if a crash makes us tell it twice."""
        for run in self._runs.unreported(self._persona):
            run_id, purpose = run.pop("id"), run.pop("kind")
            call = Call(id=run.pop("name"), thinking=run.pop("reasoning"), provider=run.pop("server"), **run)
            self._follower.report([call], origin={"source": "personas", "session": self._persona, "activity": purpose})
            self._runs.update(run_id, is_reported=True)

    def _billing(self, model: Model, answer: Completion) -> Json:
        """Under the name that the provider gave, unless only the configured one has a price, or has the user's own."""
        prices, name = self._prices(), model.settings.model
        tier = answer.tier if isinstance(answer.tier, str) else None
        usage = Usage(answer.tokens, Terms(model.server, tier), time.time(), answer.reasoning_tokens or 0)
        cost = prices.quote(name, usage)
        if isinstance(answer.model, str) and not prices.has_own(name):
            as_answered = prices.quote(answer.model, usage)
            if isinstance(as_answered, Cost) and (is_unlisted(cost) or not is_unlisted(as_answered)):
                name, cost = answer.model, as_answered
        priced = {"cost": cost.total, "is_cost_exact": cost.is_exact} if isinstance(cost, Cost) else {}
        counts = msgspec.structs.asdict(answer.tokens) | {"reasoning": answer.reasoning_tokens}
        return {"model": name, "tier": tier} | counts | priced

    def _against_last_prompt(self, model: Model, prompt: ModelInput, answer: Completion, epoch: int | None) -> Json:
        """Says where this prompt left the last one. If nowhere, and no cache was reported, what one could have held."""
        shape, tokens = self._shape(prompt, len(prompt.entries)), answer.tokens
        stored_share = 1 - sum(each.tokens() for each in prompt.tail) / prompt.tokens()
        columns: Json = {"shape": json.dumps(shape | {"tokens": round((tokens.input or 0) * stored_share)})}
        if (last := self._runs.latest_chat(self._persona)) is None:
            return columns
        before = json.loads(last["shape"])
        then = self._shape(prompt, before["entries"])
        changed = [part for part in ("system", "tools", "history") if then[part] != before[part]]
        if changed or last["epoch"] != epoch:
            return columns | {"divergence": changed[0] if changed else "epoch"}
        is_unreported = not (tokens.cached or tokens.cache_write) and model.settings.retention != "none"
        if is_unreported and 0 < before["tokens"] <= (tokens.input or 0):
            columns["estimated_read"] = before["tokens"]
        return columns

    def _shape(self, prompt: ModelInput, entries: int) -> Json:
        parts = {"system": prompt.system, "tools": prompt.tools, "history": prompt.entries[:entries]}
        digests = {name: hmac.digest(self._key, msgspec.json.encode(part), "sha256") for name, part in parts.items()}
        return {"entries": entries} | {name: digest[:8].hex() for name, digest in digests.items()}
