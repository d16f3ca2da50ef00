"""The `usage` in a reply to a prompt. It means something different for each agent, and these two sum the turn."""

from bridge.cards.events import MAX_CALL_TOKENS, Call
from bridge.json_values import count_at, dig, items_at, text_at


def of_codex(reply: object) -> Call | None:
    return _read(reply, ("inputTokens", "cachedReadTokens", "cachedWriteTokens"))


def of_gemini(reply: object) -> Call | None:
    return _read(reply, ("inputTokens",))


def _read(reply: object, parts_of_input: tuple[str, ...]) -> Call | None:
    """None for a turn on several models, since one model's price for all of it could be too high."""
    usage, by_model = dig(reply, "usage"), items_at(dig(reply, "_meta", "quota"), "model_usage")
    all_input = sum(count_at(usage, key) or 0 for key in parts_of_input)
    if len(by_model) != 1 or not 0 < all_input <= MAX_CALL_TOKENS:
        return None
    model = text_at(by_model[0], "model")
    return Call(
        model=None if model in ("", "auto") else model,
        input=all_input,
        cached=count_at(usage, "cachedReadTokens") or 0,
        cache_write=count_at(usage, "cachedWriteTokens"),
        output=count_at(usage, "outputTokens"),
        is_sum=True,
    )
