"""Authenticates callers, and opens and ends their generations."""

from functools import partial

from bridge.leader.access.liveness import Liveness, process_exists
from bridge.leader.feature import Component
from bridge.leader.hooks import GenerationEnded, NameTaken
from bridge.leader.messages import Credential
from bridge.leader.registry import Registry
from bridge.leader.store.credentials import CredentialTable, Generation, Key, KeyKind
from bridge.leader.store.launchers import LOCAL, LauncherTable
from bridge.leader.store.operations import OperationTable
from bridge.protocol.methods import Attach
from bridge.protocol.results import Attached
from routing.callers import Author, Caller, checked_name
from routing.failures import OPERATOR_ONLY, UNKNOWN_KEY, Reason, Refusal, forbidden, unavailable
from routing.targets import LEADER_SEAT, Room, Seat, chat_of

MAX_FOLLOWERS = 2000


class EndedKey(Refusal):
    """The key belongs to a generation that has ended."""


class Auth(Component):
    credentials: CredentialTable
    launchers: LauncherTable
    operations: OperationTable
    liveness: Liveness
    registry: Registry

    def find_key(self, secret: str) -> Key:
        key = self.credentials.find_key(secret)
        if key is None and self.launchers.name_for(secret):
            raise forbidden("this is a launcher's key, which only `threadline launcher` can use")
        if key is None:
            raise unavailable(UNKNOWN_KEY)
        if key.generation and (because := self.credentials.generation(key.generation).ended_because):
            raise EndedKey(Reason.RUNTIME_UNAVAILABLE, because)
        return key

    def check_key(self, credential: Credential) -> None:
        if credential.key is not None and not self.launchers.name_for(credential.key):
            self.find_key(credential.key)

    def authenticate(self, credential: Credential) -> Caller:
        if credential.key is None:
            if credential.name is None:
                return Caller(self._seat(LEADER_SEAT), Author.OPERATOR)
            return Caller(self.seat_for(credential.name), Author.GUEST)
        key = self.find_key(credential.key)
        seat = self._own_seat(key, credential.name)
        if credential.as_guest or key.kind == KeyKind.GUEST:
            return Caller(seat, Author.GUEST, key.generation, key.id, bool(key.hides_threads))
        role = Author.OPERATOR if seat.id == LEADER_SEAT else Author.FOLLOWER
        return Caller(seat, role, key.generation or self._stock_generation(seat, key), key.id, bool(key.hides_threads))

    def as_operator(self, credential: Credential) -> Caller:
        if credential.key is not None:
            self.find_key(credential.key)
            raise forbidden(OPERATOR_ONLY)
        return Caller(self._seat(LEADER_SEAT), Author.OPERATOR)

    def as_launcher(self, credential: Credential) -> tuple[Caller, str]:
        """With its name. It reaches no thread but through the records that are its own."""
        name = LOCAL if credential.key is None else self.launchers.name_for(credential.key)
        if name is None:
            self.check_key(credential)
            raise forbidden("this is no launcher's key; make one with `threadline key add NAME --launcher`")
        return Caller(self._seat(LEADER_SEAT), Author.GUEST), name

    def seat_for(self, name: str, room: Room | None = None) -> Seat:
        """The seat of that name, made on first use."""
        seat = self.seats.named(name := checked_name(name))
        if seat is None:
            if self.seats.count() > MAX_FOLLOWERS:
                raise forbidden(f"a profile holds {MAX_FOLLOWERS} names; free one with `threadline followers remove`")
            if room == Room.WHOLE_GROUP and (holder := self.seats.roaming()):
                raise forbidden(f"{holder.name!r} has the whole group on this bot; rename or remove that follower")
            seat = self.seats.add(name, room or Room.PRIVATE)
            self.registry.emit(NameTaken(seat.id, name))
            self.outbox.wake(seat.id)
        elif room not in (None, seat.room):
            raise forbidden(f"{seat.name!r} already has its place in another chat or thread; choose another name")
        if room:
            chat_of(seat, self.bot.chats())
        return seat

    def attach(self, credential: Credential, command: Attach, claim: str | None) -> Attached:
        if credential.key is None:
            seat = self._seat(LEADER_SEAT) if command.name is None else self.seat_for(command.name, command.room)
        else:
            key = self.find_key(credential.key)
            seat = self._own_seat(key, command.name)
            if key.kind != KeyKind.STANDING:
                # Such a key already belongs to a generation, and may not outlast it by opening another.
                return Attached(seat.name, None, key.generation)
        self._take_seat(seat, replace=command.replace, claim=claim)
        # A pid means something only from this machine, which the operator's secret proves, and outside a container.
        pid = command.pid if credential.key is None else None
        if pid and not process_exists(pid):
            # It is in a container, or was killed while its call waited. It is live only once it has held a request.
            generation = self.credentials.open_generation(
                seat.id, listens=False, claim=claim, is_stock=command.is_stock
            )
        else:
            generation = self.credentials.open_generation(seat.id, pid=pid, claim=claim, is_stock=command.is_stock)
            self.liveness.see(generation.id)
        hides_threads = command.hides_threads and not seat.roams
        secret = self.credentials.issue_key(
            self.setup.bot_id, seat.id, KeyKind.ATTACHMENT, generation.id, hides_threads=hides_threads
        )
        return Attached(seat.name, secret, generation.id, has_thread=seat.thread_id is not None)

    def end(self, generation: Generation, because: str, status: int = 401) -> None:
        """Nothing more is done for it, but the posts and cards that it has stored still go out."""
        self.credentials.end_generation(generation.id, because)
        ops = self.operations.issued_by(generation.id, None)
        self.outbox.fence([op for op in ops if not op.outlives_caller], because)
        self.registry.emit(GenerationEnded(generation))
        self.commits.after_commit(partial(self.liveness.end, generation.id, unavailable(because, status)))

    def end_access(self, seat_id: int, because: str) -> bool:
        """Ends a name's generation and its standing key. False if it had neither."""
        if generation := self.liveness.current(seat_id):
            self.end(generation, because)
        if key := self.credentials.standing_keys().get(seat_id):
            self.outbox.fence([op for op in self.operations.issued_by(None, key.id) if not op.outlives_caller], because)
            self.credentials.delete_key(key.id)
        return bool(generation or key)

    def _stock_generation(self, seat: Seat, key: Key) -> str:
        """A stock bot never attaches, so its key's first call does."""
        current = self.liveness.current(seat.id)
        if current and current.stock_key_id == key.id:
            return current.id
        self._take_seat(seat, replace=False, claim=None)
        return self.credentials.open_generation(seat.id, listens=False, stock_key_id=key.id, is_stock=True).id

    def _take_seat(self, seat: Seat, *, replace: bool, claim: str | None) -> None:
        if seat.id == LEADER_SEAT:
            return  # Operators share it.
        if current := self.liveness.current(seat.id):
            is_repeat = claim is not None and claim == current.claim
            if self.liveness.is_live(current) and not (replace or is_repeat):
                where = f" (pid {current.pid})" if current.pid else ""
                problem = f"a follower named {seat.name!r} is already running{where}"
                raise unavailable(f"{problem}; choose another --name, or take over with --replace", 409)
            # A stock bot's key outlives the generation, and a 401 would make its library quit.
            status = 409 if current.stock_key_id else 401
            self.end(current, f"another follower took over the name {seat.name!r}", status)
        if seat.room == Room.PRIVATE and self.bot.chats().classic_seat is None:
            self.bot.set_classic_seat(seat.id)
            self.outbox.wake(seat.id)

    def _own_seat(self, key: Key, name: str | None) -> Seat:
        seat = self._seat(key.seat_id)
        if name is not None and checked_name(name).lower() != seat.name.lower():
            raise forbidden(f"this key is for {seat.name!r} alone; leave the name out")
        return seat

    def _seat(self, seat_id: int) -> Seat:
        seat = self.seats.get(seat_id)
        assert seat
        return seat
