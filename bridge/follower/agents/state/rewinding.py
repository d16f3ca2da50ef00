"""Takes the conversation back with an undone turn, and forward again when that is undone.

The agent's note is stored first, and dropped only once the other session is open. So whatever fails, it is told.
A fork leaves its source as it was, which is how the conversation can go forward again.
"""

from bridge.follower.agents import events
from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.memory import Position, TurnMark, UndoneTurn
from bridge.follower.agents.state.ports import Effects, TakeBack

MAX_MARKS = 20
WENT_BACK = "↩️ The conversation went back too: {agent} no longer knows of that turn."
WENT_FORWARD = "↪️ That turn is in {agent}'s conversation again."


class Rewinder:
    def __init__(self, effects: Effects, lifecycle: Lifecycle) -> None:
        self._effects = effects
        self._lifecycle = lifecycle
        self._can_fork = False
        self._under_way: TakeBack | None = None
        self._is_in_turn = False
        # Where the conversation ends. None once the agent has said or done more since its last cursor.
        self._position: Position | None = None

    def begin_turn(self, turn_id: int, notes: list[str]) -> None:
        """Just before a prompt is sent with those notes. A turn's later prompts change nothing."""
        memory = self._lifecycle.memory
        if not self._is_in_turn:
            before = memory.position if memory.session_id else Position(None)
            memory.marks = [*memory.marks, TurnMark(turn_id, before, notes)][-MAX_MARKS:]
            memory.position, memory.undone, self._position, self._is_in_turn = None, [], None, True
            self._lifecycle.save()

    def end_turn(self) -> None:
        """The caller saves the memory."""
        if self._is_in_turn:
            self._lifecycle.memory.position, self._is_in_turn = self._position, False

    def move_on(self, position: Position | None) -> None:
        self._position, memory = position, self._lifecycle.memory
        if not self._is_in_turn and memory.position != position:
            memory.position = position
            self._lifecycle.save()

    def forget(self) -> None:
        """Another program has added turns, which going back or forward would lose."""
        memory = self._lifecycle.memory
        memory.position, memory.marks, memory.undone = None, [], []
        self._lifecycle.save()

    def take_back(self, request: TakeBack, *, is_free: bool) -> None:
        """`is_free`: the agent is doing nothing that leaving its session would end."""
        self._lifecycle.memory.add_note(request.words)
        self._lifecycle.save()
        if is_free and self._can_fork and self._lifecycle.is_ready and (goal := self._goal(request)):
            self._under_way = request
            self._lifecycle.rewind(goal)

    def open(self, opened: events.Opened) -> None:
        """Before the lifecycle hears of it, which would take another session for another conversation."""
        request, self._under_way = self._under_way, None
        if opened.is_unchanged:
            if request:
                self._lifecycle.refusal = ""  # The note stands, so the owner has nothing to mend.
            return
        self._can_fork = opened.can_fork
        if request and opened.is_rewound and self._goal(request):
            self._arrive(request, None if opened.is_new else opened.session_id)

    def _goal(self, request: TakeBack) -> Position | None:
        """Only for the latest turn, so that no other is lost."""
        marks, undone = self._lifecycle.memory.marks, self._lifecycle.memory.undone
        if request.is_redo:
            return Position(undone[-1].session_id) if undone and undone[-1].mark.turn_id == request.turn_id else None
        return marks[-1].before if marks and marks[-1].turn_id == request.turn_id else None

    def _arrive(self, request: TakeBack, session_id: str | None) -> None:
        memory = self._lifecycle.memory
        if request.is_redo:
            undone = memory.undone.pop()
            memory.marks.append(undone.mark)
            memory.position, title = undone.after, undone.title
            memory.drop_notes([request.words, *undone.mark.notes])
        else:
            mark, title = memory.marks.pop(), memory.title
            memory.undone.append(UndoneTurn(mark, memory.session_id, title, memory.position))
            memory.drop_notes([request.words])
            # What it was told with that turn has gone with it.
            memory.position, memory.notes = mark.before, [*mark.notes, *memory.notes]
        memory.session_id = None
        if session_id:
            memory.enter_session(session_id, title)
        self._lifecycle.save()
        news = WENT_FORWARD if request.is_redo else WENT_BACK
        self._effects.notify(news.format(agent=self._lifecycle.program.agent_name))
