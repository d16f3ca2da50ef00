"""What the mock model bills, worked out apart from Threadline's own pricing."""

from dataclasses import dataclass

# What a call is billed unless its order says otherwise. The input includes the cached part.
INPUT, CACHED, OUTPUT = 1000, 600, 50
# Dollars per million tokens of input, output and cache reads. Claude states its own cost, so it has its real rates.
RATES = {
    "claude-sonnet-5-5": (2.0, 10.0, 0.1),
    "claude-opus-5-5": (4.0, 20.0, 0.2),
    "claude-haiku-5-5": (0.1, 0.5, 0.01),
    "gpt-5.5": (5.0, 30.0, 0.5),
    "gpt-5.6-luna": (0.2, 1.2, 0.02),
    "gemini-3.8-flash": (0.75, 3.75, 0.075),
    "gemini-3-flash-preview": (0.5, 3.0, 0.05),
    "m1": (3.0, 15.0, 0.3),
}
FAST_FACTOR = 2
_KEYS = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")


@dataclass(frozen=True)
class Charge:
    model: str
    input: int = INPUT
    cached: int = CACHED
    output: int = OUTPUT
    is_fast: bool = False
    # It offered no tools, as for a title or a summary.
    is_side_call: bool = False
    # The agent hung up before the end. It is billed for its input and one token of output.
    is_cut: bool = False

    @property
    def dollars(self) -> float:
        counts = (self.input - self.cached, self.output, self.cached)
        standard = sum(count * rate for count, rate in zip(counts, RATES[self.model], strict=True)) / 1e6
        return standard * FAST_FACTOR if self.is_fast else standard


def price_list() -> dict[str, dict[str, object]]:
    """The same rates in LiteLLM's form, where Anthropic's fast mode is a factor and OpenAI's is a tier."""
    listed: dict[str, dict[str, object]] = {}
    for model, rates in RATES.items():
        standard = {key: rate / 1e6 for key, rate in zip(_KEYS, rates, strict=True)}
        fast: dict[str, object] = {f"{key}_priority": rate * FAST_FACTOR for key, rate in standard.items()}
        if model.startswith("claude"):
            fast = {"provider_specific_entry": {"fast": FAST_FACTOR}}
        listed[model] = standard | fast
    return listed
