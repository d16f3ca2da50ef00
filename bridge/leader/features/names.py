"""The operator's methods for follower names and their standing keys."""

from msgspec.structs import asdict

from bridge.leader.access.auth import Auth
from bridge.leader.access.liveness import Liveness
from bridge.leader.feature import Component, OnMethod
from bridge.leader.followers import Followers
from bridge.leader.hooks import NameTaken
from bridge.leader.messages import Admitted
from bridge.leader.name_removal import NameRemoval
from bridge.leader.registry import Registry
from bridge.leader.store.cards import CardTable
from bridge.leader.store.credentials import CredentialTable, KeyKind
from bridge.leader.store.operations import OperationTable
from bridge.protocol import methods
from bridge.protocol.envelope import success
from bridge.protocol.results import IssuedKey
from routing.callers import Author, checked_name
from routing.failures import invalid
from routing.targets import Seat, chat_of


class Names(Component):
    credentials: CredentialTable
    operations: OperationTable
    cards: CardTable
    auth: Auth
    liveness: Liveness
    followers: Followers
    name_removal: NameRemoval
    registry: Registry

    @OnMethod(methods.AddKey, handles_repeats=True)
    def add_key(self, params: methods.AddKey, request: Admitted) -> IssuedKey:
        if request.name and self.operations.result(request.name):
            # Only a key's hash is kept, so the one that never reached the caller is replaced.
            return self.rotate_key(methods.RotateKey(params.name), request)
        chat_of(request.caller.seat, self.bot.chats())
        seat = self.auth.seat_for(params.name, params.room)
        if seat.id in self.credentials.standing_keys():
            raise invalid(f"{seat.name!r} already has a key; replace it with `threadline key rotate`", 409)
        if request.name:
            self.operations.set_result(request.name, success(True))
        return self._issue(seat, hides_threads=not params.show_threads)

    @OnMethod(methods.RotateKey)
    def rotate_key(self, params: methods.RotateKey, _: Admitted) -> IssuedKey:
        seat = self.followers.named(params.name)
        old = self.credentials.standing_keys().get(seat.id)
        self.auth.end_access(seat.id, f"the key of {seat.name!r} was rotated")
        return self._issue(seat, hides_threads=old.hides_threads if old else True)

    @OnMethod(methods.RevokeKey, is_done_once=True)
    def revoke_key(self, params: methods.RevokeKey, _: Admitted) -> bool:
        seat = self.followers.named(params.name)
        because = f"the key of {seat.name!r} was revoked"
        if not self.auth.end_access(seat.id, because):
            raise invalid(f"{seat.name!r} has no key; see `threadline key list`", 404)
        self.outbox.fence([op for op in self.operations.at_seat(seat.id) if op.author != Author.LEADER], because)
        self.cards.drop_unsent(seat.id)
        return True

    @OnMethod(methods.RenameFollower, is_done_once=True)
    def rename(self, params: methods.RenameFollower, _: Admitted) -> bool:
        seat, to = self.followers.named(params.name), checked_name(params.to)
        if (other := self.seats.named(to)) and other.id != seat.id:
            raise invalid(f"the name {other.name!r} is taken; choose another", 409)
        self.seats.rename(seat.id, to)
        self.registry.emit(NameTaken(seat.id, to, seat.name))
        self.followers.retitle(seat.id, to)
        return True

    @OnMethod(methods.RemoveFollower, is_done_once=True)
    def remove(self, params: methods.RemoveFollower, _: Admitted) -> bool:
        """Forgets the name and its backlog. Its thread stays in the chat, for the user to keep or delete."""
        seat = self.followers.named(params.name)
        if self.liveness.is_attended(seat.id):
            raise invalid(f"{seat.name!r} is running; stop it first", 409)
        self.name_removal.remove(seat)
        return True

    def _issue(self, seat: Seat, *, hides_threads: bool) -> IssuedKey:
        """A key for the whole group names a topic with each call, so it always sees them."""
        hides_threads = hides_threads and not seat.roams
        key = self.credentials.issue_key(self.setup.bot_id, seat.id, KeyKind.STANDING, hides_threads=hides_threads)
        return IssuedKey(**asdict(self.followers.place_of(seat)), key=key)
