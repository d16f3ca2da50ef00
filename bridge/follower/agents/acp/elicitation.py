"""Reads the flat schema of `elicitation/create`."""

from typing import Any

from msgspec.structs import replace

from bridge.follower.agents.forms import Choice, Field, Form, Kind
from bridge.json_values import dig, items_at, table, text_at
from routing.utf16 import well_formed

MAX_FIELDS = 20
# Codex adds this choice to a question that takes other words, and expects it beside them.
CODEX_OTHER = "None of the above"
YES_OR_NO = (Choice(True, "Yes"), Choice(False, "No"))


def read_form(params: Any) -> Form:
    """A field of an unknown kind is left out, unless it is required."""
    message, schema = text_at(params, "message"), dig(params, "requestedSchema")
    if dig(params, "mode") not in ("form", None):
        return Form(message, (), "it is not a form")
    properties, required = table(schema, "properties"), items_at(schema, "required")
    fields = {key: field for key, each in properties.items() if (field := _read_field(key, each, key in required))}
    if any(isinstance(key, str) and key not in fields for key in required) or (properties and not fields):
        return Form(message, (), "it needs a kind of answer that a chat cannot give")
    for key, field in list(fields.items()):
        parent = fields.get(
            text_at(dig(properties[key], "_meta", "codex"), "questionId") or key.removesuffix("_custom")
        )
        if parent and parent.kind in ("choice", "choices") and field.kind == "text" and not field.is_required:
            fields[parent.key] = _with_custom(parent, fields.pop(key))
    if len(fields) > MAX_FIELDS:
        return Form(message, (), f"it has more than {MAX_FIELDS} parts")
    return Form(message, tuple(fields.values()))


def _with_custom(field: Field, custom: Field) -> Field:
    """The two are asked as one question, which takes a tap or words."""
    if any(choice.value == CODEX_OTHER for choice in field.choices) and field.is_required:
        others = tuple(choice for choice in field.choices if choice.value != CODEX_OTHER)
        field = replace(field, choices=others, custom_choice=CODEX_OTHER)
    return replace(field, custom_key=custom.key)


def _read_field(key: str, schema: Any, is_required: bool) -> Field | None:
    kind: Kind
    choices: tuple[Choice, ...]
    default, bounds = dig(schema, "default"), ("minimum", "maximum")
    match dig(schema, "type"):
        case "boolean":
            kind, choices = "choice", YES_OR_NO
        case "array" if choices := _read_choices(dig(schema, "items")):
            kind, bounds = "choices", ("minItems", "maxItems")
        case "string" | "number" | "integer" | None if choices := _read_choices(schema):
            kind = "choice"
        case "string":
            kind, bounds = "text", ("minLength", "maxLength")
            choices = (Choice(default, well_formed(default)),) if isinstance(default, str) and default.strip() else ()
        case "number" | "integer" as number:
            kind, choices = number, (Choice(default, str(default)),) if _number(default) is not None else ()
        case _:
            return None
    return Field(
        key,
        kind,
        title=text_at(schema, "title"),
        description=text_at(schema, "description"),
        choices=choices,
        is_required=is_required,
        is_secret=dig(schema, "_meta", "codex", "isSecret") is True,
        least=_number(dig(schema, bounds[0])),
        most=_number(dig(schema, bounds[1])),
        pattern=text_at(schema, "pattern"),
        format=text_at(schema, "format"),
    )


def _read_choices(schema: Any) -> tuple[Choice, ...]:
    names = dict(enumerate(items_at(schema, "enumNames")))
    listed = [{"const": value, "title": names.get(index)} for index, value in enumerate(items_at(schema, "enum"))]
    choices = []
    for each in listed or items_at(schema, "oneOf") or items_at(schema, "anyOf"):
        if isinstance(value := dig(each, "const"), str | int | float):
            preview = text_at(dig(each, "_meta", "_claude/askUserQuestionOption"), "preview")
            description = "\n".join(filter(None, (text_at(each, "description"), preview)))
            choices.append(Choice(value, text_at(each, "title").strip() or well_formed(str(value)), description))
    return tuple(choices)


def _number(value: Any) -> float | None:
    return value if type(value) in (int, float) else None
