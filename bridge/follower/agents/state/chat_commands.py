"""The owner's commands. Each is answered at once, whatever the agent is doing.

An `OnCommand` method is all that a new one needs: the inbox, Telegram's menu and /help follow from the declarations.
"""

import secrets
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from bridge.cards.metrics import joined
from bridge.follower.agents import events
from bridge.follower.agents.events import Category, Option
from bridge.follower.agents.incoming.command_words import as_sentence, begins_sentence, tappable, without_command
from bridge.follower.agents.incoming.inbox import CommandTyped, Tapped
from bridge.follower.agents.outgoing import progress_message
from bridge.follower.agents.outgoing.steps import Steps
from bridge.follower.agents.outgoing.waiting_list import summary
from bridge.follower.agents.state.greeting import Greeting
from bridge.follower.agents.state.lifecycle import NEW_SESSION, Lifecycle
from bridge.follower.agents.state.ports import Answered, Effects, PromptRead
from bridge.follower.agents.state.turn import TurnRunner
from bridge.protocol.declarations import OnCommand, declared
from bridge.text import one_line
from routing.commands import command_of

MAX_BUTTONS = 12
MAX_COMMANDS = 40
HELP = """🧵 Whatever you send here goes to {agent}, which works in {folder}: text, photos, files, voice and forwards.

{commands}

A message sent during a turn steers it, if the agent can take one. /queue TEXT waits for the next turn instead.
/at and /every send a prompt later, and /schedules lists those.
/taskcard, /usage and /budget are for the card and the costs."""
LEADERS_COMMANDS = ("taskcard", "usage", "budget", "at", "every", "schedules")
NOT_SENT = "“{words}” was not sent to the agent. To send it, leave out the command."
WHICH_SESSION = "Do you want a new session for “{words}”, or is “new {words}” a prompt for this one?"
IN_NEW_SESSION = "🆕 Start a new session with it"
SESSION_LABELS = [IN_NEW_SESSION, "Send it to this session"]
UNANSWERED = "It was not clear whether you wanted a new session."
FIRST_SESSION = "🆕 A new session"
MAX_QUOTED = 200

Topic = Category | Literal["session"]


class OpenMenu(Struct, frozen=True):
    id: str
    topic: Topic
    options: tuple[Option, ...]


