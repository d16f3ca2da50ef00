"""AI characters in a paired group, each on its own bot, that call a model as seldom and as cheaply as they can."""

from importlib.util import find_spec

NEEDS_EXTRA = "personas need their extra; in the checkout, run `pipx install --force '.[personas]'`"


def has_extra() -> bool:
    return all(map(find_spec, ("openai", "anthropic", "PIL", "trafilatura")))
