"""A program's own commands. Telegram has one menu for all threads, so they are kept here, and /help lists them."""

from bridge.leader.access.liveness import Liveness
from bridge.leader.feature import Component, OnHook
from bridge.leader.hooks import CommandRouted
from bridge.text import one_line
from routing import command_scopes
from routing.callers import Caller
from routing.calls import ApiCall, Json
from routing.commands import LEADERS_PREFIX, is_overridden
from routing.failures import invalid

MAX_COMMANDS = 100
MAX_PURPOSE = 80
_ABOUT_A_THREAD = ("usage", "taskcard", "at", "every", "schedules")


class OwnCommands(Component):
    liveness: Liveness

    def listed(self, caller: Caller, call: ApiCall) -> list[Json]:
        return self.seats.command_lists(caller.seat.id).get(command_scopes.list_name(call.params), [])

    def replace(self, caller: Caller, call: ApiCall) -> None:
        """With no commands, that scope's list goes."""
        caller.check_is_follower()
        lists, chats = self.seats.command_lists(caller.seat.id), self.bot.chats()
        lists[command_scopes.list_name(call.params)] = commands = command_scopes.tidied(call.params.get("commands", []))
        lists = {name: each for name, each in lists.items() if each}
        if len(commands) > MAX_COMMANDS or len(lists) > command_scopes.MAX_LISTS:
            raise invalid("BOT_COMMANDS_TOO_MUCH")
        self.seats.set_command_lists(caller.seat.id, lists)
        in_effect = command_scopes.in_effect(lists, chats.chat_id(caller.seat), chats.owner_id)
        self.seats.set_commands(caller.seat.id, in_effect)

    @OnHook(CommandRouted)
    def add_to_help(self, event: CommandRouted) -> None:
        """The program gets the command too, since many answer it without listing it."""
        generation = self.liveness.current(event.seat_id) if event.name == "help" else None
        if not (generation and generation.is_stock and (own := self.seats.commands(event.seat_id))):
            return
        lines = [f"/{each['command']} {one_line(str(each.get('description', '')), MAX_PURPOSE)}" for each in own]
        if hidden := [f"/{LEADERS_PREFIX}{name}" for name in _ABOUT_A_THREAD if is_overridden(name, own)]:
            lines.append(f"\nFor Threadline's own, send {', '.join(hidden)}.")
        self.notices.say(event.seat_id, "\n".join(lines))
