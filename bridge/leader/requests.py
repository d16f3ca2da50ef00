"""A profile's front desk: takes each request in one transaction, and hands it to the part that serves it."""

from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial

from bridge.config import ProfileConfig
from bridge.errors import StoreUnavailable
from bridge.leader.access.auth import Auth, GenerationEnded
from bridge.leader.access.liveness import Hold, Liveness
from bridge.leader.features.activity.reports import Aggregators, Reports, ReportStored
from bridge.leader.features.budgets.budgets import Budgets
from bridge.leader.features.delivery import Delivery
from bridge.leader.features.names import Names
from bridge.leader.features.overview import Overview
from bridge.leader.features.pairing import Pairing
from bridge.leader.features.proxy import Proxy, as_follower
from bridge.leader.features.questions import Questions
from bridge.leader.features.status import Admin
from bridge.leader.features.turns import Turns
from bridge.leader.features.unrouted import Unrouted
from bridge.leader.follower_buttons import FollowerButtons
from bridge.leader.inbound.buttons import ButtonRouter
from bridge.leader.inbound.chat_commands import ChatCommands
from bridge.leader.inbound.inbox import Inbox
from bridge.leader.inbound.router import Router
from bridge.leader.messages import CheckKey, Download, Request
from bridge.leader.outbound.target_queue import Crew
from bridge.leader.reply import Reply
from bridge.leader.store.credentials import KeyKind
from bridge.protocol import methods as c
from bridge.protocol.envelope import success
from routing.callers import Author, Caller
from routing.calls import Json
from routing.failures import OPERATOR_ONLY, Reason, Refusal, forbidden
from routing.methods import Proxied
from routing.targets import target_of


