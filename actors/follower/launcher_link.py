"""A launcher's link to one profile of a leader. Its threads wait for the network, so that the actor never does."""

import logging
import secrets
import threading
from collections.abc import Callable
from http import HTTPStatus
from typing import Any

import msgspec
from msgspec import Struct
from tenacity import Retrying, sleep_using_event, stop_when_event_set

from actors.follower.workers import SerialWorker, start_worker
from bridge import backoff
from bridge.client.session import POLL_SECONDS, Session, if_passing, new_call_name
from bridge.errors import ThreadlineError
from bridge.protocol.launching import AgentRecord, AgentRecords, Catalog
from routing.failures import Refusal

log = logging.getLogger(__name__)


class RecordsChanged(Struct, frozen=True):
    link: "LeaderLink"
    # None while the leader cannot be reached.
    records: list[AgentRecord] | None


class LeaderLink:
    def __init__(
        self, name: str, session: Session, tell: Callable[[RecordsChanged], object], on_error: Callable[[str], object]
    ) -> None:
        self.name = name
        self.session = session
        self._tell = tell
        self._closed = threading.Event()
        self._calls = SerialWorker(on_error)
        self._catalog: Catalog | None = None
        start_worker(self._poll, on_error)

    def offer(self, catalog: Catalog) -> None:
        if catalog != self._catalog:
            self._catalog = catalog
            self._calls.put(self._offer)

    def send(self, method: str, **params: object) -> None:
        """In order, once, and however long the leader is away."""
        self._calls.put(self._call, method, params)

    def url_for_agent(self, record: AgentRecord) -> str:
        return f"{self.session.link.locate().url}/bot{self.session.call('issueAgentKey', {'id': record.id})}"

    def close(self) -> None:
        self._closed.set()
        self.session.link.close()

    def _offer(self) -> None:
        if catalog := self._catalog:
            self._call("offerCatalog", {"catalog": msgspec.to_builtins(catalog)})

    def _call(self, method: str, params: dict[str, Any]) -> None:
        patiently = Retrying(
            retry=if_passing,
            wait=backoff.NETWORK,
            sleep=sleep_using_event(self._closed),
            stop=stop_when_event_set(self._closed),
            reraise=True,
        )
        try:
            patiently(self.session.call, method, params, name=new_call_name())
        except ThreadlineError as error:
            log.warning("%s was refused: %s", method, error)

    def _poll(self) -> None:
        instance, version, failures, trouble = secrets.token_hex(8), "", 0, ""
        while not self._closed.is_set():
            try:
                params = {"instance": instance, "unless": version, "timeout": POLL_SECONDS}
                found = self.session.call_for(AgentRecords, "awaitAgents", params)
            except ThreadlineError as error:
                if str(error) != trouble:
                    log.warning("waiting for the leader: %s", error)
                version, failures, trouble = "", failures + 1, str(error)
                # A key that was revoked has no agents.
                is_revoked = isinstance(error, Refusal) and error.status == HTTPStatus.UNAUTHORIZED and self.session.key
                self._tell(RecordsChanged(self, [] if is_revoked else None))
                self._closed.wait(backoff.delay(backoff.NETWORK, failures))
                continue
            # The leader may have lost the catalog, as in a restore.
            if not version or found.version == version:
                self._calls.put(self._offer)
            if found.version != version:
                self._tell(RecordsChanged(self, found.agents))
            version, failures, trouble = found.version, 0, ""
