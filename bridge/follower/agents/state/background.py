"""Work that the agent does with no turn running, such as a subagent that outlives its turn."""

from bridge.follower.agents.state.lifecycle import Lifecycle
from bridge.follower.agents.state.ports import Effects, EndDue

STOPPED = "⏹ Stopped the work in the background."
# Time for a cancelled agent to say what it has spent.
LAST_COUNT_SECONDS = 0.3


class Background:
    """It is stopped by ending the agent's processes, since Codex's subagents outlive a cancel and their session."""

    def __init__(self, effects: Effects, lifecycle: Lifecycle) -> None:
        # Whether it calls a model, and how many tasks it lists, which may be mere commands.
        self.is_busy = False
        self.tasks = 0
        # After /stop, work that only shows itself later is stopped too.
        self.is_forbidden = False
        self._effects = effects
        self._lifecycle = lifecycle
        # What to tell the thread once the processes are gone.
        self._notice = ""

    @property
    def is_running(self) -> bool:
        return self.is_busy or self.tasks > 0

    def note(self, *, is_busy: bool) -> None:
        self.is_busy = is_busy
        if is_busy and self.is_forbidden:
            self.stop(STOPPED)

    def begin_turn(self) -> None:
        self.is_busy = self.is_forbidden = False

    def stop(self, notice: str) -> None:
        """Only while the agent has no prompt."""
        if (link := self._lifecycle.link) and self._lifecycle.session_id:
            self._notice = notice
            self._lifecycle.submit(lambda acp: acp.cancel())
            self._lifecycle.expect_exit()
            self._effects.remind(LAST_COUNT_SECONDS, EndDue(link))

    def note_exit(self) -> None:
        if self._notice:
            self._effects.notify(self._notice)
        self.is_busy, self.tasks, self._notice = False, 0, ""
