"""The way back to a caller whose HTTP request is being held."""

from collections.abc import Callable

from bridge.protocol.envelope import failure, success
from routing.calls import Json
from routing.failures import Refusal


class Reply:
    """Any thread may answer. The first answer counts."""

    def __init__(self, deliver: Callable[[Json], object] = lambda _: None) -> None:
        self._deliver = deliver
        self.is_sent = False
        # Run by the Profile actor when the caller hangs up or has waited as long as it said it would.
        self.on_give_up: Callable[[], object] = lambda: None

    def send(self, envelope: Json) -> None:
        if not self.is_sent:
            self.is_sent = True
            self._deliver(envelope)

    def succeed(self, result: object) -> None:
        self.send(success(result))

    def refuse(self, refusal: Refusal) -> None:
        self.send(failure(refusal))
