"""/help and Telegram's menu of commands. Both are derived from what features and followers have declared."""

import re
from dataclasses import field
from functools import partial

from bridge.leader.feature import Component, OnCommand, OnHook, Typed
from bridge.leader.hooks import ReadyForTurns
from bridge.leader.messages import DirectCall
from bridge.leader.registry import Registry
from bridge.leader.store.turns import TurnTable
from routing.calls import ApiCall, Json
from routing.targets import Seat

INTRODUCTION = "🧵 Threadline gives each of your agents a thread. Write in a thread to reach its agent."
MAX_MENU = 100


class Help(Component):
    turns: TurnTable
    registry: Registry
    _menu: dict[str, str] = field(default_factory=dict)
    # The commands that each seat had when the menu was last worked out.
    _seen: dict[int, list[Json]] = field(default_factory=dict)

    @OnCommand("start")
    @OnCommand("help", "What you can do here")
    def help(self, typed: Typed) -> str | None:
        if typed.seat_id:
            return None
        lines = (f"/{each.name} {each.purpose}" for each, _ in self.registry.commands.values() if each.purpose)
        return "\n\n".join([INTRODUCTION, "\n".join(lines)])

    @OnHook(ReadyForTurns)
    def set_menu(self, event: ReadyForTurns) -> None:
        """Once a follower takes turns. Telegram has no menu per thread, so stock bots alone leave it as it was."""
        own, owner_id = self.seats.commands(event.seat.id), self.bot.chats().owner_id
        if not owner_id or self._seen.get(event.seat.id) == own:
            return
        self.commits.after_commit(partial(self._seen.update, {event.seat.id: own}))
        if (menu := self._whole_menu(event.seat)) != self._menu:
            self.commits.after_commit(partial(setattr, self, "_menu", menu))
            commands = [{"command": name, "description": purpose} for name, purpose in menu.items()][-MAX_MENU:]
            scope = {"type": "chat", "chat_id": owner_id}
            self.actors.tell(DirectCall(ApiCall("setMyCommands", {"commands": commands, "scope": scope})))

    def _whole_menu(self, newcomer: Seat) -> dict[str, str]:
        """One bad entry would have Telegram refuse them all."""
        seats = (seat for seat in self.seats.all() if seat.id == newcomer.id or self.turns.has_any(seat.id))
        menu = {}
        for command in (each for seat in seats for each in self.seats.commands(seat.id)):
            match command:
                case {"command": str(name), "description": str(purpose)} if re.fullmatch(r"[a-z0-9_]{1,32}", name):
                    menu[name] = purpose.strip()[:256] or name
        leaders = (each for each, _ in self.registry.commands.values() if each.purpose and each.is_in_menu)
        return menu | {each.name: each.purpose for each in leaders}
