"""Takes each request in one transaction: finds out who is calling, and gives it to the feature that handles it."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from bridge.errors import StoreUnavailable
from bridge.leader.access.auth import Auth, EndedKey
from bridge.leader.feature import LATER, Component, SpendCaps
from bridge.leader.messages import Admitted, CheckKey, ReportStored, Request
from bridge.leader.registry import Registry
from bridge.leader.store import Store
from bridge.protocol import methods
from bridge.protocol.envelope import success
from routing.failures import Reason, Refusal
from routing.methods import Proxied
from routing.plain_chat import without_threads

_Delivery = methods.SendView | methods.EditView | methods.DeleteView | methods.SendViewAction


class RequestHandler(Component):
    store: Store
    auth: Auth
    spend_caps: SpendCaps
    registry: Registry

    def handle(self, request: Request) -> None:
        try:
            # A view or a raw call is promised nothing yet, and the commit of its intent syncs this one too.
            with self.store.transaction(is_synced=not request.is_answered_after_transport):
                if (result := self._serve(request)) is not LATER:
                    self.store.after_commit(partial(request.reply.succeed, result))
        except EndedKey as refusal:
            has_handle = isinstance(request.action, methods.EditView | methods.DeleteView)
            self._refuse(request, Refusal(Reason.STALE_HANDLE, refusal.message) if has_handle else refusal)
        except Refusal as refusal:
            self._refuse(request, refusal)
        except StoreUnavailable as error:
            self._refuse(request, error.refusal)

    def answer_report(self, stored: ReportStored) -> None:
        try:
            with self.store.transaction():
                status = self.spend_caps.after_calls(stored.seat_id, are_new=stored.calls > 0)
        except StoreUnavailable as error:
            # The report is stored, and a repeat of it will get the verdict. "Not paused" would let a cap fail open.
            stored.reply.refuse(error.refusal)
        else:
            stored.reply.succeed(status)

    def _serve(self, request: Request) -> object:
        launcher = ""
        match request.action:
            case CheckKey():
                # An ended generation is let through, to hear of it in the words that fit its request.
                with suppress(EndedKey):
                    self.auth.check_key(request.credential)
                return True
            case methods.Attach() as attach:
                return self.auth.attach(request.credential, attach, request.name)
            case methods.OperatorMethod():
                caller = self.auth.as_operator(request.credential)
                name = request.name and f"operator/{request.method}/{request.name}"
            case methods.LauncherMethod():
                caller, launcher = self.auth.as_launcher(request.credential)
                name = request.name and f"launcher/{launcher}/{request.method}/{request.name}"
            case _:
                caller = self.auth.authenticate(request.credential)
                name = request.name and caller.scoped(request.name)
                if caller.hides_threads and isinstance(request.action, Proxied):
                    request.reply.rewrite = without_threads
        admitted = Admitted(request.credential, request.action, request.reply, request.parts, name, caller=caller)
        return self._dispatch(replace(admitted, launcher=launcher) if launcher else admitted)

    def _dispatch(self, request: Admitted) -> object:
        declared, handler = self.registry.methods[type(request.action)]
        if request.name and not declared.handles_repeats and self.outbox.rejoin(request.name, request.reply):
            return LATER
        if declared.is_for_followers_only:
            request.caller.check_is_follower()
        result = handler(request.action, request)
        if request.name and declared.is_done_once:
            self.store.operations.set_result(request.name, success(result))
        return result

    def _refuse(self, request: Request, refusal: Refusal) -> None:
        request.reply.refuse(refusal)
        if isinstance(request.action, _Delivery):
            self.diagnostics.record("delivery", request.method, refusal.reason, scope=request.scope_kind)
