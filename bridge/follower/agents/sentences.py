"""Turns a sentence that begins with one of our commands into a prompt, and asks what "/new WORDS" means."""

import secrets
from dataclasses import replace

from bridge.follower.agents.command_words import as_sentence, begins_sentence, without_command
from bridge.follower.agents.controls import Controls
from bridge.follower.agents.lifecycle import NEW_SESSION
from bridge.follower.agents.ports import Answered, Read, World
from bridge.follower.agents.turn import Runner
from bridge.text import one_line
from routing.commands import command_of

QUESTION = "Do you want a new session for “{words}”, or is “new {words}” a prompt for this one?"
LABELS = ["🆕 Start a new session with it", "Send it to this session"]
UNANSWERED = "It was not clear whether you wanted a new session."
MAX_QUOTED = 200


class Sentences:
    """The words wait in the leader as a turn like any other, so no restart loses them."""

    def __init__(self, world: World, runner: Runner, controls: Controls) -> None:
        self._world = world
        self._runner = runner
        self._controls = controls
        self._in_doubt: Read | None = None

    def take_prompt(self, read: Read) -> None:
        command, work = command_of(read.turn.messages[0]), self._runner.work
        if not (read.prompt and command and begins_sentence(command)):
            self._runner.take_prompt(read)
        elif command.name != "new":
            reword = without_command if command.name == "queue" else as_sentence
            self._runner.take_prompt(replace(read, prompt=reword(read.prompt)))
        elif work and work.turn is read.turn:
            self._in_doubt, work.question_id = read, secrets.token_hex(8)
            self._world.offer(work.question_id, QUESTION.format(words=one_line(command.argument, MAX_QUOTED)), LABELS)

    def take_answer(self, answered: Answered) -> None:
        read, work = self._in_doubt, self._runner.work
        if not (read and read.prompt and work and work.question_id == answered.question_id):
            return
        if answered.index is None:
            self._runner.take_prompt(Read(read.turn, None, UNANSWERED))
        elif answered.index == 0:
            self._controls.leave_for(NEW_SESSION)
            self._runner.take_prompt(replace(read, prompt=without_command(read.prompt)))
        else:
            self._runner.take_prompt(replace(read, prompt=as_sentence(read.prompt)))
