"""A program's lists of commands, one for each scope and language, and which of them holds in its chat."""

from routing.calls import Json

CommandLists = dict[str, list[Json]]

MAX_LISTS = 500


def list_name(params: Json) -> str:
    """For the parameters of `setMyCommands` and its kin."""
    scope = given if isinstance(given := params.get("scope"), dict) else {}
    parts = (scope.get("type", "default"), scope.get("chat_id"), scope.get("user_id"))
    return f"{' '.join(str(each) for each in parts if each is not None)}/{params.get('language_code', '')}"


def in_effect(lists: CommandLists, chat_id: int | None, owner_id: int | None) -> list[Json]:
    """The narrowest scope that has a list wins. A list for one language counts only if there is none for all."""
    if chat_id and chat_id < 0:
        in_chat = (f"chat_member {chat_id} {owner_id}", f"chat_administrators {chat_id}", f"chat {chat_id}")
        scopes = [*in_chat, "all_chat_administrators", "all_group_chats", "default"]
    else:
        scopes = [f"chat {chat_id}", "all_private_chats", "default"]
    for scope in scopes:
        if names := sorted(name for name in lists if name.startswith(f"{scope}/")):
            return lists[names[0]]
    return []


def tidied(commands: list[object]) -> list[Json]:
    """As Telegram stores them."""
    named = (each for each in commands if isinstance(each, dict))
    return [each | {"command": str(each.get("command", "")).strip().removeprefix("/")} for each in named]
