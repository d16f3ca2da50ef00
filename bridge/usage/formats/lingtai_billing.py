"""Reads what LingTai says about a model call, and about its session so far."""

from typing import Any

from bridge.cards.events import Call, Totals
from bridge.costs.providers import host_of
from bridge.json_values import count, model, moment, seconds, table, text, total
from routing.calls import Json

SESSION_SCHEMA = "lingtai.token_usage.session/v1"
RECEIPT_SCHEMA = "lingtai.apriori_summary.usage/v1"
_SESSION_COUNTS = (
    *("molt_count", "api_call_index", "api_calls", "input_tokens", "output_tokens", "cached_tokens"),
    *("avg_input_tokens_per_api_call", "cache_miss_tokens", "cache_miss_budget", "cache_miss_remaining_tokens"),
    "context_tokens",
)


def counts_thinking_apart(manifest: Json) -> bool:
    """Only the native Gemini adapter leaves reasoning out of its output count."""
    llm = table(manifest, "llm")
    return text(llm.get("provider")).lower() == "gemini" and llm.get("api_compat") not in ("openai", "anthropic")


def configured_provider(manifest: Json) -> str | None:
    """Its host if it has one, since `provider` may name no more than the dialect that it speaks."""
    llm = table(manifest, "llm")
    return host_of(text(llm.get("base_url"))) or model(llm.get("provider"))


def read_call(line: Json, configured_model: str | None, *, thinking_apart: bool, **known: Any) -> Call:
    output, thinking = count(line.get("output_tokens")), count(line.get("thinking_tokens"))
    facts = line.get("usage_billing")
    if facts in (None, {}):
        known |= {"model": configured_model, "model_basis": "configured"}
        if thinking_apart:
            known["billed_output"] = None if output is None or thinking is None else output + thinking
    else:
        known |= _billing_facts(table(facts))
    if timing := table(line.get("stream_timing")):
        known["first_token_seconds"] = seconds(timing.get("first_token_s"))
        known["generation_seconds"] = seconds(timing.get("generation_s"))
        known["generation_tokens"] = count(timing.get("generation_tokens"))
    return Call(
        at=moment(line.get("ts")),
        input=count(line.get("input_tokens")),
        cached=count(line.get("cached_tokens")),
        output=output,
        thinking=thinking,
        estimated=bool(line.get("estimated")),
        **known,
    )


def is_receipt(line: Json) -> bool:
    is_daemon = "em_id" in line or "run_id" in line
    return line.get("schema") == RECEIPT_SCHEMA and line.get("source") == "summarize_apriori" and not is_daemon


def read_session_usage(line: Json) -> Totals | None:
    """None unless its figures agree with each other, and with the response that carries them."""
    usage = table(line, "session_usage")
    figures = [figure for name in _SESSION_COUNTS if (figure := total(usage.get(name))) is not None]
    if usage.get("schema") != SESSION_SCHEMA or len(figures) < len(_SESSION_COUNTS):
        return None
    molts, index, calls, tokens, output, cached, average, missed, budget, remaining, context = figures
    window = total(usage.get("context_window"))
    is_coherent = (
        calls == index > 0
        and missed == tokens - cached
        and abs(average - tokens / calls) <= 0.5
        and budget > 0
        and remaining == max(budget - missed, 0)
        and context == line.get("input_tokens")
        and all(usage[name] >= (count(line.get(name)) or 0) for name in _SESSION_COUNTS[3:6])
        and _is_ratio(usage.get("session_cache_rate"), cached, tokens)
        and (not window or _is_ratio(usage.get("context_usage"), context, window))
    )
    return Totals(molts, calls, tokens, cached, output, context, window, budget) if is_coherent else None


def read_running_count(usage: Json, **known: Any) -> Totals:
    """What older kernels say of their session, in notifications and when they start."""
    return Totals(
        session=total(usage.get("molt_count")),
        calls=total(usage.get("api_calls")),
        input=total(usage.get("input_tokens")),
        cached=total(usage.get("cached_tokens")),
        context=total(usage.get("context_tokens")),
        window=total(usage.get("context_window")),
        miss_budget=total(usage.get("cache_miss_budget")),
        **known,
    )


def _billing_facts(facts: Json) -> Json:
    billed, requested = model(facts.get("model")), model(facts.get("requested_model"))
    return {
        "model": billed,
        "model_basis": "resolved" if requested not in (None, billed) else "reported",
        "billed_output": count(facts.get("billable_output_tokens")),
        "cache_write": count(facts.get("cache_write_tokens")),
        "cache_write_1h": count(facts.get("cache_write_1h_tokens")),
        # A tier that is there but unreadable must not pass for the standard one.
        "tier": (model(facts["service_tier"]) or "unknown") if "service_tier" in facts else None,
    }


def _is_ratio(stated: Any, part: int, whole: int) -> bool:
    ratio = seconds(stated)
    return ratio is not None and abs(ratio - (part / whole if whole else 0.0)) <= 1e-5
