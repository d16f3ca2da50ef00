"""`queuePrompt`: a prompt from a script of the operator's, or from a follower to itself."""

from bridge.leader.feature import Component, Every, OnHook, OnMethod
from bridge.leader.followers import Followers
from bridge.leader.hooks import RestoringBackup
from bridge.leader.messages import Admitted
from bridge.leader.prompt_queue import PromptQueue
from bridge.protocol.methods import QueuePrompt
from routing.callers import Author, checked_name
from routing.failures import forbidden, invalid


class QueuedPrompts(Component):
    queue: PromptQueue
    followers: Followers

    @OnMethod(QueuePrompt, is_done_once=True)
    def queue_prompt(self, params: QueuePrompt, request: Admitted) -> bool:
        caller = request.caller
        if caller.role == Author.OPERATOR:
            if params.name is None:
                raise invalid("name the follower that is to get the prompt")
            self.queue.add(self.followers.named(params.name), params.text, "📥 Queued from your computer")
        elif caller.role != Author.FOLLOWER:
            raise forbidden("a prompt speaks for the owner, so only the operator or the follower itself may queue one")
        elif params.name is not None and checked_name(params.name).lower() != caller.seat.name.lower():
            raise forbidden(f"this key is for {caller.seat.name!r} alone")
        else:
            self.queue.add(caller.seat, params.text, "📥 Queued for the agent")
        return True

    @Every(0)
    def hand_over(self) -> None:
        self.queue.hand_over_shown()

    @OnHook(RestoringBackup)
    def set_aside(self, _: RestoringBackup) -> None:
        """They may have run since. In the inbox, they are among the prompts that the owner is asked about next."""
        self.queue.hand_over_unshown()