class ChatCommands:
    def __init__(self, effects: Effects, lifecycle: Lifecycle, turns: TurnRunner, *others: object) -> None:
        """`others` declare commands too."""
        self._effects = effects
        self._lifecycle = lifecycle
        self._turns = turns
        self.greeting = Greeting(effects, lifecycle)
        self._menu: OpenMenu | None = None
        self._session_filter = ""
        self._asked_about: PromptRead | None = None
        commands = [each for owner in (self, *others) for each in declared(owner, OnCommand)]
        self.declarations = tuple(command for command, _ in commands)
        self._handlers = {command.name: handler for command, handler in commands}

    @property
    def has_menu(self) -> bool:
        return self._menu is not None

    def withdraw_menu(self, note: str) -> None:
        if self._menu:
            self._effects.withdraw(self._menu.id, note)
        self._menu = None

    def list_too(self, served_elsewhere: tuple[OnCommand, ...]) -> None:
        self.declarations += served_elsewhere

    def handle(self, command: CommandTyped) -> None:
        work = self._turns.work
        if command.turn_id is not None and (work is None or work.turn.id != command.turn_id):
            return
        if command.name == "stop":
            self._effects.hold_queue(command.update_id)
        self._handlers[command.name](command.argument)

    def take_tap(self, tap: Tapped) -> None:
        """A button names its turn, so a late tap stops no other."""
        work = self._turns.work
        if tap.verb == progress_message.OUTPUT:
            steps = dict(self._turns.recent_steps).get(tap.number)
            self._effects.answer_tap(tap.id, "" if steps else "That output is no longer kept.")
            if steps:
                self._show_output(steps)
        elif work and work.turn.id == tap.number:
            self._effects.answer_tap(tap.id, "Stopping…")
            self.handle(CommandTyped("stop"))
        else:
            self._effects.answer_tap(tap.id, "That turn is over.")

    @OnCommand("stop", "End the running turn")
    def _stop(self, words: str) -> None:
        if not (self._turns.stop_everything("⏹ Stopped.") or words):
            self._effects.notify("Nothing is running.")

    @OnCommand("new", "Start a new session")
    def _new(self, _: str) -> None:
        self._choose("session", NEW_SESSION)

    @OnCommand("sessions", "Return to an earlier session")
    def _sessions(self, words: str) -> None:
        self._session_filter = words
        # A prompt that was sent with the command is meant for the session that is picked.
        self._lifecycle.is_choosing_session = not (words or self._lifecycle.memory.recent)
        if self._lifecycle.session_id or self._lifecycle.is_locked_out:
            self._lifecycle.submit(lambda acp: acp.list_sessions())
        else:
            self.offer_sessions(())

    @OnCommand("model", "Change the model")
    def _model(self, words: str) -> None:
        self._offer_selector("model", words)

    @OnCommand("mode", "Change the mode")
    def _mode(self, words: str) -> None:
        self._offer_selector("mode", words)

    @OnCommand("effort", "Change how hard the model thinks")
    def _effort(self, words: str) -> None:
        self._offer_selector("effort", words)

    @OnCommand("speed", "Change the speed, for this session")
    def _speed(self, words: str) -> None:
        self._offer_selector("speed", words)

    @OnCommand("queue", "List the prompts that wait")
    def _queue(self, _: str) -> None:
        self._effects.list_waiting()

    @OnCommand("output", "Show what the latest commands printed")
    def _output(self, _: str) -> None:
        recent = (steps for _, steps in reversed(self._turns.recent_steps) if steps.commands_with_output)
        self._show_output(next(recent, Steps()))

    # The leader puts /status and /help in the menu.
    @OnCommand("status", "Say what the agent is doing", is_in_menu=False)
    def _status(self, _: str) -> None:
        lifecycle, work = self._lifecycle, self._turns.work
        rows = {
            lifecycle.program.agent_name: self._turns.state,
            "Prompt": work and summary(work.turn),
            "Step": work and joined(self._turns.doing, progress_message.place_in_plan(work.steps)),
            "Background tasks": self._turns.background.tasks,
            "Since your last prompt it said": one_line(self._turns.asides.last_said, MAX_QUOTED),
            "Folder": str(lifecycle.program.folder),
            "Session": lifecycle.session_id,
            **{category.capitalize(): selector.current_name for category, selector in lifecycle.selectors.items()},
            "Last error": lifecycle.last_problem,
        }
        text = "\n".join(f"{name}: {value}" for name, value in rows.items() if value)
        self._effects.show_status(text, self._turns.quota.status_lines())

    @OnCommand("start")
    @OnCommand("help")
    def _help(self, _: str) -> None:
        program, commands = self._lifecycle.program, list(self._lifecycle.commands.items())
        ours = "\n".join(f"/{each.name} {each.purpose}" for each in self.declarations if each.purpose)
        lines = [HELP.format(agent=program.agent_name, folder=program.folder, commands=ours)]
        if commands:
            lines.append("\nThe agent's own commands:")
        for name, description in commands[:MAX_COMMANDS]:
            slashes = "//" if name in (*(each.name for each in self.declarations), *LEADERS_COMMANDS) else "/"
            lines.append(f"{slashes}{tappable(name)[:64]} {one_line(description, 60)}")
        if len(commands) > MAX_COMMANDS:
            lines.append(f"and {len(commands) - MAX_COMMANDS} more")
        self._effects.notify("\n".join(lines))

    def offer_sessions(self, listed: tuple[Option, ...]) -> None:
        """The agent's own list first. Ours fills in for agents that keep none, and for titles that they lack."""
        remembered = {each.id: each for each in self._lifecycle.memory.recent}
        sessions = {each.id: remembered.get(each.id, each) if each.name == each.id else each for each in listed}
        sessions |= {key: each for key, each in remembered.items() if key not in sessions}
        present = self._lifecycle.session_id
        earlier = tuple(each for each in sessions.values() if each.id != present)
        if earlier and present and self._lifecycle.is_choosing_session:
            self._offer("session", (Option(present, FIRST_SESSION), *earlier), None, "")
            return
        self._lifecycle.is_choosing_session = False
        if sessions:
            self._offer("session", tuple(sessions.values()), present, self._session_filter)
        else:
            self._decline("There is no earlier session.", self._session_filter)

    def take_prompt(self, read: PromptRead) -> None:
        """A sentence that begins with a command waits in the leader as a turn, so no restart loses it."""
        command, work = command_of(read.turn.messages[0]), self._turns.work
        if not (read.prompt and command and begins_sentence(command)):
            self._turns.take_prompt(read)
        elif command.name != "new":
            reword = without_command if command.name == "queue" else as_sentence
            self._turns.take_prompt(replace(read, prompt=reword(read.prompt)))
        elif work and work.turn is read.turn:
            self._asked_about, work.question_id = read, secrets.token_hex(8)
            question = WHICH_SESSION.format(words=one_line(command.argument, MAX_QUOTED))
            self._effects.offer(work.question_id, question, SESSION_LABELS, is_optional=False)

    def take_answer(self, answered: Answered) -> None:
        read, work = self._asked_about, self._turns.work
        if mode := self.greeting.mode_tapped(answered):
            self._choose("mode", mode)
        elif (menu := self._menu) and menu.id == answered.question_id:
            self._menu = None
            if answered.index is not None:
                self._choose(menu.topic, menu.options[answered.index])
            self._lifecycle.is_choosing_session = False
        elif read and read.prompt and work and work.question_id == answered.question_id:
            if answered.index is None:
                self._turns.take_prompt(PromptRead(read.turn, None, UNANSWERED))
            elif SESSION_LABELS[answered.index] == IN_NEW_SESSION:
                self._leave_for(NEW_SESSION)
                self._turns.take_prompt(replace(read, prompt=without_command(read.prompt)))
            else:
                self._turns.take_prompt(replace(read, prompt=as_sentence(read.prompt)))

    def confirm(self, chosen: events.Chosen) -> None:
        if chosen.error:
            self._effects.notify(f"⚠️ The {chosen.category} was not changed: {chosen.error}")
        else:
            self._lifecycle.note_choice(chosen.category, chosen.option.id)
            self._effects.notify(f"The {chosen.category} is now {chosen.option.name}.{self._reach(chosen)}")

    def _reach(self, chosen: events.Chosen) -> str:
        """How long a choice holds, where that is not as for the model."""
        careful_mode = self._lifecycle.memory.careful_mode
        if chosen.category == "speed":
            return " More speed costs more, so this holds for this session only."
        if chosen.category == "mode" and careful_mode:
            return " Later sessions start in it too." if chosen.option.id == careful_mode else " Only for this session."
        return ""

    def _show_output(self, steps: Steps) -> None:
        if commands := steps.commands_with_output:
            self._effects.show_output(commands)
        else:
            self._effects.notify("No recent command has printed anything.")

    def _offer_selector(self, category: Category, wanted: str) -> None:
        if not (selector := self._lifecycle.selectors.get(category)):
            self._decline(f"This agent offers no choice of {category}.", wanted)
        elif named := [each for each in selector.options if wanted.lower() in (each.id.lower(), each.name.lower())]:
            self._choose(category, named[0])
        else:
            self._offer(category, selector.options, selector.current, wanted)

    def _offer(self, topic: Topic, options: tuple[Option, ...], current: str | None, wanted: str) -> None:
        matching = tuple(each for each in options if wanted.lower() in f"{each.id} {each.name}".lower())
        if not matching:
            self._decline(f"No {topic} matches, so nothing has changed.", wanted)
            return
        self.withdraw_menu("Replaced by a newer menu")
        self._lifecycle.is_choosing_session &= topic == "session"
        menu = self._menu = OpenMenu(secrets.token_hex(8), topic, matching[:MAX_BUTTONS])
        text = f"Which {topic}?"
        if self._lifecycle.is_choosing_session:
            text += " Prompts wait until you choose."
        if len(matching) > MAX_BUTTONS:
            text += f" These are {MAX_BUTTONS} of {len(matching)}; add part of a name to the command to find others."
        labels = [one_line(f"● {each.name}" if each.id == current else each.name, 60) or "?" for each in menu.options]
        self._effects.offer(menu.id, text, labels, is_optional=True)

    def _choose(self, topic: Topic, option: Option) -> None:
        if topic != "session" and self._lifecycle.session_id:
            self._lifecycle.submit(lambda acp: acp.choose(topic, option))
        elif topic != "session":
            self._effects.notify(
                f"⚠️ The {topic} was not changed: the agent has no session open. Try again in a moment."
            )
        elif option.id == self._lifecycle.session_id:
            if not self._lifecycle.is_choosing_session:
                self._effects.notify("That is the present session.")
        else:
            # A prompt that only waits for a session goes to the next one.
            if not (self._lifecycle.is_locked_out or self._lifecycle.is_choosing_session):
                self._turns.stop_everything("⏹ Stopped, to change session.")
            self._leave_for(option)

    def _leave_for(self, session: Option) -> None:
        self._lifecycle.is_choosing_session = False
        self._lifecycle.request_session(session)
        self._turns.card_rows.plan(events.Planned(()))

    def _decline(self, reason: str, words: str) -> None:
        self._effects.notify(f"{reason} {NOT_SENT.format(words=one_line(words, MAX_QUOTED))}" if words else reason)
