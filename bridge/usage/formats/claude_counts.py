"""The `usage` of one answer from Anthropic's API, which may stand for several calls to several models."""

from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from bridge.cards.events import Count
from bridge.costs.pricing import FAST, Terms
from bridge.usage.calls import DELEGATION, PLANNING, LogGap, LoggedCall, terms_of

# The iterations that the answer's own counts leave out.
_APART: dict[str | None, str] = {"advisor_message": DELEGATION, "compaction": PLANNING}


class _Details(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = None
    thinking_tokens: Count | None = None
    web_search_requests: Count | None = None


class _Counts(Struct, gc=False):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = 0
    cache_creation_input_tokens: Count | None = 0
    cache_creation: _Details | None = None
    output_tokens_details: _Details | None = None

    @property
    def sent(self) -> int:
        return (self.input_tokens or 0) + (self.cache_read_input_tokens or 0) + (self.cache_creation_input_tokens or 0)


class _Iteration(_Counts, gc=False):
    type: str | None = None
    model: str | None = None


class AnthropicUsage(_Counts, gc=False):
    service_tier: str | None = None
    speed: str | None = None
    inference_geo: str | None = None
    server_tool_use: _Details | None = None
    iterations: list[_Iteration] | None = None


def calls_in(
    usage: AnthropicUsage, answer: LoggedCall, provider: str | None, *, is_cached_an_hour: bool = False
) -> list[LoggedCall]:
    """`answer` has the id, time, model and activity, and is filled in. Each iteration takes a band of its own."""
    searches = usage.server_tool_use.web_search_requests or 0 if usage.server_tool_use else 0
    tier = FAST if usage.speed == FAST else usage.service_tier
    answer.terms = _terms(provider, tier, usage.inference_geo, searches)
    _fill(answer, usage, is_cached_an_hour)
    if not usage.iterations or (len(usage.iterations) == 1 and usage.iterations[0].type not in _APART):
        return [answer]
    own = [each for each in usage.iterations if each.type not in _APART]
    is_itemised = sum(each.sent for each in own) >= usage.sent
    # The answer itself goes last, since the last call's input is taken for the size of the context.
    parts = [each for each in usage.iterations if each.type in _APART] + (own if is_itemised else [])
    calls = []
    for number, part in enumerate(parts):
        call = replace(answer, id=answer.id and f"{answer.id}:{number}", model=part.model or answer.model)
        call.activity = _APART.get(part.type, answer.activity)
        # An advisor runs at its usual speed.
        its_tier = usage.service_tier if part.type == "advisor_message" else tier
        call.terms = _terms(provider, its_tier, usage.inference_geo, 0)
        _fill(call, part, is_cached_an_hour)
        calls.append(call)
    if not is_itemised:
        return [*calls, answer]
    calls[-1].id, calls[-1].terms = answer.id, answer.terms
    if not any(call.reasoning for call in calls):
        calls[-1].reasoning = min(answer.reasoning, calls[-1].output)
    return calls


def _fill(call: LoggedCall, counts: _Counts, is_cached_an_hour: bool) -> None:
    fresh, output = counts.input_tokens, counts.output_tokens
    cached, written = counts.cache_read_input_tokens, counts.cache_creation_input_tokens
    # Claude Code writes zeros where a gateway gave no counts.
    is_unknown = fresh is None or output is None or cached is None or written is None or not fresh + cached + written
    call.unread = LogGap.COUNTS if is_unknown else None
    call.cached, call.output = cached or 0, output or 0
    call.cache_write = written = written or 0
    call.input = (fresh or 0) + call.cached + written
    call.reasoning = counts.output_tokens_details.thinking_tokens or 0 if counts.output_tokens_details else 0
    if counts.cache_creation:
        # Its two lifetimes can add up to less than the total, which is the count to trust.
        call.cache_write_1h = min(counts.cache_creation.ephemeral_1h_input_tokens or 0, written)
    else:
        call.cache_write_1h = written if is_cached_an_hour else 0


@lru_cache(maxsize=256)
def _terms(provider: str | None, tier: str | None, region: str | None, searches: int) -> Terms | None:
    is_anywhere = region in ("", "global", "not_available")
    return terms_of(provider, None if tier == "standard" else tier, None if is_anywhere else region, searches)
