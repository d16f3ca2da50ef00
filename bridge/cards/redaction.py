"""Makes an event fit to leave its source: no secret-looking strings, no control characters, no endless text."""

import re
from functools import lru_cache
from typing import Any, TypeVar

from msgspec.structs import replace

from bridge.cards.commands import harmless_sentence, holds_command
from bridge.cards.events import Agent, Call, Event, Jobs, Note, Post, Quota, State, Text, Tool, Witness
from bridge.costs.providers import host_of
from bridge.text import printable, redact
from routing.utf16 import well_formed

E = TypeVar("E", bound=Event)

HIDDEN = "<redacted>"
MAX_TEXT, MAX_REASON, MAX_NOTE, MAX_POST, MAX_NAME, MAX_MODEL, MAX_PATH = 500, 300, 3500, 100_000, 60, 128, 200
MAX_NAMES = 100
# Secrets are found before the text is cut, so that the cut cannot leave half of one unrecognised.
_LOOK_AHEAD = 2000

_CERTAIN = re.compile(
    r"""(?:
        -----BEGIN[A-Z ]{0,40}PRIVATE\ KEY[A-Z ]{0,10}-----.*?(?:-----END[A-Z ]{0,60}-----|\Z)
      | (?<![A-Za-z0-9])(?:
            (?:sk|pk|rk)[-_](?=[\w-]{0,80}[0-9A-Z]|[a-z]{16})[\w-]{12,}
          | (?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|xai-|gsk_|hf_|npm_|pypi-|AIza|ya29\.)[\w-]{16,}
          | (?:AKIA|ASIA)[A-Z0-9]{16}
          | eyJ[\w-]{8,2000}\.[\w-]{8,}(?:\.[\w-]*)?
        )
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
# The first group of each is the part that stays.
_LIKELY = (
    re.compile(r"(://[^\s/:@]{0,100}:)[^\s/]{1,200}(?=@)"),
    re.compile(r"(?i)(\bauthorization[\"']?\s?[:=]\s?[\"']?(?:\w{1,10} )?|\bbearer )[\w.~+/=-]{8,}"),
    re.compile(
        r"(?i)((?:passw(?:or)?d|passphrase|secret|token|credentials?|(?:api|access|private|secret)[ _-]?key|_key|_pass)"
        r"[\"'`*]{0,2} ?[:=] ?|--(?:password|token|secret|api-key) )(?:\"[^\"\n]+\"|'[^'\n]+'|[^\s\"',;&]+)"
    ),
    # Long, and mixing digits with both cases: not a word, a path or a commit hash.
    re.compile(r"()(?<![\w+])(?=[\w+]{0,80}\d)(?=[\w+]{0,80}[a-z])(?=[\w+]{0,80}[A-Z])[A-Za-z0-9+]{32,}=*", re.ASCII),
)


def scrub(event: E) -> E:
    """Safe to apply twice: the follower does it so that nothing leaves, and the leader because curl does not."""
    changes: dict[str, Any]
    match event:
        case Call(model=model, tier=tier, region=region, provider=provider):
            changes = {
                "model": model and _model(model[: MAX_MODEL + _LOOK_AHEAD]),
                "tier": tier and _model(tier[:MAX_NAME]),
                "region": region and _model(region[:MAX_NAME]),
                "provider": provider and _provider(provider),
            }
        case Witness():
            changes = {name: _line(getattr(event, name), MAX_REASON) for name in ("doubt", "missed")}
            changes["calls"] = [scrub(call) for call in event.calls]
        case Text():
            changes = {"text": _line(event.text, MAX_TEXT)}
        case Tool():
            changes = {"name": about_tool(event.name), "action": about_tool(event.action)}
            changes["reason"] = about_tool(event.reason, MAX_REASON)
        case State():
            changes = {"state": _line(event.state), "previous": event.previous and _line(event.previous)}
        case Agent():
            names = ("state", "hint", "model", "thinking", "tier", "endpoint", "device", "shell", "mode", "branch")
            changes = {name: _line(getattr(event, name)) for name in names} | {"path": _line(event.path, MAX_PATH)}
            changes["step"] = about_tool(event.step, MAX_REASON)
        case Quota():
            meters = [replace(meter, label=_line(meter.label)) for meter in event.meters]
            changes = {"meters": meters, "subscription": _line(event.subscription)}
        case Jobs():
            changes = {"models": _names(event.models), "backends": _names(event.backends)}
        case Note():
            changes = {"text": _without_secrets(event.text, MAX_NOTE)}
        case Post():
            # A guess would garble an answer that holds code, such as `token = read()`.
            changes = {"text": _without_secrets(event.text, MAX_POST, guess=False)}
        case _:
            return event
    return replace(event, **changes)


def about_tool(text: str, limit: int = MAX_NAME) -> str:
    """These fields are meant for names and prose, but a source may put the tool's command in any of them."""
    line = _line(text, limit)
    return _line(harmless_sentence(text), limit) if holds_command(line) else line


def cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def hide_keys(text: str) -> str:
    """Private keys, and the tokens that are known by how they begin."""
    return _CERTAIN.sub(HIDDEN, text)


def hide_secrets(text: str, *, guess: bool = True) -> str:
    text = hide_keys(redact(text))
    for pattern in _LIKELY if guess else ():
        text = pattern.sub(rf"\1{HIDDEN}", text)
    return text


def _without_secrets(text: str, limit: int, *, guess: bool = True) -> str:
    text = text.strip()[: limit + _LOOK_AHEAD].replace("\r\n", "\n")
    return cut(hide_secrets(printable(well_formed(text)), guess=guess), limit)


def _line(text: str, limit: int = MAX_NAME, *, guess: bool = True) -> str:
    return text and _without_secrets(" ".join(text.split(maxsplit=limit + _LOOK_AHEAD)), limit, guess=guess)


@lru_cache(maxsize=64)
def _model(name: str) -> str:
    """Prices go by the name, so only what is certainly a secret is taken out. A history repeats a few names."""
    return _line(name, MAX_MODEL, guess=False)


@lru_cache(maxsize=64)
def _provider(name_or_url: str) -> str:
    return _line(host_of(name_or_url) or "", MAX_MODEL, guess=False)


def _names(counts: dict[str, int]) -> dict[str, int]:
    return {_line(name): count for name, count in sorted(counts.items())[:MAX_NAMES] if count}
