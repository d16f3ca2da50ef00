"""Answers a program's questions about its chat and its bot from the leader's own records."""

import re
from typing import Any, ClassVar

from bridge.leader.feature import Component
from bridge.leader.store.program_settings import ProgramSettingTable
from bridge.telegram.poller import CONNECTING
from routing.callers import Author, Caller
from routing.calls import ApiCall, Json
from routing.failures import forbidden, invalid, unavailable
from routing.methods import ADMINISTRATOR_RIGHTS
from routing.targets import chat_of

# The parameter that each setter takes, by the name that it and its getter have after `set` and `get`.
_SETTINGS = {
    "MyName": "name",
    "MyDescription": "description",
    "MyShortDescription": "short_description",
    "ChatMenuButton": "menu_button",
    "MyDefaultAdministratorRights": "rights",
}
# The longest that Telegram takes, and what it says of a longer one.
_TEXT_LIMITS = {
    "name": (64, "BOT_TITLE_INVALID"),
    "description": (512, "BOT_DESC_INVALID"),
    "short_description": (120, "BOT_SHARETEXT_INVALID"),
}
_GIFT_TYPES = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription", "gifts_from_channels")
# Libraries insist on these, and the leader has no record of them.
_CHAT_DEFAULTS = {
    "accent_color_id": 0,
    "max_reaction_count": 11,
    "accepted_gift_types": dict.fromkeys(_GIFT_TYPES, False),
}


class LocalAnswers(Component):
    METHODS: ClassVar = {"getChat", "getChatMember", *(verb + name for verb in ("get", "set") for name in _SETTINGS)}
    settings: ProgramSettingTable

    def answer(self, caller: Caller, call: ApiCall) -> object:
        if call.method == "getChat":
            return self._chat(caller)
        if call.method == "getChatMember":
            return {"status": "member", "user": self._member(call.params.get("user_id", 0))}
        if call.method.startswith("set"):
            return self._set(caller, _SETTINGS[call.method.removeprefix("set")], call.params)
        return self._get(caller, _SETTINGS[call.method.removeprefix("get")], call.params)

    def _chat(self, caller: Caller) -> Json:
        chats, (owner, title) = self.bot.chats(), self.bot.chat_names()
        if (chat_id := chat_of(caller.seat, chats)) > 0:
            return {"id": chat_id, "type": "private", "first_name": owner or ""} | _CHAT_DEFAULTS
        # Telegram makes a supergroup's id by counting down from this.
        group = {"id": chat_id, "type": "supergroup" if chat_id < -(10**12) else "group", "title": title or ""}
        return group | ({"is_forum": True} if chats.group_is_forum else {}) | _CHAT_DEFAULTS

    def _member(self, user_id: int) -> Json:
        if user_id <= 0:
            raise invalid("invalid user_id specified")
        if user_id == self.bot.chats().owner_id:
            return {"id": user_id, "is_bot": False, "first_name": self.bot.chat_names()[0] or ""}
        if user_id != (bot := self._identity())["id"]:
            raise forbidden("getChatMember tells of the owner and the bot only, since a key reads about nobody else")
        return {key: bot[key] for key in ("id", "is_bot", "first_name", "username") if key in bot}

    def _set(self, caller: Caller, name: str, params: Json) -> bool:
        """A guest's call succeeds, so that its library can start, and changes nothing of the follower's."""
        value, variant = params.get(name), _variant(params)
        if value and name in _TEXT_LIMITS and len(value) > _TEXT_LIMITS[name][0]:
            raise invalid(_TEXT_LIMITS[name][1])
        if name == "menu_button" and value is not None:
            _check_menu_button(value)
            value = None if value["type"] == "default" else value
        if caller.role == Author.FOLLOWER:
            self.settings.set(caller.seat.id, name, variant, value)
        return True

    def _get(self, caller: Caller, name: str, params: Json) -> Json:
        value: Any = None
        if caller.role == Author.FOLLOWER:
            value = self.settings.get(caller.seat.id, name, _variant(params))
            if value is None and name != "rights":
                value = self.settings.get(caller.seat.id, name, "")
        if name == "rights":
            return {**dict.fromkeys(ADMINISTRATOR_RIGHTS, False), **(value or {})}
        if name == "menu_button":
            return value or {"type": "commands"}
        return {name: value or (self._identity().get("first_name", "") if name == "name" else "")}

    def _identity(self) -> Json:
        if (bot := self.bot.identity()) is None:
            raise unavailable(CONNECTING, 503)
        return bot


def _variant(params: Json) -> str:
    """What a setting is for, where it is not the default."""
    if params.get("for_channels"):
        return "channels"
    if "chat_id" in params:
        return "chat"
    if not re.fullmatch("([a-z]{2})?", language := str(params.get("language_code", ""))):
        raise invalid("invalid language code specified")
    return language


def _check_menu_button(button: Json) -> None:
    if button.get("type") not in ("default", "commands", "web_app"):
        raise invalid("can't parse menu button: MenuButton has unsupported type")
    if button["type"] == "web_app" and (missing := {"text", "web_app"} - button.keys()):
        raise invalid(f"can't parse menu button: Can't find field \"{min(missing)}\"")
