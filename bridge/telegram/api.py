"""One attempt at one Bot API call. Whether to try again is the caller's decision."""

import tempfile
from contextlib import ExitStack
from http import HTTPStatus
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from msgspec.structs import replace

from bridge.http_client.endpoint import Endpoint, Interrupted, held_timeout
from routing.calls import Accepted, ApiCall, NotSent, Outcome, Rejected, Unknown, outcome_of

UPLOAD_TIMEOUT = 300.0
# Telegram's server fetches the whole file before it answers getFile. A follower waits 60 s for the leader.
GET_FILE_TIMEOUT = 55.0


class Transport(Protocol):
    def call(self, call: ApiCall) -> Outcome: ...

    def download(self, file_path: str) -> Outcome: ...


class BotApi:
    def __init__(self, url: str, token: str, timeout: float) -> None:
        self._endpoint = Endpoint(url)
        self._token = token
        self._timeout = timeout

    def call(self, call: ApiCall, *, held_for: float = 0) -> Outcome:
        timeout = UPLOAD_TIMEOUT if call.uploads else self._timeout
        if held_for:
            timeout = held_timeout(held_for, timeout)
        if call.method == "getFile":
            timeout = max(timeout, GET_FILE_TIMEOUT)
        with ExitStack() as stack:
            try:
                files = {
                    part: (upload.filename, stack.enter_context(Path(upload.path).open("rb")))
                    for part, upload in call.uploads.items()
                }
            except FileNotFoundError:
                return Rejected(400, "Bad Request: the file to send is no longer on the leader's disk")
            try:
                status, body = self._endpoint.post(
                    f"/bot{self._token}/{call.method}", call.params, files=files, timeout=timeout, is_held=held_for > 0
                )
            except Interrupted as failure:
                if failure.may_have_arrived:
                    return Unknown(f"the call to Telegram left, but {failure.problem}")
                return NotSent(f"Telegram is out of reach: {failure.problem}")
        outcome = outcome_of(status, body, is_send=call.creates_message)
        if isinstance(outcome, Rejected):
            # A proxy's error page may quote the URL.
            return replace(outcome, description=outcome.description.replace(self._token, "<token>"))
        return outcome

    def download(self, file_path: str) -> Outcome:
        """Accepts with an open file, which the caller closes."""
        try:
            # A Bot API server in local mode leaves its files on this machine.
            if (local := Path(file_path)).is_absolute() and local.is_file():
                return Accepted(local.open("rb"))
            return self._fetch(f"/file/bot{self._token}/{quote(file_path)}")
        except Interrupted as failure:
            return NotSent(f"Telegram is out of reach: {failure.problem}")
        except OSError as error:
            return NotSent(f"the leader cannot use its disk for the download ({error.strerror})")

    def _fetch(self, path: str) -> Outcome:
        with ExitStack() as unless_accepted:
            file = unless_accepted.enter_context(tempfile.TemporaryFile())
            if (status := self._endpoint.download(path, file, timeout=self._timeout)) != HTTPStatus.OK:
                return outcome_of(status, {"ok": False})
            file.seek(0)
            unless_accepted.pop_all()
            return Accepted(file)
