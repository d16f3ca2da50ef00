"""Turns a sentence that begins with one of our commands into a prompt, and asks what "/new WORDS" means."""

import secrets
from dataclasses import replace

from bridge.follower.agents.incoming.command_words import as_sentence, begins_sentence, without_command
from bridge.follower.agents.state.chat_commands import ChatCommands
from bridge.follower.agents.state.lifecycle import NEW_SESSION
from bridge.follower.agents.state.ports import Answered, Effects, PromptRead
from bridge.follower.agents.state.turn import TurnRunner
from bridge.text import one_line
from routing.commands import command_of

QUESTION = "Do you want a new session for “{words}”, or is “new {words}” a prompt for this one?"
IN_NEW_SESSION = "🆕 Start a new session with it"
LABELS = [IN_NEW_SESSION, "Send it to this session"]
UNANSWERED = "It was not clear whether you wanted a new session."
MAX_QUOTED = 200


class CommandSentences:
    """The words wait in the leader as a turn like any other, so no restart loses them."""

    def __init__(self, effects: Effects, turns: TurnRunner, commands: ChatCommands) -> None:
        self._effects = effects
        self._turns = turns
        self._commands = commands
        self._asked_about: PromptRead | None = None

    def take_prompt(self, read: PromptRead) -> None:
        command, work = command_of(read.turn.messages[0]), self._turns.work
        if not (read.prompt and command and begins_sentence(command)):
            self._turns.take_prompt(read)
        elif command.name != "new":
            reword = without_command if command.name == "queue" else as_sentence
            self._turns.take_prompt(replace(read, prompt=reword(read.prompt)))
        elif work and work.turn is read.turn:
            self._asked_about, work.question_id = read, secrets.token_hex(8)
            self._effects.offer(work.question_id, QUESTION.format(words=one_line(command.argument, MAX_QUOTED)), LABELS)

    def take_answer(self, answered: Answered) -> None:
        read, work = self._asked_about, self._turns.work
        if not (read and read.prompt and work and work.question_id == answered.question_id):
            return
        if answered.index is None:
            self._turns.take_prompt(PromptRead(read.turn, None, UNANSWERED))
        elif LABELS[answered.index] == IN_NEW_SESSION:
            self._commands.leave_for(NEW_SESSION)
            self._turns.take_prompt(replace(read, prompt=without_command(read.prompt)))
        else:
            self._turns.take_prompt(replace(read, prompt=as_sentence(read.prompt)))