class RequestHandler:
    def __init__(self, bot_id: str, config: ProfileConfig, crew: Crew, aggregators: Aggregators) -> None:
        dispatcher = self._dispatcher = crew.dispatcher
        self._bot_id = bot_id
        self._store = dispatcher.store
        presence = self._presence = Liveness(dispatcher.store.credentials)
        mailroom = self._mailroom = Inbox(dispatcher, presence)
        budgets = self._budgets = Budgets(dispatcher, mailroom, config.budget, aggregators.prices)
        turns = self._turns = Turns(dispatcher, mailroom, budgets)
        self._questions = Questions(dispatcher, presence)
        self._attachments = Auth(bot_id, dispatcher, presence, turns)
        self._delivery = Delivery(dispatcher, presence, turns)
        self._proxy = Proxy(dispatcher, self._delivery, mailroom)
        self._reports = Reports(dispatcher, presence, aggregators)
        self._overview = Overview(dispatcher, presence, budgets)
        pairing, roster = Pairing(dispatcher), Names(bot_id, dispatcher, self._attachments, presence, config.budget)
        self._admin = Admin(dispatcher, pairing, roster, budgets, self._overview)
        choices = FollowerButtons(dispatcher, presence)
        unrouted = self._unrouted = Unrouted(dispatcher, mailroom, choices)
        concierge = ButtonRouter(dispatcher, choices, unrouted, mailroom, turns, self._questions, budgets)
        self._concierge = concierge
        commands = ChatCommands(
            dispatcher, concierge, self._reports, budgets, self._overview, aggregators.prices, aggregators.save_price
        )
        self.intake = Router(
            dispatcher, crew.threads, mailroom, pairing, concierge, unrouted, commands, turns, config.group_users
        )
        self._shows_overview = config.overview_card

    def handle(self, request: Request) -> None:
        try:
            # A view or a raw call is promised nothing yet, and the commit of its intent syncs this one too.
            with self._store.transaction(is_synced=not request.is_answered_after_transport):
                self._serve(request)
        except GenerationEnded as refusal:
            has_handle = isinstance(request.action, c.EditView | c.DeleteView)
            self._refuse(request, Refusal(Reason.STALE_HANDLE, refusal.message) if has_handle else refusal)
        except Refusal as refusal:
            self._refuse(request, refusal)
        except StoreUnavailable as error:
            self._refuse(request, error.refusal)

    def _refuse(self, request: Request, refusal: Refusal) -> None:
        request.reply.refuse(refusal)
        if isinstance(request.action, c.SendView | c.EditView | c.DeleteView | c.SendViewAction):
            self._dispatcher.diagnostics.record("delivery", request.method, refusal.reason, scope=request.scope_kind)

    def give_up(self, reply: Reply) -> None:
        # With a full disk the work stays as it is, and its caller hears when it ends.
        with suppress(StoreUnavailable), self._store.transaction():
            reply.on_give_up()

    def tick(self) -> None:
        with self._store.transaction():
            self._attachments.end_departed()
            self._mailroom.note_absences()
            self._questions.review()
            self._unrouted.review()
            self._reports.note_who_is_offline()

    def review(self) -> None:
        """What can wait a few seconds."""
        with self._store.transaction():
            self._budgets.tick()
            if self._shows_overview:
                self._overview.redraw()

    def resume(self) -> None:
        self._dispatcher.wake_all()
        self._reports.resume()
        with suppress(StoreUnavailable):
            self._budgets.settings.drop_outdated_commands()

    def finish_report(self, folded: ReportStored) -> None:
        try:
            with self._store.transaction():
                allowance = self._budgets.after_calls(folded.seat_id, are_new=folded.calls > 0)
        except StoreUnavailable as error:
            # The report is stored, and a repeat of it will get the verdict. "Not paused" would let a cap fail open.
            folded.reply.refuse(error.refusal)
        else:
            folded.reply.succeed(allowance)

    def end_departed_operators(self) -> None:
        with self._store.transaction():
            self._attachments.end_departed_operators()

    def release_polls(self) -> None:
        self._presence.release_all()
        self._questions.release_all()

    def _serve(self, request: Request) -> None:
        credential, answer = request.credential, partial(self._answer, request, None)
        match request.action:
            case CheckKey():
                # An ended generation is let through, to hear of it in the words that fit its request.
                with suppress(GenerationEnded):
                    if credential.key is not None:
                        self._attachments.find_key(credential.key)
                answer(True)
            case c.OperatorMethod() as command:
                if credential.key is not None:
                    self._attachments.find_key(credential.key)
                    raise forbidden(OPERATOR_ONLY)
                self._serve_operator(command, request)
            case c.Attach() as command:
                answer(self._attachments.attach(credential, command, request.name))
            case _:
                caller = self._attachments.authenticate(credential)
                name = request.name and caller.scoped(request.name)
                if isinstance(request.action, c.ReportActivity):
                    seat = caller.seat if caller.role == Author.FOLLOWER else self._delivery.resolve(caller, "instance")
                    self._reports.take(caller, seat, request.action, request)
                elif not (name and self._dispatcher.rejoin(name, request.reply)):
                    self._serve_caller(caller, request, name)

    def _serve_operator(self, command: c.OperatorMethod, request: Request) -> None:
        name = request.name and f"operator/{request.method}/{request.name}"
        if isinstance(command, c.AddKey) and name and self._store.outbox.result(name):
            # Only a key's hash is kept, so the one that never reached the caller is replaced.
            self._answer(request, None, self._admin.serve(c.RotateKey(command.name)))
        elif isinstance(command, c.AddKey) and name:
            self._store.outbox.set_result(name, success(True))
            self._answer(request, None, self._admin.serve(command))
        elif not (name and self._dispatcher.rejoin(name, request.reply)):
            self._answer(request, name, self._admin.serve(command))

    def _serve_caller(self, caller: Caller, request: Request, name: str | None) -> None:
        reply, answer = request.reply, partial(self._answer, request, name)
        match request.action:
            case Proxied() as proxied:
                self._proxy.handle(caller, proxied, request)
            case Download(alias):
                self._proxy.download(caller, alias, reply)
            case c.SendView() as command:
                self._delivery.send_view(caller, command, request)
            case c.EditView(handle=handle) | c.DeleteView(handle=handle):
                self._delivery.reconcile(caller, handle, request)
            case c.SendViewAction() as command:
                self._delivery.send_action(caller, command, reply)
            case c.SendPost():
                self._delivery.send_post(caller, request)
            case c.PutCard() as command:
                answer(self._delivery.put_card(caller, command, request.parts))
            case c.DeleteCard(name):
                answer(self._delivery.delete_card(caller, name))
            case c.MayHaveSent(generation, name_prefix):
                answer(self._dispatcher.may_have_sent(replace(as_follower(caller), generation=generation), name_prefix))
            case c.GetTarget():
                answer(self._target(caller))
            case c.HoldAttachment():
                self._store.credentials.mark_listening(generation := _attachment_of(caller), None)
                hold = partial(self._presence.hold, generation, Hold.ATTACHMENT, reply, partial(reply.succeed, True))
                self._store.after_commit(hold)
            case c.Detach():
                self._attachments.end(
                    self._store.credentials.generation(_attachment_of(caller)), "the follower detached"
                )
                answer(True)
            case c.AddGuestKey():
                seat_id = as_follower(caller).seat.id
                answer(self._store.credentials.issue_key(self._bot_id, seat_id, KeyKind.GUEST, caller.generation))
            case c.QueueTurn(update_ids):
                answer(self._turns.queue(as_follower(caller), update_ids))
            case c.ClaimTurn():
                answer(self._turns.claim(as_follower(caller)))
                self._concierge.set_menu()
            case c.ListTurns():
                answer(self._turns.unfinished(as_follower(caller).seat.id))
            case c.DropTurn(turn_id):
                answer(self._turns.drop(as_follower(caller).seat.id, turn_id))
            case c.AskQuestion() as command:
                self._questions.ask(caller, self._delivery.resolve(caller, "instance").id, command, request)
            case c.WithdrawQuestion(question_id, because):
                answer(self._questions.withdraw(caller, question_id, because))
            case c.GetActivity():
                seat_id = as_follower(caller).seat.id
                answer({"cursor": self._store.activities.cursor(seat_id), **self._budgets.allowance(seat_id)})
            case c.GetPrices(unless):
                as_follower(caller)
                answer(self._reports.price_list(unless))
            case c.GetNote():
                answer(self._store.seats.note(as_follower(caller).seat.id))
            case c.SetNote(note):
                self._store.seats.set_note(as_follower(caller).seat.id, note)
                answer(True)
            case c.FinishTurn() as command:
                answer(self._turns.finish(as_follower(caller), command, request.parts))

    def _target(self, caller: Caller) -> Json | None:
        target = target_of(caller.seat, self._store.bot.chats())
        return asdict(target) if target else None

    def _answer(self, request: Request, name: str | None, result: object) -> None:
        if name and isinstance(request.action, c.DONE_ONCE):
            self._store.outbox.set_result(name, success(result))
        self._store.after_commit(partial(request.reply.succeed, result))


def _attachment_of(caller: Caller) -> str:
    if caller.role == Author.GUEST or caller.generation is None:
        raise forbidden("a guest holds no attachment")
    return caller.generation
