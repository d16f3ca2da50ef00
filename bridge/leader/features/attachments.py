"""What a follower does with its attachment: keeps it live, ends it, lends it, and keeps a note under its name."""

from functools import partial

from bridge.leader.access.auth import Auth
from bridge.leader.access.liveness import Hold, Liveness
from bridge.leader.feature import LATER, Component, Every, OnHook, OnMethod
from bridge.leader.hooks import ReleasingCallers
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.messages import Admitted
from bridge.leader.name_removal import NameRemoval
from bridge.leader.store.agents import AgentTable
from bridge.leader.store.credentials import CredentialTable, KeyKind
from bridge.leader.store.inbox import InboxTable
from bridge.leader.store.ownership import OwnershipTable
from bridge.protocol import methods
from routing.callers import Author, Caller
from routing.calls import Json
from routing.failures import forbidden
from routing.targets import LEADER_SEAT


class Attachments(Component):
    credentials: CredentialTable
    agents: AgentTable
    updates: InboxTable
    ownership: OwnershipTable
    name_removal: NameRemoval
    inbox: Inbox
    auth: Auth
    liveness: Liveness

    @OnMethod(methods.HoldAttachment)
    def hold(self, _: methods.HoldAttachment, request: Admitted) -> object:
        generation, reply = _attachment_of(request.caller), request.reply
        self.credentials.mark_listening(generation, None)
        hold = partial(self.liveness.hold, generation, Hold.ATTACHMENT, reply, partial(reply.succeed, True))
        self.commits.after_commit(hold)
        return LATER

    @OnMethod(methods.Detach)
    def detach(self, params: methods.Detach, request: Admitted) -> bool:
        seat = request.caller.seat
        self.auth.end(self.credentials.generation(_attachment_of(request.caller)), "the follower detached")
        if params.failed_to_start and self._is_unused(seat.id):
            self.name_removal.delete_thread_if_unused(seat)
            self.name_removal.remove(seat)
        return True

    @OnMethod(methods.AddGuestKey, is_for_followers_only=True)
    def add_guest_key(self, _: methods.AddGuestKey, request: Admitted) -> str:
        caller = request.caller
        return self.credentials.issue_key(self.setup.bot_id, caller.seat.id, KeyKind.GUEST, caller.generation)

    @OnMethod(methods.GetNote, is_for_followers_only=True)
    def get_note(self, _: methods.GetNote, request: Admitted) -> Json:
        return self.seats.note(request.caller.seat.id)

    @OnMethod(methods.SetNote, is_for_followers_only=True)
    def set_note(self, params: methods.SetNote, request: Admitted) -> bool:
        self.seats.set_note(request.caller.seat.id, params.note)
        return True

    @Every(0)
    def notice_absences(self) -> None:
        for generation in self.liveness.departed():
            self.auth.end(generation, "the follower's process is gone")
        self.inbox.note_absences()

    @Every(600, first_after=15)
    def end_silent_operators(self) -> None:
        for generation in self.credentials.open_generations(LEADER_SEAT):
            if not self.liveness.is_live(generation):
                self.auth.end(generation, "this connection was silent for too long; connect again")

    @OnHook(ReleasingCallers)
    def release_polls(self, _: ReleasingCallers) -> None:
        self.liveness.release_all()

    def _is_unused(self, seat_id: int) -> bool:
        """Whether this is its first attachment, and it has had no key, launcher, script or message."""
        is_given_out = seat_id in self.credentials.standing_keys() or self.agents.get(seat_id)
        has_messages = self.updates.next_id(seat_id) > 1 or self.ownership.has_guests_words(seat_id)
        is_new = seat_id != LEADER_SEAT and self.credentials.count_generations(seat_id) == 1
        return is_new and not (is_given_out or has_messages)


def _attachment_of(caller: Caller) -> str:
    if caller.role == Author.GUEST or caller.generation is None:
        raise forbidden("a guest holds no attachment")
    return caller.generation
