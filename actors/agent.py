"""The Agent actor: gives a Follower's turns to an ACP agent, and starts the agent again after it dies."""

from collections.abc import Mapping
from functools import partial
from typing import assert_never

from actors import follower
from actors.base import Actor, Address, Started
from actors.follower import Finish, Prompted, Send, Serve, Terminal
from bridge.agents import events, permissions
from bridge.agents.answer import Answer, Draft, well_formed
from bridge.agents.connection import Connection
from bridge.agents.posting import finish_turn, post_notice
from bridge.agents.program import Program
from bridge.client.follower import Turn
from bridge.client.views import View

NO_TEXT = "Only text reaches this agent, so it has not seen this message. Please send it as text."
CAPTION_ONLY = "Only text reaches this agent, so it gets the caption without the attachment."

Message = Started | Prompted | events.Event


class Agent(Actor[Message]):
    def __init__(
        self,
        address: Address[Message],
        attachment: Address[follower.Message],
        program: Program,
        environment: Mapping[str, str],
        terminal: Terminal,
    ) -> None:
        super().__init__(address)
        self._follower = attachment
        self._program = program
        self._environment = environment
        self._terminal = terminal
        self._connection: Connection | None = None
        self._has_opened = False
        self._turn: Turn | None = None
        self._draft = Draft()

    def on_receive(self, message: Message) -> None:
        match message:
            case Started():
                self._start()
            case events.Opened():
                if not self._has_opened:
                    self._has_opened = True
                    self._follower.tell(Serve(self._greeting(), self.address.tell))
            case Prompted(turn):
                self._begin(turn)
            case events.Said(text):
                if self._turn:
                    self._draft.add(text)
            case events.ToolStarted():
                self._draft.break_paragraph()
            case events.PermissionAsked():
                self._notify(permissions.refuse(message))
            case events.TurnEnded(stop_reason):
                self._finish(self._draft.ended(stop_reason))
            case events.TurnFailed(error):
                self._finish(self._draft.failed(f"The agent reported an error: {error}"))
            case events.Exited(problem):
                self._report_exit(problem)
            case _:
                assert_never(message)
        self.address.state = "working" if self._turn else "idle" if self._connection else "down"

    def release(self) -> None:
        if self._connection:
            self._connection.close()

    def _start(self) -> Connection | None:
        try:
            self._connection = Connection(self._program, self._environment, self.address.tell)
        except OSError as error:
            self._report_exit(f"could not be run: {error.strerror}")
        return self._connection

    def _begin(self, turn: Turn) -> None:
        self._turn, self._draft = turn, Draft()
        if not turn.text:
            self._finish(Answer(problem=NO_TEXT))
        elif connection := self._connection or self._start():
            if any("caption" in message for message in turn.messages):
                self._notify(View(CAPTION_ONLY))
            connection.prompt(turn.text)

    def _finish(self, answer: Answer) -> None:
        if turn := self._turn:
            self._turn = None
            self._follower.tell(Finish(partial(finish_turn, turn=turn, answer=answer)))
            if answer.markdown and answer.problem:
                self._notify(answer.remark)

    def _report_exit(self, problem: str) -> None:
        self._connection = None
        if not self._has_opened:
            self._terminal.fail(f"the agent {problem}; check that `{self._program}` starts an ACP agent here")
            return
        self._terminal.say(f"The agent {problem}")
        news = f"The agent {problem}\n\nYour next message starts it again, in a new session."
        if self._turn:
            self._finish(self._draft.failed(news))
        else:
            self._notify(Answer(problem=news).remark)

    def _notify(self, view: View) -> None:
        self._follower.tell(Send(partial(post_notice, view=view)))

    def _greeting(self) -> View:
        program = self._program
        return View(well_formed(f"🧵 Messages here go to {program.agent_name}, which works in {program.folder.name}/."))
