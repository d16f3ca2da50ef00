"""Authenticates callers, and opens and ends their generations."""

from functools import partial

from bridge.leader.access.liveness import Liveness, process_exists
from bridge.leader.features.turns import Turns
from bridge.leader.messages import Credential
from bridge.leader.outbound.outbox import Dispatcher
from bridge.leader.store.credentials import Generation, Key, KeyKind
from bridge.protocol.methods import Attach
from routing.callers import Author, Caller, checked_name
from routing.calls import Json
from routing.failures import UNKNOWN_KEY, Reason, Refusal, forbidden, unavailable
from routing.targets import LEADER_SEAT, Room, Seat, chat_of

MAX_FOLLOWERS = 2000


class GenerationEnded(Refusal):
    pass


class Auth:
    def __init__(self, bot_id: str, dispatcher: Dispatcher, presence: Liveness, turns: Turns) -> None:
        self._bot_id = bot_id
        self._dispatcher = dispatcher
        self._store = dispatcher.store
        self._presence = presence
        self._turns = turns

    def find_key(self, secret: str) -> Key:
        key = self._store.credentials.find_key(secret)
        if key is None:
            raise unavailable(UNKNOWN_KEY)
        if key.generation and (because := self._store.credentials.generation(key.generation).ended_because):
            raise GenerationEnded(Reason.RUNTIME_UNAVAILABLE, because)
        return key

    def authenticate(self, credential: Credential) -> Caller:
        if credential.key is None:
            if credential.name is None:
                return Caller(self._seat(LEADER_SEAT), Author.OPERATOR)
            return Caller(self.seat_for(credential.name), Author.GUEST)
        key = self.find_key(credential.key)
        seat = self._own_seat(key, credential.name)
        if credential.as_guest or key.kind == KeyKind.GUEST:
            return Caller(seat, Author.GUEST, key.generation, key.id)
        role = Author.OPERATOR if seat.id == LEADER_SEAT else Author.FOLLOWER
        return Caller(seat, role, key.generation or self._stock_generation(seat, key), key.id)

    def seat_for(self, name: str, room: Room | None = None) -> Seat:
        """The seat of that name, made on first use."""
        seat = self._store.seats.named(name := checked_name(name))
        if seat is None:
            if self._store.seats.count() > MAX_FOLLOWERS:
                raise forbidden(f"a profile holds {MAX_FOLLOWERS} names; free one with `threadline followers remove`")
            if room == Room.WHOLE_GROUP and (holder := self._store.seats.roaming()):
                raise forbidden(f"{holder.name!r} has the whole group on this bot; rename or remove that follower")
            seat = self._store.seats.add(name, room or Room.PRIVATE)
            self._store.inherit_spend(seat.id, name)
            self._dispatcher.wake(seat.id)
        elif room not in (None, seat.room):
            raise forbidden(f"{seat.name!r} already has its place in another chat or thread; choose another name")
        if room:
            chat_of(seat, self._store.bot.chats())
        return seat

    def attach(self, credential: Credential, command: Attach, claim: str | None) -> Json:
        if credential.key is None:
            seat = self._seat(LEADER_SEAT) if command.name is None else self.seat_for(command.name, command.room)
        else:
            key = self.find_key(credential.key)
            seat = self._own_seat(key, command.name)
            if key.kind != KeyKind.STANDING:
                # Such a key already belongs to a generation, and may not outlast it by opening another.
                return {"name": seat.name, "key": None, "generation": key.generation}
        if seat.id != LEADER_SEAT:
            self._make_way(seat, replace=command.replace, claim=claim)
        # A pid means something only from this machine, which the operator's secret proves, and outside a container.
        pid = command.pid if credential.key is None else None
        if pid and not process_exists(pid):
            # It is in a container, or was killed while its call waited. It is live only once it has held a request.
            generation = self._open(seat, listens=False, claim=claim)
        else:
            generation = self._open(seat, listens=True, pid=pid, claim=claim)
            self._presence.see(generation.id)
        secret = self._store.credentials.issue_key(self._bot_id, seat.id, KeyKind.ATTACHMENT, generation.id)
        return {"name": seat.name, "key": secret, "generation": generation.id}

    def end(self, generation: Generation, because: str, status: int = 401) -> None:
        """Nothing more is done for it, but the posts and cards that it has stored still go out."""
        self._store.credentials.end_generation(generation.id, because)
        ops = self._store.outbox.issued_by(generation.id, None)
        self._dispatcher.fence([op for op in ops if not op.outlives_caller], because)
        self._turns.interrupt(generation)
        self._store.after_commit(partial(self._presence.end, generation.id, unavailable(because, status)))

    def end_departed(self) -> None:
        for generation in self._presence.departed():
            self.end(generation, "the follower's process is gone")

    def end_departed_operators(self) -> None:
        for generation in self._store.credentials.open_generations(LEADER_SEAT):
            if not self._presence.is_live(generation):
                self.end(generation, "this connection was silent for too long; connect again")

    def _stock_generation(self, seat: Seat, key: Key) -> str:
        """A stock bot never attaches, so its key's first call does."""
        current = self._presence.current(seat.id)
        if current and current.stock_key_id == key.id:
            return current.id
        self._make_way(seat, replace=False, claim=None)
        return self._open(seat, listens=False, stock_key_id=key.id).id

    def _make_way(self, seat: Seat, *, replace: bool, claim: str | None) -> None:
        if current := self._presence.current(seat.id):
            is_repeat = claim is not None and claim == current.claim
            if self._presence.is_live(current) and not (replace or is_repeat):
                where = f" (pid {current.pid})" if current.pid else ""
                problem = f"a follower named {seat.name!r} is already running{where}"
                raise unavailable(f"{problem}; choose another --name, or take over with --replace", 409)
            # A stock bot's key outlives the generation, and a 401 would make its library quit.
            self.end(
                current, f"another follower took over the name {seat.name!r}", 409 if current.stock_key_id else 401
            )

    def _open(
        self,
        seat: Seat,
        *,
        listens: bool,
        stock_key_id: int | None = None,
        pid: int | None = None,
        claim: str | None = None,
    ) -> Generation:
        if seat.id != LEADER_SEAT and seat.room == Room.PRIVATE and self._store.bot.chats().classic_seat is None:
            self._store.bot.set_classic_seat(seat.id)
            self._dispatcher.wake(seat.id)
        return self._store.credentials.open_generation(
            seat.id, listens=listens, stock_key_id=stock_key_id, pid=pid, claim=claim
        )

    def _own_seat(self, key: Key, name: str | None) -> Seat:
        seat = self._seat(key.seat_id)
        if name is not None and checked_name(name).lower() != seat.name.lower():
            raise forbidden(f"this key is for {seat.name!r} alone; leave the name out")
        return seat

    def _seat(self, seat_id: int) -> Seat:
        seat = self._store.seats.get(seat_id)
        assert seat
        return seat
