"""ACP's JSON, read leniently: whatever is unknown or malformed is skipped, and the rest still counts.

The SDK's typed replies would drop Gemini's `models` and every agent's `usage`.
"""

import base64
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from bridge.cards.events import Call
from bridge.follower.agents import events
from bridge.follower.agents.acp import tool_results
from bridge.follower.agents.events import Category, Diff, Option, Selector, ToolCall
from bridge.follower.agents.incoming.prompts import Prompt
from bridge.follower.received_files import SavedFile
from bridge.json_values import count_at, dig, dollars, items_at, text_at
from routing.calls import Json

# Our names and ACP's, in the order in which to select them, since the model decides what the others offer.
CATEGORIES: dict[Category, str] = {"model": "model", "effort": "thought_level", "speed": "speed", "mode": "mode"}
OFF, ON = Option("off", "Off"), Option("on", "On")
IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
# 5 MiB once encoded, which is the lowest limit among the model providers.
MAX_IMAGE_BYTES = 15 * 2**18
MAX_EMBEDDED_BYTES = 64 * 2**10


def read_options(items: list[Any], id_key: str, name_key: str = "name") -> tuple[Option, ...]:
    named = ((text_at(each, id_key), text_at(each, name_key).strip(), each) for each in items)
    return tuple(
        Option(option_id, name or option_id, text_at(each, "kind"), text_at(each, "description"))
        for option_id, name, each in named
        if option_id
    )


def read_selectors(reply: Any) -> dict[Category, Selector]:
    """A config option outranks the older field for the same thing, and any later option of its category."""
    selectors = {}
    for category, acp_name in CATEGORIES.items():
        older, name = dig(reply, f"{category}s"), category.capitalize()
        if options := read_options(items_at(older, f"available{name}s"), "id" if category == "mode" else "modelId"):
            selectors[category] = Selector(text_at(older, f"current{name}Id"), options)
        for config in reversed(items_at(reply, "configOptions")):
            if (dig(config, "category") or dig(config, "id")) == acp_name and (selector := _read_config(config)):
                selectors[category] = selector
    return selectors


def _read_config(config: Any) -> Selector | None:
    if isinstance(is_on := dig(config, "currentValue"), bool):
        return Selector((ON if is_on else OFF).id, (OFF, ON), text_at(config, "id"), is_boolean=True)
    ungrouped = [each for group in items_at(config, "options") for each in items_at(group, "options") or [group]]
    options = read_options(ungrouped, "value")
    return Selector(text_at(config, "currentValue"), options, text_at(config, "id")) if options else None


def config_value(selector: Selector, option_id: str) -> Json:
    return {"type": "boolean", "value": option_id == ON.id} if selector.is_boolean else {"value": option_id}


def updated_selectors(known: dict[Category, Selector], update: Any) -> dict[Category, Selector]:
    """`configOptions` is always the full set, so an option that it leaves out is gone."""
    if items_at(update, "configOptions"):
        known = {category: selector for category, selector in known.items() if not selector.config_id}
    return known | read_selectors(update)


def read_commands(update: Json) -> events.CommandsOffered:
    named = ((text_at(each, "name"), each) for each in items_at(update, "availableCommands"))
    return events.CommandsOffered({name.lstrip("/"): text_at(each, "description") for name, each in named if name})


def read_plan(update: Json) -> events.Planned:
    steps = ((text_at(each, "content"), text_at(each, "status")) for each in items_at(update, "entries"))
    return events.Planned(tuple(steps))


def read_gauge(session_id: str, update: Json) -> events.Gauged:
    """A cost in any other unit, such as credits, is of no use."""
    amount = dig(update, "cost", "amount") if dig(update, "cost", "currency") == "USD" else None
    return events.Gauged(session_id, count_at(update, "used"), count_at(update, "size"), dollars(amount))


def read_counts(update: Json) -> Call:
    usage = dig(update, "usage")
    return Call(
        model=text_at(update, "model") or None,
        input=count_at(usage, "inputTokens"),
        cached=count_at(usage, "cachedReadTokens"),
        cache_write=count_at(usage, "cachedWriteTokens"),
        output=count_at(usage, "outputTokens"),
        thinking=count_at(usage, "thoughtTokens"),
    )


def merged(call: ToolCall, update: Any) -> ToolCall:
    """An update holds only what changed."""
    changes: Json = {key: text_at(update, key) for key in ("title", "kind", "status")}
    changes["input"] = dig(update, "rawInput")
    if isinstance(content := dig(update, "content"), list):
        call = replace(call, content=tuple(_read_content(content)))
    changes["has_result"] = tool_results.states_result(update)
    if tool_results.has_failed(update):
        changes["status"] = "failed"
    call = replace(call, **{key: value for key, value in changes.items() if value})
    return replace(call, output=tool_results.output_after(call, update))


def _read_content(items: list[Any]) -> Iterator[Diff | str]:
    for item in items:
        match item:
            case {"type": "diff", "newText": str(new)}:
                yield Diff(text_at(item, "path"), old if isinstance(old := item.get("oldText"), str) else None, new)
            case {"type": "content", "content": {"type": "text", "text": str(text)}}:
                yield text


def prompt_blocks(prompt: Prompt, capabilities: Any) -> list[Json]:
    return [{"type": "text", "text": prompt.text}, *(_file_block(file, capabilities) for file in prompt.files)]


def _file_block(file: SavedFile, capabilities: Any) -> Json:
    """The content itself where the agent takes it, since some agents read nothing outside their own folder."""
    uri, size = file.path.as_uri(), len(file.content)
    if dig(capabilities, "image") and file.mime_type in IMAGE_TYPES and size <= MAX_IMAGE_BYTES:
        return {"type": "image", "mimeType": file.mime_type, "data": base64.b64encode(file.content).decode()}
    if dig(capabilities, "embeddedContext") and size <= MAX_EMBEDDED_BYTES and (text := file.text) is not None:
        return {"type": "resource", "resource": {"uri": uri, "text": text}}
    return {"type": "resource_link", "uri": uri, "name": file.path.name, "mimeType": file.mime_type, "size": size}
