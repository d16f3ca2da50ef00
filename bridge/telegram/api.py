"""One attempt at one Bot API call. Whether to try again is the caller's decision."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from bridge.http import Endpoint, Interrupted
from routing.calls import Accepted, Call, NotSent, Outcome, Rejected, Unknown, outcome_of

UPLOAD_TIMEOUT = 300.0
# Telegram's server fetches the whole file before it answers getFile. A follower waits 60 s for the leader.
GET_FILE_TIMEOUT = 55.0


class Transport(Protocol):
    def call(self, call: Call) -> Outcome: ...

    def download(self, file_path: str) -> Outcome: ...


class BotApi:
    def __init__(self, url: str, token: str, timeout: float) -> None:
        self._endpoint = Endpoint(url)
        self._token = token
        self._timeout = timeout

    def call(self, call: Call, *, held_for: float = 0) -> Outcome:
        timeout = UPLOAD_TIMEOUT if call.uploads else self._timeout + held_for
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
                    f"/bot{self._token}/{call.method}", call.params, files=files, timeout=timeout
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
        """Accepts with the bytes, or with the path where a Bot API server in local mode left them."""
        if (local := Path(file_path)).is_absolute() and local.is_file():
            return Accepted(local)
        try:
            status, content = self._endpoint.get(f"/file/bot{self._token}/{quote(file_path)}", timeout=self._timeout)
        except Interrupted as failure:
            return NotSent(f"Telegram is out of reach: {failure.problem}")
        return Accepted(content) if status == 200 else outcome_of(status, {"ok": False})
