"""A request's body, which is read a block at a time as it is sent and knows whether all of it has left."""

import io
import json
from collections.abc import Iterator, Mapping
from typing import IO, Any

from requests_toolbelt import MultipartEncoder

from bridge.errors import ThreadlineError

BLOCK_BYTES = 2**16


class RequestBody:
    """JSON, or a multipart form if there are files."""

    def __init__(self, params: Mapping[str, Any], files: Mapping[str, tuple[str, IO[bytes]]]) -> None:
        if files:
            fields = [(key, value if isinstance(value, str) else json.dumps(value)) for key, value in params.items()]
            parts = [(key, (name, _FilePart(name, stream))) for key, (name, stream) in files.items()]
            self._source = form = MultipartEncoder([*fields, *parts])
            content_type, size = form.content_type, form.len
        else:
            encoded = json.dumps(dict(params), allow_nan=False).encode()
            self._source = io.BytesIO(encoded)
            content_type, size = "application/json", len(encoded)
        self.headers = {"Content-Type": content_type, "Content-Length": str(size)}
        self._bytes_left: int = size

    def __iter__(self) -> Iterator[bytes]:
        while block := self._source.read(BLOCK_BYTES):
            self._bytes_left -= len(block)
            yield block

    @property
    def has_left(self) -> bool:
        """A server cannot have acted on a body whose last block was never handed to the socket."""
        return self._bytes_left == 0


class _FilePart:
    """The rest of a file, at the length that it has now.

    Given the file itself, the encoder would send more than it announced if the file grew, and spin if it shrank.
    """

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self._name = name
        self._stream = stream
        start = stream.tell()
        # The encoder looks here for the number of bytes that are left.
        self.len = stream.seek(0, io.SEEK_END) - start
        stream.seek(start)

    def read(self, size: int) -> bytes:
        try:
            block = self._stream.read(min(size, self.len))
        except OSError as error:
            raise ThreadlineError(f"{self._name} could not be read ({error.strerror}), and was not sent") from None
        if not block:
            raise ThreadlineError(f"{self._name} was cut short while it was being read, and was not sent")
        self.len -= len(block)
        return block
