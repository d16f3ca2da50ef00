"""/restart and /close. The leader answers them for a launched agent, which may be parked, down or hung."""

from enum import IntEnum

from bridge.leader.access.auth import Auth
from bridge.leader.access.liveness import Liveness
from bridge.leader.feature import Component, Every, OnButton, OnCommand, Tap, Toast, Typed
from bridge.leader.launchers import Launchers
from bridge.leader.name_removal import NameRemoval
from bridge.leader.outbound.notices import Notice, quoted
from bridge.leader.store.agents import AT_DESK, AgentTable, StoredAgent
from bridge.leader.store.cards import CardTable
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.operations import OperationTable
from bridge.leader.store.turns import UNFINISHED, WAITING, TurnState, TurnTable
from bridge.protocol.launching import Goal
from bridge.protocol.parts import Buttons
from routing.calls import Json
from routing.targets import LEADER_SEAT, Room

MAX_UNREAD = 100


class Choice(IntEnum):
    CANCEL = 0
    CLOSE = 1
    KEEP_FOLDER = 2
    DELETE_FOLDER = 3


class Closing(Component):
    agents: AgentTable
    turns: TurnTable
    updates: InboxTable
    cards: CardTable
    operations: OperationTable
    launchers: Launchers
    liveness: Liveness
    auth: Auth
    name_removal: NameRemoval
    # Saves a query on each tick. It may be true with none closed, but never false with one.
    _may_have_closed: bool = True

    @OnCommand("restart", "Start this thread's agent again, in the same session")
    def restart(self, typed: Typed) -> str | None:
        if not isinstance(agent := self._subject(typed, "restart"), StoredAgent):
            return agent
        self.launchers.revise(agent, Goal.RUNNING)
        return f"🔄 Restarting {agent.name}. {self.launchers.absence(agent.launcher)}".strip()

    @OnCommand("close", "End this thread's agent for good")
    def close(self, typed: Typed) -> Notice | str | None:
        if not isinstance(agent := self._subject(typed, "close"), StoredAgent):
            return agent
        if unfinished := self._unfinished(agent, *UNFINISHED):
            buttons = _buttons(agent, {Choice.CLOSE: "Close it anyway", Choice.CANCEL: "Cancel"})
            return Notice(f"{agent.name} has not finished {quoted(unfinished)}.", buttons)
        return self._begin(agent, Choice.CLOSE)

    @OnButton("close")
    def take_choice(self, _: Tap, seat_id: int, revision: int, choice: int) -> str | Toast | None:
        agent = self.agents.get(seat_id)
        if agent is None or agent.revision != revision or agent.is_closing or choice not in list(Choice):
            return None
        if agent.goal == AT_DESK:
            return None
        if choice == Choice.CANCEL:
            return f"{agent.name} stays open."
        if choice != Choice.CLOSE and self._unfinished(agent, *UNFINISHED):
            return Toast("It has been given more work since. Send /close again.")
        return self._begin(agent, Choice(choice))

    @OnButton("delete_thread")
    def delete_thread(self, tap: Tap, thread_id: int) -> Toast:
        if self.seats.thread_owner(tap.message.chat_id, thread_id):
            return Toast("Another agent works in this thread now.")
        self.outbox.chore(LEADER_SEAT, "deleteForumTopic", chat_id=tap.message.chat_id, message_thread_id=thread_id)
        return Toast()

    def ask_about_losses(self, agent: StoredAgent, news: str, losses: str) -> None:
        """The agent stays within reach meanwhile, so that its work can be committed and merged."""
        self.agents.park(agent.seat_id, losses)
        if self._unfinished(agent, *WAITING):
            self.launchers.wake(agent.seat_id)
        labels = {Choice.KEEP_FOLDER: "Close, and keep the folder", Choice.DELETE_FOLDER: "Delete it, and lose these"}
        if not losses:
            del labels[Choice.DELETE_FOLDER]
        self.notices.say(agent.seat_id, news, _buttons(agent, labels | {Choice.CANCEL: "Cancel"}))

    def finish(self, agent: StoredAgent, news: str) -> None:
        self.agents.mark_closed(agent.seat_id, f"🔒 {agent.name} is closed. {news}".strip())
        self.auth.end_access(agent.seat_id, f"{agent.name!r} was closed")
        self.cards.retire_all(agent.seat_id)
        self.outbox.wake(agent.seat_id)
        self._may_have_closed = True

    @Every(0)
    def remove_closed(self) -> None:
        closed = self.agents.closed() if self._may_have_closed else []
        self._may_have_closed = bool(closed)
        for agent in closed:
            is_sending = self.operations.at_seat(agent.seat_id) or self.cards.has_retired(agent.seat_id)
            if not (is_sending and self.outbox.target(agent.seat_id)):
                self._remove(agent)

    def _remove(self, agent: StoredAgent) -> None:
        seat, text = self.seats.get(agent.seat_id), str(agent.last_words)
        assert seat
        if unread := self._unfinished(agent, *WAITING):
            text += f"\n\nIt never got {quoted(unread)}."
        target = self.outbox.target(seat.id)
        thread_id = target.thread_id if target and seat.room == Room.PRIVATE else None
        buttons = [[("Delete this thread", f"delete_thread:{thread_id}")]] if thread_id else []
        self.name_removal.remove(seat)
        self.notices.say(LEADER_SEAT, text, buttons, thread_id=thread_id)

    def _subject(self, typed: Typed, command: str) -> StoredAgent | str | None:
        """The agent, or else the answer. None passes the command on to a follower that no launcher runs."""
        if typed.seat_id is None:
            return f"Send /{command} in an agent's thread."
        if (agent := self.agents.get(typed.seat_id)) is None:
            # It would otherwise wait in the inbox, and end the agent whenever that next started.
            is_away = self.turns.has_any(typed.seat_id) and not self.liveness.is_attended(typed.seat_id)
            return "This agent is not running, and no launcher runs it. /agent starts another." if is_away else None
        if agent.goal == AT_DESK:
            return None
        if typed.argument:
            return f"/{command} takes no words, so nothing was done. To send them to the agent, leave out the slash."
        return f"{agent.name} is closed." if agent.last_words is not None else agent

    def _begin(self, agent: StoredAgent, choice: Choice) -> str:
        goal = Goal.CLOSED_KEEPING_FOLDER if choice == Choice.KEEP_FOLDER else Goal.CLOSED
        self.launchers.revise(agent, goal, agent.losses if choice == Choice.DELETE_FOLDER else "")
        return f"Closing {agent.name}. {self.launchers.absence(agent.launcher)}".strip()

    def _unfinished(self, agent: StoredAgent, *states: TurnState) -> list[Json]:
        """The owner's messages in turns of those states, and in the inbox."""
        taken = [message for turn in self.turns.all_in(agent.seat_id, *states) for message in turn.messages]
        return taken + [each["message"] for each in self.updates.oldest(agent.seat_id, MAX_UNREAD) if "message" in each]


def _buttons(agent: StoredAgent, labels: dict[Choice, str]) -> Buttons:
    return [[(label, f"close:{agent.seat_id}:{agent.revision}:{choice}")] for choice, label in labels.items()]
