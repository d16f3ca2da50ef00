"""What a message says, and whose words they are. Every reader of a person's message goes through here."""

from routing.addressing import entity_text
from routing.attachments import attachments_of, nodes_in
from routing.calls import Json
from routing.marks import with_marks
from routing.rich_text import as_markdown
from routing.utf16 import well_formed


def words_of(message: Json) -> str:
    """The text, the caption or the rich message, as it was typed. Empty if there are no words."""
    if "rich_message" in message:
        words = as_markdown(message["rich_message"])
    else:
        words = with_marks(_bare_text(message), _entities(message))
    return well_formed(words)


def mentions_in(message: Json) -> list[str | int]:
    """Lower-case usernames, and the ids of users who were mentioned without one."""
    found: list[str | int] = []
    for node in (*_entities(message), *nodes_in(message.get("rich_message"))):
        match node:
            case {"type": "mention", "offset": offset, "length": length}:
                found.append(entity_text(_bare_text(message), offset, length).removeprefix("@").lower())
            case {"type": "mention", "username": username}:
                found.append(username.removeprefix("@").lower())
            case {"type": "text_mention", "user": user}:
                found.append(user["id"])
    return found


def source_of(message: Json) -> str | None:
    """Says where the words came from, if the sender did not write them."""
    if (origin := message.get("forward_origin")) is not None:
        return f"Forwarded from {_name_of(origin)}"
    if (bot := message.get("via_bot")) is not None:
        return f"Sent via @{bot.get('username', 'a bot')}"
    return None


def attributed_words(message: Json) -> str:
    """For a model, which must not take someone else's words for the sender's."""
    source, words = source_of(message), words_of(message)
    return f"[{source}]\n{words}".removesuffix("\n") if source else words


def is_typed(message: Json) -> bool:
    """Whether it is nothing but the sender's own words."""
    has_text = "text" in message or "rich_message" in message
    return has_text and source_of(message) is None and not attachments_of(message)


def _bare_text(message: Json) -> str:
    return str(message.get("text") or message.get("caption") or "")


def _entities(message: Json) -> list[Json]:
    return message.get("entities") or message.get("caption_entities") or []


def _name_of(origin: Json) -> str:
    source = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat") or {}
    person = " ".join(filter(None, (source.get("first_name"), source.get("last_name"))))
    return str(source.get("title") or person or origin.get("sender_user_name") or "someone")
