"""Gives each message to the state machine that it concerns. There is no I/O, thread or timer here or in them."""

from typing import assert_never

from bridge.cards import events as activity
from bridge.client.follower import Turn
from bridge.follower.agents import events, ports
from bridge.follower.agents.controls import Controls
from bridge.follower.agents.inbox import Commanded, Halted
from bridge.follower.agents.lifecycle import Keeper
from bridge.follower.agents.memory import Memory
from bridge.follower.agents.program import Program
from bridge.follower.agents.sentences import Sentences
from bridge.follower.agents.turn import Runner

Outcome = ports.Read | ports.Answered | ports.SessionChecked | ports.Busy | ports.Reminder
Message = Turn | Commanded | Halted | events.Event | Outcome


class Conductor:
    def __init__(self, world: ports.World, program: Program, memory: Memory, stop_seconds: float) -> None:
        self.keeper = Keeper(world, program, memory)
        self.runner = Runner(world, self.keeper, stop_seconds)
        self._controls = Controls(world, self.keeper, self.runner)
        self._sentences = Sentences(world, self.runner, self._controls)
        self._path = str(program.folder)

    def handle(self, message: Message) -> None:
        if isinstance(message, events.Count):
            return
        keeper, runner, controls = self.keeper, self.runner, self._controls
        match message:
            case events.Said() | events.SentFile():
                runner.hear(message)
            case events.ToolChanged():
                runner.change_tool(message)
            case events.Planned():
                runner.progress.plan(message)
            case Turn():
                runner.begin(message)
            case ports.Read():
                self._sentences.take_prompt(message)
            case ports.SessionChecked():
                runner.take_check(message)
            case events.PermissionAsked():
                runner.ask(message)
            case events.PermissionWithdrawn(request_id):
                runner.forget(request_id)
            case ports.Answered():
                runner.decide(message)
                controls.take_answer(message)
                self._sentences.take_answer(message)
            case events.TurnEnded() | events.TurnFailed():
                runner.end(message)
            case ports.QuietDue():
                runner.await_quiet(message)
            case Halted():
                runner.halt(message)
            case ports.StopOverdue():
                runner.insist(message)
            case events.Exited():
                runner.outlive(message)
            case Commanded():
                controls.obey(message)
            case events.SessionsListed(sessions):
                controls.offer_sessions(sessions)
            case events.Chosen():
                controls.confirm(message)
            case events.Opened(session_id):
                keeper.open(session_id)
                if not message.is_unchanged:
                    runner.background.tasks = 0
            case events.NotOpened(error):
                keeper.refuse(error)
            case events.OpenElsewhere():
                keeper.wait_for_session()
            case ports.ReopenDue():
                keeper.try_session_again()
            case events.Configured(selectors):
                keeper.configure(selectors)
            case events.CommandsOffered(descriptions):
                keeper.commands = descriptions
            case events.Totalled():
                runner.note_totals(message)
            case events.TasksListed(count):
                runner.background.tasks = count
            case ports.Busy(is_busy):
                runner.background.note(is_busy=is_busy and not runner.sent_work)
            case ports.EndDue(link):
                link.end()
            case ports.RestartDue():
                keeper.restart(message)
            case _:
                assert_never(message)
        runner.advance()
        runner.progress.describe(self._identity(), runner.state)

    def _identity(self) -> activity.Agent:
        model = self.keeper.selectors.get("model")
        is_down = self.runner.state == "down"
        return activity.Agent(
            state="down" if is_down else "",
            hint=self.keeper.last_problem if is_down else "",
            model=model.current_name if model else "",
            path=self._path,
        )
